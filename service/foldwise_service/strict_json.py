"""Parse a JSON body, refusing whatever could not be stored or sent back as it came."""

import json
import re
import sys
from typing import Any

from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid, Malformed, pointer_to

Path = tuple[str | int, ...]

# PostgreSQL cannot store NUL, and UTF-8 cannot encode half of a surrogate pair.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
LARGEST = sys.float_info.max


def parse(body: bytes, limits: Limits) -> Any:
    try:
        document = json.loads(body, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise _too_deep((), limits) from None
    except ValueError as error:
        raise Malformed("", f"The body is not JSON: {error}.") from None
    _check_values(document, limits)
    return document


def check_text(text: str, pointer: str) -> None:
    if found := UNSTORABLE.search(text):
        what = "the NUL character" if found[0] == "\x00" else "half of a surrogate pair"
        raise Invalid(pointer, f"{text[:80]!r} holds {what}, {found[0]!a}. Remove it.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise Invalid("", f"{name[:80]!r} is given twice in one object. Keep one.")
        members[name] = value
    return members


def _check_values(document: Any, limits: Limits) -> None:
    pending: list[tuple[Path, Any]] = [((), document)]
    budget = limits.max_request_values
    while pending:
        path, value = pending.pop()
        if not isinstance(value, dict | list):
            _check_scalar(value, path)
        elif len(path) >= limits.max_request_depth:
            raise _too_deep(path, limits)
        elif isinstance(value, list) and len(path) == 2 and path[0] == "data":
            _check_cells(value, path)
        elif (budget := budget - len(value)) < 0:
            raise _too_many(path, limits)
        else:
            pending += _children(value, path)


def _children(parent: dict[str, Any] | list[Any], path: Path) -> list[tuple[Path, Any]]:
    if isinstance(parent, list):
        return [((*path, index), child) for index, child in enumerate(parent)]
    for name in parent:
        _check_scalar(name, path)
    return [((*path, name), child) for name, child in parent.items()]


def _check_cells(cells: list[Any], path: Path) -> None:
    """Stops at the first bad cell, where pydantic would describe each of millions."""
    for row, cell in enumerate(cells):
        if isinstance(cell, dict | list):
            raise Invalid(
                pointer_to((*path, row)),
                "A cell must be text, a number, true, false or null, not a list or an object.",
            )
        if not _is_storable(cell):
            _check_scalar(cell, (*path, row))


def _is_storable(value: str | float | None) -> bool:
    if isinstance(value, str):
        return not UNSTORABLE.search(value)
    return value is None or abs(value) <= LARGEST


def _check_scalar(value: str | float | None, path: Path) -> None:
    if _is_storable(value):
        return
    if isinstance(value, str):
        check_text(value, pointer_to(path))
    raise Invalid(
        pointer_to(path),
        f"Received {str(value)[:40]}, which is not a finite number. Send null for a missing value.",
    )


def _too_deep(path: Path, limits: Limits) -> Invalid:
    return Invalid(
        pointer_to(path),
        f"The request nests deeper than {limits.max_request_depth} levels (max_request_depth).",
    )


def _too_many(path: Path, limits: Limits) -> Invalid:
    return Invalid(
        pointer_to(path),
        f"The request holds over {limits.max_request_values:,} values (max_request_values). "
        "A table belongs in `data`, as a list for each column, or in an uploaded dataset.",
    )
