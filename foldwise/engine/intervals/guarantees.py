"""Bounds that hold for any distribution of independent rows, for a loss between 0 and 1."""

from math import ceil, e, log, sqrt


def hoeffding(rows: float, level: float, models: int = 1) -> float:
    """How far any of these models' test losses may be from its risk, on either side.

    The models must have been fixed without seeing the rows.
    """
    return sqrt(log(2 * models / (1 - level)) / (2 * rows))


def rows_needed(epsilon: float, level: float, models: int = 1) -> int:
    """The fewest test rows that bring `hoeffding` down to `epsilon`."""
    return ceil(log(2 * models / (1 - level)) / (2 * epsilon**2))


def vc(rows: int, dimension: int, level: float) -> float:
    """How far a binary classifier's error rate may exceed its training error.

    This is Vapnik and Chervonenkis's bound, with Sauer's lemma for the growth function.
    """
    shattered = 2 * rows < dimension
    log_growth = 2 * rows * log(2) if shattered else dimension * log(2 * e * rows / dimension)
    return sqrt(8 / rows * (log(4 / (1 - level)) + log_growth))
