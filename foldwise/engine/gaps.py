"""The largest gap between slices, with an interval that allows for having picked it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtr, stdtrit

from foldwise.contracts.assessments import Gap
from foldwise.contracts.estimates import Estimate
from foldwise.engine.arrays import Floats, defined
from foldwise.engine.intervals import quantiles
from foldwise.engine.metrics import METRICS
from foldwise.engine.outcomes import Target

UnitCounts = Mapping[tuple[str, str | None], int]
"""By slice column and value: how many groups, or blocks of time, the slice's rows are in."""


def largest_gaps(
    estimates: Sequence[Estimate], target: Target, units: UnitCounts | None = None
) -> list[Gap]:
    """One for each candidate, metric, quantity and slice column among these estimates."""
    families = defaultdict(list)
    for each in estimates:
        for column in each.slice or ():
            key = each.model, repr(each.params), each.metric, each.quantity, each.train_size
            families[column, key].append(each)
    return [_gap(column, family, target, units or {}) for (column, _), family in families.items()]


def _gap(column: str, family: Sequence[Estimate], target: Target, units: UnitCounts) -> Gap:
    first = family[0]
    gap = Gap(
        **first.model_dump(include={"model", "params", "metric", "quantity", "train_size"}),
        column=column, highest=None, lowest=None, value=None,
    )  # fmt: skip
    scored = [each for each in family if each.value is not None]
    if len(scored) < 2:
        return gap.model_copy(update={"reason": "Fewer than two slices have a value."})
    scored.sort(key=lambda each: each.value or 0)
    values = np.array([each.value for each in scored])
    level = next((each.level for each in scored if each.level), None)
    names = [(each.slice or {})[column] for each in scored]
    fields = {
        "highest": names[-1],
        "lowest": names[0],
        "value": defined(values[-1] - values[0]),
        "reason": _left_out(family),
    }
    if level is not None:
        least, most = METRICS[first.metric].limits(target)
        lows = np.array([least if each.low is None else each.low for each in scored])
        highs = np.array([most if each.high is None else each.high for each in scored])
        sizes = [units.get((column, names[at]), each.rows or 1) for at, each in enumerate(scored)]
        # An unbounded metric's errors are skewed, and its variance is known to about half as many.
        freedom = np.inf if np.isfinite(most - least) else np.maximum(np.divide(sizes, 2) - 1, 1)
        low, high = gap_limits(values, lows, highs, level, freedom)
        fields |= {"low": low, "high": defined(high), "level": level, "method": "tukey"}
    return gap.model_copy(update=fields)


def gap_limits(
    values: Floats, lows: Floats, highs: Floats, level: float, freedom: Floats | float = np.inf
) -> tuple[float, float]:
    """For the range of the true values, from independent estimates and their own intervals.

    The lower limit holds for all pairs at once (Tukey and Kramer), since chance alone opens a gap
    among many slices. The upper one need only hold for the pair that truly differs most.
    `freedom` allows for the long tails of intervals whose own variance was estimated.
    """
    below, above = values - lows, highs - values
    differences = values[:, None] - values
    at_once = ndtr(quantiles.tukey(level, len(values)))
    stretch = stdtrit(freedom, at_once) / stdtrit(freedom, (1 + level) / 2)
    least = differences - np.hypot((stretch * below)[:, None], stretch * above)
    most = differences + np.hypot(above[:, None], below)
    pairs = ~np.eye(len(values), dtype=bool)
    return max(float(least[pairs].max()), 0.0), float(most[pairs].max())


def _left_out(family: Sequence[Estimate]) -> str | None:
    undefined = sum(each.value is None for each in family)
    unbounded = sum(each.low is None for each in family) - undefined
    notes = {
        f"It leaves out the {undefined} of {len(family)} slices that have no value.": undefined,
        f"Slices without an interval ({unbounded}) could lie anywhere in its range.": unbounded,
    }
    return " ".join(note for note, count in notes.items() if count) or None
