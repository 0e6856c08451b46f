"""What goes into a fit and what comes out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.contracts.base import Params
from foldwise.contracts.estimates import candidate_name
from foldwise.contracts.findings import Finding
from foldwise.contracts.models import LoggedModel, Model, RetrainedModel
from foldwise.engine.arrays import Ints
from foldwise.engine.data import Feature
from foldwise.engine.outcomes import Outputs, Prediction


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model at one point of its grid."""

    name: str
    model: Model | LoggedModel | RetrainedModel
    params: Params | None
    outputs: Outputs
    """What it can give. One that gives probabilities gives scores too."""

    @property
    def identity(self) -> dict[str, Any]:
        """The fields that name it in a report."""
        return {"model": self.name, "params": self.params}

    @property
    def title(self) -> str:
        return candidate_name(self.name, self.params)


@dataclass(frozen=True, eq=False)
class Procedure:
    """A model's own steps, and the default ones that the table calls for."""

    steps: list[Any]
    """Unfitted, and only to be read or cloned. The last one predicts."""
    reads_text: bool
    """Whether it must be given a data frame with the text, and not a matrix of level codes."""
    imputed: list[Feature]
    encoded: list[Feature]
    width: int
    """The columns that reach the last step, at most."""


@dataclass(frozen=True, eq=False)
class Trainable(Candidate):
    """A candidate that Foldwise fits, as against one whose predictions were logged."""

    model: Model
    procedure: Procedure


@dataclass(frozen=True, slots=True, eq=False)
class Split:
    counts: Ints
    """(rows,) uint8: how often each row of the data is in the training set."""
    predict: Ints
    """The rows to predict. They may include training rows."""
    identity: tuple[int, ...]
    """The job's seed, then whatever tells this split from the others of its plan."""
    label_order: Ints | None = None
    """In a permutation test, row i is trained with the label of row `label_order[i]`."""

    @property
    def seed(self) -> int:
        """For the estimator's own randomness. Compared models share it."""
        return int(np.random.SeedSequence(self.identity).generate_state(1)[0] >> 1)


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    prediction: Prediction | None
    """For the split's `predict` rows, in order, and all finite. None if the fit failed."""
    fitter: str
    error: str | None = None
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Fitter:
    """Fits some candidates of one model, and holds the work that their splits share."""

    fit_predict: Callable[[Sequence[Split], Outputs], list[list[Fit]]]
    """By candidate, then by split. No fit depends on what else is in the batch."""
    batch_size: int
    """How many splits it is worth passing at once."""
