"""Tables with the faults that break numerical shortcuts."""

import numpy as np
import pandas as pd

from tests.support.fitting import make_data, resampled, split_of
from tests.support.real_data import real_table

SCALER = [{"estimator": "StandardScaler"}]
FAULTS = (
    "collinear",
    "constant",
    "gaps",
    "nearly_constant",
    "nearly_empty",
    "offset",
    "outlier",
    "rare_level",
    "scales",
    "text",
)


def awkward_columns(random, rows, faults):
    """The columns, and a signal in them."""
    columns = dict(zip("abc", random.normal(size=(3, rows)), strict=True))
    signal = columns["a"] - 0.5 * columns["b"]
    is_second = np.arange(rows) == 1
    if "collinear" in faults:
        columns["sum"] = columns["a"] + 2 * columns["b"]
    if "constant" in faults:
        columns["constant"] = np.full(rows, 0.1)
    if "nearly_constant" in faults:
        columns["nearly_constant"] = 0.3 + is_second
    if "nearly_empty" in faults:
        columns["nearly_empty"] = np.where(is_second, 2.5, np.nan)
    if "scales" in faults:
        columns["a"], columns["c"] = columns["a"] * 1e4, columns["c"] * 1e-4
    if "offset" in faults:
        columns["b"] = columns["b"] + 1e5
    if "outlier" in faults:
        columns["c"] = np.where(is_second, 1e5, columns["c"])
    if "gaps" in faults:
        columns["a"] = np.where(np.arange(rows) % 5 == 2, np.nan, columns["a"])
    if "text" in faults:
        columns["colour"] = random.choice(np.array(["red", "green", "blue", None]), rows)
        columns["size"] = random.choice(["small", "large"], rows)
        signal = signal + (columns["colour"] == "red")
    if "rare_level" in faults:
        columns["rare"] = np.where(is_second, "rare", "usual")
    return columns, signal


def real(name, target):
    """A public table. A target given by position means that the file has no header."""
    header = None if isinstance(target, int) else 0
    frame = pd.read_csv(real_table(name), header=header, skipinitialspace=True, na_values="?")
    values, classes = frame.pop(target), ()
    if values.dtype == "str":
        values, classes = pd.factorize(values, sort=True)
    columns = {
        str(key): column.to_numpy(object, na_value=None) if column.dtype == "str" else column
        for key, column in frame.items()
    }
    return make_data(columns, values, list(classes))


def some_splits(rows, random):
    """A bootstrap sample, a half, a fold, all rows but one, and a fold with permuted labels."""
    everywhere, fold = np.arange(rows), np.arange(rows) % 5 != 1
    return [
        resampled(rows, random),
        split_of(random.permutation(rows) < rows // 2, everywhere),
        split_of(fold),
        split_of(everywhere != 1),
        split_of(fold, label_order=random.permutation(rows)),
    ]
