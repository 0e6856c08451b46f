"""How estimators hold one another."""

from collections.abc import Iterator
from typing import Any

from sklearn.pipeline import Pipeline

NAMED_LISTS = ("steps", "transformers", "transformer_list", "estimators")
"""Parameters that hold `(name, estimator)` or `(name, estimator, columns)`."""

_SINGLE = ("estimator", "final_estimator", "regressor", "transformer", "remainder", "init")


def is_estimator(value: Any) -> bool:
    return hasattr(value, "fit")


def name_of(estimator: Any) -> str:
    return type(estimator).__name__


def children(estimator: Any) -> list[Any]:
    settings = vars(estimator)
    listed = [entry[1] for name in NAMED_LISTS for entry in settings.get(name, ())]
    return [part for part in (*listed, *map(settings.get, _SINGLE)) if is_estimator(part)]


def walk(estimator: Any) -> Iterator[Any]:
    """The estimator and all those within it."""
    yield estimator
    for child in children(estimator):
        yield from walk(child)


def part_at(estimator: Any, path: str) -> Any:
    """What a path such as `pipeline__scale` leads to, or None."""
    for name in path.split("__") if path else ():
        settings = vars(estimator) if is_estimator(estimator) else {}
        listed = {entry[0]: entry[1] for key in NAMED_LISTS for entry in settings.get(key, ())}
        estimator = listed.get(name, settings.get(name))
    return estimator


def chain(estimator: Any) -> list[Any]:
    """The steps that rows pass through in turn, with pipelines within pipelines laid flat."""
    if isinstance(estimator, Pipeline):
        return [step for _, part in estimator.steps for step in chain(part)]
    return [estimator] if is_estimator(estimator) else []


def joined(steps: list[Any]) -> Any:
    """The reverse of `chain`."""
    if len(steps) > 1:
        return Pipeline([(f"step{index}", step) for index, step in enumerate(steps)])
    return steps[0] if steps else "passthrough"
