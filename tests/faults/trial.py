"""A deployment that is kept busy while it is broken, and the checks that follow."""

import random
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
from sqlalchemy import func, select

from foldwise.store import schema
from tests.support.servers import eventually, is_alive
from tests.support.workloads import assert_same, ended, folds, noise, run, upload

ROWS = 400
UPLOADED_ROWS = 20_000
JOBS_PER_FAULT = 4


def fragile_settings(folder):
    (folder / "disk").mkdir()
    (folder / "blobs").symlink_to(folder / "disk")
    return {
        "storage_url": str(folder / "blobs"),
        "small_blob_bytes": 0,
        "lease_seconds": 2,
        "orphan_seconds": 6,
        "log_level": "debug",
    }


def _requests(dataset):
    rounds = {"scheme": "bootstrap", "rounds": 30}
    grid = [{"estimator": "LogisticRegression", "grid": {"C": [0.1, 1]}}]
    logged = [{"name": "logged", "score": "x0"}]
    return [
        folds(dataset, repeats=8),
        folds(dataset, repeats=4, models=grid, seed=1),
        folds(dataset, kind="bootstrap", resampling=rounds),
        {"kind": "predictions", "dataset": dataset, "target": "y", "models": logged},
    ]


class Trial:
    def __init__(self, service):
        self.service = service
        self.random = random.Random(0)
        self.requests = _requests(upload(service.http, ROWS))
        undisturbed = [run(service.http, request) for request in self.requests]
        self.expected = [(job["report"], self._rows(job["id"])) for job in undisturbed]
        self.accepted = {}
        self.uploads = 1

    def suffer(self, fault):
        """Strike while jobs run and an upload is on its way."""
        with ThreadPoolExecutor(1) as pool:
            job_ids = [self.submit(index % len(self.requests)) for index in range(JOBS_PER_FAULT)]
            uploading = pool.submit(self._upload)
            time.sleep(self.random.uniform(0, 0.15))
            fault(self)
            uploading.result()
        # The next fault then meets new work, as well as what is left of this.
        ended(self.service.http, job_ids[0])

    def submit(self, index):
        job_id = self._insist("/v1/jobs", json=self.requests[index])
        self.accepted[job_id] = index
        return job_id

    def _upload(self):
        self._insist("/v1/datasets", files={"file": ("upload.parquet", noise(UPLOADED_ROWS))})
        self.uploads += 1

    def _insist(self, path, **body):
        """As a client would: again, under the same key, until the service answers."""
        headers = {"Idempotency-Key": uuid.uuid4().hex}

        def attempt():
            with suppress(httpx.TransportError):
                reply = self.service.http.post(path, headers=headers, **body)
                assert reply.status_code in (201, 202, 503), reply.text
                return reply.json().get("id")

        return eventually(attempt, seconds=120, every=0.2)

    def kill(self, command):
        """`kill -9` of one process, whose descendants must then end by themselves."""
        descendants = command.descendants()
        command.kill()
        eventually(lambda: not any(map(is_alive, descendants)), seconds=10)

    @contextmanager
    def failing_storage(self):
        def point_at(target):
            (folder / "link").symlink_to(target)
            (folder / "link").replace(folder / "blobs")

        folder = self.service.folder
        point_at(self.service.log)
        try:
            yield
        finally:
            point_at(folder / "disk")

    def check(self):
        self._check_results()
        self._check_that_no_finished_shard_was_redone()
        self._check_uploads()
        self._check_that_deleting_leaves_nothing()
        assert self.service.events("unexpected_error") == []

    def _rows(self, job_id):
        return self.service.http.get(f"/v1/jobs/{job_id}/rows?format=csv").text.count("\n")

    def _listed(self, what):
        listed, after = [], {}
        while True:
            page = self.service.http.get(f"/v1/{what}", params={"limit": 100} | after).json()
            listed += page["data"]
            if not page["has_more"]:
                return listed
            after = {"starting_after": listed[-1]["id"]}

    def _check_results(self):
        for job_id, index in self.accepted.items():
            report, rows = self.expected[index]
            found = ended(self.service.http, job_id)["report"]
            # Scoring the same rows over and over rightly earns this warning.
            found["findings"] = [f for f in found["findings"] if f["code"] != "test_set_reused"]
            assert found["findings"] == report["findings"]
            assert_same(found, report)
            assert self._rows(job_id) == rows
        assert len(self._listed("jobs")) == len(self.accepted) + len(self.requests)

    def _check_that_no_finished_shard_was_redone(self):
        done = self.service.events("shard_done")
        fits = Counter(
            (shard["job_id"], candidate, round_)
            for shard in done
            for candidate in range(shard["first_candidate"], shard["last_candidate"])
            for round_ in range(shard["first_round"], shard["last_round"])
        )
        assert set(fits.values()) == {1}
        done_at = {(shard["job_id"], shard["shard_id"]): shard["timestamp"] for shard in done}
        for start in self.service.events("shard_started"):
            key = (start["job_id"], start["shard_id"])
            assert start["timestamp"] <= done_at.get(key, start["timestamp"])

    def _check_uploads(self):
        datasets = self._listed("datasets")
        assert len(datasets) == self.uploads
        for dataset in datasets:
            report = run(
                self.service.http,
                self.requests[-1] | {"dataset": dataset["id"], "metrics": ["roc_auc"]},
            )["report"]
            assert report["provenance"]["rows_used"] in (ROWS, UPLOADED_ROWS)

    def _check_that_deleting_leaves_nothing(self):
        for what in ("jobs", "datasets"):
            for item in self._listed(what):
                assert self.service.http.delete(f"/v1/{what}/{item['id']}").status_code == 204
        eventually(
            lambda: self._tables_in_use() <= {"store_format", "keys", "workers", "shard_times"}
        )
        assert list((self.service.folder / "disk").iterdir()) == []

    def _tables_in_use(self):
        with self.service.store.database.read() as connection:
            return {
                name
                for name, table in schema.metadata.tables.items()
                if connection.scalar(select(func.count()).select_from(table))
            }
