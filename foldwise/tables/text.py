"""Read a text file by lines of bounded length."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from foldwise.contracts.datasets import ReadOptions
from foldwise.contracts.problems import Invalid, TooLarge

FORMATS = "Send CSV, TSV, aligned text, Parquet, JSON records, xlsx or ARFF, plain or gzipped."
LONGEST_ROW = 4 * 2**20


def encoding_of(options: ReadOptions) -> str:
    return options.encoding or "utf-8"


@contextmanager
def open_text(path: Path, options: ReadOptions) -> Iterator[TextIO]:
    """The text after any byte-order mark, with every kind of line end as a newline."""
    encoding = encoding_of(options)
    try:
        text = path.open(encoding=encoding)
    except (LookupError, ValueError) as error:
        raise Invalid(
            "/encoding", f"{encoding!r} is no known encoding. Try utf-8, cp1252 or utf-16."
        ) from error
    try:
        with text:
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text
    except UnicodeError as error:
        raise undecodable(options) from error


def undecodable(options: ReadOptions) -> Invalid:
    return Invalid(
        "/encoding",
        f"The file is not {encoding_of(options)} text. Set `encoding` to the one it was saved in, "
        f"such as cp1252 or utf-16, or save it as UTF-8. If it is no text: {FORMATS}",
    )


def lines_of(text: TextIO) -> Iterator[str]:
    while line := text.readline(LONGEST_ROW + 1):
        check_row_length(len(line))
        yield line


def check_row_length(length: int, row: str = "A row") -> None:
    if length > LONGEST_ROW:
        raise TooLarge(
            "/file",
            f"{row} has over {LONGEST_ROW:,} characters, which is the limit. "
            "Look for a quote that is never closed, or shorten the row.",
        )
