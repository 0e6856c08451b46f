"""Bounded samples of a job's rows, and what the checks compute on them."""

import numpy as np

from foldwise.engine.arrays import Floats, Ints

MOST_ROWS = 600
MOST_CELLS = 200_000
FEWEST_ROWS = 60


def sample_size(width: int) -> int:
    return int(np.clip(MOST_CELLS // width, FEWEST_ROWS, MOST_ROWS))


def random_rows(rows: int, size: int) -> Ints:
    """In random order. The seed is fixed, since a finding describes the data and not the job."""
    return np.random.default_rng(0).choice(rows, min(size, rows), replace=False)


def chance_of_differing(values: Floats) -> float:
    """For two of the values, drawn at random."""
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return float(1 - shares @ shares)
