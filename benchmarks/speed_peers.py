"""The same work done by other libraries, in this process and on all cores."""

import importlib
import importlib.util
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from sklearn import model_selection
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import get_tags

from benchmarks.speed_cases import RESAMPLES, Case
from foldwise import Client
from foldwise.client import Report

MODULES = "linear_model", "neighbors", "tree", "ensemble", "svm", "neural_network"
STANDARD_ERRORS = 4.5


@dataclass(frozen=True)
class Figure:
    value: float
    tolerance: float


Figures = dict[str, Figure]
Peer = Callable[[], Figures]


def figures_of(case: Case, report: Report) -> dict[str, float | None]:
    """Foldwise's side of what the peers' figures are checked against."""
    if case.work == "interval":
        estimate = report.estimate(metric=case.metric, quantity="test")
        return {"low": estimate.low, "high": estimate.high}
    if case.work == "decomposition":
        return {name: report.estimate(quantity=name).value for name in ("loss", "variance")}
    tests = [each for each in report.estimates if each.quantity == "test"]
    return {f"score {index}": each.value for index, each in enumerate(tests)}


def peers_of(case: Case, frame: pd.DataFrame, client: Client, report: Report) -> dict[str, Peer]:
    """The peer that the target speaks of comes first."""
    seed = report.provenance.request.seed
    if case.work == "interval":
        return {
            "rapidstats": partial(_interval, case, frame, seed, "multinomial"),
            "rapidstats, Poisson": partial(_interval, case, frame, seed, "poisson"),
        }
    x, y, text = _arrays(frame)
    models = {
        title: _pipeline(case, estimator, text, has_gaps=bool(np.isnan(x).any()))
        for title, package in {"scikit-learn": "sklearn", "intelex": "sklearnex"}.items()
        if (estimator := _estimator(package, case)) is not None
    }
    if case.work != "decomposition":
        return {name: partial(_folds, case, each, x, y, seed) for name, each in models.items()}
    held = np.isin(np.arange(len(y)), client.rows(report)["row"])
    parts = x[~held], y[~held], x[held], y[held]
    peers = {name: partial(_decompose, case, each, parts, seed) for name, each in models.items()}
    return peers | {"mlxtend": partial(_mlxtend, case, models["scikit-learn"], parts, seed)}


def warm_pool() -> None:
    """Start joblib's processes, which end when idle, and have them import scikit-learn."""
    Parallel(n_jobs=-1)(delayed(_import_all)() for _ in range(4 * effective_n_jobs(-1)))


def _import_all() -> None:
    for module in (*MODULES, "compose", "impute", "model_selection"):
        importlib.import_module(f"sklearn.{module}")


def _arrays(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Text becomes codes beforehand, which spares the peers all handling of strings."""
    features = frame.drop(columns="y")
    text = np.array([not pd.api.types.is_numeric_dtype(kind) for kind in features.dtypes])
    codes = {name: pd.factorize(features[name], sort=True)[0] for name in features.columns[text]}
    x = np.ascontiguousarray(features.assign(**codes).to_numpy(dtype=float))
    return x, frame["y"].to_numpy(), text


def _estimator(package: str, case: Case) -> Any:
    if not importlib.util.find_spec(package):
        return None
    for module in MODULES:
        if importlib.util.find_spec(path := f"{package}.{module}"):
            found = getattr(importlib.import_module(path), case.name, None)
            if found is not None:
                return found(**case.params)
    return None


def _pipeline(case: Case, estimator: Any, text: np.ndarray, has_gaps: bool) -> Any:
    steps = [("scale", StandardScaler())] * case.scaled
    if text.any():
        impute = has_gaps and not get_tags(estimator).input_tags.allow_nan
        encode = make_column_transformer(
            (SimpleImputer() if impute else "passthrough", ~text),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text),
        )
        steps.insert(0, ("encode", encode))
    return Pipeline([*steps, ("model", estimator)]) if steps else estimator


def _decompose(case: Case, model: Any, parts: tuple, seed: int) -> Figures:
    x_train, y_train, x_test, y_test = parts
    rounds = Parallel(n_jobs=-1)(
        delayed(_one_round)(model, x_train, y_train, x_test, (seed, index))
        for index in range(case.rounds)
    )
    predictions = np.array(rounds, dtype=float)
    # With two classes, squared error is the error rate and this is Kohavi and Wolpert's variance.
    losses = ((predictions - y_test) ** 2).mean(axis=1)
    spreads = ((predictions - predictions.mean(axis=0)) ** 2).mean(axis=1)
    spreads *= case.rounds / (case.rounds - 1)
    return {"loss": _mean_of_draws(losses), "variance": _mean_of_draws(spreads)}


def _one_round(model: Any, x: np.ndarray, y: np.ndarray, x_test: np.ndarray, seed: tuple) -> Any:
    rows = np.random.default_rng(seed).integers(len(y), size=len(y))
    return clone(model).fit(x[rows], y[rows]).predict(x_test)


def _mean_of_draws(values: np.ndarray) -> Figure:
    """The two sides draw their own samples, so they agree only within the error of both."""
    return Figure(values.mean(), STANDARD_ERRORS * values.std(ddof=1) * math.sqrt(2 / len(values)))


def _mlxtend(case: Case, model: Any, parts: tuple, seed: int) -> Figures:
    """It has no way to use more than one process."""
    from mlxtend.evaluate import bias_variance_decomp

    loss = "0-1_loss" if case.table.classify else "mse"
    value, *_ = bias_variance_decomp(clone(model), *parts, loss, case.rounds, seed)
    return {"loss": Figure(value, 0.3 * value / math.sqrt(case.rounds))}


def _folds(case: Case, model: Any, x: Any, y: Any, seed: int) -> Figures:
    scoring = "accuracy" if case.table.classify else "neg_mean_squared_error"
    splitter = _splitter(case, seed)
    options = {"cv": splitter, "scoring": scoring, "n_jobs": -1}
    if case.grid:
        prefix = "model__" if isinstance(model, Pipeline) else ""
        grid = {prefix + name: values for name, values in case.grid.items()}
        search = model_selection.GridSearchCV(model, grid, refit=False, **options).fit(x, y)
        scores = [search.cv_results_[f"split{fold}_test_score"] for fold in range(search.n_splits_)]
    else:
        scores = model_selection.cross_val_score(model, x, y, **options)[:, None]
    # Foldwise weighs folds by their rows.
    sizes = (
        None if case.work == "leave_one_out" else [len(test) for _, test in splitter.split(x, y)]
    )
    means, share = np.abs(np.average(scores, axis=0, weights=sizes)), _leeway(case, len(y))
    return {f"score {index}": Figure(mean, share * mean) for index, mean in enumerate(means)}


def _leeway(case: Case, rows: int) -> float:
    """The folds are the same, which leaves a forest's randomness and where a solver stops."""
    if "Forest" in case.name:
        return 2 / math.sqrt(rows)
    return 1 / rows if case.name == "LogisticRegression" else 1e-5


def _splitter(case: Case, seed: int) -> Any:
    if case.work == "leave_one_out":
        return model_selection.LeaveOneOut()
    stratified, plain = model_selection.RepeatedStratifiedKFold, model_selection.RepeatedKFold
    folds = stratified if case.table.classify else plain
    return folds(n_splits=10, n_repeats=case.repeats, random_state=seed)


def _interval(case: Case, frame: pd.DataFrame, seed: int, sampling: Any) -> Figures:
    from rapidstats import Bootstrap

    # Given all 2,000 resamples at once, its threads nest their tasks until a stack overflows.
    bootstrap = Bootstrap(RESAMPLES, seed=seed, sampling_method=sampling, chunksize=100)
    y = frame["y"].to_numpy(dtype=bool)
    if case.name == "roc_auc":
        low, _, high = bootstrap.roc_auc(y, frame["score"].to_numpy())
    else:
        low, _, high = bootstrap.confusion_matrix(y, frame["label"].to_numpy(dtype=bool)).fbeta
    # A bound from 2,000 resamples has a standard error of about 1.5% of the interval's width.
    tolerance = STANDARD_ERRORS * math.sqrt(2) * 0.015 * (high - low)
    return {"low": Figure(low, tolerance), "high": Figure(high, tolerance)}
