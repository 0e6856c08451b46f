"""A report as an HTML fragment that takes the fonts and colours of the notebook around it."""

from collections.abc import Sequence
from html import escape

from foldwise.client.layout import NUMBER_COLUMNS, Sheet, footer, sheets
from foldwise.contracts.reports import Report

# Notebooks typeset text between dollar signs as mathematics, except under these classes.
NOT_MATHEMATICS = "tex2jax_ignore mathjax_ignore"


def report_html(report: Report, most_rows: int | None = None) -> str:
    findings = "".join(
        f"<li><b>{finding.severity}</b> {escape(finding.message)} "
        f"<code>{escape(finding.code)}</code></li>"
        for finding in report.findings
    )
    parts = [
        f"<p><b>{escape(report.summary)}</b></p>",
        f"<ul>{findings}</ul>" if findings else "",
        *map(_table, sheets(report, most_rows)),
        _small_print([report.details.estimand or "", footer(report)]),
    ]
    return f'<div class="foldwise-report {NOT_MATHEMATICS}">{"".join(parts)}</div>'


def _table(sheet: Sheet) -> str:
    head = _row("th", sheet.columns, sheet.columns)
    body = "".join(_row("td", sheet.columns, row) for row in sheet.thinned())
    table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    return f"<h4>{escape(sheet.title)}</h4>{table}{_small_print(sheet.notes)}"


def _row(tag: str, columns: list[str], texts: list[str]) -> str:
    sides = ("right" if column in NUMBER_COLUMNS else "left" for column in columns)
    cells = (
        f'<{tag} style="text-align:{side};padding:.2em .6em">{escape(text)}</{tag}>'
        for side, text in zip(sides, texts, strict=True)
    )
    return f"<tr>{''.join(cells)}</tr>"


def _small_print(lines: Sequence[str]) -> str:
    return "".join(f"<div><small>{escape(line)}</small></div>" for line in lines if line)
