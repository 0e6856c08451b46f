"""What commands print. Results go to standard output, and all else to standard error."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python
from rich.console import Console, RenderableType

from foldwise.cli.options import Output
from foldwise.client import Client, Report
from foldwise.client.layout import sheet
from foldwise.client.text import PLAIN_WIDTH, DrawnSheet, draw_findings, literal, plain
from foldwise.contracts.datasets import Dataset
from foldwise.contracts.jobs import ListedJob

LONGEST_VALUES = 40


def show(drawing: RenderableType) -> None:
    if sys.stdout.isatty():
        console = Console()
        console.print(drawing, width=min(console.width, PLAIN_WIDTH + 20))
    else:
        # Flushed, so that what follows on standard error comes after it in a shared log.
        print(plain(drawing), flush=True)


def remark(text: str, style: str = "") -> None:
    Console(stderr=True).print(literal(text, style), soft_wrap=True)


def complain(lines: Iterable[str]) -> None:
    for line in lines:
        remark(f"Error: {line}", "red")


def show_json(value: Any) -> None:
    # As ASCII, so that no character of a user's text reaches the terminal as a control.
    print(json.dumps(to_jsonable_python(value), indent=2), flush=True)


def show_report(client: Client, report: Report, output: Output) -> None:
    if output.as_json:
        show_json(report)
    else:
        show(report)
    if output.html:
        output.html.write_text(client.export(report, "html"), encoding="utf-8")
    if output.rows:
        client.save_rows(report, output.rows)


def show_reading_findings(dataset: Dataset) -> None:
    for finding in dataset.findings:
        if finding.severity == "warning":
            remark(f"{dataset.name}: {finding.message}", "yellow")


def show_dataset(dataset: Dataset) -> None:
    columns = [
        {
            "column": column.name,
            "type": column.type,
            "missing": f"{column.missing:,}",
            "distinct": f"{column.distinct:,}",
            "first values": _first_values(dataset, position),
        }
        for position, column in enumerate(dataset.columns)
    ]
    decisions = dataset.read_as.model_dump(exclude_defaults=True).items()
    read_as = "Read with " + ", ".join(f"{option}={value!r}" for option, value in decisions)
    title = f"{dataset.id}  {dataset.name}  {dataset.rows:,} rows"
    show(DrawnSheet(sheet(title, columns, [read_as])))
    if dataset.findings:
        show(draw_findings(dataset.findings))


def _first_values(dataset: Dataset, position: int) -> str:
    cells = [cell for row in dataset.preview[:3] for cell in row[position : position + 1]]
    text = ", ".join("(missing)" if cell is None else str(cell) for cell in cells)
    return text if len(text) <= LONGEST_VALUES else f"{text[: LONGEST_VALUES - 1]}…"


def show_list(title: str, records: Sequence[Mapping[str, str]]) -> None:
    show(DrawnSheet(sheet(title, records)) if records else literal(f"No {title.lower()}."))


def dataset_line(dataset: Dataset) -> dict[str, str]:
    return {
        "id": dataset.id,
        "name": dataset.name,
        "rows": f"{dataset.rows:,}",
        "columns": f"{len(dataset.columns):,}",
        "created": f"{dataset.created_at.astimezone():%Y-%m-%d %H:%M}",
    }


def job_line(job: ListedJob) -> dict[str, str]:
    share = job.progress.completed / max(job.progress.total, 1)
    return {
        "id": job.id,
        "kind": job.kind,
        "status": f"running, {share:.0%}" if job.status == "running" else job.status,
        "target": job.request.target,
        "created": f"{job.created_at.astimezone():%Y-%m-%d %H:%M}",
        "note": job.waiting_for or (job.error.detail if job.error else ""),
    }
