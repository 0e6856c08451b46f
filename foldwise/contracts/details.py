"""What is particular to a kind of job. A kind leaves empty what it has no use for."""

from foldwise.contracts.assessments import Confusion, Gap, Guarantee, OmnibusTest, Reliability
from foldwise.contracts.base import Output
from foldwise.contracts.estimates import OfCandidate


class SplitSize(Output):
    repeat: int
    fold: int
    train_rows: int
    test_rows: int


class SplitScores(OfCandidate):
    metric: str
    quantity: str
    train_size: int | None = None
    values: list[float | None]
    """One for each split or round, in order; null where it failed or is undefined."""


class BaselineScore(Output):
    """The score of always predicting the mean, or the class shares."""

    metric: str
    value: float | None


class Wins(OfCandidate):
    wins: int
    share: float


class Curve(OfCandidate):
    """loss(rows) = floor + scale * rows ** -exponent, fitted to a learning curve."""

    metric: str
    floor: float
    scale: float
    exponent: float
    backtest_error: float | None
    """Forecast minus observed score at the largest size, when fitted without that size."""
    rows_needed: int | None = None
    """To reach the request's `goal`."""


class Details(Output):
    estimand: str | None = None
    """In words, the quantity that the estimates and their intervals are about."""
    labels: list[str] = []
    positive: str | None = None
    splits: list[SplitSize] = []
    scores: list[SplitScores] = []
    baseline: list[BaselineScore] = []
    confusion: list[Confusion] = []
    reliability: list[Reliability] = []
    gaps: list[Gap] = []
    guarantees: list[Guarantee] = []
    omnibus: OmnibusTest | None = None
    best: OfCandidate | None = None
    wins: list[Wins] = []
    curves: list[Curve] = []
