"""JSON Lines, and a JSON array of records, one record at a time."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from foldwise.contracts.datasets import ReadAs, ReadOptions
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid
from foldwise.tables.inline import spelt
from foldwise.tables.source import Batch, Row, Source, batched, check_shape, shown
from foldwise.tables.text import LONGEST_ROW, encoding_of, open_text

SHAPE = 'Send one flat object for each row, as in [{"x": 1, "y": "a"}], or one on each line.'
SPACE = re.compile(r"\s*")
# Numbers stay as written, so that no digit of a long id is lost. Objects become tuples of pairs,
# so that a repeated key shows.
DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=tuple
)


def json_source(path: Path, options: ReadOptions, limits: Limits) -> Source:
    keys: dict[str, object] = {}
    for number, record in enumerate(_records(path, options), 1):
        keys |= record
        check_shape(number, len(keys), limits)
    with open_text(path, options) as text:
        array = _Cursor(text).takes("[")

    def batches() -> Iterator[Batch]:
        rows = (
            Row(number, [record.get(key) for key in keys])
            for number, record in enumerate(_records(path, options), 1)
        )
        return batched(rows, len(keys))

    read_as = ReadAs(format="json" if array else "jsonl", encoding=encoding_of(options))
    return Source(list(keys), batches, read_as, unit="record")


def _records(path: Path, options: ReadOptions) -> Iterator[dict[str, str | None]]:
    with open_text(path, options) as text:
        for number, value in enumerate(_values(_Cursor(text)), 1):
            yield _flat(number, value)


def _values(cursor: "_Cursor") -> Iterator[object]:
    if cursor.takes("["):
        while not cursor.takes("]"):
            yield cursor.value()
            if not cursor.takes(",") and cursor.next_character() != "]":
                raise cursor.fault("a comma or the closing bracket is missing")
        if cursor.next_character():
            raise cursor.fault("more follows the array")
    while cursor.next_character():
        yield cursor.value()


def _flat(number: int, value: object) -> dict[str, str | None]:
    if not isinstance(value, tuple):
        raise Invalid("/file", f"Record {number} is not a JSON object. {SHAPE}")
    record: dict[str, Any] = dict(value)
    if len(record) < len(value):
        key = next(key for key, cell in value if record.pop(key, ...) is ...)
        raise Invalid("/file", f"Record {number} has the key {shown(key)} twice. Rename one.")
    for key, cell in value:
        if isinstance(cell, bool):
            record[key] = spelt(cell)
        elif isinstance(cell, tuple | list):
            raise Invalid(
                "/file", f"In record {number}, {shown(key)} holds a nested list or object. {SHAPE}"
            )
    return record


class _Cursor:
    """A place in a text of which only the next stretch is in memory."""

    def __init__(self, text: TextIO) -> None:
        self.text = text
        self.held = ""
        self.at = 0
        self.lines_passed = 0

    def next_character(self) -> str:
        """After any spaces; empty at the end."""
        while True:
            spaces = SPACE.match(self.held, self.at)
            self.at = spaces.end() if spaces else self.at
            if self.at < len(self.held) or not self._read_on():
                return self.held[self.at : self.at + 1]

    def takes(self, character: str) -> bool:
        found = self.next_character() == character
        self.at += found
        return found

    def value(self) -> object:
        self.next_character()
        while True:
            try:
                value, self.at = DECODER.raw_decode(self.held, self.at)
            except json.JSONDecodeError as error:
                if len(self.held) - self.at > LONGEST_ROW or not self._read_on():
                    self.at = error.pos
                    raise self.fault(error.msg.lower()) from error
            except RecursionError as error:
                raise self.fault("it is nested too deeply") from error
            else:
                return value

    def fault(self, cause: str) -> Invalid:
        line = self.lines_passed + self.held.count("\n", 0, self.at) + 1
        return Invalid(
            "/file",
            f"Line {line} is not valid JSON: {cause}. The file may be cut off, or a record may "
            f"have over {LONGEST_ROW:,} characters. {SHAPE}",
        )

    def _read_on(self) -> bool:
        if more := self.text.read(2**20):
            self.lines_passed += self.held.count("\n", 0, self.at)
            self.held, self.at = self.held[self.at :] + more, 0
        return bool(more)
