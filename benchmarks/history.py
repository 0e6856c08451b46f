"""A project with a long history, and the work that the database does to list it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, event, insert
from starlette.datastructures import QueryParams

from foldwise.contracts.estimates import Estimate
from foldwise.contracts.queries import EstimateQuery, JobQuery
from foldwise.contracts.requests import REQUEST
from foldwise.store import schema
from foldwise.store.database import Database
from foldwise.store.estimates import list_estimates, listed_id
from foldwise.store.jobs import list_jobs
from foldwise_service.examples import EXAMPLES
from foldwise_service.queries import parse_query

PROJECT = "history"
BEGINNING = datetime(2024, 1, 1, tzinfo=UTC)
JOBS_PER_TRANSACTION = 5_000
LISTS: dict[str, Any] = {
    "/v1/jobs": (list_jobs, JobQuery),
    "/v1/estimates": (list_estimates, EstimateQuery),
}
_REQUEST = REQUEST.validate_python(EXAMPLES["predictions"]["value"] | {"data": None})


@dataclass(frozen=True)
class Work:
    amount: int
    """Steps of SQLite's virtual machine, or pages that PostgreSQL touched."""
    indexes: list[str]


def fill(database: Database, jobs: int) -> None:
    """Finished jobs, a minute apart, each with two overall and four sliced estimates."""
    for first in range(0, jobs, JOBS_PER_TRANSACTION):
        made = [_job(number) for number in range(first, min(jobs, first + JOBS_PER_TRANSACTION))]
        with database.write(durable=False) as connection:
            connection.execute(insert(schema.jobs), made)
            for table, rows_of in ((schema.tags, _tags), (schema.estimates, _estimates)):
                connection.execute(insert(table), [row for job in made for row in rows_of(job)])
    if not database.file:  # As autovacuum would. SQLite gets no statistics in service either.
        with database.read() as connection:
            connection.exec_driver_sql("ANALYZE")


def urls(jobs: int) -> list[str]:
    """Each filter, with common, rare and absent values, and pages deep in the lists."""
    early, middle = _job(jobs // 100), _job(jobs // 2)
    early_time, middle_time = (f"{job['as_of']:%Y-%m-%dT%H:%M}" for job in (early, middle))
    shared = [
        "",
        f"dataset={early['dataset_id']}",
        "dataset=ds_absent",
        "metadata[stage]=live",
        f"metadata[run]={jobs // 2}",
        f"metadata[stage]=live&metadata[run]={jobs // 2}",
        f"metadata[run]={jobs // 2}&metadata[stage]=live",
        f"since={middle_time}",
        f"until={early_time}",
    ]
    of_jobs = ["status=succeeded", "status=running", "kind=selection"]
    of_jobs += ["status=queued&status=running", f"starting_after={early['id']}"]
    of_estimates = [
        "order=desc",
        "metric=brier",
        "metric=mae",
        "model=model 7&metric=brier",
        "model=absent&metric=brier",
        "metric=brier&slice_column=shift&slice_value=night",
        f"starting_after={listed_id(next(_estimates(middle))['id'], middle['as_of'])}",
    ]
    return [
        *(f"/v1/jobs?{query}" for query in shared + of_jobs),
        *(f"/v1/estimates?{query}" for query in shared + of_estimates),
    ]


def work_for(database: Database, url: str, limit: int) -> Work:
    """Run the route's own queries, and ask the database what each took."""
    path, _, query = url.partition("?")
    lister, model = LISTS[path]
    statements: list[tuple[str, Any]] = []
    with database.read() as connection:
        event.listen(
            connection, "before_cursor_execute", lambda *call: statements.append(call[2:4])
        )
        lister(connection, PROJECT, parse_query(QueryParams(f"{query}&limit={limit}"), model))
        explain = _explain_sqlite if database.file else _explain_postgresql
        plans = [explain(connection, *statement) for statement in list(statements)]
    indexes = re.findall(r"\b[a-z]+_(?:by_[a-z_]+|pk)\b", " ".join(plan for _, plan in plans))
    return Work(sum(amount for amount, _ in plans), list(dict.fromkeys(indexes)))


def _explain_sqlite(connection: Connection, sql: str, parameters: Any) -> tuple[int, str]:
    driver: Any = connection.connection.driver_connection
    steps: list[None] = []
    driver.set_progress_handler(lambda: steps.append(None), 10)
    driver.execute(sql, parameters).fetchall()
    driver.set_progress_handler(None, 0)
    return 10 * len(steps), str(driver.execute(f"EXPLAIN QUERY PLAN {sql}", parameters).fetchall())


def _explain_postgresql(connection: Connection, sql: str, parameters: Any) -> tuple[int, str]:
    explained = f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {sql}"
    plan = connection.exec_driver_sql(explained, parameters).scalar_one()[0]["Plan"]
    return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"], json.dumps(plan)


def _job(number: int) -> dict[str, Any]:
    moment = BEGINNING + timedelta(minutes=number)
    return {
        "id": f"job_{number:026x}",
        "project": PROJECT,
        "kind": "predictions",
        "status": "succeeded",
        "dataset_id": f"ds_{number // 500:026x}",
        **dict.fromkeys(("completed", "total", "seconds"), 1),
        **dict.fromkeys(("as_of", "created_at", "started_at", "completed_at"), moment),
        "metadata": json.dumps({"stage": "live", "run": str(number)}),
        "request": _REQUEST.model_dump_json(),
    }


def _tags(job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for key, value in json.loads(job["metadata"]).items():
        yield {"job_id": job["id"], "project": PROJECT, "key": key, "value": value}


def _estimates(job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    model = f"model {job['as_of'].minute % 20}"
    parts = [
        (metric, shift) for metric in ("accuracy", "brier") for shift in (None, "day", "night")
    ]
    for position, (metric, shift) in enumerate(parts):
        named = {"model": model, "metric": metric, "quantity": "test"}
        estimate = Estimate(**named, slice={"shift": shift} if shift else None, value=0.5)
        yield named | {
            "id": f"{job['id'].replace('job', 'est')}{position:06x}",
            "job_id": job["id"],
            **{name: job[name] for name in ("project", "dataset_id", "as_of")},
            "slice_column": "shift" if shift else schema.OVERALL,
            "slice_value": shift,
            "document": estimate.model_dump_json(),
        }
