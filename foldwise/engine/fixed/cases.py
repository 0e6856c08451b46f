"""One metric of one model on some test rows, and which of those rows are independent."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.contracts.findings import Finding
from foldwise.contracts.requests import IntervalOptions
from foldwise.engine.arrays import Floats, Ints
from foldwise.engine.intervals.clusters import effective_rows, inflation_of
from foldwise.engine.intervals.quantiles import Limits
from foldwise.engine.intervals.spread import Spread, spread_from, unit_pulls
from foldwise.engine.metrics import Metric, Statistic
from foldwise.engine.metrics.labels import LabelStatistic
from foldwise.engine.metrics.metric import ratio
from foldwise.engine.outcomes import Prediction, Target

DEFAULT_OPTIONS = IntervalOptions()
JACKKNIFED_UNITS = 40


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
    def pulls(self) -> Floats:
        """Areas are too curved for influence to tell what losing one of a few units would do."""
        linear = unit_pulls(self.influence, self.units)
        if self.units is None or not self.metric.ranks or self.unit_count > JACKKNIFED_UNITS:
            return linear
        without = ((self.units != unit).view(np.uint8)[None] for unit in range(self.unit_count))
        exact = self.value - np.concatenate([self.statistic.scores(each) for each in without])
        return np.where(np.isfinite(exact), exact, linear)

    @cached_property
    def spread(self) -> Spread:
        return spread_from(self.pulls)

    @cached_property
    def inflation(self) -> float:
        return 1.0 if self.units is None else inflation_of(self.influence, self.units, self.level)

    @cached_property
    def worth(self) -> float:
        """How many independent rows these are worth to this metric."""
        return self.rows if self.units is None else effective_rows(self.units, self.inflation)

    @property
    def row_worth(self) -> float:
        """What one row is worth. With two classes, the one in fewer units sets it."""
        if self.units is None or self.target.positive is None:
            return self.worth / self.rows
        return float(ratio(self.class_worth, np.bincount(self.target.values, minlength=2), 1).min())

    @cached_property
    def class_worth(self) -> Floats:
        """(classes,) the same for the rows of each class."""
        values = self.target.values
        worth = np.bincount(values, minlength=len(self.target.classes)).astype(np.float64)
        if self.units is not None:
            for label in np.flatnonzero(worth):
                worth[label] = effective_rows(self.units[values == label], self.inflation)
        return worth
