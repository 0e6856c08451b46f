"""Bootstrap bias-corrected cross-validation (Tsamardinos, Greasidou and Borboudakis, 2018).

Out-of-fold predictions are resampled. The best candidate on each resample is scored on the rows
that it left out, so the cost of choosing is paid without a single further fit.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from foldwise.contracts.details import Details
from foldwise.contracts.estimates import Bounded, Estimate
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import SelectionRequest
from foldwise.engine.arrays import Array, Floats, Ints, defined, random_stream
from foldwise.engine.columns import dense_codes
from foldwise.engine.fits import Candidate
from foldwise.engine.fixed.draws import unit_counts
from foldwise.engine.kinds.selection import choice
from foldwise.engine.metrics import Metric
from foldwise.engine.metrics.metric import ratio
from foldwise.engine.resampled import intervals, scoring, steps
from foldwise.engine.resampled.held_out import HeldOut, Layout, keep, layout_of, restore
from foldwise.engine.results import Results
from foldwise.engine.splitting.designs import Design
from foldwise.engine.study import Partial, Plan, Study

RESAMPLES = 1000


def plan(study: Study[SelectionRequest], design: Design) -> Plan:
    if study.data.times is not None:
        raise Invalid("/method", "`bias_corrected` shuffles rows. With `time`, use `nested`.")
    layout = cache(partial(layout_of, study.data, design))
    return Plan(
        study.request,
        lambda partials: _summarise(study, layout(), partials),
        partial(steps.rows_of_all, study, layout),
        rounds=design.count,
        fits=design.count,
        splits=lambda index: [steps.split_of(design.partition(index), (study.request.seed, index))],
        reduce=lambda _, rounds: Partial(stacks=keep([each.predictions[0] for each in rounds])),
        outputs=study.outputs,
        findings=design.findings,
        shuffled=design.shuffled,
    )


def _summarise(
    study: Study[SelectionRequest], layout: Layout, partials: Sequence[Partial]
) -> Results:
    held_out = [restore(layout, each) for each in partials]
    standings = np.array(list(map(partial(choice.standing, study), study.candidates, held_out)))
    winner = choice.winner_of(study, standings)
    entrants = np.flatnonzero(np.isfinite(standings[:, 0]))
    metrics = [
        metric
        for metric in study.metrics
        if all(metric.needs in study.candidates[index].outputs for index in entrants)
    ]
    picks, scores = resample(metrics, [held_out[index] for index in entrants], study.request.seed)
    candidates = scoring.assess(study, held_out, "candidate")
    rows = int(np.diff(layout.edges).min())
    results = choice.winner_results(study, winner, candidates, entrants[picks], rows)
    estimates = [
        _estimate(study, winner, metric, layout, column)
        for metric, column in zip(metrics, scores, strict=True)
    ]
    details = Details(
        estimand="The score on new rows of the candidate that does best in cross-validation.",
        splits=scoring.split_sizes(layout.design),
        baseline=steps.baseline_of_design(study, layout),
    )
    results += Results("", estimates, candidates.comparisons, candidates.findings, details)
    return replace(results, summary=choice.describe(study, results, "bias_corrected"))


def resample(
    metrics: Sequence[Metric], held_out: Sequence[HeldOut], seed: int
) -> tuple[Ints, Floats]:
    """The winner of each usable resample, and (metrics, resamples) its scores on the rest."""
    layout, rng = held_out[0].layout, random_stream(seed, 10)
    groups = layout.data.groups
    units = dense_codes(layout.rows if groups is None else groups[layout.rows])
    scorers = [[_unit_scorer(metric, each, units) for each in held_out] for metric in metrics]
    picks, scores = [], []
    for drawn in unit_counts(layout.units, RESAMPLES, rng):
        counts = drawn.astype(np.float64)
        gains = metrics[0].direction * np.array([score(counts) for score in scorers[0]])
        usable = np.isfinite(gains).all(axis=0)
        tied = np.isclose(gains, gains.max(axis=0), rtol=1e-12, atol=0)
        best = (tied * rng.random(gains.shape)).argmax(axis=0)[usable]
        left_out = counts[usable] == 0
        batch = np.empty((len(metrics), len(best)))
        for index in np.unique(best):
            batch[:, best == index] = [each[index](left_out[best == index]) for each in scorers]
        picks.append(best)
        scores.append(batch)
    return np.concatenate(picks), np.concatenate(scores, axis=1)


def _unit_scorer(metric: Metric, held_out: HeldOut, units: Ints) -> Callable[[Array], Floats]:
    """From (resamples, units) weights to scores. A row's repeats all take its weight."""
    target, prediction = held_out.layout.target, held_out.prediction
    if metric.row_values is None:
        scorer = metric.scorer(target, prediction)
        return lambda weights: scorer(weights.astype(np.uint8)[:, units])
    totals, sizes = np.bincount(units, metric.row_values(target, prediction)), np.bincount(units)
    return lambda weights: ratio(weights @ totals, weights @ sizes.astype(np.float64))


def _estimate(
    study: Study[SelectionRequest],
    winner: Candidate,
    metric: Metric,
    layout: Layout,
    scores: Floats,
) -> Estimate:
    level, usable = study.request.interval.level, scores[np.isfinite(scores)]
    value, bounds = np.nan, Bounded(reason=f"Undefined in every resample: {metric.undefined_when}.")
    if len(usable):
        value = float(usable.mean())
        low, high = np.quantile(usable, [(1 - level) / 2, (1 + level) / 2]).tolist()
        agreed = intervals.by_student(value, 0.0, 0, level, "percentile")
        lost = RESAMPLES - len(usable)
        reason = (
            f"{lost} of {RESAMPLES} resamples had no score and were left out." if lost else None
        )
        bounds = agreed.bounded((low, high), reason=reason)
        if low == high:
            bounds = intervals.for_metric(metric, agreed, layout.distinct_target, layout.units)
    return Estimate(
        **winner.identity,
        **dict(bounds),
        metric=metric.name,
        quantity="bias_corrected",
        train_size=scoring.mean_train_size(layout.design),
        rows=len(layout.distinct),
        value=defined(value),
    )
