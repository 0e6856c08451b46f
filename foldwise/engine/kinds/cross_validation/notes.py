"""What cross-validation adds to its scores: the effect of duplicate rows, and the VC bound."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.contracts.assessments import Guarantee
from foldwise.contracts.estimates import Estimate
from foldwise.contracts.findings import Finding
from foldwise.engine import models
from foldwise.engine.checks import duplicates
from foldwise.engine.intervals import guarantees
from foldwise.engine.prose import number
from foldwise.engine.resampled.held_out import HeldOut, sample_of
from foldwise.engine.study import Study


def twin_findings(study: Study[Any], held_out: HeldOut) -> list[Finding]:
    """The first candidate's score on test rows with and without a copy among the training rows."""
    candidate, layout = study.candidates[0], held_out.layout
    metrics = study.metrics_of(candidate)
    found = duplicates.overlap if study.data.appended else duplicates.duplicate_rows
    if not metrics or not len(layout.rows) or not (raised := found(study.data)):
        return []
    twins = duplicates.twins(study.data)
    has_twin = np.zeros(len(layout.rows), bool)
    for split, rows in held_out.by_split():
        trained = twins[layout.design.partition(split).counts > 0]
        has_twin[rows] = np.bincount(trained, minlength=len(twins))[twins[layout.rows[rows]]] > 0
    scores = [sample_of(metrics[0], held_out.take(side)).value for side in (has_twin, ~has_twin)]
    if not np.isfinite(scores).all():
        return []
    message = (
        f"{candidate.title} has {metrics[0].name} {number(scores[0])} on the {has_twin.mean():.0%} "
        f"of test rows that had a twin in training, and {number(scores[1])} on the others."
    )
    return [raised[0].model_copy(update={"message": f"{raised[0].message} {message}"})]


def vc_guarantees(study: Study[Any], estimates: Sequence[Estimate]) -> list[Guarantee]:
    data = study.data
    if data.target.positive is None or data.groups is not None or data.times is not None:
        return []
    bounds = []
    for candidate in study.candidates:
        training = _training_error(estimates, candidate.identity)
        if training is None or (dimension := models.vc_dimension(candidate, data)) is None:
            continue
        error, rows = training
        epsilon = guarantees.vc(rows, dimension, study.request.interval.level)
        bounds.append(
            Guarantee(
                **candidate.identity,
                bound="vc",
                rows=rows,
                epsilon=epsilon,
                error_at_most=min(error + epsilon, 1),
                vacuous=error + epsilon >= 1,
            )
        )
    return bounds


def _training_error(
    estimates: Sequence[Estimate], identity: dict[str, Any]
) -> tuple[float, int] | None:
    for each in estimates:
        own = each.quantity == "train" and identity == {"model": each.model, "params": each.params}
        if (
            own
            and each.metric in ("accuracy", "error_rate")
            and each.value is not None
            and each.rows
        ):
            return (each.value if each.metric == "error_rate" else 1 - each.value), each.rows
    return None
