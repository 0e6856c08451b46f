"""Choosing inside each training set and testing outside it: nested folds, or a three-way split.

Every candidate is fitted on every outer training set, so no round waits for another's winner.
Only the winner's outer predictions are ever scored.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial, reduce
from operator import and_

import numpy as np

from foldwise.contracts.details import Details
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import SelectionRequest
from foldwise.contracts.resampling import Forward, Holdout, KFold
from foldwise.engine.arrays import Array, Floats, Ints
from foldwise.engine.fits import Candidate, Split
from foldwise.engine.kinds.selection import choice
from foldwise.engine.metrics.ranking import ranking_scores
from foldwise.engine.outcomes import Outputs, Prediction
from foldwise.engine.resampled import scoring, steps
from foldwise.engine.resampled.held_out import (
    HeldOut,
    Layout,
    held_out_of,
    keep,
    layout_of,
    restore,
)
from foldwise.engine.results import Results
from foldwise.engine.rows import Piece
from foldwise.engine.splitting.choosing import design_for
from foldwise.engine.splitting.designs import Design, Scheme
from foldwise.engine.splitting.pool import pool_of
from foldwise.engine.study import Partial, Plan, Round, Study

# Of what the test rows leave, which makes 60/20/20 by default.
VALIDATION_FRACTION = 0.25
SURELY_ENOUGH_UNITS = 1000


@dataclass(frozen=True, eq=False)
class Nesting:
    study: Study[SelectionRequest]
    design: Design
    outer: Callable[[], Layout]
    inner: Callable[[int], Layout]
    """By round. A round past the outer splits chooses on all the rows."""
    final: int
    """The round whose winner is delivered."""


def plan(study: Study[SelectionRequest], design: Design) -> Plan:
    nesting = Nesting(
        study,
        design,
        cache(partial(layout_of, study.data, design)),
        lru_cache(max(2**22 // study.data.rows, 1))(
            lambda index: layout_of(study.data, _inner_design(study, design, index))
        ),
        final=0 if design.count == 1 else design.count,
    )
    # Rounds that could not be split must be refused now. The first has the fewest rows, in time.
    few = pool_of(study.data).units < SURELY_ENOUGH_UNITS or not design.shuffled
    checked = range(design.count) if few else [nesting.final]
    inner_count = max(_inner_design(study, design, index).count for index in checked)
    return Plan(
        study.request,
        partial(_summarise, nesting),
        partial(_rows, nesting),
        rounds=nesting.final + 1,
        fits=(nesting.final + 1) * inner_count + design.count,
        splits=partial(_splits, nesting),
        reduce=partial(_reduce, nesting),
        outputs=study.outputs,
        findings=design.findings,
        shuffled=design.shuffled and study.data.times is None,
    )


def _inner_design(study: Study[SelectionRequest], design: Design, index: int) -> Design:
    request, pool = study.request, pool_of(study.data)
    if index < design.count:
        pool = pool.take(design.partition(index).counts[pool.rows] > 0)
    scheme: Scheme = KFold(scheme="kfold", folds=request.inner_folds)
    if request.method == "three_way":
        scheme = Holdout(scheme="holdout", test_fraction=VALIDATION_FRACTION)
    elif pool.times is not None:
        gap = getattr(design.scheme, "gap", 0)
        scheme = Forward(scheme="forward", folds=request.inner_folds, gap=gap)
    try:
        return design_for(pool, scheme, request.seed)
    except Invalid as error:
        raise Invalid("/inner_folds", f"A training set cannot be split again: {error}") from None


def _splits(nesting: Nesting, index: int) -> list[Split]:
    """The inner splits, then the outer one if the round has it."""
    inner = nesting.inner(index).design
    partitions = [inner.partition(fold) for fold in range(inner.count)]
    if index < nesting.design.count:
        partitions.append(nesting.design.partition(index))
    seed = nesting.study.request.seed
    return [steps.split_of(each, (seed, index, place)) for place, each in enumerate(partitions)]


def _reduce(nesting: Nesting, candidate: Candidate, rounds: Sequence[Round]) -> Partial:
    stacks: dict[str, Array] = {}
    standings = []
    for each in rounds:
        layout = nesting.inner(each.index)
        inner = each.predictions[: layout.design.count]
        standings.append(choice.standing(nesting.study, candidate, held_out_of(layout, inner)))
        if each.index == nesting.final:
            stacks |= keep(inner, "inner")
    if outer := [each.predictions[-1] for each in rounds if each.index < nesting.design.count]:
        stacks |= keep(outer)
    return Partial(stacks=stacks | {"standings": np.array(standings)})


def _standings(partials: Sequence[Partial]) -> Floats:
    """(rounds, candidates, 2)."""
    return np.stack([each.stacks["standings"] for each in partials], axis=1)


def _picks(nesting: Nesting, standings: Floats) -> Ints:
    outer = standings[: nesting.design.count]
    return np.array([choice.pick(nesting.study.request, each) for each in outer])


def _summarise(nesting: Nesting, partials: Sequence[Partial]) -> Results:
    study, layout, final = nesting.study, nesting.outer(), nesting.inner(nesting.final)
    quantity = "test" if study.request.method == "three_way" else "nested"
    standings = _standings(partials)
    winner = choice.winner_of(study, standings[nesting.final])
    picks = _picks(nesting, standings)
    held_out = [restore(layout, each) for each in partials]
    inner = [restore(final, each, "inner") for each in partials]
    candidates = scoring.assess(scoring.without_options(study), inner, "candidate")
    results = choice.winner_results(
        study, winner, candidates, picks, int(np.diff(final.edges).min())
    )
    chosen, predictions = _as_one(study, winner, held_out, picks)
    results += scoring.assess(replace(study, candidates=(chosen,)), [predictions], quantity)
    details = Details(
        estimand=steps.estimand_of(layout.design, scoring.mean_train_size(layout.design))
        + " The candidate is chosen anew on the training rows.",
        splits=scoring.split_sizes(layout.design),
        baseline=steps.baseline_of_design(study, layout),
    )
    results += _between_models(nesting, held_out, standings, quantity) + Results(details=details)
    summary = choice.describe(
        study,
        results,
        quantity,
        lambda _, metric: steps.paired_with_guess(study, predictions, metric),
    )
    return replace(results, summary=summary)


def _between_models(
    nesting: Nesting, held_out: Sequence[HeldOut], standings: Floats, quantity: str
) -> Results:
    """Compare the models, each tuned over its own grid inside every training set."""
    study = nesting.study
    tuned: list[tuple[Candidate, HeldOut]] = []
    for first in {candidate.name: candidate for candidate in reversed(study.candidates)}.values():
        own = np.array([candidate.name == first.name for candidate in study.candidates])
        picks = _picks(nesting, np.where(own[:, None], standings, np.nan))
        tuned.insert(0, _as_one(study, replace(first, params=None), held_out, picks))
    if len(tuned) < 2:
        return Results()
    candidates, predictions = zip(*tuned, strict=True)
    compared = scoring.assess(replace(study, candidates=candidates), predictions, quantity)
    return Results(comparisons=compared.comparisons)


def _as_one(
    study: Study[SelectionRequest], named: Candidate, held_out: Sequence[HeldOut], picks: Ints
) -> tuple[Candidate, HeldOut]:
    """The procedure that picks and then predicts, as one candidate with what all its picks give."""
    picked = set(picks.tolist()) - {choice.NO_WINNER}
    outputs = reduce(and_, (study.candidates[index].outputs for index in picked), named.outputs)
    stretches = {index: dict(held_out[index].by_split()) for index in picked}
    predictions = [
        _common(study, held_out[index].prediction.take(stretches[index][split]), outputs)
        if split in stretches.get(index, ())
        else None
        for split, index in enumerate(picks.tolist())
    ]
    whole = layout_of(study.data, held_out[0].layout.design)
    return replace(named, outputs=outputs), held_out_of(whole, predictions)


def _common(study: Study[SelectionRequest], prediction: Prediction, outputs: Outputs) -> Prediction:
    wanted = outputs & study.outputs
    return Prediction(
        prediction.values,
        prediction.probabilities if Outputs.PROBABILITIES in wanted else None,
        ranking_scores(study.data.target, prediction) if Outputs.SCORES in wanted else None,
    )


def _rows(nesting: Nesting, partials: Sequence[Partial]) -> Iterator[Piece]:
    """Each test row's prediction by the candidate that won its split."""
    picks = _picks(nesting, _standings(partials))
    for index in sorted(set(picks.tolist()) - {choice.NO_WINNER}):
        held_out = restore(nesting.outer(), partials[index])
        won = held_out.take(picks[held_out.layout.splits] == index)
        yield from steps.rows_of(nesting.study.candidates[index], won)
