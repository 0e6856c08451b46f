"""Turn pydantic's errors into pointers and sentences that a caller can act on.

pydantic's locations name the member of each union that it tried, which is no part of the document.
Following a location through the annotations tells those steps from real keys, and finds the model
whose fields an unknown name should be compared with.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from foldwise.contracts.problems import FieldError, InvalidFields, pointer_to, suggest

Error = Mapping[str, Any]
Steps = Sequence[str | int]

MOST_ERRORS = 20
JSON_TYPES = {
    "string": "text",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "list": "a list",
    "dict": "an object",
    "model": "an object",
    "model_attributes": "an object",
}


@dataclass(frozen=True)
class Place:
    path: tuple[str | int, ...] = ()
    siblings: tuple[str, ...] = ()
    """The fields of the innermost model on the path."""
    annotation: Any = None


def invalid_fields(errors: Sequence[Error], annotation: Any) -> InvalidFields:
    by_place: dict[tuple[str | int, ...], tuple[Place, list[Error]]] = {}
    for error in errors[: 10 * MOST_ERRORS]:
        place = _locate(Place(annotation=annotation), error["loc"])
        by_place.setdefault(place.path, (place, []))[1].append(error)
    # Where one member of a union got further into the value, the others' complaints are noise.
    parents = {path[:-1] for path in by_place if path}
    described = [_describe(*found) for path, found in by_place.items() if path not in parents]
    return InvalidFields(described[:MOST_ERRORS])


def _locate(place: Place, steps: Steps) -> Place:
    if not steps:
        return place
    step, members = steps[0], _members(place.annotation)
    if len(members) > 1:
        chosen = next((member for member in members if step in _tags(member)), None)
        if isinstance(step, str) and step.startswith("list["):
            chosen = next(member for member in members if get_origin(member) is list)
        return _locate(Place(place.path, place.siblings, chosen), steps[1:])
    path, owner = (*place.path, step), members[0] if members else None
    if fields := _fields(owner):
        inner = fields[step].annotation if step in fields else None
        return _locate(Place(path, tuple(fields), inner), steps[1:])
    inner = get_args(owner)[-1] if get_args(owner) else None
    return _locate(Place(path, place.siblings, inner), steps[1:])


def _members(annotation: Any) -> list[Any]:
    """The types that an annotation allows, apart from None."""
    if get_origin(annotation) is Annotated:
        return _members(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [member for option in get_args(annotation) for member in _members(option)]
    return [] if annotation in (None, NoneType) else [annotation]


def _fields(member: Any) -> Mapping[Any, Any]:
    is_model = isinstance(member, type) and issubclass(member, BaseModel)
    return member.model_fields if is_model else {}


def _tags(member: Any) -> list[str]:
    """What pydantic may call this member of a union: its `kind` or `scheme`, or its name."""
    fields = _fields(member)
    tags = [get_args(fields[name].annotation)[0] for name in ("kind", "scheme") if name in fields]
    return tags or [getattr(member, "__name__", "")]


def _describe(place: Place, errors: list[Error]) -> FieldError:
    error = next((error for error in errors if not _wanted_type(error)), errors[0])
    if error["type"] in ("union_tag_invalid", "union_tag_not_found"):
        return _describe_tag(place, error)
    return FieldError(pointer=pointer_to(place.path), detail=_sentence(place, error, errors))


def _sentence(place: Place, error: Error, alternatives: list[Error]) -> str:
    name = _name(place.path)
    if error["type"] == "extra_forbidden":
        unknown = str(place.path[-1])[:80]
        return f"{unknown!r} is not known here. {suggest(unknown, place.siblings)}"
    if error["type"] == "missing":
        return f"{name} is required."
    received = _shown(error["input"])
    if error["type"] == "literal_error":
        choices = [str(choice) for one in _members(place.annotation) for choice in get_args(one)]
        return f"{name} cannot be {received}. {suggest(str(error['input'])[:80], choices)}"
    if _wanted_type(error):
        wanted = ", or ".join(dict.fromkeys(filter(None, map(_wanted_type, alternatives))))
        return f"{name} must be {wanted}; received {received}."
    return f"{name}: {error['msg'].removeprefix('Value error, ')}; received {received}."


def _describe_tag(place: Place, error: Error) -> FieldError:
    field = error["ctx"]["discriminator"].strip("'")
    choices = [tag for member in _members(place.annotation) for tag in _tags(member)]
    if "tag" in error["ctx"]:
        received = error["ctx"]["tag"][:80]
        detail = f"`{field}` cannot be {received!r}. {suggest(received, choices)}"
    else:
        detail = f"`{field}` is required. {suggest('', choices)}"
    return FieldError(pointer=pointer_to((*place.path, field)), detail=detail)


def _wanted_type(error: Error) -> str | None:
    family, _, fault = error["type"].rpartition("_")
    return JSON_TYPES.get(family) if fault in ("type", "parsing") else None


def _name(path: Steps) -> str:
    return f"`{pointer_to(path)[1:101]}`" if path else "The body"


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 80 else text[:77] + "..."
