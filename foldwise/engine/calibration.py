"""The reliability table: what was predicted beside what happened, by bins of probability."""

import numpy as np

from foldwise.contracts.assessments import Reliability, ReliabilityBin
from foldwise.engine.arrays import Floats, Ints, Mask
from foldwise.engine.fits import Candidate
from foldwise.engine.intervals.clusters import effective_trials
from foldwise.engine.intervals.proportions import modified_wilson
from foldwise.engine.outcomes import Prediction, Target

BINS = 10
ROWS_PER_BIN = 10
MOST_CLASSES = 50


def reliability(
    candidate: Candidate,
    target: Target,
    prediction: Prediction,
    level: float,
    units: Ints | None = None,
) -> list[Reliability]:
    """For the positive class, or for each class. `units` codes the rows that belong together."""
    if prediction.probabilities is None or len(target.classes) > MOST_CLASSES:
        return []
    labels = range(len(target.classes)) if target.positive is None else [target.positive]
    return [
        Reliability(
            **candidate.identity,
            label=target.classes[label],
            bins=_bins(prediction.probabilities[:, label], target.values == label, level, units),
        )
        for label in labels
    ]


def _bins(
    chances: Floats, happened: Mask, level: float, units: Ints | None
) -> list[ReliabilityBin]:
    """Of about equal counts. Equal probabilities share a bin."""
    chances = np.ascontiguousarray(chances)
    ordered = np.sort(chances)
    count = min(BINS, max(2, len(chances) // ROWS_PER_BIN))
    places = np.zeros(len(chances), np.uint8)
    for edge in ordered[(len(chances) - 1) * np.arange(1, count) // count]:
        places += chances > edge
    bins, start = [], 0
    for place in range(count):
        if len(rows := np.flatnonzero(places == place)):
            share, n = effective_trials(
                happened[rows], units if units is None else units[rows], level
            )
            low, high = modified_wilson(share, n, level)
            predicted = float(ordered[start : start + len(rows)].mean())
            bins.append(
                ReliabilityBin(
                    rows=len(rows), predicted=predicted, observed=share, low=low, high=high
                )
            )
            start += len(rows)
    return bins
