"""An uploaded table: how to read it, and what was read."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from foldwise.contracts.base import Input, Name, Output, Scalar
from foldwise.contracts.findings import Finding

ColumnType = Literal["number", "text", "datetime"]
Format = Literal["csv", "tsv", "whitespace", "parquet", "json", "jsonl", "xlsx", "arff"]
LineNumber = Annotated[int, Field(ge=1, lt=2**31)]


class ReadOptions(Input):
    """Each option settles a decision that is otherwise made from the file."""

    format: Format | None = None
    """What the file is, once any gzip is undone."""
    header: bool | None = None
    """Whether the first row names the columns. If not, they are `column1`, `column2`..."""
    delimiter: Annotated[str, Field(min_length=1, max_length=10)] | None = None
    """The one character between cells, or `tab`, or `whitespace` for runs of spaces."""
    quote: Literal['"', "'", "none"] | None = None
    """The mark around a cell that holds a delimiter or a line break; `"` by default."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. The other one may then group thousands."""
    day_first: bool | None = None
    """Whether 01/02/2024 is the first of February."""
    encoding: Annotated[str, Field(min_length=1, max_length=40)] | None = None
    """The encoding of a text file, such as `cp1252` or `utf-16`; UTF-8 by default."""
    sheet: Name | None = None
    """The name of a workbook's sheet; by default the one with the most cells."""
    skip_rows: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    """How many lines stand above the table, empty ones included."""
    drop_lines: Annotated[list[LineNumber], Field(max_length=10_000)] | None = None
    """Lines to leave out, such as a totals row, numbered from 1 as in error messages."""
    keep_totals: bool | None = None
    """Take a row for data although it looks like the total of those above it."""
    missing: (
        Annotated[list[Annotated[str, Field(max_length=100)]], Field(max_length=100)] | None
    ) = None
    """The spellings of a missing value, in place of the usual ones. An empty cell always is one."""
    types: Annotated[dict[Name, ColumnType], Field(max_length=100_000)] | None = None
    """Types by column name. `text` keeps cells as written, `007` and `NA` included."""


class ReadAs(Output):
    """The decisions that were made. One that does not apply to the file is null."""

    format: str
    """As in the `format` option, or `inline` for a request's own `data`."""
    header: bool | None = None
    """Whether the first row named the columns."""
    delimiter: str | None = None
    """The character between cells, or `whitespace`."""
    decimal: str | None = None
    """The decimal mark: `,` if any column was read with a decimal comma."""
    day_first: bool | None = None
    """For dates such as 31/01/2024: whether the day came first."""
    encoding: str | None = None
    """The encoding that the text was decoded with."""
    sheet: str | None = None
    """The sheet that was read."""
    skip_rows: int = Field(default=0, ge=0)
    """Lines above the table that were passed over."""
    drop_lines: list[int] = []
    """Lines that were left out on request."""
    missing: list[str] = []
    """The spellings that were found and read as missing, apart from the empty cell."""


class Column(Output):
    name: str
    """As in the header, without the spaces around it."""
    type: ColumnType
    """Booleans are text. A datetime that had a zone is held in UTC."""
    missing: int = Field(ge=0)
    """How many rows lack a value."""
    distinct: int = Field(ge=0)
    """How many different values there are, not counting missing ones."""
    spellings: dict[str, float] = {}
    """For a number column with few values: those not written the shortest way, such as `+1`."""
    unordered: str | None = None
    """For a text column that looks like dates: why it cannot serve as `time`, and the fix."""


class Profile(Output):
    rows: int = Field(ge=0)
    """Rows of data, without the header and empty rows."""
    columns: list[Column]
    """In the file's order."""
    read_as: ReadAs
    """How the file was understood."""
    findings: list[Finding] = []
    """What to check before trusting the table."""
    preview: list[list[Scalar | None]] = []
    """The first rows, with long text cut short."""


class Dataset(Profile):
    id: str
    """What a job gives as `dataset`."""
    name: str
    """The name that the file was uploaded under."""
    sha256: str
    """The hash of the uploaded bytes."""
    created_at: datetime
    """When it was uploaded."""
