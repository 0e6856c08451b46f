"""A stored table as the engine sees it: a profile, and columns read on demand."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from foldwise.contracts.datasets import Column, Profile
from foldwise.contracts.problems import Invalid, suggest


@dataclass(frozen=True, eq=False)
class Table:
    profile: Profile
    sha256: str
    read: Callable[[str], pa.ChunkedArray]
    """By exact name: int64 or float64, string, or timestamp, with nulls for gaps."""

    def column(self, name: str, pointer: str) -> Column:
        """The column of this name, in any letter case if only one matches."""
        columns = self.profile.columns
        matches = [column for column in columns if column.name == name] or [
            column for column in columns if column.name.casefold() == name.strip().casefold()
        ]
        if len(matches) == 1:
            return matches[0]
        if matches:
            spelt = " and ".join(repr(column.name) for column in matches)
            raise Invalid(pointer, f"{name!r} matches {spelt}. Spell one of them exactly.")
        hint = suggest(name, (column.name for column in columns))
        raise Invalid(pointer, f"The table has no column {name!r}. {hint}")
