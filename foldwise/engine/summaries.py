"""The sentences that open a report on scores. They claim only what the intervals support."""

from collections.abc import Sequence
from typing import Any

from foldwise.contracts.estimates import Comparison, Estimate, OfCandidate
from foldwise.engine.fits import title_of
from foldwise.engine.metrics import METRICS
from foldwise.engine.prose import number, with_interval
from foldwise.engine.results import Results
from foldwise.engine.study import Study

VERDICTS = {
    "better": "is better than",
    "non_inferior": "is no worse, within the margin, than",
    "worse": "is worse than",
    "inconclusive": "cannot be told apart from",
}


def describe_scores(study: Study[Any], results: Results, quantity: str) -> str:
    best = best_estimate(study, results.estimates, quantity)
    if best is None:
        return undefined_score(study, results)
    several = len(study.candidates) > 1 and METRICS[best.metric].direction != 0
    subject = f"Of {len(study.candidates)} candidates, {title(best)}" if several else title(best)
    sentences = [
        f"{subject} has {'the best ' if several else ''}{best.metric}{',' if several else ''} "
        f"{with_interval(best)}{against_baseline(best, results)}.",
        describe_comparison(results.comparisons, best) or _describe_gap(results, best),
        _advice(study, results, best),
    ]
    return " ".join(filter(None, sentences))


def title(row: OfCandidate) -> str:
    return title_of(row.model, row.params)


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
    scores = results.details.baseline
    return next((each.value for each in scores if each.metric == estimate.metric), None)


def against_baseline(estimate: Estimate, results: Results) -> str:
    baseline = baseline_of(estimate, results)
    if baseline is None or METRICS[estimate.metric].direction == 0:
        return ""
    return f", against {number(baseline)} for a constant guess"


def beats_baseline(estimate: Estimate, results: Results) -> bool | None:
    """Whether the whole interval is on the good side of the constant guess. None if unknown."""
    baseline, direction = baseline_of(estimate, results), METRICS[estimate.metric].direction
    if baseline is None or estimate.low is None or estimate.high is None or not direction:
        return None
    return estimate.low > baseline if direction > 0 else estimate.high < baseline


def describe_comparison(comparisons: Sequence[Comparison], best: Estimate) -> str:
    """The best candidate against the baseline or, if it is the baseline, its closest rival."""
    overall = [each for each in comparisons if each.metric == best.metric and not each.slice]
    direction = METRICS[best.metric].direction
    scored = [each for each in overall if each.difference is not None]
    if not scored:
        return ""
    own = (each for each in scored if (each.model, each.params) == (best.model, best.params))
    shown = next(own, max(scored, key=lambda each: direction * (each.difference or 0)))
    span = ""
    if shown.low is not None and shown.high is not None:
        span = f", interval {number(shown.low)} to {number(shown.high)}"
    worse = [
        f"{column} = {'(missing)' if value is None else value}"
        for each in comparisons
        if (each.model, each.params, each.metric) == (shown.model, shown.params, shown.metric)
        and each.verdict == "worse"
        for column, value in (each.slice or {}).items()
    ]
    exceptions = f", and is worse where {' or '.join(worse[:3])}" if worse else ""
    rival = title_of(shown.baseline, shown.baseline_params)
    return (
        f"{title(shown)} {VERDICTS[shown.verdict]} {rival} "
        f"(difference {number(shown.difference or 0)}{span})"
        f"{exceptions if shown.verdict != 'worse' else ''}."
    )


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
        f"It differs by {gap.column}: {best.metric} is {number(gap.value or 0)} higher for "
        f"{gap.highest or '(missing)'} than for {gap.lowest or '(missing)'}."
    )


def _advice(study: Study[Any], results: Results, best: Estimate) -> str:
    if beats_baseline(best, results) is False:
        return "Its interval does not clear that guess: try more rows, other features or models."
    if study.request.kind == "predictions":
        if study.data.slicings:
            return "The estimates for each slice show where it does worst."
        return "Add `slices` to see for whom it does worst."
    if len(study.candidates) > 2:
        return "The best of several scores is optimistic; a `selection` job gives an honest one."
    train = training_score(results.estimates, best)
    if train is not None and overfits(best, train):
        return (
            f"It scores {number(train)} on its training rows, so it overfits: try a simpler or "
            "averaged model, or see from a `learning_curve` whether more rows would help."
        )
    if train is not None:
        return (
            f"It scores {number(train)} on its training rows, which shows no clear overfitting: "
            "a more flexible model or better features may do better."
        )
    return "A `decomposition` shows whether bias or variance holds it back."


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
