"""An uploaded table: how to read it, and what was read."""

from datetime import datetime
from typing import Literal

from foldwise.contracts.base import Input, Output, Scalar
from foldwise.contracts.findings import Finding

ColumnType = Literal["number", "text", "datetime"]


class ReadOptions(Input):
    """Each option settles a decision that is otherwise made from the file."""

    format: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_rows: int | None = None
    missing: list[str] | None = None
    types: dict[str, ColumnType] | None = None


class ReadAs(Output):
    format: str
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_rows: int = 0
    missing: list[str] = []


class Column(Output):
    name: str
    type: ColumnType
    missing: int
    distinct: int
    spellings: dict[str, float] = {}
    """For a number column with few values: those not written the shortest way, such as `+1`."""
    unordered: str | None = None
    """For a text column that looks like dates: why it cannot serve as `time`, and the fix."""


class Profile(Output):
    rows: int
    columns: list[Column]
    read_as: ReadAs
    findings: list[Finding] = []
    preview: list[list[Scalar | None]] = []
    """The first rows."""


class Dataset(Profile):
    id: str
    name: str
    sha256: str
    created_at: datetime
