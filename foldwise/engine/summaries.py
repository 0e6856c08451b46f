"""The sentences that open a report on scores. They claim only what the intervals support."""

from collections.abc import Callable, Sequence
from typing import Any

from foldwise.contracts.estimates import Comparison, Estimate, OfCandidate, candidate_name
from foldwise.contracts.findings import Finding
from foldwise.engine.comparisons import verdict
from foldwise.engine.intervals.quantiles import Limits
from foldwise.engine.metrics import METRICS, Metric
from foldwise.engine.prose import number, with_interval
from foldwise.engine.results import Results
from foldwise.engine.study import Study

VERDICTS = {
    "better": "is better than",
    "non_inferior": "is no worse, within the margin, than",
    "worse": "is worse than",
    "inconclusive": "cannot be told apart from",
}
# Findings that put every score of a report in doubt, the gravest first.
FLATTERING = ("target_leak", "test_overlap", "missing_prediction", "duplicate_rows", "ordered_rows")
MOST_SLICES_NAMED = 3

Paired = Callable[[int, Metric], Limits | None]
"""Bounds on the score of the candidate at an index, minus the constant guess's on the same rows."""


def describe_scores(
    study: Study[Any], results: Results, quantity: str, paired: Paired | None = None
) -> str:
    best = best_estimate(study, results.estimates, quantity)
    if best is None:
        return undefined_score(study, results)
    score = f"{best.metric} {with_interval(best)}"
    if len(study.candidates) > 1 and METRICS[best.metric].direction:
        score = (
            f"the best {best.metric} of {len(study.candidates)} candidates, {with_interval(best)}"
        )
    sentences = [
        f"{title(best)} has {score}{against_baseline(best, results)}.",
        _describe_comparison(results.comparisons, best, study.request.interval.level),
        _describe_gap(results, best),
        _advice(study, results, best, paired),
    ]
    return " ".join([*filter(None, sentences)][:3])


def with_caution(summary: str, findings: Sequence[Finding]) -> str:
    """Many read only the summary, so it must point to a finding that undermines it."""
    raised = {finding.code for finding in findings}
    if code := next((code for code in FLATTERING if code in raised), None):
        caution = f"note that the scores may be too good (see the `{code}` finding)"
        return f"{summary.removesuffix('.')}; {caution}."
    return summary


def title(row: OfCandidate) -> str:
    return candidate_name(row.model, row.params)


def best_estimate(
    study: Study[Any], estimates: Sequence[Estimate], quantity: str
) -> Estimate | None:
    """Overall, on the first metric that has a value. Of equals, the first."""
    for metric in study.metrics:
        scored = [
            each
            for each in estimates
            if (each.metric, each.quantity, each.slice) == (metric.name, quantity, None)
            and each.value is not None
        ]
        if scored:
            return max(scored, key=lambda each: metric.direction * (each.value or 0))
    return None


def undefined_score(study: Study[Any], results: Results) -> str:
    reason = next((each.reason for each in results.estimates if each.value is None), None)
    return f"No {study.metrics[0].name} could be computed. {reason or ''}".strip()


def baseline_of(estimate: Estimate, results: Results) -> float | None:
    """None where it is no yardstick: always guessing one class has a perfect recall of it."""
    scores = results.details.baseline
    value = next((each.value for each in scores if each.metric == estimate.metric), None)
    metric = METRICS[estimate.metric]
    return value if metric.direction and not _is_perfect(metric, value) else None


def _is_perfect(metric: Metric, value: float | None) -> bool:
    return bool(metric.direction) and value == (metric.high if metric.direction > 0 else metric.low)


def against_baseline(estimate: Estimate, results: Results) -> str:
    baseline = baseline_of(estimate, results)
    return "" if baseline is None else f", against {number(baseline)} for a constant guess"


def may_be_a_guess(
    study: Study[Any], estimate: Estimate, results: Results, paired: Paired | None
) -> bool:
    """Whether the constant guess is beaten neither by the interval nor by a paired difference.

    Hard rows or periods cost both alike, which widens the interval and cancels in the difference.
    """
    baseline, metric = baseline_of(estimate, results), METRICS[estimate.metric]
    if baseline is None or estimate.low is None or estimate.high is None:
        return False
    if verdict(metric, estimate.low - baseline, estimate.high - baseline) == "better":
        return False
    limits = paired(place_of(study, estimate), metric) if paired else None
    return limits is None or verdict(metric, *limits) != "better"


def place_of(study: Study[Any], row: OfCandidate) -> int:
    return [each.title for each in study.candidates].index(title(row))


def _describe_comparison(comparisons: Sequence[Comparison], best: Estimate, level: float) -> str:
    """The best candidate against the baseline or, if it is the baseline, its closest rival."""
    direction = METRICS[best.metric].direction
    alike = [each for each in comparisons if each.metric == best.metric]
    involved = [
        each
        for each in alike
        if not each.slice
        and each.difference is not None
        and title(best) in (title(each), candidate_name(each.baseline, each.baseline_params))
    ]
    if not involved or not direction:
        return ""
    shown = max(involved, key=lambda each: direction * (each.difference or 0))
    span = ""
    if shown.low is not None and shown.high is not None:
        span = f", interval {number(shown.low)} to {number(shown.high)}"
    # Among many slices some look worse by chance, which the adjusted p-value allows for.
    losses = [
        each
        for each in comparisons
        if title(each) == title(shown)
        and each.verdict == "worse"
        and (each.p_adjusted or 0) <= 1 - level
    ]
    rival = candidate_name(shown.baseline, shown.baseline_params)
    return (
        f"{title(shown)} {VERDICTS[shown.verdict]} {rival} "
        f"(difference {number(shown.difference or 0)}{span}){_where_worse(shown, losses)}."
    )


def _where_worse(overall: Comparison, losses: Sequence[Comparison]) -> str:
    """The metrics and slices that the overall verdict hides, with the worst slice first."""
    direction = METRICS[overall.metric].direction

    def gain(comparison: Comparison) -> float:
        return direction * (comparison.difference or 0)

    sliced = [
        each for each in losses if each.metric == overall.metric and gain(each) < gain(overall)
    ]
    places = [
        f"{column} = {'(missing)' if value is None else value}"
        for each in sorted(sliced, key=gain)
        for column, value in (each.slice or {}).items()
    ]
    more = f" (of {len(places)} such slices)" if len(places) > MOST_SLICES_NAMED else ""
    where = f"where {' or '.join(places[:MOST_SLICES_NAMED])}{more}" if places else ""
    if overall.verdict == "worse":
        return where and f", most of all {where}"
    metrics = " and ".join(each.metric for each in losses if not each.slice)
    exceptions = " and ".join(filter(None, [where, metrics and f"overall on {metrics}"]))
    return exceptions and f", but is worse {exceptions}"


def _describe_gap(results: Results, best: Estimate) -> str:
    clear = [
        gap
        for gap in results.details.gaps
        if (gap.model, gap.params, gap.metric) == (best.model, best.params, best.metric)
        and gap.low is not None
        and gap.low > 0
    ]
    if not clear:
        return ""
    gap = max(clear, key=lambda each: each.low or 0)
    return (
        f"The {best.metric} of {title(best)} differs by {gap.column}: it is "
        f"{number(gap.value or 0)} higher for {gap.highest or '(missing)'} than for "
        f"{gap.lowest or '(missing)'}."
    )


def _advice(study: Study[Any], results: Results, best: Estimate, paired: Paired | None) -> str:
    metric = METRICS[best.metric]
    if may_be_a_guess(study, best, results, paired):
        return (
            f"{title(best)} is not shown to beat a constant guess: try more rows, other features "
            "or other models."
        )
    if _is_perfect(metric, best.value):
        return "A perfect score is rare: check that nothing gives the target away."
    if study.request.kind == "predictions":
        if study.data.slicings:
            return "The scores by slice show where it does worst."
        return "Add `slices` to see for whom the predictions are worst."
    if len(study.candidates) > 2 and metric.direction:
        return "The best of several scores is optimistic; a `selection` job gives an honest one."
    train = training_score(results.estimates, best)
    if train is None or best.low is None or not metric.direction:
        return "A `decomposition` shows whether the loss is bias or variance."
    trained = f"On its training rows {title(best)} scores {number(train)}"
    if overfits(best, train):
        drift = "" if study.data.times is None else " or of change over time"
        return (
            f"{trained}, a sign of overfitting{drift}: try a simpler or averaged model, or see "
            "from a `learning_curve` whether more rows would help."
        )
    return f"{trained}, no clear sign of overfitting: try a more flexible model or better features."


def training_score(estimates: Sequence[Estimate], test: Estimate) -> float | None:
    wanted = (test.model, test.params, test.metric, test.train_size, None)
    return next(
        (
            each.value
            for each in estimates
            if each.quantity in ("train", "apparent")
            and (each.model, each.params, each.metric, each.train_size, each.slice) == wanted
        ),
        None,
    )


def overfits(test: Estimate, train: float) -> bool:
    if test.low is None or test.high is None:
        return False
    direction = METRICS[test.metric].direction
    return train > test.high if direction > 0 else direction < 0 and train < test.low
