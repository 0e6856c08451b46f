import queue
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from foldwise.contracts.problems import FoldwiseError
from foldwise.contracts.requests import REQUEST
from foldwise.store import endings, leases, lifecycle, results, schema
from foldwise.store.columns import new_id
from tests.support.servers import eventually

Span = namedtuple("Span", lifecycle.BOUNDS)
CRASH = FoldwiseError("It crashed.").problem()
ANY_REQUEST = REQUEST.validate_python(
    {"kind": "bootstrap", "dataset": "d", "target": "y", "models": [{"estimator": "Ridge"}]}
)


def rounds(first, last):
    return Span(0, 1, first, last)


def add_job(store, shards, project="p"):
    job_id = new_id("job")
    with store.database.write() as connection:
        lifecycle.enqueue(
            store,
            connection,
            job_id=job_id,
            project=project,
            request=ANY_REQUEST,
            dataset_id="d",
            test_dataset_id=None,
            total=shards,
            spans=[rounds(first, first + 1) for first in range(shards)],
        )
    return job_id


def write(store, change, *arguments, **options):
    with store.database.write(durable=False) as connection:
        return change(connection, *arguments, **options)


def claim(store, seconds=60, **options):
    return write(store, leases.claim, seconds, **options)


def commit(store, claimed, seconds=0.0, rest=(), payload=None):
    outcome = results.Outcome(Span(*claimed.bounds), 1, rest, seconds)
    with store.blobs.stage(payload or str(claimed.bounds[2]).encode()) as blob:
        return write(store, results.commit_shard, claimed.lease, outcome, blob, 60)


def job(store, job_id):
    with store.database.read() as connection:
        return connection.execute(select(schema.jobs).where(schema.jobs.c.id == job_id)).one()


def count(store, table):
    with store.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_racing_workers_run_each_shard_once_and_one_of_them_summarises(store):
    job_id = add_job(store, 70)

    def work(_):
        handed_over = []
        while claimed := claim(store):
            handed_over.append(commit(store, claimed))
        return handed_over

    with ThreadPoolExecutor(6) as pool:
        commits = [summary for summaries in pool.map(work, range(6)) for summary in summaries]

    assert len(commits) == 70
    assert [summary.bounds for summary in commits if summary] == [None]
    assert list(results.payloads(store, job_id)) == [str(n).encode() for n in range(70)]
    assert (job(store, job_id).status, job(store, job_id).completed) == ("running", 70)


def test_cancelling_under_racing_workers_leaves_nothing(store):
    job_ids = [add_job(store, 8) for _ in range(10)]

    def work():
        while claimed := claim(store):
            try:
                commit(store, claimed, seconds=2)
            except leases.LeaseLost:
                continue

    with ThreadPoolExecutor(4) as pool:
        workers = [pool.submit(work) for _ in range(4)]
        for job_id in job_ids:
            assert write(store, lifecycle.cancel_job, job_id)
        for worker in workers:
            worker.result()

    assert {job(store, job_id).status for job_id in job_ids} == {"canceled"}
    assert count(store, schema.shards) == count(store, schema.blobs) == 0


def test_a_worker_that_lost_its_lease_can_change_nothing(store):
    job_id = add_job(store, 1)
    stale = claim(store, seconds=-1)
    assert write(store, leases.expired) == [stale.lease]
    write(store, leases.fail_attempt, stale.lease, CRASH, attempts=3)
    current = claim(store)

    assert not write(store, leases.renew, stale.lease, 60)
    with pytest.raises(leases.LeaseLost):
        commit(store, stale, payload=b"stale" * 100)
    write(store, leases.fail_attempt, stale.lease, CRASH, attempts=1)
    write(store, leases.release, stale.lease)

    assert claim(store) is None
    assert commit(store, current, payload=b"current")
    assert list(results.payloads(store, job_id)) == [b"current"]
    assert job(store, job_id).completed == 1
    store.blobs.sweep()
    assert count(store, schema.blobs) == 1


def test_a_renewed_lease_does_not_expire(store):
    add_job(store, 1)
    assert write(store, leases.renew, claim(store, seconds=-1).lease, 60)
    assert write(store, leases.expired) == []


def test_failures_are_capped_and_releases_are_not_counted(store):
    job_id = add_job(store, 1)
    for _ in range(3):
        write(store, leases.release, claim(store).lease)
        assert job(store, job_id).status == "running"
        write(store, leases.fail_attempt, claim(store).lease, CRASH, attempts=3)
    assert job(store, job_id).status == "failed"
    assert "It crashed. The shard was tried 3 times." in job(store, job_id).error
    assert claim(store) is None


def test_the_rest_of_a_shard_comes_before_the_summary(store):
    add_job(store, 1)
    assert commit(store, claim(store), rest=[rounds(1, 5)]) is None
    rest = claim(store)
    assert rest.bounds == (0, 1, 1, 5)
    assert commit(store, rest).bounds is None


def test_small_jobs_keep_their_order(store):
    first, second = add_job(store, 2), add_job(store, 1)
    commit(store, claim(store), seconds=0.01)
    assert [claim(store).lease.job_id for _ in range(2)] == [first, second]


def test_projects_take_turns_whatever_their_backlogs(store):
    backlog = [add_job(store, 1, "busy") for _ in range(4)]
    early, late = add_job(store, 1, "a newcomer"), add_job(store, 2, "the last")
    served, last = [], "busy"
    while claimed := claim(store, after=last):
        served.append(claimed.lease.job_id)
        last = claimed.project
    assert served == [late, early, backlog[0], late, *backlog[1:]]


def test_a_big_job_lets_newcomers_pass_but_only_for_a_while(store, monkeypatch):
    monkeypatch.setattr(results, "MAX_YIELD_SECONDS", 0.6)
    big = add_job(store, 5)
    commit(store, claim(store), seconds=1000)
    early = add_job(store, 1)
    time.sleep(0.6)
    add_job(store, 1)
    assert [claim(store).lease.job_id for _ in range(2)] == [early, big]


def test_a_postponed_job_says_why_and_goes_behind_the_others(store):
    stuck, other = add_job(store, 2), add_job(store, 1)
    write(store, leases.postpone, claim(store).lease, 0.01, "Storage.")
    assert job(store, stuck).waiting_for == "Storage."
    time.sleep(0.02)
    assert claim(store).lease.job_id == other
    commit(store, claim(store))
    assert job(store, stuck).waiting_for is None


def test_a_spare_process_takes_only_jobs_that_have_not_been_served(store):
    add_job(store, 3)
    claim(store)
    assert not write(store, leases.fresh_job_waits)
    small = add_job(store, 1)
    assert write(store, leases.fresh_job_waits)
    assert claim(store, fresh_only=True).lease.job_id == small
    assert claim(store, fresh_only=True) is None


def test_reuse_of_test_rows_is_counted_within_a_project(store):
    def evaluations(job_id, fingerprint="rows"):
        return write(store, results.count_evaluations, job_id, fingerprint)

    first, second, third = (add_job(store, 0) for _ in range(3))
    assert [evaluations(first), evaluations(first), evaluations(second)] == [1, 1, 2]
    assert evaluations(third, "other rows") == 1
    assert evaluations(add_job(store, 0, project="another")) == 1


def test_an_ending_is_heard_only_if_it_commits(store):
    heard = queue.SimpleQueue()
    with endings.listening(store.database, heard.put):
        eventually(lambda: write(store, endings.announce, "listening?") or not heard.empty())
        undone, cancelled = add_job(store, 1), add_job(store, 1)
        with pytest.raises(ZeroDivisionError), store.database.write() as connection:
            lifecycle.cancel_job(connection, undone)
            raise ZeroDivisionError
        write(store, lifecycle.cancel_job, cancelled)
        assert (
            next(word for word in iter(lambda: heard.get(timeout=10), None) if word != "listening?")
            == cancelled
        )
    assert job(store, undone).status == "queued"
