"""Excel workbooks."""

import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from xml.parsers import expat

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from foldwise.contracts.datasets import ReadAs, ReadOptions
from foldwise.contracts.findings import Finding, info
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid, suggest
from foldwise.tables.inline import spelt
from foldwise.tables.layout import SAMPLE_ROWS, find_layout
from foldwise.tables.source import Batch, Row, Source, batched, shown
from foldwise.tables.workbook_survey import survey_workbook

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, expat.ExpatError, ValueError)


def workbook_source(path: Path, options: ReadOptions, limits: Limits) -> Source:
    try:
        findings = survey_workbook(path, limits)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            sheet, choice = _sheet(book, options.sheet)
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
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted is not None:
        matches = [name for name in names if name.casefold() == wanted.casefold()]
        if not matches:
            raise Invalid("/sheet", f"There is no sheet {wanted!r}. {suggest(wanted, names)}")
        return load(matches[0]), []
    largest = max(map(load, names), key=lambda each: each.height * each.width)
    others = (load(name) for name in names if name != largest.name)
    tables = [shown(each.name) for each in others if each.height > 2 and each.width > 1]
    message = (
        f"Sheet {shown(largest.name)} was read, as the largest. Set `sheet` to read "
        f"{' or '.join(tables[:5])} instead."
    )
    return largest, [info("other_sheets", message)] if tables else []
