"""The groups of options that commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


def option(panel: str, text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, **settings)


def column(text: str, *names: str) -> Any:
    return option("Columns", text, *names, metavar="COLUMN")


def reading(text: str, *names: str, **settings: Any) -> Any:
    return option("Reading the file", text, *names, **settings)


def analysis(text: str, *names: str, **settings: Any) -> Any:
    return option("Analysis", text, *names, **settings)


def service(text: str, *names: str, **settings: Any) -> Any:
    return option("Service and output", text, *names, **settings)


Texts = list[str] | None
File = Annotated[str, typer.Argument(metavar="FILE", help="A table, or a dataset's id.")]
Json = Annotated[bool, service("Print JSON instead of tables.", "--json")]
Slices = Annotated[Texts, column("Break the results down by this column. Repeatable.", "--slice")]
TestFile = Annotated[
    str | None, analysis("Test on this table or dataset instead.", "--test", metavar="FILE")
]
TrainSizes = Annotated[
    list[int] | None, analysis("Rows to train on. Repeatable.", "--train-size", metavar="ROWS")
]
Models = Annotated[
    list[str],
    typer.Option(
        "--model",
        "-m",
        metavar="MODEL",
        help="Such as Ridge, or 'StandardScaler | Ridge(alpha=grid(1, 10))'. Repeatable.",
    ),
]


@dataclass(frozen=True)
class Service:
    url: Annotated[
        str | None,
        service("The service. Without one, an analysis starts its own.", envvar="FOLDWISE_URL"),
    ] = None
    api_key: Annotated[str | None, service("The service's key.", envvar="FOLDWISE_API_KEY")] = None


@dataclass(frozen=True)
class Output:
    as_json: Json = False
    html: Annotated[
        Path | None, service("Also save the report, with charts.", metavar="FILE", dir_okay=False)
    ] = None
    rows: Annotated[
        Path | None,
        service(
            "Also save each row's results, as CSV or .parquet.", metavar="FILE", dir_okay=False
        ),
    ] = None


@dataclass(frozen=True)
class Reading:
    format: Annotated[str | None, reading("Such as csv, parquet, jsonl or xlsx.")] = None
    header: Annotated[
        bool | None, reading("Whether the first row names the columns.", "--header/--no-header")
    ] = None
    delimiter: Annotated[str | None, reading("The character between cells.")] = None
    quote: Annotated[str | None, reading("The mark around cells, or none.")] = None
    decimal: Annotated[str | None, reading("The decimal mark: . or ,")] = None
    day_first: Annotated[
        bool | None, reading("How to read 01/02/2024.", "--day-first/--month-first")
    ] = None
    encoding: Annotated[str | None, reading("Such as cp1252. UTF-8 by default.")] = None
    sheet: Annotated[str | None, reading("The sheet of a workbook.")] = None
    skip_rows: Annotated[int | None, reading("Lines to skip before the table.")] = None
    drop_lines: Annotated[
        list[int] | None, reading("A line to leave out. Repeatable.", metavar="LINE")
    ] = None
    keep_totals: Annotated[
        bool | None, reading("Keep a last row that looks like totals.", "--keep-totals")
    ] = None
    missing: Annotated[
        Texts, reading("A spelling of a missing value. Repeatable.", metavar="TEXT")
    ] = None
    types: Annotated[
        Texts, reading("number, text or datetime. Repeatable.", "--types", metavar="COLUMN=TYPE")
    ] = None


@dataclass(frozen=True)
class Question:
    """What every kind of job is told."""

    file: File
    target: Annotated[
        str, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")
    ]
    group: Annotated[str | None, column("Rows with equal values here belong together.")] = None
    time: Annotated[Texts, column("Orders the rows. Repeatable.")] = None
    metrics: Annotated[Texts, analysis("Such as rmse. Repeatable.", "--metric", metavar="NAME")] = (
        None
    )
    positive: Annotated[str | None, analysis("The positive class.", metavar="LABEL")] = None
    level: Annotated[float | None, analysis("Of the intervals. 0.95 by default.")] = None
    seed: Annotated[int | None, analysis("0 by default.")] = None
    metadata: Annotated[Texts, analysis("A tag for the job. Repeatable.", metavar="KEY=VALUE")] = (
        None
    )
    settings: Annotated[
        Texts,
        analysis(
            "Any other field of the request, as in interval.method=bca. Repeatable.",
            "--set",
            metavar="FIELD=VALUE",
        ),
    ] = None


@dataclass(frozen=True)
class Features:
    features: Annotated[Texts, column("Use only these. Repeatable.", "--feature")] = None
    exclude: Annotated[Texts, column("Not a feature. Repeatable.")] = None


@dataclass(frozen=True)
class Splits:
    scheme: Annotated[
        str | None,
        analysis("kfold, holdout, leave_one_out, forward or predefined."),
    ] = None
    folds: Annotated[int | None, analysis("The number of folds.")] = None
    repeats: Annotated[int | None, analysis("How often to split anew.")] = None
    test_fraction: Annotated[float | None, analysis("The share of rows to hold out.")] = None
    gap: Annotated[int | None, analysis("With --time: times to skip before each test period.")] = (
        None
    )
    column: Annotated[
        str | None, analysis("Holds each row's fold.", "--fold-column", metavar="COLUMN")
    ] = None
