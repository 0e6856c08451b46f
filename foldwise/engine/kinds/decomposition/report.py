"""From each candidate's decompositions to estimates, comparisons, findings and rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from foldwise.contracts.details import Details, SplitScores
from foldwise.contracts.estimates import Bounded, Comparison, Estimate
from foldwise.contracts.findings import Finding, warning
from foldwise.engine import comparisons
from foldwise.engine.arrays import defined
from foldwise.engine.baseline import baseline_scores
from foldwise.engine.gaps import largest_gaps
from foldwise.engine.kinds.decomposition import summary
from foldwise.engine.kinds.decomposition.losses import SMALLEST_PROBABILITY
from foldwise.engine.kinds.decomposition.noise import noise_estimates, noise_of
from foldwise.engine.kinds.decomposition.scope import Cell, Part, Scope
from foldwise.engine.kinds.decomposition.tally import Decomposition, Term
from foldwise.engine.kinds.decomposition.terms import MAIN_TERMS, is_pooled
from foldwise.engine.kinds.decomposition.uncertainty import Measured, bounds_of, measure, method_of
from foldwise.engine.prose import number
from foldwise.engine.resampled import differences
from foldwise.engine.resampled.sample import mean_of
from foldwise.engine.resampled.scoring import listed
from foldwise.engine.results import Results
from foldwise.engine.rows import Piece

NO_ROWS = "No row of this slice was scored."
NO_FITS = "Too few fits succeeded: the terms need two that predict the same rows."
TWO_RUNS = "An interval needs at least three runs."
POOLED = "This term pools all the fits that predict a row, so it has no interval."
OVERLAPPING = "Their training sets overlap, which understates variance and overstates bias."


def results_of(scope: Scope, found: Mapping[Part, Decomposition]) -> Results:
    study = scope.study
    noises = {each.name: noise_of(scope, each.name) for each in study.metrics}
    estimates: list[Estimate] = []
    overall: dict[Part, list[Estimate]] = {}
    for (part, decomposition), cell in product(found.items(), scope.cells):
        own = [_estimate(scope, part, *named, cell) for named in decomposition.terms.items()]
        if cell.key is None:
            own = overall[part] = own + noise_estimates(own, noises[part.metric.name])
        estimates += own
    training_rows = np.arange(study.data.trainable) if study.data.appended else None
    details = Details(
        estimand=summary.estimand(scope),
        scores=_scores(scope, found),
        baseline=baseline_scores(study, scope.rows, training_rows),
        gaps=largest_gaps(
            [each for each in estimates if each.quantity == "loss"], study.data.target
        ),
    )
    return Results(
        summary.describe(scope, overall, details.baseline),
        estimates,
        comparisons.with_holm(list(_comparisons(scope, found))),
        list(_log_loss_findings(scope, found)),
        details,
    )


def _estimate(scope: Scope, part: Part, quantity: str, term: Term, cell: Cell) -> Estimate:
    found = measure(scope, term, cell)
    return Estimate(
        **part.candidate.identity,
        **dict(_bounds(scope, part, quantity, term, found, cell)),
        metric=part.metric.name,
        quantity=quantity,
        slice=cell.key,
        train_size=part.size.rows,
        rows=found.rows,
        value=defined(found.value),
    )


def _bounds(
    scope: Scope, part: Part, quantity: str, term: Term, found: Measured, cell: Cell
) -> Bounded:
    if not found.rows:
        return Bounded(reason=NO_FITS if len(cell.places) else NO_ROWS)
    if term.by_round is None:
        return Bounded(reason=_why_no_rounds(scope, part, quantity))
    bounds = bounds_of(scope, part.metric, quantity, found, cell)
    if missed := len(found.replicates) - len(found.defined):
        note = (
            f"{missed} of {len(found.replicates)} splits had no scored rows here and were left out."
        )
        return bounds.model_copy(update={"reason": f"{bounds.reason or ''} {note}".strip()})
    return bounds


def _why_no_rounds(scope: Scope, part: Part, quantity: str) -> str:
    if not is_pooled(part.metric.name, quantity):
        return TWO_RUNS if scope.retraining.kind == "runs" else NO_FITS
    return f"{POOLED} {OVERLAPPING}" if scope.retraining.disjoint else POOLED


def _scores(scope: Scope, found: Mapping[Part, Decomposition]) -> list[SplitScores]:
    """Only disjoint training sets give terms that stand by themselves in each split."""
    return [
        listed(
            part.candidate, part.metric, by_round[:, 0], quantity=name, train_size=part.size.rows
        )
        for part, decomposition in (found.items() if scope.retraining.disjoint else ())
        for name in MAIN_TERMS
        if (by_round := decomposition.terms[name].by_round) is not None
    ]


def _comparisons(scope: Scope, found: Mapping[Part, Decomposition]) -> Iterator[Comparison]:
    """Of the loss in every cell, and of its two main terms overall."""
    candidates = scope.study.candidates
    baselines = {
        candidates[one]: candidates[other] for one, other in comparisons.pairs(scope.study)
    }
    for part, decomposition in found.items():
        other = replace(part, candidate=baselines.get(part.candidate, part.candidate))
        if other == part or other not in found:
            continue
        for quantity in MAIN_TERMS:
            if not is_pooled(part.metric.name, quantity):
                terms = decomposition.terms[quantity], found[other].terms[quantity]
                for cell in scope.cells if quantity == "loss" else scope.cells[:1]:
                    yield _compare(scope, part, other, quantity, terms, cell)


def _compare(
    scope: Scope, part: Part, other: Part, quantity: str, terms: tuple[Term, Term], cell: Cell
) -> Comparison:
    comparison = differences.compare(
        scope.study.request,
        part.metric,
        part.candidate,
        other.candidate,
        measure(scope, terms[0] - terms[1], cell),
        mean_of(terms[1].by_row[cell.places], 0, 0).value,
        scope.study.data.target.take(scope.rows[cell.places]),
        quantity=quantity,
        slice=cell.key,
        train_size=part.size.rows,
    )
    if scope.study.request.compare.test == "auto":
        return comparison.model_copy(update={"test": method_of(scope)})
    return comparison


def _log_loss_findings(scope: Scope, found: Mapping[Part, Decomposition]) -> Iterator[Finding]:
    clipped: dict[str, float] = {}
    for part, each in found.items():
        clipped[part.candidate.name] = max(clipped.get(part.candidate.name, 0), each.clipped)
    for name, share in clipped.items():
        if share:
            yield warning(
                "clipped_probabilities",
                f"{name}: up to {number(100 * share)}% of the probabilities were raised to "
                f"{SMALLEST_PROBABILITY:g}, so its log_loss terms depend on that choice. "
                "Prefer brier.",
            )


def rows_of(scope: Scope, found: Mapping[Part, Decomposition]) -> Iterator[Piece]:
    count = len(scope.rows)
    for part, decomposition in found.items():
        columns = {"row": scope.rows, "metric": np.full(count, part.metric.name)}
        if part.size.rows is not None:
            columns["train_size"] = np.full(count, part.size.rows)
        columns["target"] = scope.all_tested.losses[part.metric.name].target.values
        yield (
            part.candidate,
            columns | {name: term.by_row for name, term in decomposition.terms.items()},
        )
