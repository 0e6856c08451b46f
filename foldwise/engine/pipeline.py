"""The steps of every job: prepare it, run its shards anywhere and in any order, summarise."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter
from typing import Any

import pyarrow as pa

from foldwise.contracts.details import Details
from foldwise.contracts.findings import Finding
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid
from foldwise.contracts.reports import Report
from foldwise.contracts.requests import AnyRequest
from foldwise.engine import checks, fitting, fixed, partials, reporting, rows, running, shards
from foldwise.engine.fits import Fitter
from foldwise.engine.kinds import PLANNERS
from foldwise.engine.partials import Collected
from foldwise.engine.preparing import make_study, unavailable_metrics
from foldwise.engine.results import Results
from foldwise.engine.shards import Shard
from foldwise.engine.study import Plan, Study
from foldwise.engine.summaries import with_caution
from foldwise.engine.table import Table

__all__ = [
    "Prepared", "Shard", "ShardResult", "Summary",
    "first_shards", "prepare", "run", "run_shard", "summarise", "warm_up",
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Prepared:
    study: Study[Any]
    plan: Plan
    latest_fitter: dict[range, Fitter] = field(default_factory=dict)
    """Kept for the next shard of the same candidates. It may be as large as the table."""

    @property
    def request(self) -> AnyRequest:
        request: AnyRequest = self.plan.request
        return request

    @property
    def fits(self) -> int:
        return self.plan.fits * len(self.study.trainable)

    @property
    def total(self) -> int:
        """The sizes of all its shards together."""
        return self.plan.rounds * len(self.study.trainable)

    @cached_property
    def test_fingerprint(self) -> str | None:
        return checks.test_fingerprint(self.study)


@dataclass(frozen=True)
class ShardResult:
    payload: bytes
    done: Shard
    rest: list[Shard]


@dataclass(frozen=True, eq=False)
class Summary:
    """Each part is made when asked for, so that the rows can be stored while the report is made."""

    make_report: Callable[[], Report]
    rows: Callable[[], Iterator[pa.RecordBatch]]

    @cached_property
    def report(self) -> Report:
        return self.make_report()


def prepare(
    request: AnyRequest, table: Table, test_table: Table | None, limits: Limits
) -> Prepared:
    """Raises `Invalid` for whatever can be known to be wrong without fitting."""
    study = make_study(request, table, test_table, limits)
    prepared = Prepared(study, PLANNERS[request.kind](study))
    if prepared.fits > limits.max_fits:
        raise Invalid(
            "/resampling",
            f"This job needs {prepared.fits:,} fits, and the limit max_fits is "
            f"{limits.max_fits:,}. Ask for fewer splits or grid points.",
        )
    return prepared


def first_shards(prepared: Prepared, workers: int) -> list[Shard]:
    return shards.cover(prepared.study, prepared.plan.rounds, workers)


def run_shard(prepared: Prepared, shard: Shard, seconds: float = 2.0) -> ShardResult:
    """Run for about this long and hand back the rest, so that other jobs get their turn."""
    started = perf_counter()
    study, plan = prepared.study, prepared.plan
    fitter = _fitter(prepared, shard.candidates)
    collected = {index: Collected() for index in shard.candidates}
    candidates = [(study.candidates[index], each) for index, each in collected.items()]
    width = len(candidates) * (1 + len(study.data.target.classes))
    reached = shard.first_round
    for batch in running.batches(plan, shard.rounds, fitter, width):
        running.run_batch(plan, batch, fitter, study.data.target, candidates)
        reached += len(batch)
        if perf_counter() - started >= seconds:
            break
    return ShardResult(
        partials.pack(collected, perf_counter() - started),
        done=replace(shard, last_round=reached),
        rest=shard.rest_from(reached),
    )


def _fitter(prepared: Prepared, indices: range) -> Fitter:
    if indices not in prepared.latest_fitter:
        study = prepared.study
        prepared.latest_fitter.clear()
        prepared.latest_fitter[indices] = fitting.make_fitter(
            study.data,
            [study.trainable[index] for index in indices],
            probe=lambda: max(prepared.plan.splits(0), key=lambda split: int(split.counts.sum())),
            fast=study.request.fitter == "auto",
        )
    return prepared.latest_fitter[indices]


def summarise(prepared: Prepared, payloads: Iterable[bytes], evaluations: int = 1) -> Summary:
    """`payloads` come in the order of their rounds. `evaluations` counts uses of the test rows."""
    started = perf_counter()
    study, plan = prepared.study, prepared.plan
    prepared.latest_fitter.clear()
    collected: dict[int, Collected] = defaultdict(Collected)
    seconds = sum(partials.unpack(payload, collected) for payload in payloads)
    reporting.check_some_fit_worked(collected)
    merged = [collected[index].partial() for index in range(len(study.candidates))]

    def make_report() -> Report:
        results = _context(prepared, collected, evaluations) + plan.summarise(merged)
        total = seconds + perf_counter() - started
        return Report(
            kind=prepared.request.kind,
            summary=with_caution(results.summary, results.findings),
            estimates=results.estimates,
            comparisons=results.comparisons,
            findings=_warnings_first(results.findings),
            details=results.details,
            provenance=reporting.provenance(study, plan.request, collected, total),
        )

    return Summary(make_report, lambda: rows.to_batches(study, plan.rows(merged)))


def _context(prepared: Prepared, collected: dict[int, Collected], evaluations: int) -> Results:
    study, target = prepared.study, prepared.study.data.target
    findings = [
        *checks.data_findings(study, prepared.plan.shuffled),
        *checks.reuse_finding(evaluations),
        *reporting.fit_findings(study, collected),
        *study.data.findings,
        *prepared.plan.findings,
        *unavailable_metrics(study),
    ]
    positive = None if target.positive is None else target.classes[target.positive]
    return Results(
        findings=findings, details=Details(labels=list(target.classes), positive=positive)
    )


def _warnings_first(findings: list[Finding]) -> list[Finding]:
    """A finding that a kind has added to stands in for the shorter one."""
    whole = [
        finding
        for finding in dict.fromkeys(findings)
        if not any(other.message.startswith(f"{finding.message} ") for other in findings)
    ]
    return sorted(whole, key=lambda finding: finding.severity != "warning")


def run(prepared: Prepared) -> Summary:
    """The whole job in this process."""
    results = (run_shard(prepared, shard, float("inf")) for shard in first_shards(prepared, 1))
    return summarise(prepared, (result.payload for result in results))


def warm_up() -> None:
    """Load the compiled kernels, so that the first job does not wait for them."""
    fitting.warm_up()
    fixed.warm_up()
    reporting.versions()
