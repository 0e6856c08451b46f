"""Small tables and requests for the decomposition and bootstrap tests."""

from itertools import pairwise

import numpy as np
import pytest

from foldwise.engine import pipeline
from foldwise.engine.shards import Shard

LINE = {"estimator": "LinearRegression"}
NEAREST = {"estimator": "KNeighborsRegressor", "params": {"n_neighbors": 1}}
TREE = {"estimator": "DecisionTreeClassifier"}
VOTE = {"estimator": "KNeighborsClassifier"}


def request(*models, kind="decomposition", **fields):
    return {"kind": kind, "target": "y", "models": list(models)} | fields


def disjoint(**fields):
    return {"scheme": "disjoint"} | fields


def bootstrap(rounds, **fields):
    return {"scheme": "bootstrap", "rounds": rounds} | fields


def numbers(rows, signal=lambda x: x, noise=1.0, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, rows)
    return {"x": x, "y": signal(x) + noise * random.normal(size=rows)}


def labels(rows, names=("no", "yes"), seed=0):
    random = np.random.default_rng(seed)
    codes = random.integers(len(names), size=rows)
    x, z = random.normal(size=(2, rows))
    return {"x": x + codes, "z": z, "y": np.array(names)[codes]}


def values(report, **fields):
    """Overall values by quantity."""
    wanted = {"slice": None} | fields
    return {
        each.quantity: each.value
        for each in report.estimates
        if all(getattr(each, name) == value for name, value in wanted.items())
    }


def assert_same_numbers(report, other):
    def figures(report):
        estimates = [(each.value, each.low, each.high) for each in report.estimates]
        compared = [(each.difference, each.low, each.p_value) for each in report.comparisons]
        return np.array(estimates + compared, dtype=float)

    assert figures(report) == pytest.approx(figures(other), rel=1e-8, abs=1e-11, nan_ok=True)


def in_shards(prepared, *cuts):
    """The report when the rounds are cut at these places, and the sizes of the payloads."""
    edges = [0, *cuts, prepared.plan.rounds]
    payloads = [
        pipeline.run_shard(prepared, Shard(index, index + 1, *rounds), float("inf")).payload
        for rounds in pairwise(edges)
        for index in range(len(prepared.study.candidates))
    ]
    return pipeline.summarise(prepared, payloads).report, list(map(len, payloads))
