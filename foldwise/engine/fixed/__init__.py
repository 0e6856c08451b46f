"""Fitted models on test rows that they have not seen: estimates, slices and comparisons."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.contracts.details import Details
from foldwise.contracts.estimates import Estimate
from foldwise.contracts.findings import Finding, info, warning
from foldwise.contracts.requests import BaseRequest, IntervalOptions
from foldwise.engine.arrays import Ints
from foldwise.engine.comparisons import with_holm
from foldwise.engine.fixed.cases import Case
from foldwise.engine.fixed.choosing import check
from foldwise.engine.fixed.classification import class_details, parity_estimates
from foldwise.engine.fixed.estimation import interval_of
from foldwise.engine.fixed.portions import Portion, score, units_of
from foldwise.engine.gaps import largest_gaps
from foldwise.engine.metrics import METRICS
from foldwise.engine.outcomes import Prediction, Target
from foldwise.engine.results import Results
from foldwise.engine.study import Study

__all__ = ["assess", "check", "warm_up"]

FEW_UNITS = 30
SMALL_SLICE = 30


def assess(
    study: Study[BaseRequest],
    rows: Ints,
    predictions: Sequence[Prediction | None],
    quantity: str = "test",
    train_size: int | None = None,
) -> Results:
    """`predictions` are on these rows of the data: one for each candidate, None if it failed."""
    whole = Portion(study.data.target.take(rows), predictions, units_of(study.data, rows))
    fields = {"quantity": quantity, "train_size": train_size}
    # A number that overflows is reported as null, with that reason.
    with np.errstate(over="ignore", invalid="ignore"):
        results = score(study, whole, **fields)
        for slicing in study.data.slicings:
            results += _by_slice(study, whole.slices(slicing, rows), fields)
    findings = [*dict.fromkeys(results.findings), *_few_units(study, whole), *_small(study, rows)]
    results = replace(results, comparisons=with_holm(results.comparisons), findings=findings)
    return results + Results(details=class_details(study, whole))


def _by_slice(
    study: Study[BaseRequest], parts: Iterator[Portion], fields: dict[str, Any]
) -> Results:
    results, units = Results(), {}
    rates: list[Estimate] = []
    for part in parts:
        found = score(study, part, **fields)
        results.estimates.extend(found.estimates)
        results.comparisons.extend(found.comparisons)
        results.findings.extend(found.findings)
        rates.extend(parity_estimates(study, part, **fields))
        if part.key and part.units is not None:
            units.update(dict.fromkeys(part.key.items(), int(part.units.max(initial=0)) + 1))
    gaps = largest_gaps(results.estimates + rates, study.data.target, units)
    return replace(results, details=Details(gaps=gaps))


def warm_up() -> None:
    """Load the compiled kernels, for both types of weights."""
    values = np.arange(40, dtype=np.int32) % 2
    target = Target(values, ("no", "yes"), 1)
    prediction = Prediction(values, scores=np.arange(40.0))
    options = IntervalOptions(method="percentile", resamples=100)
    for name in ("f1", "roc_auc", "average_precision"):
        METRICS[name].score(target, prediction, np.ones(40))
        interval_of(Case(METRICS[name], target, prediction, options, units=np.arange(40)))


def _few_units(study: Study[BaseRequest], whole: Portion) -> list[Finding]:
    if whole.units is None:
        return []
    count = int(whole.units.max()) + 1
    if study.data.groups is None:
        message = (
            f"The intervals treat {count:,} consecutive blocks of time as independent. Errors that "
            "drift over longer spans than a block make them too narrow."
        )
        return [info("time_blocks", message)]
    message = (
        f"The number of groups among the test rows is {count}. Under {FEW_UNITS}, intervals are "
        "wide and rough. More groups help; more rows in each do little."
    )
    return [warning("few_groups", message)] if count < FEW_UNITS else []


def _small(study: Study[BaseRequest], rows: Ints) -> list[Finding]:
    findings = []
    for slicing in study.data.slicings:
        sizes = np.bincount(slicing.codes[rows], minlength=len(slicing.values))
        if small := np.count_nonzero(sizes < SMALL_SLICE):
            message = (
                f"{small} of the {len(sizes)} slices of {slicing.column!r} have under "
                f"{SMALL_SLICE} test rows. Judge them by their intervals, not their estimates."
            )
            findings.append(info("small_slices", message))
    return findings
