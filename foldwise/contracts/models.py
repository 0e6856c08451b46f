"""The three ways to name a model: one to fit, logged predictions, or retrained runs."""

from typing import Any, Literal

from pydantic import Field

from foldwise.contracts.base import Input, Name, Params


class Step(Input):
    estimator: Name
    """A scikit-learn class name from the catalog."""
    params: Params = {}
    """A value may itself be `{"estimator": ..., "params": ...}`."""


class NamedModel(Input):
    name: Name | None = None
    threshold: float | None = None
    """With two classes: a row is positive if its probability or score is at least this."""


class Model(Step, NamedModel):
    """A procedure that Foldwise fits."""

    steps: list[Step] = []
    """Transformers that come before the estimator, fitted inside each training set."""
    grid: dict[str, list[Any]] = {}
    """Values to try, by parameter of the estimator or by `step__parameter`."""


class Run(Input):
    """The columns that hold one fitted model's predictions."""

    prediction: Name | None = None
    probabilities: dict[str, Name] | None = None
    """A column for each label. With two classes one is enough."""


class LoggedModel(Run, NamedModel):
    """A model fitted elsewhere, known by its predictions."""

    score: Name | None = None
    """A column that is higher for the positive class."""


class RetrainedModel(NamedModel):
    """A procedure fitted elsewhere several times, known by the predictions of each run."""

    runs: list[Run] = Field(min_length=2)
    trained_on: Literal["disjoint", "bootstrap", "same_data"]
    """How the runs' training sets relate, which decides what the terms mean."""
