"""What classifiers add to a report: confusion, reliability, parity, guarantees, Cochran's Q."""

from collections.abc import Iterator
from typing import Any

from foldwise.contracts.assessments import Confusion, Guarantee, OmnibusTest
from foldwise.contracts.details import Details
from foldwise.contracts.estimates import Estimate
from foldwise.contracts.requests import BaseRequest
from foldwise.engine.arrays import Mask
from foldwise.engine.calibration import reliability
from foldwise.engine.fits import Candidate
from foldwise.engine.fixed.cases import Case
from foldwise.engine.fixed.estimation import interval_of
from foldwise.engine.fixed.portions import Portion, estimate
from foldwise.engine.intervals import guarantees
from foldwise.engine.intervals.discordance import cochrans_q
from foldwise.engine.metrics import METRICS, confusion
from foldwise.engine.outcomes import Prediction
from foldwise.engine.study import Study

PARITY = ("selection_rate", "false_positive_rate", "false_negative_rate")


def class_details(study: Study[BaseRequest], whole: Portion) -> Details:
    target, labelled = whole.target, _labelled(study, whole)
    if not labelled:
        return Details()
    level = study.request.interval.level
    details = Details()
    for candidate, prediction in labelled:
        counts = confusion(target, prediction).tolist()
        labels = list(target.classes)
        details.confusion.append(Confusion(**candidate.identity, labels=labels, counts=counts))
        details.reliability.extend(reliability(candidate, target, prediction, level, whole.units))
    if whole.units is not None:
        return details
    right = [target.values == prediction.values for _, prediction in labelled]
    for (candidate, _), rows in zip(labelled, right, strict=True):
        details.guarantees.extend(_guarantees(study, candidate, rows))
    return details.model_copy(update={"omnibus": _omnibus(right)})


def parity_estimates(study: Study[BaseRequest], part: Portion, **fields: Any) -> Iterator[Estimate]:
    """The rates whose gaps between slices are reported even if they are not among the metrics."""
    options = study.request.interval.model_copy(update={"method": "auto"})
    unasked = [METRICS[name] for name in PARITY if METRICS[name] not in study.metrics]
    for candidate, prediction in _labelled(study, part):
        for metric in unasked if part.target.positive is not None else ():
            case = Case(metric, part.target, prediction, options, part.units)
            about = {**candidate.identity, **fields, "metric": metric.name, "slice": part.key}
            yield estimate(case, interval_of(case), about)


def _labelled(study: Study[BaseRequest], portion: Portion) -> list[tuple[Candidate, Prediction]]:
    return [
        (candidate, prediction)
        for candidate, prediction in zip(study.candidates, portion.predictions, strict=True)
        if portion.target.classes and prediction and prediction.values is not None
    ]


def _guarantees(
    study: Study[BaseRequest], candidate: Candidate, right: Mask
) -> Iterator[Guarantee]:
    """Hoeffding's for this candidate alone and, among several, for all of them at once."""
    level, precision = study.request.interval.level, study.request.interval.precision
    for models in sorted({1, len(study.candidates)}):
        epsilon = guarantees.hoeffding(len(right), level, models)
        at_most = 1 - float(right.mean()) + epsilon
        yield Guarantee(
            **candidate.identity,
            bound="hoeffding" if models == 1 else "union",
            rows=len(right),
            epsilon=epsilon,
            error_at_most=min(at_most, 1),
            vacuous=at_most >= 1,
            rows_needed=guarantees.rows_needed(precision, level, models) if precision else None,
        )


def _omnibus(right: list[Mask]) -> OmnibusTest | None:
    if len(right) < 3:
        return None
    statistic, p_value = cochrans_q(right)
    return OmnibusTest(test="cochrans_q", statistic=statistic, p_value=p_value)
