"""Paging by the last id seen: any page costs the same, and none skips a row as lists change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, literal, tuple_


@dataclass(frozen=True)
class JsonPage:
    items: list[str]
    """Each is a JSON document."""
    has_more: bool

    def json(self) -> str:
        return f'{{"data":[{",".join(self.items)}],"has_more":{str(self.has_more).lower()}}}'


def page_rows(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    order: Sequence[ColumnElement[Any]],
    after: Sequence[Any] | None,
    limit: int,
    descending: bool = True,
) -> tuple[Sequence[Row[*tuple[Any, ...]]], bool]:
    """The rows that follow the values `after` in the columns `order`, and whether more remain."""
    if after:
        place = tuple_(*order)
        last = tuple_(*(literal(value, by.type) for value, by in zip(after, order, strict=True)))
        query = query.where(place < last if descending else place > last)
    ordered = query.order_by(*(column.desc() if descending else column for column in order))
    rows = connection.execute(ordered.limit(limit + 1)).all()
    return rows[:limit], len(rows) > limit
