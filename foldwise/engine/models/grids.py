"""The points of a model's grid."""

from itertools import product
from math import prod
from typing import Any

from foldwise.contracts.base import Params
from foldwise.contracts.limits import Limits
from foldwise.contracts.models import Model
from foldwise.contracts.problems import Invalid, pointer_to
from foldwise.engine.models.parameters import shown


def grid_points(model: Model, pointer: str, limits: Limits) -> list[Params | None]:
    """The last key changes fastest. A model without a grid has one point, None."""
    for key, values in model.grid.items():
        origin = f"{pointer}/grid{pointer_to([key])}"
        if not values:
            raise Invalid(origin, "Received no values. List one or more, or leave the key out.")
    if (size := prod(map(len, model.grid.values()))) > limits.max_grid_points:
        detail = f"The grid has {size:,} points, and max_grid_points is {limits.max_grid_points:,}."
        raise Invalid(f"{pointer}/grid", f"{detail} Try fewer values.")
    _refuse_bulk(model, size, pointer, limits)
    for key, values in model.grid.items():
        _refuse_repeats(values, f"{pointer}/grid{pointer_to([key])}")
    points = product(*model.grid.values())
    return [dict(zip(model.grid, values, strict=True)) or None for values in points]


def _refuse_bulk(model: Model, points: int, pointer: str, limits: Limits) -> None:
    """Each point is built and checked whole, so a large model may not have a large grid too."""
    largest_point = sum(max(len(repr(value)) for value in values) for values in model.grid.values())
    size = points * (len(repr((model.steps, model.params))) + largest_point)
    if size > (most := limits.max_request_bytes // 4):
        detail = f"Written out for each point of its grid, the model takes {size:,} characters."
        fix = f"The most is {most:,}, a quarter of max_request_bytes. Make either smaller."
        raise Invalid(pointer, f"{detail} {fix}")


def _refuse_repeats(values: list[Any], pointer: str) -> None:
    """A report tells candidates apart by their grid points."""
    first: dict[str, int] = {}
    for index, value in enumerate(values):
        if first.setdefault(repr(value), index) != index:
            detail = f"{shown(value)} is listed twice. List each value once."
            raise Invalid(f"{pointer}/{index}", detail)
