"""Classes with too few rows to measure."""

import numpy as np

from foldwise.contracts.findings import Finding, warning
from foldwise.engine.data import Data

FEWEST_ROWS = 10
MOST_LISTED = 5


def few_events(data: Data) -> list[Finding]:
    if not data.target.classes:
        return []
    if not data.appended:
        return _scarce(data, slice(None), "")
    training = _scarce(data, slice(data.trainable), " in the dataset")
    return training or _scarce(data, slice(data.trainable, None), " in the test dataset")


def _scarce(data: Data, rows: slice, where: str) -> list[Finding]:
    classes = data.target.classes
    counts = np.bincount(data.target.values[rows], minlength=len(classes))
    scarce = [at for at in np.argsort(counts, kind="stable") if counts[at] < FEWEST_ROWS]
    if not scarce:
        return []
    shown = ", ".join(f"{classes[at]!r} has {counts[at]}" for at in scarce[:MOST_LISTED])
    if len(scarce) > MOST_LISTED:
        shown += f", and {len(scarce) - MOST_LISTED:,} more have under {FEWEST_ROWS}"
    message = (
        f"Some classes have fewer than {FEWEST_ROWS} rows{where}: {shown}. Scores that depend on "
        "them rest on those few rows, and their intervals are rough. Collect more if you can."
    )
    return [warning("few_events", message)]
