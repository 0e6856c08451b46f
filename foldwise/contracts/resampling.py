"""The ways to split a table. A field left out is chosen to suit the table."""

from typing import Annotated, Literal

from pydantic import Field

from foldwise.contracts.base import Input, Name

Fraction = Annotated[float, Field(gt=0, lt=1)]
Folds = Annotated[int, Field(ge=2, le=10_000)]
Repeats = Annotated[int, Field(ge=1, le=10_000)]


class Holdout(Input):
    scheme: Literal["holdout"]
    test_fraction: Fraction | None = None
    """0.2 for one split, 0.1 for several."""
    repeats: Repeats = 1


class KFold(Input):
    scheme: Literal["kfold"]
    folds: Folds | None = None
    repeats: Repeats | None = None
    """1 if `folds` is given."""


class LeaveOneOut(Input):
    """With `group`, one group is left out at a time."""

    scheme: Literal["leave_one_out"]


class Forward(Input):
    scheme: Literal["forward"]
    folds: Repeats = 5
    gap: int = Field(default=0, ge=0, le=10**9)
    """Distinct times left out between training and test rows."""


class Predefined(Input):
    scheme: Literal["predefined"]
    column: Name
    """Each value is a fold. Rows marked `train` or -1 are never tested."""


class Bootstrap(Input):
    scheme: Literal["bootstrap"]
    rounds: int = Field(default=200, ge=2, le=100_000)
    balanced: bool = False
    """Draw every row equally often over all rounds."""
    test_fraction: Fraction | None = None
    """In a decomposition: the rows held out of every round, 0.2 by default."""


class Disjoint(Input):
    """Training sets that share no row, inside repeats of five folds."""

    scheme: Literal["disjoint"]
    train_size: int | None = Field(default=None, ge=1, le=10**9)
    """Rows in each training set. By default, half of the rows outside the test fold."""
    repeats: Repeats = 10


Splitting = Annotated[
    Holdout | KFold | LeaveOneOut | Forward | Predefined, Field(discriminator="scheme")
]
Retraining = Annotated[Disjoint | Bootstrap, Field(discriminator="scheme")]
