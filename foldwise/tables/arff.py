"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from foldwise.contracts.datasets import ColumnType, ReadAs, ReadOptions
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid
from foldwise.tables.numbers import is_number
from foldwise.tables.source import Batch, Row, Source, batched, check_shape, shown
from foldwise.tables.text import encoding_of, lines_of, open_text

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
CELL = re.compile(rf"(?:^|,)\s*+((?:\d+\s+)?(?:{QUOTED})|[^,]*+)\s*+")
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    type: ColumnType | None
    omitted: str = "0"
    """What a sparse row means by leaving it out."""


def arff_source(path: Path, options: ReadOptions, limits: Limits) -> Source:
    attributes: list[_Attribute] = []
    for line, content in _statements(path, options):
        if content.lower().startswith("@data") and attributes:
            break
        if not content.lower().startswith("@relation"):
            attributes.append(_attribute(line, content))
            check_shape(0, len(attributes), limits)
    else:
        raise Invalid("/file", "The ARFF file has no @data line. It may be cut off.")
    dropped = set(options.drop_lines or ())

    def batches() -> Iterator[Batch]:
        rows = (
            _row(at, content, attributes)
            for at, content in _statements(path, options)
            if at > line and at not in dropped
        )
        return batched(rows, len(attributes))

    return Source(
        [attribute.name for attribute in attributes],
        batches,
        ReadAs(format="arff", encoding=encoding_of(options)),
        types={each.name: each.type for each in attributes if each.type},
    )


def _statements(path: Path, options: ReadOptions) -> Iterator[tuple[int, str]]:
    with open_text(path, options) as text:
        for line, content in enumerate(map(str.strip, lines_of(text)), 1):
            if content and not content.startswith("%"):
                yield line, content


def _attribute(line: int, content: str) -> _Attribute:
    if match := ATTRIBUTE.match(content):
        name, kind = _unquoted(match[1]) or "?", match[2]
        if kind.startswith("{"):
            levels = [_unquoted(cell) or "" for cell in _cells(kind[1:].rpartition("}")[0])]
            # Classes such as {0,1} are typed as they would be in any other format.
            numbered = all(map(is_number, levels))
            return _Attribute(name, None if numbered else "text", levels[0])
        if re.match("numeric|real|integer|date", kind, re.IGNORECASE):
            return _Attribute(name, None)
        if kind.lower().startswith("string"):
            return _Attribute(name, "text", "")
    raise Invalid(
        "/file",
        f"Line {line}, {shown(content)}, declares no numeric, nominal, string or date attribute. "
        "Correct it, or save the table as CSV.",
    )


def _row(line: int, content: str, attributes: list[_Attribute]) -> Row:
    sparse = content.startswith("{") and content.endswith("}")
    cells = _filled_in(content[1:-1], attributes) if sparse else _cells(content)
    if len(cells) != len(attributes):
        raise Invalid(
            "/file",
            f"Line {line}, {shown(content)}, does not fit the {len(attributes)} attributes. "
            "It may be cut off. Correct it or list it in `drop_lines`.",
        )
    return Row(line, [_unquoted(cell) for cell in cells])


def _filled_in(content: str, attributes: list[_Attribute]) -> list[str]:
    """The cells of a sparse row; none if it is malformed."""
    cells = [attribute.omitted for attribute in attributes]
    for entry in filter(None, _cells(content)):
        match = re.fullmatch(r"(\d{1,9})\s+(.+)", entry)
        if not match or int(match[1]) >= len(cells):
            return []
        cells[int(match[1])] = match[2]
    return cells


def _cells(content: str) -> list[str]:
    return [cell.strip() for cell in CELL.findall(content)]


def _unquoted(cell: str) -> str | None:
    if len(cell) > 1 and cell[0] in "'\"" and cell[-1] == cell[0]:
        return re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), cell[1:-1])
    return None if cell == "?" else cell
