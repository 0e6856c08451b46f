"""Reports and tables for a terminal. Users' text is never read as markup or as escapes."""

import io
import unicodedata

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from foldwise.client.layout import NUMBER_COLUMNS, Sheet, footer, sheets
from foldwise.contracts.findings import Finding
from foldwise.contracts.reports import Report

PLAIN_WIDTH = 110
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
        parts += ["", draw_sheet(sheet)]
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


def draw_sheet(sheet: Sheet) -> Group:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column in sheet.columns:
        figures = column in NUMBER_COLUMNS
        table.add_column(
            literal(column),
            justify="right" if figures else "left",
            no_wrap=figures or column.endswith("interval") or column == "id",
            overflow="fold",
        )
    for row in sheet.rows:
        table.add_row(*map(_cell, sheet.columns, row))
    notes = (literal(note, "dim") for note in sheet.notes)
    return Group(literal(sheet.title, "bold"), table, *notes)


def plain(drawing: RenderableType) -> str:
    file = io.StringIO()
    Console(file=file, width=PLAIN_WIDTH, color_system=None, force_jupyter=False).print(drawing)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def _cell(column: str, text: str) -> Text:
    return literal(text, VERDICT_STYLES.get(text, "") if column == "verdict" else "")


def _is_control(character: str) -> bool:
    return (
        unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(character) in DIRECTION_OVERRIDES
    )
