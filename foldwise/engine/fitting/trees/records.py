"""What the tree kernel reads and writes. Rows are uint32 indices into the whole table."""

from typing import NamedTuple

from foldwise.engine.arrays import Array


class Features(NamedTuple):
    numbers: Array
    """(numeric features, rows) float32, as scikit-learn's trees read them. Gaps are NaN."""
    hot: Array
    """(rows, text features) uint32: the encoded columns in which each row has a 1."""
    feature_of: Array
    """(encoded columns,) uint32: for a level, its place among the text features."""


class Sample(NamedTuple):
    """What one tree is trained on. Each is (rows,) float64."""

    labels: Array
    weights: Array
    sizes: Array
    """How many rows each counts as in `min_samples_leaf` and `min_samples_split`."""


class Rules(NamedTuple):
    max_depth: int
    min_split: int
    min_leaf: int
    max_features: int
    classes: int
    """0 in regression."""
    by_class: bool
    """Whether to score splits by class totals. Gini on two classes is squared error on 0 and 1."""
    entropy: bool


class Room(NamedTuple):
    """Arrays that the kernel works in."""

    order: Array
    """(numeric features + 1, sampled rows): sorted by each feature, gaps last; then unsorted.

    A node is the same range of every line.
    """
    queries: Array
    """Places among the rows to predict. A node has a range of these too."""
    spare: Array
    goes_left: Array
    """(rows,) uint8."""
    terms: Array
    """(rows, 2): a row's weight, and its weighted residual in the current node."""
    totals: Array
    """(classes,) weights in the current node."""
    left: Array
    """(classes,) weights on the left of a cut."""
    tallies: Array
    """(encoded columns, 2 + classes): a level's weight, size, and residual or class weights."""
    purity: Array
    """By whole-number weight w: w squared for Gini, or w log w for entropy."""
    deck: Array
    """The columns that a node draws from."""
    stack: Array
    """(sampled rows + 2, 6) int64: nodes that wait their turn."""


class Node(NamedTuple):
    start: int
    end: int
    weight: float
    size: float
    mean: float
    variance: float


class Cut(NamedTuple):
    bar: float
    """The score that another cut must exceed to replace this one."""
    column: int
    """-1 if none has been found."""
    threshold: float
    gaps: int
    """Where rows without a value go."""
