"""Find what separates the cells of a text table.

DuckDB's sniffer cuts `a;b / 1,5;2,5 / 3,5;4,5` at the commas if it may pad rows, and finds one
column in a file with a ragged row if it may not. Checking its answer takes the same counting as
choosing does.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from foldwise.contracts.datasets import ReadOptions
from foldwise.contracts.problems import Invalid
from foldwise.tables.dialects import WHITESPACE, Dialect, usual_width
from foldwise.tables.numbers import is_number
from foldwise.tables.text import FORMATS

DELIMITERS = "\t;|,"
"""Rarest in ordinary text first, which breaks ties."""


def find_dialect(
    sample: list[str], options: ReadOptions, all_lines: Callable[[], Iterator[str]]
) -> Dialect:
    quote = None if options.quote == "none" else options.quote or _quote(sample)
    given = _given_delimiter(sample, options, quote)
    if given and given != WHITESPACE:
        return Dialect(given, quote)
    fits = [] if given else [_fit(Dialect(each, quote), sample) for each in DELIMITERS]
    fits = sorted((fit for fit in fits if fit.plausible), key=_Fit.rank, reverse=True)
    if not fits:
        return _by_whitespace(sample, quote, all_lines) or _one_column(sample, quote)
    best = fits[0].dialect
    if best.delimiter == "\t" and fits[0].tabs_only_align():
        spaced = _best_spaced(sample, quote)
        return spaced.dialect if spaced.regular else best
    if best.delimiter == ",":
        rivals = (*fits[1:], _best_spaced(sample, quote))
        return next((fit.dialect for fit in rivals if fit.commas_are_in_numbers()), best)
    return best


def _quote(sample: list[str]) -> str:
    """`'` if the first line or most lines have it, around whole cells only."""
    cell = r""" *+(?:'(?:[^']|'')*+' *+|[^'",;|\t\n]*+)"""
    line = re.compile(rf"{cell}(?:[,;|\t]{cell})*+\n?")
    quoted = ["'" in each and bool(line.fullmatch(each)) for each in sample]
    most = 2 * sum(quoted) > len(sample)
    return "'" if most or (quoted[0] and not any('"' in each for each in sample)) else '"'


def _given_delimiter(sample: list[str], options: ReadOptions, quote: str | None) -> str | None:
    declared = re.match(r'"?sep=(.)', sample[0], re.IGNORECASE)
    implied = {"tsv": "\t", WHITESPACE: WHITESPACE}.get(options.format or "")
    given = options.delimiter or implied or (declared[1] if declared else None)
    given = {"tab": "\t", "\\t": "\t", " ": WHITESPACE}.get(given or "", given)
    if given and given != WHITESPACE and (len(given) > 1 or given in f"\r\n\0{quote or ''}"):
        raise Invalid(
            "/delimiter",
            f"{given!r} cannot separate cells. Give one character, `tab` or `whitespace`.",
        )
    return given


@dataclass(frozen=True)
class _Fit:
    """How well a dialect cuts the sample."""

    dialect: Dialect
    rows: list[list[str]]
    width: int

    @property
    def agreeing(self) -> int:
        return sum(len(row) == self.width for row in self.rows)

    @property
    def plausible(self) -> bool:
        lower = self.rows[len(self.rows) // 2 :]
        return self.width > 1 and 2 * sum(len(row) == self.width for row in lower) >= len(lower)

    @property
    def regular(self) -> bool:
        """Whether all rows agree, once two in a row have."""
        widths = "".join("=" if len(row) == self.width else "x" for row in self.rows)
        return self.plausible and "x" not in widths.partition("==")[2]

    def rank(self) -> tuple[int, int]:
        return self.agreeing, sum(map(is_number, self._last_cells()))

    def commas_are_in_numbers(self) -> bool:
        with_commas = [cell for cell in self._last_cells() if "," in cell]
        return (
            self.plausible
            and bool(with_commas)
            and all(is_number(cell) and cell.strip(", ") == cell.strip() for cell in with_commas)
        )

    def tabs_only_align(self) -> bool:
        """Whether spaces part numbers too, or runs of tabs fill out the rows unevenly."""
        shared = any(re.fullmatch(r"(?:[-\d.]+  +)+[-\d.]+", cell) for cell in self._last_cells())
        shapes = {(len(row), len(row) - row.count("")) for row in self.rows if any(row[1:])}
        uneven = len(shapes) > 1 and len({filled for _, filled in shapes}) == 1
        return shared or (uneven and 2 * sum("" in row[:-1] for row in self.rows) > len(self.rows))

    def _last_cells(self) -> list[str]:
        rows = [row for row in self.rows[len(self.rows) // 2 :] if len(row) == self.width]
        return [cell for row in rows[-10:] for cell in row[:100]]


def _fit(dialect: Dialect, sample: list[str]) -> _Fit:
    if not dialect.split and not any(dialect.delimiter in line for line in sample):
        return _Fit(dialect, [], 1)
    rows = [record.cells for record in dialect.records(sample) if record.written.strip()]
    fit = _Fit(dialect, rows, usual_width(rows))
    if fit.plausible or dialect.split:
        return fit
    # Rows may differ only in how many empty cells they end with.
    rows = [row[: max((at for at, cell in enumerate(row, 1) if cell), default=0)] for row in rows]
    return _Fit(dialect, rows, usual_width(rows))


def _best_spaced(sample: list[str], quote: str | None) -> _Fit:
    """Cells end at any space, or else they may hold single spaces."""
    fits = [_fit(_spaced(quote, within), sample) for within in ("", " ?")]
    return max(fits, key=lambda fit: (fit.plausible, fit.agreeing))


def _spaced(quote: str | None, within: str) -> Dialect:
    quoted = f"{quote}((?:[^{quote}]|{quote}{quote})*+){quote}" if quote else "((?!))"
    cell = re.compile(rf"{quoted}(?!{within}\S)|(\S(?:{within}\S)*+)", re.ASCII)
    mark = quote or ""

    def split(line: str) -> list[str]:
        return [plain or inner.replace(2 * mark, mark) for inner, plain in cell.findall(line)]

    return Dialect(WHITESPACE, quote, split)


def _by_whitespace(
    sample: list[str], quote: str | None, all_lines: Callable[[], Iterator[str]]
) -> Dialect | None:
    best = _best_spaced(sample, quote)
    by_any_space = best.regular and best.rows == _fit(_spaced(quote, ""), sample).rows
    # A tab has no fixed width, so positions mean nothing after one.
    if (
        not by_any_space
        and "\t" not in sample[-1]
        and (aligned := _by_position(sample, quote, all_lines))
    ):
        fit = _fit(aligned, sample)
        filled = sum(map(bool, chain.from_iterable(fit.rows))) / (fit.width * len(fit.rows))
        if filled > 0.5 and (fit.width >= best.width or not best.regular):
            return aligned
    return best.dialect if best.plausible and best.agreeing > 1 else None


def _by_position(
    sample: list[str], quote: str | None, all_lines: Callable[[], Iterator[str]]
) -> Dialect | None:
    """Columns are the stretches between the positions that are blank on every line."""
    body = len(_stretches(sample[len(sample) // 2 :]))
    if body < 2 or len(sample) < 3:
        return None
    # A title runs across the gaps, so the table starts where most of them open.
    top = next(at for at in range(len(sample)) if 4 * len(_stretches(sample[at:])) > 3 * body)
    stretches = _stretches(islice(all_lines(), top, None))
    if 4 * len(stretches) <= 3 * body:
        return None

    def split(line: str) -> list[str]:
        crosses = any(line[end : end + 1].strip() for _, end in stretches)
        cells = [line[start:end].strip() for start, end in stretches]
        cut_off = not line.endswith("\n") and not cells[-1]
        return [line.strip()] if crosses or cut_off else cells

    return Dialect(WHITESPACE, quote, split)


def _stretches(lines: Iterable[str]) -> list[tuple[int, int]]:
    inked: NDArray[np.bool_] = np.zeros(0, dtype=bool)
    for line in lines:
        marks = np.frombuffer(line.encode("utf-32-le"), np.uint32) > ord(" ")
        if len(marks) > len(inked):
            inked, marks = marks, inked
        inked[: len(marks)] |= marks
    edges = np.flatnonzero(np.diff(inked, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _one_column(sample: list[str], quote: str | None) -> Dialect:
    lines = [line for line in sample if line.strip()]
    if 2 * sum(len(line.split()) > 3 for line in lines) > len(lines):
        raise Invalid(
            "/delimiter",
            "No delimiter cuts the lines into equal numbers of cells, so this seems to be no "
            f"table. If it is one, set `delimiter`. {FORMATS}",
        )
    return Dialect(",", quote)
