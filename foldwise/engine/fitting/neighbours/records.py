"""What the neighbour kernels read and write. Distances are squared throughout."""

from typing import NamedTuple

from foldwise.engine.arrays import Array


class Space(NamedTuple):
    """The table, and the distance between its rows as one training set makes it."""

    numbers: Array
    """(rows, numeric features) with gaps as NaN."""
    hot: Array
    """(rows, text features) uint32: the encoded columns in which each row has a 1."""
    weights: Array
    """(encoded columns,) on squared differences: 1 / variance behind a scaler, 0 if dropped."""
    fills: Array
    """(numeric features,) the values of gaps."""


class Blocks(NamedTuple):
    """The rows in small groups that lie close together, in float32, for a quick search."""

    rows: Array
    """(blocks, block size) uint32."""
    coordinates: Array
    """(blocks, dimensions, block size), with dimensions padded to a multiple of 4."""
    hot: Array
    """(blocks, text features, block size) uint32."""
    boxes: Array
    """(blocks, 2, dimensions): the least and greatest coordinates."""


class Lens(NamedTuple):
    """The distance that one search of the blocks uses, in float32."""

    stretch: Array
    """(dimensions,) multiplies the coordinates."""
    levels: Array
    """(encoded columns,) the weight of each level."""
    penalties: Array
    """(blocks, text features, block size): the weight of each row's level."""
    barred: Array
    """(blocks, block size): 0 for a row that may be found, else infinity."""


class Lists(NamedTuple):
    """For each query, its nearest rows in order. Places that are not filled are infinitely far."""

    rows: Array
    """(queries, length) uint32."""
    distances: Array
    """(queries, length)."""
    radius: Array
    """(queries,) no row that was left off the list is nearer than this."""


class Drift(NamedTuple):
    """How a split's distance d bounds the listed one: listed <= (sqrt(d) + shift)^2 / ratio."""

    weights: Array
    """Those that the lists were made with."""
    ratio: float
    shift: float
    steady: Array
    """(rows,) bool: between two such rows the two distances are the same."""


class Rounding(NamedTuple):
    """What bounds the error in scikit-learn's distances."""

    origin: Array
    """(numeric features,) where its coordinates are 0."""
    level_norm: float
    """The squared length that centring gives the one-hot columns."""
    expansion: float
    """The relative error of its brute-force search, which sums |x|^2 - 2 x.y + |y|^2."""
    blur: float
    """The error in the position of a row whose gaps were filled."""


class Training(NamedTuple):
    space: Space
    rounding: Rounding
    counts: Array
    """(rows,) uint8."""
    labels: Array
    """(rows,) float64."""


class Nearest(NamedTuple):
    rows: Array
    """(queries, largest k) uint32: training rows by distance, each as often as it counts."""
    distances: Array
    tied: Array
    """(queries, largest k): whether, for k = place + 1, a tie between labels decides who is in."""
    proven: Array
    """(queries,) whether the list was long enough. If not, the rest is meaningless."""
    blurred: Array
    """(queries,) whether rounding shows in 1 / distance."""
