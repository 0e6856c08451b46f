"""Picking a winner from scores, and reporting it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.contracts.assessments import Guarantee
from foldwise.contracts.details import Details, Wins
from foldwise.contracts.estimates import Estimate, OfCandidate
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import SelectionRequest
from foldwise.engine import summaries
from foldwise.engine.arrays import Floats, Ints
from foldwise.engine.fits import Candidate
from foldwise.engine.intervals import guarantees
from foldwise.engine.prose import number, with_interval
from foldwise.engine.resampled.held_out import HeldOut, sample_of
from foldwise.engine.results import Results
from foldwise.engine.study import Study

NO_WINNER = -1
OPTIMISTIC = "The winner was picked for this score, so it is optimistic and has no interval."


def standing(study: Study[Any], candidate: Candidate, held_out: HeldOut) -> tuple[float, float]:
    """The first metric, higher for better, and its standard error over folds.

    NaN if any fit failed, since a score on other rows than the rivals' is no fair entry.
    """
    metric, layout = study.metrics[0], held_out.layout
    if metric.needs not in candidate.outputs or len(layout.present) < layout.design.count:
        return np.nan, np.nan
    sample = sample_of(metric, held_out)
    if len(sample.defined) > 1:
        error = sample.defined.std(ddof=1) / np.sqrt(len(sample.defined))
    else:
        error = np.linalg.norm(metric.statistic(layout.target, held_out.prediction).influence())
    return metric.direction * sample.value, float(error)


def pick(request: SelectionRequest, standings: Floats) -> int:
    """From (candidates, 2) standings. Of equals, the first or the simplest wins."""
    gains, errors = standings.T
    if np.isnan(gains).all():
        return NO_WINNER
    top = np.nanargmax(gains)
    slack = np.nan_to_num(errors[top]) if request.rule == "one_standard_error" else 0
    good = np.flatnonzero(gains >= gains[top] - slack - 1e-12 * abs(gains[top]))
    return int(good[-1] if request.simplest == "last" else good[0])


def winner_of(study: Study[SelectionRequest], standings: Floats) -> Candidate:
    if (index := pick(study.request, standings)) == NO_WINNER:
        metric = study.metrics[0]
        raise Invalid(
            "/models",
            f"No candidate has a {metric.name} from all its splits, so none can win. Either some "
            f"fits of each failed, or {metric.undefined_when}.",
        )
    return study.candidates[index]


def winner_results(
    study: Study[SelectionRequest], winner: Candidate, candidates: Results, picks: Ints, rows: int
) -> Results:
    """`candidates` has the scores that it won by, on test sets of `rows` rows or more."""
    unbounded = dict.fromkeys(("low", "high", "level", "method"))
    optimistic = [
        each.model_copy(update=unbounded | {"quantity": "best_inner", "reason": OPTIMISTIC})
        for each in candidates.estimates
        if summaries.title(each) == winner.title
    ]
    counts = np.bincount(picks[picks != NO_WINNER], minlength=len(study.candidates))
    wins = [
        Wins(**candidate.identity, wins=count, share=count / max(counts.sum(), 1))
        for candidate, count in zip(study.candidates, counts, strict=True)
    ]
    bounds = _union_bound(study, winner, optimistic, rows)
    details = Details(
        best=OfCandidate(**winner.identity),
        wins=wins,
        guarantees=bounds,
        scores=candidates.details.scores,
    )
    return Results(estimates=candidates.estimates + optimistic, details=details)


def _union_bound(
    study: Study[SelectionRequest], winner: Candidate, scores: Sequence[Estimate], rows: int
) -> list[Guarantee]:
    """Hoeffding's bound for all candidates at once, which therefore holds for the winner.

    A mean over folds is bound as tightly as one fold, whatever their dependence (Blum, Kalai and
    Langford, 1999).
    """
    errors = [
        each.value if each.metric == "error_rate" else 1 - each.value
        for each in scores
        if each.metric in ("accuracy", "error_rate") and each.value is not None
    ]
    if not errors or study.data.groups is not None or study.data.times is not None:
        return []
    options, count = study.request.interval, len(study.candidates)
    epsilon = guarantees.hoeffding(rows, options.level, count)
    needed = options.precision and guarantees.rows_needed(options.precision, options.level, count)
    bound = Guarantee(
        **winner.identity,
        bound="union",
        rows=rows,
        epsilon=epsilon,
        error_at_most=min(errors[0] + epsilon, 1),
        vacuous=errors[0] + epsilon >= 1,
        rows_needed=needed,
    )
    return [bound]


def describe(
    study: Study[SelectionRequest],
    results: Results,
    quantity: str,
    paired: summaries.Paired | None = None,
) -> str:
    best = results.details.best
    honest = summaries.best_estimate(study, results.estimates, quantity)
    if best is None or honest is None:
        return summaries.undefined_score(study, results)
    inner = next(
        each.value
        for each in results.estimates
        if (each.quantity, each.metric) == ("best_inner", honest.metric)
    )
    share = next(
        each.share
        for each in results.details.wins
        if summaries.title(each) == summaries.title(best)
    )
    chosen, won_by = "is the only candidate", ""
    if len(study.candidates) > 1:
        trials = "resamples" if quantity == "bias_corrected" else "outer splits"
        stability = "" if quantity == "test" else f", and wins {share:.0%} of the {trials}"
        chosen = f"is the choice among {len(study.candidates)} candidates{stability}"
        if inner is not None:
            won_by = f"; it won with {number(inner)}, which the choosing may flatter"
    if summaries.may_be_a_guess(study, honest, results, paired):
        advice = "That is not shown to beat the guess: try other features or more rows."
    elif share < 0.5:
        advice = "The choice is close, so prefer whichever of the frequent winners is simplest."
    else:
        advice = "Fit it on all the rows, and quote the honest score."
    return (
        f"{summaries.title(best)} {chosen}. Its honest {honest.metric} is {with_interval(honest)}"
        f"{summaries.against_baseline(honest, results)}{won_by}. {advice}"
    )
