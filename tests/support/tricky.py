"""Seeded tables and training sets of the sorts that trip up trees and neighbours."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from tests.support.fitting import make_data, resampled, split_of
from tests.support.real_data import real_table

TABLES = [
    "plain", "many_columns", "more_columns_than_rows", "collinear", "constant", "scales", "offset",
    "gaps", "text", "only_text", "duplicates", "whole", "few_values",
]  # fmt: skip


def tricky_table(shape, rows, random):
    width = {"many_columns": 18, "more_columns_than_rows": rows + 5}.get(shape, 5)
    numbers, text = random.normal(size=(rows, width)), {}
    if shape == "collinear":
        numbers[:, 1] = 2 * numbers[:, 0]
    elif shape == "constant":
        numbers[:, :2] = 0.1
        numbers[0, 1] = 7
    elif shape == "scales":
        numbers *= [1e-9, 1e-4, 1, 1e4, 1e9]
    elif shape == "offset":
        numbers = np.hstack([numbers + 1e8, random.normal(size=(rows, 12))])
    elif shape == "gaps":
        numbers[random.random(numbers.shape) < [0, 0.02, 0.3, 0, 0]] = np.nan
        numbers[1:, 4] = np.nan
    elif shape == "duplicates":
        numbers = numbers[random.integers(rows * 2, size=rows) % rows]
    elif shape in ("whole", "few_values"):
        numbers = np.rint(numbers * (10 if shape == "whole" else 0.6))
    elif shape in ("text", "only_text"):
        text = {f"t{index}": _text(rows, random) for index in range(2 if shape == "text" else 25)}
        numbers = numbers[:, : 3 * (shape == "text")]
    return {f"x{index}": column for index, column in enumerate(numbers.T)} | text


def _text(rows, random):
    levels = np.array(["a", "b", "c", None, "rare"], dtype=object)
    column = random.choice(levels, rows, p=[0.45, 0.3, 0.15, 0.09, 0.01])
    column[random.integers(rows)] = "once"
    return column


def targets(rows, random, classes=0):
    """Noise, and its class names. With over two classes, one has a single row."""
    if not classes:
        return random.normal(size=rows), ()
    labels = random.integers(max(classes - 1, 2), size=rows)
    labels[0] = classes - 1
    return labels, tuple("abcdefgh"[:classes])


def tricky_splits(rows, random):
    """Bootstrap counts, a half with permuted labels, a tenth, and all but one row."""
    place = random.permutation(rows)
    half = split_of(place < rows // 2, index=1, label_order=random.permutation(rows))
    tenth = replace(split_of(place < rows // 10, index=2), predict=random.permutation(rows))
    return [resampled(rows, random), half, tenth, split_of(np.arange(rows) > 0, index=3)]


@cache
def real_data(name):
    if name == "housing.csv":
        frame = pd.read_csv(real_table(name))
        target, classes = frame.pop("median_house_value"), ()
    else:
        frame = pd.read_csv(real_table(name), header=None, skipinitialspace=True)
        target, classes = pd.factorize(frame.pop(14), sort=True)
    return make_data({str(key): frame[key].to_numpy() for key in frame}, target, tuple(classes))
