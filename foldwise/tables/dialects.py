"""Cut the lines of a text table into cells."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from foldwise.tables.text import LONGEST_ROW, check_row_length

WHITESPACE = "whitespace"

csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ROW))


@dataclass(frozen=True)
class Record:
    line: int
    cells: list[str]
    written: str

    @property
    def next_line(self) -> int:
        return self.line + max(self.written.count("\n"), 1)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str | None
    split: Callable[[str], list[str]] | None = None
    """For whitespace, which can separate cells in several ways."""

    def records(self, lines: Iterable[str], first: int = 1) -> Iterator[Record]:
        """Takes no more lines than the records asked for need."""
        if self.split:
            return (Record(at, self.split(line), line) for at, line in enumerate(lines, first))
        return self._delimited(lines, first)

    def _delimited(self, lines: Iterable[str], first: int) -> Iterator[Record]:
        taken: list[str] = []

        def noted() -> Iterator[str]:
            length = 0
            for line in lines:
                length = len(line) + (length if taken else 0)
                check_row_length(length, f"The row at line {first:,}")
                taken.append(line)
                yield line

        for cells in csv.reader(
            noted(),
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=True,
        ):
            yield Record(first, cells, "".join(taken))
            first += len(taken)
            taken.clear()

    def is_prose(self, record: Record) -> bool:
        """Whether a space follows a delimiter, as it does in a sentence."""
        return f"{self.delimiter} " in record.written and '"' not in record.written

    def misquoted(self, record: Record) -> bool:
        """Parsers forgive a stray quote by swallowing the cells, or the rows, that follow it."""
        if self.split or not self.quote or self.quote not in record.written:
            return False
        quote, delimiter = self.quote, re.escape(self.delimiter)
        quoted = f" *{quote}(?:[^{quote}]++|{quote}{quote})*+{quote} *"
        cell = rf"(?:{quoted}|(?! *{quote})[^{delimiter}\n]*+)"
        return not re.fullmatch(rf"{cell}(?:{delimiter}{cell})*+\n?", record.written)


def usual_width(rows: Sequence[Sequence[object]]) -> int:
    """The commonest number of cells, judged by the lower half, where no notes stand."""
    widths = Counter(map(len, rows[len(rows) // 2 :]))
    return max(widths, key=lambda width: (widths[width], width), default=0)
