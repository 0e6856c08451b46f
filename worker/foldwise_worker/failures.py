"""The ways in which a shard can fail, and what its job's owner is told."""

import signal
from dataclasses import dataclass

import structlog

from foldwise.contracts.problems import FoldwiseError, Problem
from foldwise.store import leases
from foldwise.store.handle import Store
from foldwise.store.leases import Lease
from foldwise.store.settings import Settings

# The second attempt starts with no other job's data in memory. A third would add nothing.
_MEMORY_ATTEMPTS = 2
_SMALLER = "Use fewer rows, fewer features or a smaller model"

log = structlog.get_logger()


@dataclass(frozen=True)
class Failure:
    problem: Problem
    attempts: int
    """How often the shard may fail before its job does."""


class PastLimit(FoldwiseError):
    status = 422


def record(store: Store, lease: Lease, failure: Failure) -> None:
    with store.database.write() as connection:
        leases.fail_attempt(connection, lease, failure.problem, failure.attempts)
    log.warning(
        "shard_failed", job_id=lease.job_id, shard_id=lease.shard_id, cause=failure.problem.detail
    )
    store.wakeups.send(1)


def refused(error: FoldwiseError, attempts: int = 1) -> Failure:
    return Failure(error.problem(), attempts)


def unexpected(error: Exception) -> Failure:
    # The error's own text may hold paths or addresses, so only the log has it.
    detail = (
        f"The job met an unexpected {type(error).__name__}. "
        "The worker's log has the details, under the job's id."
    )
    return refused(FoldwiseError(detail))


def out_of_memory() -> Failure:
    return refused(PastLimit(f"A fit ran out of memory. {_SMALLER}."), _MEMORY_ATTEMPTS)


def past_memory_limit(limit: int) -> Failure:
    detail = (
        f"The job needed more memory than a worker's limit of {limit / 2**20:,.0f} MiB. "
        f"{_SMALLER}, or raise FOLDWISE_MAX_WORKER_BYTES."
    )
    return refused(PastLimit(detail), _MEMORY_ATTEMPTS)


def past_shard_time(settings: Settings) -> Failure:
    detail = (
        f"One step of the job ran past the time limit of {settings.max_shard_seconds:g} seconds. "
        f"{_SMALLER}, or raise FOLDWISE_MAX_SHARD_SECONDS."
    )
    return refused(PastLimit(detail))


def past_job_time(settings: Settings) -> Failure:
    detail = (
        f"The job computed past the time limit of {settings.max_job_seconds:g} seconds. "
        "Ask for fewer fits, or raise FOLDWISE_MAX_JOB_SECONDS."
    )
    return refused(PastLimit(detail))


def crashed(exit_code: int | None, settings: Settings) -> Failure:
    if exit_code is None:
        cause = "was lost"
    elif exit_code >= 0:
        cause = f"exited with status {exit_code}"
    elif exit_code == -signal.SIGKILL:
        cause = "was killed by SIGKILL, as happens when a machine runs out of memory"
    else:
        names = {member.value: member.name for member in signal.Signals}
        cause = f"crashed with {names.get(-exit_code, f'signal {-exit_code}')}"
    return refused(FoldwiseError(f"The process running the job {cause}."), settings.max_attempts)


def worker_lost(settings: Settings) -> Failure:
    detail = "The worker running the job was lost. It may have run out of memory."
    return refused(FoldwiseError(detail), settings.max_attempts)
