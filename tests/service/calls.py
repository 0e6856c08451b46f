"""Calls that most tests of the API make."""

import io
from pathlib import Path

import pandas as pd

from foldwise_service.examples import EXAMPLES

WAIT = {"Prefer": "wait=60"}
TABLE = b"x,y\n" + b"".join(b"%d,%d\n" % (x, 2 * x + x % 3) for x in range(30))
SCORING = EXAMPLES["predictions"]["value"]
FITTING = {
    "kind": "cross_validation",
    "target": "y",
    "models": [{"estimator": "LinearRegression"}],
    "resampling": {"scheme": "kfold", "folds": 3},
}


def post_file(http, content=TABLE, name="table.csv", headers=None, **options):
    if isinstance(content, Path):
        content, name = content.read_bytes(), content.name
    return http.post("/v1/datasets", files={"file": (name, content)}, data=options, headers=headers)


def upload(http, content=TABLE, **options):
    reply = post_file(http, content, **options)
    assert reply.status_code == 201, reply.text
    return reply.json()["id"]


def submit(http, request=SCORING, headers=None, **fields):
    reply = http.post("/v1/jobs", json=request | fields, headers=headers)
    assert reply.status_code == 202, reply.text
    return reply.json()


def run(http, request=SCORING, **fields):
    job = submit(http, request, WAIT, **fields)
    while job["status"] in ("queued", "running"):
        job = http.get(f"/v1/jobs/{job['id']}", headers=WAIT).json()
    assert job["status"] == "succeeded", job["error"]
    return job


def estimate(job, **fields):
    wanted = ({"slice": None} | fields).items()
    [found] = [
        one for one in job["report"]["estimates"] if all(one[k] == value for k, value in wanted)
    ]
    return found


def rows(http, job):
    reply = http.get(f"/v1/jobs/{job['id']}/rows", params={"format": "parquet"})
    assert reply.status_code == 200, reply.text
    return pd.read_parquet(io.BytesIO(reply.content))


def listed(http, path, **params):
    reply = http.get(path, params=params)
    assert reply.status_code == 200, reply.text
    return reply.json()["data"]


def ids(items):
    return [item["id"] for item in items]


def problem(reply, status):
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return reply.json()


def faults(reply, status=422):
    """Details by pointer."""
    return {error["pointer"]: error["detail"] for error in problem(reply, status)["errors"]}
