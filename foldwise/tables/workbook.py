"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from xml.parsers import expat

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from foldwise.contracts.datasets import ReadAs, ReadOptions
from foldwise.contracts.findings import Finding, info, warning
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid, suggest
from foldwise.tables.inline import spelt
from foldwise.tables.layout import SAMPLE_ROWS, find_layout
from foldwise.tables.source import Batch, Row, Source, batched, check_shape, check_unpacked, shown
from foldwise.tables.text import FORMATS

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, expat.ExpatError, ValueError)
BYTES_A_CELL = 32
SHARE_OF_LIMIT = 8
"""A sheet is read whole, unlike any other format, so it gets an eighth of the unpacked limit."""


def workbook_source(path: Path, options: ReadOptions, limits: Limits) -> Source:
    try:
        findings = _survey(path, limits)
        with path.open("rb") as file:
            sheet, choice = _sheet(CalamineWorkbook.from_filelike(file), options.sheet)
    except (CalamineError, *DAMAGE) as error:
        raise Invalid(
            "/file", "The file is no xlsx workbook, or is cut off or damaged. Save it again."
        ) from error
    layout = find_layout(
        list(islice(_rows(sheet, options.skip_rows or 0), SAMPLE_ROWS)), options, "row"
    )

    def batches() -> Iterator[Batch]:
        return batched(_rows(sheet, layout.line - (layout.header is None)), layout.width)

    return Source(
        layout.header or [""] * layout.width,
        batches,
        ReadAs(
            format="xlsx",
            header=layout.header is not None,
            sheet=sheet.name,
            skip_rows=layout.line - 1,
        ),
        unit="row",
        typed_by_hand=True,
        findings=[*choice, *layout.findings, *findings],
    )


def _rows(sheet: CalamineSheet, above: int) -> Iterator[Row]:
    if not sheet.height:
        return
    for line, cells in islice(enumerate(sheet.iter_rows(), 1), above, None):
        if cells.count("") < len(cells):
            yield Row(line, [spelt(cell) for cell in cells])


def _sheet(book: CalamineWorkbook, wanted: str | None) -> tuple[CalamineSheet, list[Finding]]:
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        matches = [name for name in names if name.casefold() == wanted.casefold()]
        if not matches:
            raise Invalid("/sheet", f"There is no sheet {wanted!r}. {suggest(wanted, names)}")
        return book.get_sheet_by_name(matches[0]), []
    largest = max(map(book.get_sheet_by_name, names), key=lambda each: each.height * each.width)
    others = (book.get_sheet_by_name(name) for name in names if name != largest.name)
    tables = [shown(each.name) for each in others if each.height > 2 and each.width > 1]
    message = (
        f"Sheet {shown(largest.name)} was read, as the largest. Set `sheet` to read "
        f"{' or '.join(tables[:5])} instead."
    )
    return largest, [info("other_sheets", message)] if tables else []


def _survey(path: Path, limits: Limits) -> list[Finding]:
    """Measure the workbook before it is loaded.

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
    message = (
        f"{survey.without_value:,} of the workbook's cells hold an error such as #DIV/0!, or a "
        "formula that was never calculated. They are read as missing."
    )
    return [warning("cell_errors", message)] if survey.without_value else []


@dataclass
class _Survey:
    limits: Limits
    string_lengths: list[int] = field(default_factory=list)
    string_bytes: int = 0
    without_value: int = 0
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
