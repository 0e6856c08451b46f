"""The cells that a column's reading is decided from, and the words to point at one of them."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.contracts.datasets import ColumnType
from foldwise.contracts.problems import Invalid
from foldwise.tables.gaps import Gaps
from foldwise.tables.numbers import in_usual_notation
from foldwise.tables.source import Lines, Source, shown


@dataclass(frozen=True)
class Evidence:
    """A column's first batch, and any later one that did not fit what was decided from it."""

    name: str
    cells: pa.Array
    lines: Lines
    gaps: Gaps
    declared: ColumnType | None
    source: Source

    @cached_property
    def text(self) -> pa.Array:
        return self.gaps.clean(self.cells)

    @cached_property
    def numerals(self) -> pa.Array:
        """The text as it is when read for numbers."""
        return in_usual_notation(self.text)

    def extended(self, cells: pa.Array, lines: Lines) -> "Evidence":
        joined = pa.concat_arrays([self.cells, cells])
        return replace(self, cells=joined, lines=np.concatenate([self.lines, lines]))

    def first(self, among: pa.Array) -> tuple[str, str]:
        """The first of these cells, and a phrase that shows it with its place."""
        at = pc.index(among, True).as_py()
        cell = self.text[at].as_py()
        return cell, f"{shown(cell)} at {self.source.unit} {self.lines[at]}"

    def as_type(self, kind: ColumnType) -> str:
        upload = "upload the table and " if self.source.inline else ""
        return f"{upload}set `types` to {json.dumps({self.name: kind}, ensure_ascii=False)}"

    def as_gap(self, cell: str) -> str:
        if self.source.inline:
            return "send null if it stands for a gap"
        spellings = json.dumps([*sorted(self.gaps.found - {""}), cell[:100]], ensure_ascii=False)
        return f"set `missing` to {spellings} if it stands for a gap"

    def refusal(self, fault: str) -> Invalid:
        return Invalid(self.source.pointer, f"Column {shown(self.name)} {fault}")
