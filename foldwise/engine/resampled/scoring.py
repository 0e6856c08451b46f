"""Estimates, comparisons and details from the held-out predictions of every candidate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.contracts.assessments import Confusion
from foldwise.contracts.details import Details, SplitScores, SplitSize
from foldwise.contracts.estimates import SliceKey
from foldwise.contracts.findings import Finding, warning
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import BaseRequest
from foldwise.contracts.resampling import LeaveOneOut
from foldwise.engine import comparisons, fixed
from foldwise.engine.arrays import Floats, defined
from foldwise.engine.calibration import reliability
from foldwise.engine.columns import dense_codes
from foldwise.engine.fits import Candidate
from foldwise.engine.gaps import largest_gaps
from foldwise.engine.metrics import Metric, confusion
from foldwise.engine.outcomes import Outputs
from foldwise.engine.resampled import differences, floors
from foldwise.engine.resampled.estimates import estimate_of
from foldwise.engine.resampled.held_out import HeldOut, sample_of, split_scores
from foldwise.engine.resampled.sample import Sample
from foldwise.engine.resampled.tails import heavy_tail_findings
from foldwise.engine.results import Results
from foldwise.engine.splitting.designs import Design
from foldwise.engine.study import Study


def check(study: Study[Any], design: Design, own_methods: Sequence[str] = ()) -> None:
    """Refuse an interval method or a test that the design cannot support."""
    if design.count == 1:
        fixed.check(study)
        return
    method = study.request.interval.method
    usual = "normal" if isinstance(design.scheme, LeaveOneOut) else "corrected_t"
    if method not in ("auto", usual, *own_methods):
        raise Invalid(
            "/interval/method",
            f"`{method}` does not hold for these {design.count} splits, whose training sets "
            f"overlap. Use `auto` or `{usual}`.",
        )
    differences.check_test(study.request, five_by_two=(design.folds, design.repeats) == (2, 5))


def assess(
    study: Study[Any],
    held_out: Sequence[HeldOut],
    quantity: str = "test",
    train_size: int | None = None,
) -> Results:
    """`held_out` has an entry for each of the study's candidates, all from one design."""
    design = held_out[0].layout.design
    train_size = train_size or mean_train_size(design)
    if design.count == 1:
        predictions = [each.prediction if len(each.layout.rows) else None for each in held_out]
        return fixed.assess(study, design.outline[0][0], predictions, quantity, train_size)
    results = _score(study, held_out, quantity=quantity, train_size=train_size)
    units: dict[tuple[str, str | None], int] = {}
    for key, within in _slices(study, held_out):
        units |= dict.fromkeys(key.items(), within[0].layout.units)
        results += _score(study, within, quantity=quantity, train_size=train_size, slice=key)
    details = Details(gaps=largest_gaps(results.estimates, study.data.target, units))
    results += Results(findings=_findings(study, held_out), details=details)
    for candidate, each in zip(study.candidates, held_out, strict=True):
        results += Results(details=_class_details(study, candidate, each))
    return replace(results, comparisons=comparisons.with_holm(results.comparisons))


def without_options(study: Study[Any]) -> Study[Any]:
    """For scoring on other splits than those that the request's method and test were meant for."""
    interval = study.request.interval.model_copy(update={"method": "auto"})
    compare = study.request.compare.model_copy(update={"test": "auto"})
    return study.with_request(
        study.request.model_copy(update={"interval": interval, "compare": compare})
    )


def mean_train_size(design: Design) -> int:
    return round(float(design.outline[1].mean()))


def split_sizes(design: Design) -> list[SplitSize]:
    if isinstance(design.scheme, LeaveOneOut):
        return []
    return [
        SplitSize(
            repeat=index // design.folds,
            fold=index % design.folds,
            train_rows=train_rows,
            test_rows=len(test),
        )
        for index, (test, train_rows) in enumerate(zip(*design.outline, strict=True))
    ]


def listed(candidate: Candidate, metric: Metric, scores: Floats, **fields: Any) -> SplitScores:
    values = [defined(score) for score in scores]
    return SplitScores(**candidate.identity, metric=metric.name, values=values, **fields)


def _score(study: Study[Any], held_out: Sequence[HeldOut], **fields: Any) -> Results:
    samples: dict[tuple[int, str], Sample] = {}
    estimates, lists = [], []
    for index, (candidate, each) in enumerate(zip(study.candidates, held_out, strict=True)):
        show_splits = "slice" not in fields and not isinstance(
            each.layout.design.scheme, LeaveOneOut
        )
        for metric in study.metrics_of(candidate):
            scores = split_scores(metric, each) if show_splits else None
            sample = samples[index, metric.name] = sample_of(metric, each, scores)
            estimates.append(estimate_of(study.request, candidate, metric, each, sample, fields))
            if scores is not None:
                lists.append(listed(candidate, metric, scores, **fields))
    compared = [
        differences.compare(
            study.request,
            metric,
            study.candidates[index],
            study.candidates[baseline],
            _difference(
                study.request,
                metric,
                samples[index, metric.name] - samples[baseline, metric.name],
                (held_out[index], held_out[baseline]),
            ),
            samples[baseline, metric.name].value,
            held_out[baseline].layout.distinct_target,
            **fields,
        )
        for index, baseline in comparisons.pairs(study)
        for metric in study.metrics
        if (index, metric.name) in samples and (baseline, metric.name) in samples
    ]
    return Results(estimates=estimates, comparisons=compared, details=Details(scores=lists))


def _difference(
    request: BaseRequest, metric: Metric, by_split: Sample, pair: tuple[HeldOut, HeldOut]
) -> Sample:
    """A test that is asked for by name keeps its published variance."""
    if request.compare.test != "auto":
        return by_split
    return floors.of_difference(metric, by_split, pair, request.interval.level)


def _slices(
    study: Study[Any], held_out: Sequence[HeldOut]
) -> Iterator[tuple[SliceKey, list[HeldOut]]]:
    layouts = {id(each.layout): each.layout for each in held_out}
    for slicing in study.data.slicings:
        members = {}
        for key, layout in layouts.items():
            codes = slicing.codes[layout.rows]
            ends = np.cumsum(np.bincount(codes, minlength=len(slicing.values)))
            members[key] = np.split(np.argsort(codes, kind="stable"), ends[:-1])
        for code, value in enumerate(slicing.values):
            within = {key: layout.take(members[key][code]) for key, layout in layouts.items()}
            yield (
                {slicing.column: value},
                [
                    HeldOut(within[key], each.prediction.take(members[key][code]))
                    for each in held_out
                    for key in [id(each.layout)]
                ],
            )


def _class_details(study: Study[Any], candidate: Candidate, held_out: HeldOut) -> Details:
    layout, prediction = held_out.layout, held_out.prediction
    if not layout.target.classes or not len(layout.rows):
        return Details()
    counts = confusion(layout.target, prediction).astype(int).tolist()
    matrix = Confusion(**candidate.identity, labels=list(layout.target.classes), counts=counts)
    if Outputs.PROBABILITIES not in candidate.outputs or prediction.probabilities is None:
        return Details(confusion=[matrix])
    # Each row counts once, or repeats would narrow the bins' intervals.
    once = np.unique(layout.rows[layout.pools[0]], return_index=True)[1]
    level = study.request.interval.level
    groups = (
        None if study.data.groups is None else dense_codes(study.data.groups[layout.rows[once]])
    )
    bins = reliability(candidate, layout.target.take(once), prediction.take(once), level, groups)
    return Details(confusion=[matrix], reliability=bins)


def _findings(study: Study[Any], held_out: Sequence[HeldOut]) -> list[Finding]:
    layout = held_out[0].layout
    findings = []
    if isinstance(layout.design.scheme, LeaveOneOut) and any(each.ranks for each in study.metrics):
        message = (
            "Leave-one-out must rank the scores of different fits together, which pushes AUC and "
            "average precision down for weak models. Prefer `kfold` for them."
        )
        findings.append(warning("pooled_ranking", message))
    return findings + heavy_tail_findings(study, held_out[0])
