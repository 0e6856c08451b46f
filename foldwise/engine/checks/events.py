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
    return training or _scarce(data, slice(data.trainable, None), " in `test_dataset`")


def _scarce(data: Data, rows: slice, where: str) -> list[Finding]:
    classes = data.target.classes
    counts = np.bincount(data.target.values[rows], minlength=len(classes))
    scarce = [at for at in np.argsort(counts, kind="stable") if counts[at] < FEWEST_ROWS]
    if not scarce:
        return []
    shown = ", ".join(f"{classes[at]!r} has {counts[at]}" for at in scarce[:MOST_LISTED])
    if len(scarce) > MOST_LISTED:
        shown += f", and {len(scarce) - MOST_LISTED:,} more have under {FEWEST_ROWS}"
    subject = "A class has" if len(scarce) == 1 else "Some classes have"
    message = (
        f"{subject} fewer than {FEWEST_ROWS} rows{where}: {shown}. A score that depends on such a "
        "class rests on those few rows, and its interval is rough. Collect more if you can."
    )
    return [warning("few_events", message)]
