"""An uploaded file, or a request's inline data, becomes a typed Parquet table and its profile.

Each format only cuts its file into cells (a `Source`). What the cells mean is decided in one
place (`readings`), so a table gives the same dataset whichever way it was saved.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from foldwise.contracts.base import Scalar
from foldwise.contracts.datasets import Profile, ReadOptions
from foldwise.contracts.limits import Limits
from foldwise.tables.formats import open_source
from foldwise.tables.inline import inline_source
from foldwise.tables.storing import store

__all__ = ["read_columns", "read_file"]


def read_file(
    source: Path, name: str, options: ReadOptions, destination: Path, limits: Limits
) -> Profile:
    """Write the table in `source` to `destination`, or raise `Invalid` and write nothing.

    Columns are int64, float64, string or timestamp, with nulls for gaps.
    """
    with open_source(source, name, options, limits, scratch=destination.parent) as cells:
        return store(cells, options, destination, limits)


def read_columns(
    data: Mapping[str, Sequence[Scalar | None]], destination: Path, limits: Limits
) -> Profile:
    """The same for a request's own `data`, where a gap is null and `NA` is a word."""
    return store(inline_source(data, limits), ReadOptions(missing=[]), destination, limits)
