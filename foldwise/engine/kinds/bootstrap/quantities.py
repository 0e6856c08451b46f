"""The seven bootstrap estimates of one metric, from a candidate's sums and scores."""

from dataclasses import dataclass

import numpy as np

from foldwise.engine.arrays import Floats
from foldwise.engine.kinds.bootstrap.estimators import point632, point632_plus
from foldwise.engine.kinds.bootstrap.tally import by_row, from_means
from foldwise.engine.metrics import Metric
from foldwise.engine.metrics.metric import ratio
from foldwise.engine.outcomes import Target
from foldwise.engine.resampled.sample import Sample, mean_of
from foldwise.engine.study import Partial

# Rounds differ about as much as tables would, so the variance of one round is not averaged away.
OVERLAP = 1.0


@dataclass(frozen=True, eq=False)
class Quantities:
    values: dict[str, float]
    """By name, in the order of the report. NaN where undefined."""
    combined: dict[str, float]
    """The leave-one-out bootstrap and the .632 rules, in the units of `by_row(metric)`."""
    out_of_bag: Sample
    succeeded: int
    """Rounds whose fit did not fail."""
    rows_left_out: int
    """Rows that were out of bag in at least one of them."""
    clipped: bool = False
    """Whether the correction for optimism went past the metric's range."""


def quantities_of(
    metric: Metric, target: Target, partial: Partial, rounds: int, units: int
) -> Quantities:
    scores = np.full((rounds, 3), np.nan)
    succeeded = partial.stacks.get("round", np.zeros(0, int))
    scores[succeeded] = partial.stacks.get(f"scores/{metric.name}", np.nan)
    out_of_bag = mean_of(scores[:, 0], OVERLAP, units)
    optimism = mean_of(scores[:, 1] - scores[:, 2], OVERLAP, units).value
    apparent = _on_all_rows(metric, partial)[0]
    corrected = float(np.clip(apparent + optimism, *metric.limits(target)))
    combined = _by_the_632_rules(by_row(metric), partial, out_of_bag.value)
    converted = from_means(metric, target, np.array(list(combined.values())))
    values = {
        "apparent": apparent,
        "out_of_bag": out_of_bag.value,
        **dict(zip(combined, converted.tolist(), strict=True)),
        "optimism": optimism,
        "optimism_corrected": corrected,
    }
    rows = np.count_nonzero(partial.sums.get("left_out", 0))
    clipped = abs(apparent + optimism - corrected) > 1e-12
    return Quantities(values, combined, out_of_bag, len(succeeded), int(rows), clipped)


def _on_all_rows(metric: Metric, partial: Partial) -> tuple[float, float]:
    """The apparent and the no-information score of the fit on all rows."""
    [(apparent, no_information)] = partial.stacks.get(f"full/{metric.name}", [(np.nan, np.nan)])
    return float(apparent), float(no_information)


def _by_the_632_rules(base: Metric, partial: Partial, out_of_bag: float) -> dict[str, float]:
    apparent, no_information = _on_all_rows(base, partial)
    left_out = out_of_bag
    if (of_rows := left_out_means(base, partial)) is not None:
        left_out = mean_of(of_rows, 0, 0).value if np.isfinite(out_of_bag) else np.nan
    sign = -base.direction or np.nan
    return {
        "leave_one_out_bootstrap": left_out,
        "point632": point632(apparent, left_out),
        "point632_plus": sign
        * point632_plus(sign * apparent, sign * left_out, sign * no_information),
    }


def left_out_means(metric: Metric, partial: Partial) -> Floats | None:
    """(rows,) each row's mean value over the fits that did not see it, if the metric has one."""
    sums = partial.sums.get(f"sum/{metric.name}")
    return None if sums is None else ratio(sums, partial.sums["left_out"])
