import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from foldwise.contracts.jobs import Job, JobPage
from tests.service.calls import (
    FITTING,
    SCORING,
    WAIT,
    faults,
    ids,
    listed,
    problem,
    run,
    submit,
    upload,
)


def test_a_job_goes_from_submission_to_report(http):
    accepted = http.post("/v1/jobs", json=FITTING | {"dataset": upload(http)})
    assert (accepted.status_code, accepted.json()["status"]) == (202, "queued")
    assert accepted.headers["retry-after"] == "1"
    polled = http.get(accepted.headers["location"], headers=WAIT)
    job = Job.model_validate_json(polled.content)
    assert (job.status, job.error, job.waiting_for) == ("succeeded", None, None)
    assert job.progress.completed == job.progress.total > 0
    assert job.created_at <= job.started_at <= job.completed_at
    assert "retry-after" not in polled.headers
    # The spliced reply is just what the contract would have written.
    assert polled.json() == json.loads(job.model_dump_json())


def test_a_failed_job_carries_a_problem(http):
    model = {"estimator": "PoissonRegressor"}
    data = {"x": list(range(12)), "y": [-1.5 * x - 1 for x in range(12)]}
    job = submit(http, FITTING, WAIT, data=data, models=[model])
    assert (job["status"], job["report"]) == ("failed", None)
    assert "valid range" in job["error"]["detail"]
    assert "`error` says why" in problem(http.get(f"/v1/jobs/{job['id']}/report"), 409)["detail"]


def test_validate_only_resolves_the_request_and_runs_nothing(http):
    request = FITTING | {"dataset": upload(http), "resampling": None}
    reply = http.post("/v1/jobs", json=request, params={"validate_only": "true"})
    assert (reply.status_code, reply.json()["fits"]) == (200, 50)
    assert reply.json()["request"]["metrics"] == ["rmse", "mae", "r2"]
    assert listed(http, "/v1/jobs") == []
    assert run(http, reply.json()["request"])["report"]["provenance"]["fits"] == 50


def test_inline_data_is_neither_echoed_nor_listed(http):
    request = SCORING | {"data": SCORING["data"] | {"note": ["a private note"] * 24}}
    job = run(http, request)
    checked = http.post("/v1/jobs?validate_only=true", json=request)
    for text in (json.dumps(job), http.get("/v1/jobs").text, checked.text):
        assert "passed" in text and "a private note" not in text
    assert listed(http, "/v1/datasets") == []


def test_an_unfinished_job_says_why_and_can_be_canceled(idle):
    http, job = idle.http, submit(idle.http)
    path = f"/v1/jobs/{job['id']}"
    assert "No worker is alive" in job["waiting_for"] == http.get(path).json()["waiting_for"]
    for results in ("report", "rows"):
        assert "'queued'" in problem(http.get(f"{path}/{results}"), 409)["detail"]
    canceled = http.post(f"{path}/cancel").json()
    assert (canceled["status"], canceled["waiting_for"]) == ("canceled", None)
    assert http.post(f"{path}/cancel").json() == canceled


def test_a_finished_job_is_untouched_by_cancel_and_gone_after_delete(http):
    job = run(http)
    assert http.post(f"/v1/jobs/{job['id']}/cancel").json() == job
    assert http.delete(f"/v1/jobs/{job['id']}").status_code == 204
    problem(http.get(f"/v1/jobs/{job['id']}"), 404)
    assert listed(http, "/v1/estimates") == []


def test_concurrent_retries_make_one_job(http):
    key = {"Idempotency-Key": "job-1"}
    with ThreadPoolExecutor(8) as pool:
        made = set(pool.map(lambda _: submit(http, headers=key)["id"], range(8)))
    assert ids(listed(http, "/v1/jobs")) == list(made)
    assert submit(http, dict(reversed(SCORING.items())), key)["id"] in made
    other_data = SCORING["data"] | {"chance": [0.5] * 24}
    for change in ({"seed": 1}, {"data": other_data}):
        assert "/Idempotency-Key" in faults(
            http.post("/v1/jobs", json=SCORING | change, headers=key)
        )


def test_a_refused_request_does_not_use_up_its_key(http):
    key = {"Idempotency-Key": "shared"}
    problem(http.post("/v1/jobs", json=SCORING | {"target": "absent"}, headers=key), 422)
    submit(http, FITTING, key, dataset=upload(http, headers=key))


def test_jobs_are_filtered_and_paged(idle):
    http, dataset = idle.http, upload(idle.http)
    jobs = [
        submit(http, metadata={"team": "a'; --", "run": 1}),
        submit(http, FITTING, dataset=dataset, metadata={"team": "b", "live": True}),
        submit(http, metadata={"team": "a'; --", "run": 2}),
    ]
    first, second, third = ids(jobs)
    http.post(f"/v1/jobs/{first}/cancel")
    cases = [
        ({}, [third, second, first]),
        ({"status": "canceled"}, [first]),
        ({"status": ["queued", "canceled"]}, [third, second, first]),
        ({"kind": "predictions"}, [third, first]),
        ({"dataset": dataset}, [second]),
        ({"metadata[team]": "a'; --"}, [third, first]),
        ({"metadata[team]": "a'; --", "metadata[run]": "1"}, [first]),
        ({"metadata[live]": "true"}, [second]),
        ({"metadata[team]": "\0"}, []),
        ({"since": jobs[1]["created_at"]}, [third, second]),
        ({"until": jobs[1]["created_at"]}, [first]),
        ({"since": "2000-01-01", "metadata[team]": "a'; --"}, [third, first]),
    ]
    for filters, expected in cases:
        assert ids(listed(http, "/v1/jobs", **filters)) == expected, filters
        assert one_by_one(http, filters) == expected, filters


def test_old_jobs_can_be_deleted_page_by_page(idle):
    made, deleted = [submit(idle.http)["id"] for _ in range(3)], []
    query = {"until": "2999-01-01", "limit": 1}
    while page := ids(listed(idle.http, "/v1/jobs", **query)):
        idle.http.delete(f"/v1/jobs/{page[0]}")
        deleted, query = deleted + page, query | {"starting_after": page[0]}
    assert deleted == made[::-1]


def one_by_one(http, filters):
    seen, has_more = [], True
    while has_more:
        cursor = {"starting_after": seen[-1]} if seen else {}
        page = JobPage(**http.get("/v1/jobs", params=filters | cursor | {"limit": 1}).json())
        seen, has_more = seen + [job.id for job in page.data], page.has_more
    return seen


def test_lists_leave_reports_out(http):
    job = run(http)
    del job["report"]
    assert listed(http, "/v1/jobs") == [job]


@pytest.mark.parametrize(
    ("query", "pointer", "hint"),
    [
        ("stauts=queued", "/stauts", "Did you mean 'status'?"),
        ("status=cancelled", "/status/0", "Did you mean 'canceled'?"),
        ("limit=0", "/limit", "greater than or equal to 1"),
        ("limit=1&limit=2", "/limit", "2 times"),
        ("metadata=x", "/metadata", "metadata[key]=value"),
        ("since=20240131", "/since", "2024-01-31"),
        ("until=0001-01-01T00:00:00%2B10:00", "/until", "years 1 to 9999"),
        ("starting_after=3", "/starting_after", "job_"),
    ],
)
def test_a_bad_filter_is_refused(checker, query, pointer, hint):
    assert hint in faults(checker.get(f"/v1/jobs?{query}"))[pointer]


@pytest.mark.parametrize("last", ["job_0a", "est_0a", "est_0a_" + "f" * 15, "est_0a_" + "f" * 40])
def test_only_an_estimates_id_continues_their_list(checker, last):
    assert "/starting_after" in faults(checker.get(f"/v1/estimates?starting_after={last}"))
