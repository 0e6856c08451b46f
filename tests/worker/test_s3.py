"""A gateway and a worker that share a bucket, and no folder."""

from tests.support.deployments import Distributed
from tests.support.servers import S3, eventually
from tests.support.workloads import assert_same, ended, folds, poll, run, submit, upload


def test_jobs_run_from_a_bucket_through_a_local_cache(tmp_path, postgresql, redis):
    cache = tmp_path / "worker" / "cache"
    # With no polling to fall back on, each job also shows that Celery wakes the worker.
    settings = {"workers": 0, "small_blob_bytes": 0, "poll_seconds": 3600}
    with (
        S3() as s3,
        Distributed(tmp_path, postgresql, redis, **settings | s3.environment) as service,
    ):
        http, dataset = service.http, upload(service.http)
        first = submit(http, folds(dataset))
        assert "worker" in poll(http, first)["waiting_for"]

        service.start_worker(home=cache.parent)
        report = ended(http, first)["report"]
        [cached] = cache.iterdir()
        downloaded = cached.stat().st_ino
        for child in service.worker.children():
            child.kill()
        second = run(http, folds(dataset))

        assert_same(second["report"], report)
        assert cached.stat().st_ino == downloaded
        assert len(http.get(f"/v1/jobs/{first}/rows?format=csv").text.splitlines()) == 1 + 150
        eventually(lambda: s3.count_objects() == 3)  # The table, and each job's rows.

        [on_gateway] = (service.settings["home"] / "cache").iterdir()
        for path in (f"jobs/{first}", f"jobs/{second['id']}", f"datasets/{dataset}"):
            assert http.delete(f"/v1/{path}").status_code == 204
        eventually(lambda: s3.count_objects() == 0 and not (cached.exists() or on_gateway.exists()))

        s3.stop()
        refused = http.post("/v1/datasets", files={"file": ("a.csv", b"x,y\n1,2\n3,4\n")})
        assert refused.status_code == 503
        assert http.get("/v1/datasets").json()["data"] == []
