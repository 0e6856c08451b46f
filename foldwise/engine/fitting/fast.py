"""What a fitter that shares work across splits is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from foldwise.contracts.findings import Finding
from foldwise.engine.fits import Split, Trainable
from foldwise.engine.fitting.design import Design
from foldwise.engine.models.parameters import defaults
from foldwise.engine.outcomes import Outputs, Prediction

Probe = Callable[[], Split]
"""A split that the plan fixes, on which a fitter may check itself against scikit-learn."""

Answers = list[list[Prediction | None]]
"""By recipe, then by split. None declines that fit, and the general fitter makes it."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """A candidate of the plain form: one-hot text, perhaps a `StandardScaler`, an estimator."""

    candidate: Trainable
    estimator: Any
    """Unfitted, and only to be read. Labels in its parameters are indices into the classes."""
    scaled: bool
    imputed: bool
    """Whether gaps are filled with the training mean. If not, the estimator gets them as NaN."""


@dataclass(frozen=True)
class SharedWork:
    fit_predict: Callable[[Sequence[Split], Outputs], Answers]
    """It must decline a training set of one class, and may decline any other."""
    batch_size: int


@dataclass(frozen=True)
class FastFitter:
    name: str
    """As `provenance.fitter` shows it."""
    accepts: Callable[[Recipe], bool]
    """Whether it honours every parameter exactly, judged without the data."""
    start: Callable[[Design, Sequence[Recipe], Probe], SharedWork | None]
    """For accepted recipes that agree in `scaled` and `imputed`. None declines them all."""
    warm_up: Callable[[], None] = lambda: None
    advice: Callable[[Recipe], Finding | None] = lambda recipe: None
    """For a recipe that it did not accept: what the user could change, if anything."""


def changed(estimator: Any) -> set[str]:
    """The parameters that are not at their defaults."""
    kind: Any = type(estimator)
    settings = ((name, getattr(estimator, name), usual) for name, usual in defaults(kind).items())
    return {name for name, own, usual in settings if own is not usual and repr(own) != repr(usual)}
