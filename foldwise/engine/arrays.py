"""Names for the array types that the engine passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def defined(value: float) -> float | None:
    """A number as reports hold it: NaN and infinity become null."""
    return float(value) if np.isfinite(value) else None


def random_stream(seed: int, *identity: int) -> np.random.Generator:
    """A generator that depends on what it is for, and not on what was drawn before it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=identity))
