"""Jobs of known weight, for tests of the queue, and the calls that run them."""

import io
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@cache
def noise(rows, columns=5):
    """A Parquet file of random features, and a random class `y`."""
    random = np.random.default_rng(0)
    table = {f"x{index}": random.normal(size=rows).round(3) for index in range(columns)}
    file = io.BytesIO()
    pq.write_table(pa.table(table | {"y": random.integers(2, size=rows)}), file)
    return file.getvalue()


def upload(http, rows=150, columns=5):
    reply = http.post("/v1/datasets", files={"file": ("noise.parquet", noise(rows, columns))})
    assert reply.status_code == 201, reply.text
    return reply.json()["id"]


def folds(dataset, repeats=1, **fields):
    """Five quick fits for each repeat."""
    return {
        "kind": "cross_validation",
        "dataset": dataset,
        "target": "y",
        "models": [{"estimator": "LogisticRegression"}],
        "metrics": ["accuracy", "brier"],
        "resampling": {"scheme": "kfold", "folds": 5, "repeats": repeats},
        "fitter": "sklearn",
    } | fields


def one_fit(dataset, model, **fields):
    holdout = {"scheme": "holdout", "repeats": 1}
    return folds(dataset, models=[model], metrics=["accuracy"], resampling=holdout, **fields)


def endless_fit(dataset):
    """One native call that, on a few thousand rows of noise, goes on for many minutes."""
    return one_fit(dataset, {"estimator": "SVC", "params": {"kernel": "linear", "C": 1e9}})


def submit(http, request):
    reply = http.post("/v1/jobs", json=request)
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def poll(http, job_id, wait=0):
    reply = http.get(f"/v1/jobs/{job_id}", headers={"Prefer": f"wait={wait}"})
    assert reply.status_code == 200, reply.text
    return reply.json()


def ended(http, job_id, status="succeeded"):
    for _ in range(3):
        job = poll(http, job_id, wait=60)
        if job["completed_at"]:
            break
    assert job["status"] == status, job["error"] or job["progress"]
    return job


def run(http, request):
    return ended(http, submit(http, request))


def assert_same(report, expected):
    """Equal throughout but for rounding, and for the time that was spent and when."""
    found, wanted = _leaves(report), _leaves(expected)
    assert found.keys() == wanted.keys(), found.keys() ^ wanted.keys()
    for where, leaf in wanted.items():
        close = pytest.approx(leaf, rel=1e-9, abs=1e-12) if isinstance(leaf, float) else leaf
        assert found[where] == close, f"{where} is {found[where]!r}, not {leaf!r}"


def _leaves(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        where: leaf
        for key, item in items
        if key not in ("seconds", "as_of")
        for where, leaf in _leaves(item, f"{path}/{key}").items()
    }
