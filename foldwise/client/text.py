"""Reports and tables for a terminal. Users' text is never read as markup or as escapes."""

import io
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Table
from rich.text import Text

from foldwise.client.layout import KEY_COLUMNS, NUMBER_COLUMNS, Sheet, footer, sheets
from foldwise.contracts.findings import Finding
from foldwise.contracts.reports import Report

PLAIN_WIDTH = 110
GAP = "  "
VERDICT_STYLES = {"better": "green", "non_inferior": "green", "worse": "red"}
SEVERITY_STYLES = {"warning": "bold yellow", "info": "cyan"}
DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: str) -> str:
    """The text, with the characters that a terminal would obey spelt out, as in `\\x1b`."""
    return "".join(ascii(each)[1:-1] if _is_control(each) else each for each in text)


def literal(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)


def draw_report(report: Report, most_rows: int | None = None) -> Group:
    parts: list[RenderableType] = [literal(report.summary, "bold")]
    if report.findings:
        parts += ["", draw_findings(report.findings)]
    for sheet in sheets(report, most_rows):
        parts += ["", DrawnSheet(sheet)]
    parts.append("")
    if report.details.estimand:
        parts.append(literal(report.details.estimand, "dim"))
    return Group(*parts, literal(footer(report), "dim"))


def draw_findings(findings: list[Finding]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for finding in findings:
        severity = literal(finding.severity, SEVERITY_STYLES[finding.severity])
        grid.add_row(severity, literal(finding.message) + literal(f" [{finding.code}]", "dim"))
    return grid


@dataclass(frozen=True)
class DrawnSheet:
    """A table that never breaks a cell. Short of room, it first moves the columns that have one
    value into its title, and then makes headings of its leading columns."""

    sheet: Sheet

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        sheet = self.sheet
        if _width(_widths(sheet)) > options.max_width:
            sheet = _without_constants(sheet)
        widths, headings = _widths(sheet), 0
        while _width(widths[headings:]) > options.max_width and _is_key(sheet, headings):
            headings += 1
        columns, widths = sheet.columns[headings:], widths[headings:]
        yield literal(sheet.title, "bold")
        yield _line(columns, widths, columns, "bold")
        yield Text("─" * min(_width(widths), options.max_width), "dim")
        for row, thinned in zip(sheet.rows, sheet.thinned(), strict=True):
            if any(thinned[:headings]):
                yield literal(_labelled(zip(sheet.columns[:headings], row, strict=False)), "cyan")
            yield _line(columns, widths, thinned[headings:])
        yield from (literal(note, "dim") for note in sheet.notes)


def plain(drawing: RenderableType) -> str:
    file = io.StringIO()
    Console(file=file, width=PLAIN_WIDTH, color_system=None, force_jupyter=False).print(drawing)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def _widths(sheet: Sheet) -> list[int]:
    columns = zip(sheet.columns, *sheet.rows, strict=True)
    return [max(literal(text).cell_len for text in column) for column in columns]


def _width(widths: list[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _is_key(sheet: Sheet, index: int) -> bool:
    return index < len(sheet.columns) and sheet.columns[index] in KEY_COLUMNS


def _without_constants(sheet: Sheet) -> Sheet:
    records = [dict(zip(sheet.columns, row, strict=True)) for row in sheet.rows]
    constants = {
        column: texts.pop()
        for column in (*KEY_COLUMNS, "quantity", "method")
        if len(texts := {record.get(column, "") for record in records} - {""}) == 1
    }
    title = f"{sheet.title} ({_labelled(constants.items())})" if constants else sheet.title
    columns = [column for column in sheet.columns if column not in constants]
    rows = [[record[column] for column in columns] for record in records]
    return Sheet(title, columns, rows, sheet.notes)


def _labelled(cells: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{column}: {text}" for column, text in cells)


def _line(columns: list[str], widths: list[int], texts: list[str], style: str = "") -> Text:
    cells = []
    for column, width, text in zip(columns, widths, texts, strict=True):
        cell = literal(text, VERDICT_STYLES.get(text, style) if column == "verdict" else style)
        cell.align("right" if column in NUMBER_COLUMNS else "left", width)
        cells.append(cell)
    line = Text(GAP).join(cells)
    line.rstrip()
    return line


def _is_control(character: str) -> bool:
    return (
        unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(character) in DIRECTION_OVERRIDES
    )
