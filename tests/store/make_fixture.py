"""Keeps a small store of the current format, with what the API said of it.

Run `python -m tests.store.make_fixture` when FORMAT_VERSION rises. Leave the older ones in place.
"""

import io
import json
import tarfile
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from foldwise.store.schema import FORMAT_VERSION
from tests.support.deployments import Embedded
from tests.support.workloads import ended, folds, one_fit, submit, upload

FIXTURES = Path(__file__).parent / "fixtures"


def read(http, path):
    reply = http.get(path)
    assert reply.status_code == 200, reply.text
    if path.endswith("parquet"):
        return pq.read_table(io.BytesIO(reply.content)).to_pydict()
    return reply.json()


def finished_requests(dataset):
    base = {
        "dataset": dataset,
        "target": "y",
        "models": [{"estimator": "GaussianNB"}],
        "metrics": ["error_rate"],
    }
    few = {"resampling": {"scheme": "kfold", "folds": 3, "repeats": 1}}
    inline = {
        "y": ["a", "b"] * 10,
        "guess": ["a", "b", "b", "b"] * 5,
        "région": ["N"] * 10 + ["S"] * 10,
    }
    return [
        base | few | {"kind": "cross_validation", "metadata": {"run": 1}},
        base | {"kind": "decomposition"},
        base | {"kind": "bootstrap", "resampling": {"scheme": "bootstrap", "rounds": 20}},
        base | few | {"kind": "learning_curve", "train_sizes": [20, 30]},
        base | few | {"kind": "permutation_test", "permutations": 19},
        base
        | few
        | {
            "kind": "selection",
            "models": [{"estimator": "RidgeClassifier", "grid": {"alpha": [1, 10]}}],
        },
        {
            "kind": "predictions",
            "data": inline,
            "target": "y",
            "positive": "a",
            "slices": ["région"],
            "models": [{"name": "logged", "prediction": "guess"}],
        },
    ]


def fill(service):
    key = service.create_key("kept")
    http = service.client(key)
    dataset = upload(http, 60, 2)
    jobs = [ended(http, submit(http, request))["id"] for request in finished_requests(dataset)]
    negative = one_fit(dataset, {"estimator": "MultinomialNB"})
    jobs.append(ended(http, submit(http, negative), "failed")["id"])
    paths = ["/v1/datasets", "/v1/estimates?metric=error_rate", "/v1/estimates?slice_column=région"]
    paths += ["/v1/jobs?metadata[run]=1", *(f"/v1/jobs/{job}" for job in jobs)]
    paths += [f"/v1/jobs/{job}/rows?format=parquet" for job in jobs[:2]]
    replies = {path: read(http, path) for path in paths}
    service.gateway.stop()

    gateway = service.launch("api", "--port", 0)
    queued = submit(service.client(key, gateway.url), folds(dataset))
    gateway.stop()
    return {"key": key, "replies": replies, "queued": queued}


def main():
    FIXTURES.mkdir(exist_ok=True)
    # At this size, some blobs are files and some are rows.
    with (
        tempfile.TemporaryDirectory() as name,
        Embedded(Path(name), small_blob_bytes=1500) as service,
    ):
        folder = Path(name)
        (folder / "expected.json").write_text(json.dumps(fill(service)))
        service.store.blobs.sweep()
        with service.store.database.read() as connection:
            connection.exec_driver_sql("DELETE FROM workers")
            connection.exec_driver_sql("VACUUM INTO ?", (str(folder / "foldwise.db"),))
        with tarfile.open(FIXTURES / f"format-{FORMAT_VERSION}.tar.xz", "w:xz") as archive:
            archive.add(folder / "expected.json", "expected.json")
            archive.add(folder / "foldwise.db", "home/foldwise.db")
            archive.add(folder / "home" / "blobs", "home/blobs")


if __name__ == "__main__":
    main()
