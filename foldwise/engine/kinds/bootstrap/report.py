"""From each candidate's bootstrap quantities to a report's estimates, sentences and rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from foldwise.contracts.details import Details
from foldwise.contracts.estimates import Bounded, Comparison, Estimate
from foldwise.contracts.requests import BootstrapRequest
from foldwise.engine import comparisons, summaries
from foldwise.engine.arrays import defined
from foldwise.engine.baseline import baseline_scores
from foldwise.engine.fits import Candidate
from foldwise.engine.kinds.bootstrap import bounds
from foldwise.engine.kinds.bootstrap.quantities import Quantities, left_out_means, quantities_of
from foldwise.engine.kinds.bootstrap.tally import by_row
from foldwise.engine.metrics import Metric
from foldwise.engine.resampled.scoring import listed
from foldwise.engine.results import Results
from foldwise.engine.rows import Piece
from foldwise.engine.study import Partial, Study

Found = dict[tuple[Candidate, Metric], Quantities]

OF_ROUNDS = ("out_of_bag", "leave_one_out_bootstrap", "optimism")
OF_LEFT_OUT_ROWS = ("leave_one_out_bootstrap", "point632", "point632_plus")
ESTIMANDS = {
    "auto": "The expected score on {new} of a model trained on {rows:,} rows.",
    "standard_error": "The expected score on {new} of a model trained on a bootstrap sample of "
    "{rows:,} rows, about 63% of them distinct.",
}


def results_of(
    study: Study[BootstrapRequest], rounds: int, units: int, partials: Sequence[Partial]
) -> Results:
    found: Found = {}
    estimates: list[Estimate] = []
    for candidate, partial in zip(study.candidates, partials, strict=True):
        for metric in study.metrics_of(candidate):
            own = quantities_of(metric, study.data.target, partial, rounds, units)
            found[candidate, metric] = own
            estimates += _estimates(study, candidate, metric, own, partial)
    results = Results(
        estimates=estimates,
        comparisons=comparisons.with_holm(_comparisons(study, found)),
        details=_details(study, found),
    )
    return replace(results, summary=_summary(study, results))


def _summary(study: Study[BootstrapRequest], results: Results) -> str:
    has_plus = summaries.best_estimate(study, results.estimates, "point632_plus") is not None
    quantity, name = ("point632_plus", ".632+") if has_plus else ("out_of_bag", "Out-of-bag")
    shown = [each for each in results.comparisons if each.quantity == quantity]
    sentences = summaries.describe_scores(study, replace(results, comparisons=shown), quantity)
    return f"{name} bootstrap estimate: {sentences}"


def _estimates(
    study: Study[BootstrapRequest],
    candidate: Candidate,
    metric: Metric,
    found: Quantities,
    partial: Partial,
) -> Iterator[Estimate]:
    if study.request.interval.method == "standard_error":
        intervals = bounds.by_standard_error(study, metric, found, partial)
    else:
        intervals = dict.fromkeys(bounds.SPANNED, bounds.span(study, metric, found, partial))
    elsewhere = Bounded(reason=f"The interval is on {' and '.join(intervals)}.")
    for quantity, value in found.values.items():
        if np.isfinite(value):
            interval = intervals.get(quantity, elsewhere)
            notes = [*_notes(study, metric, quantity, found), interval.reason]
        else:
            interval, notes = Bounded(), [_why_undefined(metric, quantity, found, partial)]
        on_all_rows = quantity == "apparent" or quantity.startswith("optimism")
        yield Estimate(
            **candidate.identity,
            **dict(interval) | {"reason": " ".join(filter(None, notes)) or None},
            metric=metric.name,
            quantity=quantity,
            train_size=study.data.rows,
            rows=study.data.rows if on_all_rows else found.rows_left_out,
            value=defined(value),
        )


def _notes(
    study: Study[BootstrapRequest], metric: Metric, quantity: str, found: Quantities
) -> Iterator[str]:
    has_rows = by_row(metric).row_values is not None
    if quantity in OF_LEFT_OUT_ROWS and not has_rows:
        yield f"{metric.name} has no value for each row, so the out-of-bag score stands in for it."
    if (
        quantity in OF_LEFT_OUT_ROWS
        and has_rows
        and (never := study.data.rows - found.rows_left_out)
    ):
        yield f"{never:,} of the rows were never out of bag, and were left out."
    if quantity == "out_of_bag" and (skipped := found.succeeded - len(found.out_of_bag.defined)):
        yield (
            f"Undefined in {skipped:,} of {found.succeeded:,} rounds, which were left out, since "
            f"out of bag {metric.undefined_when}."
        )
    if quantity == "optimism_corrected" and found.clipped:
        yield "The correction went past the end of the metric's range, and was stopped there."


def _why_undefined(metric: Metric, quantity: str, found: Quantities, partial: Partial) -> str:
    if quantity != "apparent" and not found.succeeded:
        return "Every fit on a bootstrap sample failed."
    if quantity not in OF_ROUNDS and f"full/{metric.name}" not in partial.stacks:
        return "The fit on all rows failed."
    if quantity == "point632_plus" and metric.direction == 0:
        return f".632+ measures overfitting as a worse score, and {metric.name} has no direction."
    return f"Undefined, since {metric.undefined_when}."


def _comparisons(study: Study[BootstrapRequest], found: Found) -> list[Comparison]:
    pairs = [
        (study.candidates[one], study.candidates[other]) for one, other in comparisons.pairs(study)
    ]
    return [
        comparison
        for one, other in pairs
        for metric in study.metrics
        if (one, metric) in found and (other, metric) in found
        for comparison in bounds.compare(
            study, metric, (one, other), (found[one, metric], found[other, metric])
        )
    ]


def _details(study: Study[BootstrapRequest], found: Found) -> Details:
    new = "new rows" if study.data.groups is None else "the rows of new groups"
    return Details(
        estimand=ESTIMANDS[study.request.interval.method].format(new=new, rows=study.data.rows),
        baseline=baseline_scores(study),
        scores=[
            listed(
                *of, each.out_of_bag.replicates, quantity="out_of_bag", train_size=study.data.rows
            )
            for of, each in found.items()
        ],
    )


def rows_of(study: Study[BootstrapRequest], partials: Sequence[Partial]) -> Iterator[Piece]:
    """How many fits did not see each row, and its mean loss under them."""
    for candidate, partial in zip(study.candidates, partials, strict=True):
        left_out = partial.sums.get("left_out", np.zeros(study.data.rows))
        columns = {
            "row": np.arange(study.data.rows),
            "target": study.data.target.values,
            "rounds_out_of_bag": left_out.astype(np.int32),
        }
        for loss in map(by_row, study.metrics_of(candidate)):
            if (means := left_out_means(loss, partial)) is not None:
                columns[loss.name] = means
        yield candidate, columns
