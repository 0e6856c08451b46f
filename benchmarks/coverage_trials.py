"""One draw of a scenario: a table, the job's report on it, and the usual intervals beside ours."""

import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import stats

from benchmarks import coverage_truths as truths
from benchmarks.coverage_populations import FEATURES, GROUP_ROWS, Rows
from benchmarks.coverage_scenarios import BY_NAME, Scenario
from foldwise.contracts.datasets import Column, Profile, ReadAs
from foldwise.contracts.estimates import Estimate
from foldwise.contracts.limits import Limits
from foldwise.contracts.reports import Report
from foldwise.contracts.requests import REQUEST
from foldwise.engine import pipeline
from foldwise.engine.metrics import METRICS
from foldwise.engine.outcomes import Prediction
from foldwise.engine.table import Table

TERMS = (*truths.MAIN_TERMS, "bias", "noise")
QUANTITIES = ("test", "nested", "point632_plus", *TERMS)
BOOTSTRAPPED_DESIGNS = ("predictions", "holdout", "k-fold", "one k-fold", "leave-one-out")
BOOTSTRAPPED_METRICS = ("accuracy", "f1", "roc_auc", "rmse", "mae")
RESAMPLES = 499
MOST_ROWS_FOR_BCA = 300
LIMITS = Limits()

Bounds = tuple[float | None, float | None]


@dataclass(frozen=True)
class Outcome:
    """One estimate of one draw. `intervals` has ours, and any others that apply."""

    cell: str
    value: float | None
    truth: float
    intervals: dict[str, Bounds]


def run_job(scenario: Scenario, seed: int, draw: int) -> tuple[Rows, pipeline.Summary]:
    rng = np.random.default_rng([seed, zlib.crc32(scenario.name.encode()), draw])
    rows = scenario.population.draw(rng, scenario.rows)
    request = REQUEST.validate_python(_request(scenario) | {"seed": int(rng.integers(2**32))})
    test_table = None
    if scenario.test_rows:
        new = scenario.population.draw(rng, scenario.test_rows)
        test_table = _table(_columns(scenario, new, start=scenario.rows))
    prepared = pipeline.prepare(request, _table(_columns(scenario, rows)), test_table, LIMITS)
    return rows, pipeline.run(prepared)


def _request(scenario: Scenario) -> dict[str, Any]:
    population = scenario.population
    request = scenario.design.request | {"target": "y", "metrics": scenario.metrics}
    request |= {"labels": list(range(population.classes))} if population.classes else {}
    request |= {"positive": 1} if population.classes == 2 else {}
    request |= {"test_dataset": "test"} if scenario.test_rows else {}
    if population.classes > 2:
        request.pop("truth", None)
    request |= {"group": "group"} if population.grouped else {}
    request |= {"time": "time"} if population.timed else {}
    names = [f"model{place}" for place in range(len(scenario.learners))]
    if scenario.logged:
        models = [
            {
                "probabilities": {
                    str(label): f"{name}_{label}" for label in range(population.classes)
                }
            }
            if population.classes
            else {"prediction": name}
            for name in names
        ]
    else:
        request["features"] = FEATURES
        models = [
            {"estimator": each.kind(population).__name__, "params": each.params, "grid": each.grid}
            for each in scenario.learners
        ]
    return request | {
        "models": [each | {"name": name} for name, each in zip(names, models, strict=True)]
    }


def _columns(scenario: Scenario, rows: Rows, start: int = 0) -> dict[str, np.ndarray]:
    places = start + np.arange(len(rows.target))
    columns = {"y": rows.target, "group": places // GROUP_ROWS, "time": places, "part": rows.parts}
    if not scenario.logged:
        return columns | {"signal": rows.signal} | dict(zip(FEATURES, rows.features.T, strict=True))
    model = truths.logged_model(scenario.population_name, scenario.learner_name)
    for place, learner in enumerate(scenario.learners):
        logged = truths.predict(model, learner, scenario.population, rows)
        columns[f"model{place}"] = logged.values
        for label in range(scenario.population.classes):
            columns[f"model{place}_{label}"] = logged.probabilities[:, label]
    return columns


def _table(columns: dict[str, np.ndarray]) -> Table:
    described = [
        Column(
            name=name,
            type="text" if name == "part" else "number",
            missing=0,
            distinct=len(np.unique(values)),
        )
        for name, values in columns.items()
    ]
    profile = Profile(rows=len(columns["y"]), columns=described, read_as=ReadAs(format="inline"))
    return Table(profile, "0" * 64, pa.table(columns).column)


def outcomes(scenario: Scenario, seed: int, draw: int, peers: bool = True) -> Iterator[Outcome]:
    rows, summary = run_job(scenario, seed, draw)
    report = summary.report
    resampled = _scipy_intervals(scenario, rows, summary) if peers else {}
    own = (
        _of_the_one_fit(scenario, rows, summary, draw)
        if scenario.design_name == "holdout"
        else None
    )
    sliced = "slices" in scenario.design.request
    for estimate in report.estimates:
        if estimate.quantity in QUANTITIES and bool(estimate.slice) == sliced:
            intervals = {"foldwise": (estimate.low, estimate.high)}
            intervals |= (
                {"scipy": resampled[estimate.metric]} if estimate.metric in resampled else {}
            )
            intervals |= _over_folds(report, estimate) if peers and not sliced else {}
            truth = own[estimate.metric] if own else _truth(scenario, report, estimate)
            yield Outcome(_cell(scenario, estimate), estimate.value, truth, intervals)


def _cell(scenario: Scenario, estimate: Estimate) -> str:
    if scenario.design_name == "learning curve":
        return f"{estimate.metric} at {estimate.train_size}"
    name = (
        f"{estimate.metric} {estimate.quantity}" if estimate.quantity in TERMS else estimate.metric
    )
    return f"{name} in {estimate.slice['part']}" if estimate.slice else name


def _truth(scenario: Scenario, report: Report, estimate: Estimate) -> float:
    sizes = (estimate.train_size,)
    if scenario.design_name == "forward":
        sizes = tuple(split.train_rows for split in report.details.splits)
    part = estimate.slice["part"] if estimate.slice else None
    truth = true_values(scenario.name, sizes, part)[estimate.metric]
    return truth[estimate.quantity] if estimate.quantity in TERMS else truth


@cache
def true_values(name: str, sizes: tuple[int, ...], part: str | None) -> dict[str, Any]:
    scenario = BY_NAME[name]
    learner, population = scenario.learners[0], scenario.population
    if scenario.logged:
        return truths.logged_scores(
            scenario.population_name, scenario.learner_name, scenario.metrics, part
        )
    if scenario.design.request["kind"] == "decomposition":
        resampled = scenario.design_name == "bootstrap decomposition"
        return truths.expected_terms(
            learner, population, sizes[0], scenario.metrics, part, resampled
        )
    return truths.expected_scores(learner, population, sizes, scenario.metrics, part)


def _of_the_one_fit(
    scenario: Scenario, rows: Rows, summary: pipeline.Summary, draw: int
) -> truths.Scores:
    """A holdout split speaks of its own model, so that is fitted again and tested at length."""
    [learner], population = scenario.learners, scenario.population
    tested = pa.Table.from_batches(summary.rows())["row"].to_numpy()
    model = truths.fit(
        learner, population, rows.take(np.setdiff1d(np.arange(scenario.rows), tested))
    )
    new = population.draw(np.random.default_rng([truths.SEED, draw]), 100 * len(tested))
    return truths.score(model, learner, population, new, scenario.metrics)


def _over_folds(report: Report, estimate: Estimate) -> dict[str, Bounds]:
    """The mean of the splits' scores, give or take 1.96 of their standard errors."""
    key = estimate.metric, estimate.quantity, estimate.train_size
    for listed in report.details.scores:
        scores = np.array([value for value in listed.values if value is not None])
        if (listed.metric, listed.quantity, listed.train_size) == key and len(listed.values) > 1:
            if len(scores) < 2:
                return {"folds": (None, None)}
            reach = 1.96 * scores.std(ddof=1) / np.sqrt(len(scores))
            return {"folds": (scores.mean() - reach, scores.mean() + reach)}
    return {}


def _scipy_intervals(
    scenario: Scenario, rows: Rows, summary: pipeline.Summary
) -> dict[str, Bounds]:
    """`scipy.stats.bootstrap` of the rows, each with one prediction from a fit that lacked it."""
    if scenario.design_name not in BOOTSTRAPPED_DESIGNS:
        return {}
    tested, prediction = _held_out(scenario, rows, summary)
    target = truths.target_of(scenario.population, rows.target[tested])
    names = [name for name in scenario.metrics if name in BOOTSTRAPPED_METRICS]
    scorers = [METRICS[name].scorer(target, prediction) for name in names]

    def statistic(drawn: np.ndarray, axis: int) -> np.ndarray:
        samples = np.atleast_2d(drawn)
        cells = samples + len(tested) * np.arange(len(samples))[:, None]
        counts = np.bincount(cells.ravel(), minlength=len(samples) * len(tested))
        weights = counts.astype(np.uint8).reshape(len(samples), -1)
        return np.array([each(weights) for each in scorers]).reshape(-1, *drawn.shape[:-1])

    method = "BCa" if len(tested) <= MOST_ROWS_FOR_BCA else "percentile"
    with warnings.catch_warnings(action="ignore"):  # of degenerate data, which count as missing
        found = stats.bootstrap(
            (np.arange(len(tested)),),
            statistic,
            n_resamples=RESAMPLES,
            batch=100,
            method=method,
            rng=0,
        ).confidence_interval
    return dict(zip(names, zip(found.low.tolist(), found.high.tolist(), strict=True), strict=True))


def _held_out(
    scenario: Scenario, rows: Rows, summary: pipeline.Summary
) -> tuple[np.ndarray, Prediction]:
    if scenario.logged:
        model = truths.logged_model(scenario.population_name, scenario.learner_name)
        return np.arange(scenario.rows), truths.predict(
            model, scenario.learners[0], scenario.population, rows
        )
    kept = pa.Table.from_batches(summary.rows())
    tested, first = np.unique(kept["row"].to_numpy(), return_index=True)
    if not scenario.population.classes:
        return tested, Prediction(kept["prediction"].to_numpy()[first])
    chances = np.column_stack(
        [
            kept[f"probability_{label}"].to_numpy()[first]
            for label in range(scenario.population.classes)
        ]
    )
    return tested, Prediction(chances.argmax(axis=1).astype(np.int32), chances)


def rejections(scenario: Scenario, seed: int, draw: int) -> Iterator[tuple[str, dict[str, bool]]]:
    """By metric: whether our p-value or verdict claims a difference, and whether folds do."""
    report = run_job(scenario, seed, draw)[1].report
    for each in report.comparisons:
        if each.quantity in ("test", "point632_plus", "loss"):
            significant = each.p_value is not None and each.p_value < 0.05
            found = {"foldwise": significant or each.verdict in ("better", "worse")}
            yield each.metric, found | _plain_t(report, each.metric)


def _plain_t(report: Report, metric: str) -> dict[str, bool]:
    pair = [
        each.values
        for each in report.details.scores
        if (each.metric, each.quantity) == (metric, "test")
    ]
    if len(pair) < 2:
        return {}
    differences = np.subtract(*np.array(pair, dtype=float))
    differences = differences[np.isfinite(differences)]
    return {
        "folds": bool(
            abs(differences.mean()) > 1.96 * differences.std(ddof=1) / np.sqrt(len(differences))
        )
    }
