"""One metric of one model on some test rows, and which of those rows are independent."""

from dataclasses import dataclass, replace
from functools import cached_property

from foldwise.contracts.findings import Finding
from foldwise.contracts.requests import IntervalOptions
from foldwise.engine.arrays import Floats, Ints, Mask
from foldwise.engine.intervals.clusters import effective_rows, inflation_of
from foldwise.engine.intervals.quantiles import Limits
from foldwise.engine.intervals.spread import Spread, spread_of
from foldwise.engine.metrics import Metric, Statistic
from foldwise.engine.metrics.labels import LabelStatistic
from foldwise.engine.outcomes import Prediction, Target

DEFAULT_OPTIONS = IntervalOptions()


@dataclass(frozen=True, slots=True)
class Interval:
    limits: Limits | None
    method: str | None
    reason: str | None = None
    findings: tuple[Finding, ...] = ()

    def noting(self, note: str | None) -> "Interval":
        return replace(self, reason=f"{self.reason or ''} {note}".strip()) if note else self


@dataclass(frozen=True, eq=False)
class Case:
    metric: Metric
    target: Target
    prediction: Prediction
    options: IntervalOptions = DEFAULT_OPTIONS
    units: Ints | None = None
    """(rows,) groups or blocks of time, from 0 without holes. None if rows are independent."""
    seed: int = 0

    @property
    def rows(self) -> int:
        return len(self.target.values)

    @property
    def level(self) -> float:
        return self.options.level

    @property
    def of_labels(self) -> bool:
        return isinstance(self.statistic, LabelStatistic)

    @property
    def alone(self) -> str:
        """Why one unit gives no interval."""
        unit = "row" if self.rows == 1 else "group or block of time"
        return f"A single {unit} cannot show how the score varies."

    @cached_property
    def unit_count(self) -> int:
        return self.rows if self.units is None else int(self.units.max()) + 1

    @cached_property
    def statistic(self) -> Statistic:
        return self.metric.statistic(self.target, self.prediction)

    @cached_property
    def value(self) -> float:
        return self.statistic.value()

    @cached_property
    def influence(self) -> Floats:
        return self.statistic.influence()

    @cached_property
    def spread(self) -> Spread:
        return spread_of(self.influence, self.units)

    @cached_property
    def inflation(self) -> float:
        return 1.0 if self.units is None else inflation_of(self.influence, self.units, self.level)

    def worth(self, rows: Mask | slice = slice(None)) -> float:
        """How many independent rows these are worth to this metric."""
        if self.units is None:
            return len(self.target.values[rows])
        return effective_rows(self.units[rows], self.inflation)
