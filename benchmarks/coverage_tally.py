"""Many draws of a scenario, counted up."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from benchmarks import coverage_trials as trials
from benchmarks.coverage_scenarios import Scenario

IDEAL_WIDTH = 2 * 1.959964
"""In standard deviations of the estimate's error."""


@dataclass(frozen=True)
class Cell:
    """How one method did on one estimate of one scenario."""

    scenario: str
    estimate: str
    method: str
    draws: int
    coverage: float
    """Of all draws. One without an interval is a miss."""
    missing: int
    width: float
    """The median, as a multiple of the ideal width."""


@dataclass(frozen=True)
class Null:
    scenario: str
    metric: str
    method: str
    draws: int
    rejected: float


def cell_of(scenario: str, method: str, outcomes: list[trials.Outcome]) -> Cell:
    value, truth, low, high = np.array(
        [(each.value, each.truth, *each.intervals.get(method, (None, None))) for each in outcomes],
        dtype=float,
    ).T
    widths = (high - low)[np.isfinite(high - low)]
    ideal = IDEAL_WIDTH * np.nanstd(value - truth, ddof=1)
    return Cell(
        scenario,
        outcomes[0].cell,
        method,
        draws=len(outcomes),
        coverage=float(np.mean((low <= truth) & (truth <= high))),
        missing=len(outcomes) - len(widths),
        width=float(np.median(widths) / ideal) if len(widths) else np.nan,
    )


def cells_of(scenario: Scenario, seed: int, draws: int, peers: bool = True) -> list[Cell]:
    by_cell = defaultdict(list)
    for draw in range(draws):
        for outcome in trials.outcomes(scenario, seed, draw, peers):
            by_cell[outcome.cell].append(outcome)
    return [
        cell_of(scenario.name, method, outcomes)
        for outcomes in by_cell.values()
        for method in dict.fromkeys(name for each in outcomes for name in each.intervals)
    ]


def nulls_of(scenario: Scenario, seed: int, draws: int) -> list[Null]:
    rejected = defaultdict(list)
    for draw in range(draws):
        for metric, by_method in trials.rejections(scenario, seed, draw):
            for method, found in by_method.items():
                rejected[metric, method].append(found)
    return [
        Null(scenario.name, metric, method, len(found), float(np.mean(found)))
        for (metric, method), found in rejected.items()
    ]
