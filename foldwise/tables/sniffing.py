"""Find what separates the cells of a text table."""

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
    quote = None if options.quote == "none" else options.quote or '"'
    given = _given_delimiter(sample, options, quote)
    if given and given != WHITESPACE:
        return Dialect(given, quote)
    fits = [] if given else [_fit(Dialect(each, quote), sample) for each in DELIMITERS]
    fits = sorted((fit for fit in fits if fit.plausible), key=_Fit.rank, reverse=True)
    if fits and fits[0].dialect.delimiter == "\t" and fits[0].numbers_share_cells():
        spaced = _fit(_spaced(quote)[0], sample)
        return spaced.dialect if spaced.regular else fits[0].dialect
    if fits and fits[0].dialect.delimiter != ",":
        return fits[0].dialect
    if fits:
        rivals = chain(fits[1:], (_fit(each, sample) for each in _spaced(quote)))
        decimal = (rival for rival in rivals if rival.plausible and rival.commas_are_in_numbers())
        return next(decimal, fits[0]).dialect
    return _by_whitespace(sample, quote, all_lines) or _one_column(sample, quote)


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
        return bool(with_commas) and all(
            is_number(cell) and cell.strip(", ") == cell.strip() for cell in with_commas
        )

    def numbers_share_cells(self) -> bool:
        return any(re.fullmatch(r"(?:[-\d.]+  +)+[-\d.]+", cell) for cell in self._last_cells())

    def _last_cells(self) -> list[str]:
        rows = [row for row in self.rows[len(self.rows) // 2 :] if len(row) == self.width]
        return [cell for row in rows[-10:] for cell in row[:100]]


def _fit(dialect: Dialect, sample: list[str]) -> _Fit:
    if not dialect.split and not any(dialect.delimiter in line for line in sample):
        return _Fit(dialect, [], 1)
    rows = [record.cells for record in dialect.records(sample) if record.written.strip()]
    return _Fit(dialect, rows, usual_width(rows))


def _spaced(quote: str | None) -> list[Dialect]:
    """Cells that end at any space, and cells that may hold single spaces."""
    quoted = f"{quote}((?:[^{quote}]|{quote}{quote})*+){quote}" if quote else "((?!))"
    mark = quote or ""

    def splitter(within: str) -> Callable[[str], list[str]]:
        cell = re.compile(rf"{quoted}(?!{within}\S)|(\S(?:{within}\S)*+)", re.ASCII)
        return lambda line: [
            plain or inner.replace(2 * mark, mark) for inner, plain in cell.findall(line)
        ]

    return [Dialect(WHITESPACE, quote, splitter(within)) for within in ("", " ?")]


def _by_whitespace(
    sample: list[str], quote: str | None, all_lines: Callable[[], Iterator[str]]
) -> Dialect | None:
    fits = [_fit(dialect, sample) for dialect in _spaced(quote)]
    best = max(fits, key=lambda fit: (fit.plausible, fit.agreeing))
    if not (best is fits[0] and best.regular) and (
        aligned := _by_position(sample, quote, all_lines)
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
