"""Measure a workbook, and note what reading it would hide, before it is loaded."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from xml.parsers import expat

from foldwise.contracts.findings import Finding, warning
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid
from foldwise.tables.layout import SAMPLE_ROWS
from foldwise.tables.source import check_shape, check_unpacked, shown
from foldwise.tables.text import FORMATS

BYTES_A_CELL = 32
SHARE_OF_LIMIT = 8
"""A sheet is read whole, unlike any other format, so it gets an eighth of the unpacked limit."""


def survey_workbook(path: Path, limits: Limits) -> list[Finding]:
    """Raises `TooLarge` for a workbook that would not fit in memory.

    The reader holds every cell up to the farthest, and a copy of a shared string for each use, so
    a file of a few kilobytes can ask for more memory than any machine has.
    """
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        if not any(part.filename.lower() == "xl/workbook.xml" for part in parts):
            raise Invalid("/file", f"The file is a zip archive, but no xlsx workbook. {FORMATS}")
        survey = _Survey(limits)
        check_unpacked(sum(part.file_size for part in parts), survey.most_bytes)
        for part in sorted(parts, key=lambda part: "sharedstrings" not in part.filename.lower()):
            if re.search(r"\.xml$|worksheets/[^/]+$", part.filename, re.IGNORECASE):
                with archive.open(part) as content:
                    survey.parser().ParseFile(content)
    return list(survey.findings())


@dataclass
class _Survey:
    limits: Limits
    string_lengths: list[int] = field(default_factory=list)
    string_bytes: int = 0
    without_value: int = 0
    merged_down: str = ""
    row: int = 0
    column: int = 0
    height: int = 0
    width: int = 0
    cell_type: str = ""
    tag: str = ""
    awaits_value: bool = False

    @property
    def most_bytes(self) -> int:
        return self.limits.max_unpacked_bytes // SHARE_OF_LIMIT

    def findings(self) -> Iterator[Finding]:
        if self.without_value:
            yield warning(
                "cell_errors",
                f"{self.without_value:,} of the workbook's cells hold an error such as #DIV/0!, or "
                "a formula that was never calculated. They are read as missing.",
            )
        if self.merged_down:
            yield warning(
                "merged_cells",
                f"The workbook merges cells across rows, as in {shown(self.merged_down)}. Only the "
                "top one has the value; the others are read as missing. Unmerge and fill them.",
            )

    def parser(self) -> expat.XMLParserType:
        self.row = self.column = self.height = self.width = 0
        self.cell_type = ""
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._element
        parser.CharacterDataHandler = self._text
        return parser

    def _element(self, name: str, attributes: dict[str, str]) -> None:
        self.tag = name.rpartition(":")[2]
        if self.tag == "c":
            self.column += 1
            self.cell_type, self.awaits_value = attributes.get("t", "n"), False
            if place := attributes.get("r"):
                letters = place.rstrip("0123456789")
                self.column, self.row = _column_number(letters), int(place[len(letters) :])
            self.without_value += self.cell_type == "e"
        elif self.tag in ("v", "is") and (self.row > self.height or self.column > self.width):
            self.height, self.width = max(self.height, self.row), max(self.width, self.column)
            check_shape(self.height - SAMPLE_ROWS, self.width, self.limits)
            check_unpacked(self.height * self.width * BYTES_A_CELL, self.most_bytes)
        elif self.tag == "f" and self.cell_type == "n":
            self.awaits_value = True
            self.without_value += 1
        elif self.tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif (
            self.tag == "mergeCell" and len(set(re.findall(r"\d+", attributes.get("ref", "")))) > 1
        ):
            self.merged_down = attributes["ref"]
        elif self.tag == "si":
            self.string_lengths.append(0)

    def _text(self, text: str) -> None:
        if self.tag == "t" and not self.cell_type and self.string_lengths:
            self.string_lengths[-1] += len(text)
        elif self.tag == "v" and self.awaits_value:
            self.awaits_value = False
            self.without_value -= 1
        elif self.tag == "v" and self.cell_type == "s" and text.strip():
            self.string_bytes += sum(self.string_lengths[int(text) : int(text) + 1])
            check_unpacked(self.string_bytes, self.most_bytes)


@cache
def _column_number(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError(letters)
    return sum(26**at * (ord(each) - 64) for at, each in enumerate(reversed(letters.upper())))
