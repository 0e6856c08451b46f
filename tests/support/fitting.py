"""Data, splits and fits made by hand, for tests of the fitters."""

import numpy as np

from foldwise.contracts.limits import Limits
from foldwise.contracts.models import Model
from foldwise.engine import fitting, models
from foldwise.engine.data import Data, Feature
from foldwise.engine.fits import Split
from foldwise.engine.models.grids import grid_points
from foldwise.engine.outcomes import Outputs, Target

EVERYTHING = Outputs.VALUES | Outputs.SCORES | Outputs.PROBABILITIES


def make_data(columns, target, classes=(), **fields):
    """From a matrix or a dict of columns. Text is an array of objects, with None for gaps."""
    if not isinstance(columns, dict):
        columns = {f"x{index}": column for index, column in enumerate(columns.T)}
    features, codes = zip(*(_feature(*item) for item in columns.items()), strict=True)
    values = np.asarray(target, dtype=np.int32 if classes else np.float64)
    target = Target(values, tuple(classes), 1 if len(classes) == 2 else None)
    matrix = np.column_stack(codes)
    return Data(target, features, lambda: matrix, np.arange(len(values)), **fields)


def _feature(name, column):
    column = np.asarray(column)
    if column.dtype.kind not in "OU":
        return Feature(name, bool(np.isnan(column).any())), column.astype(float)
    levels = sorted({str(value) for value in column if value is not None})
    index = {level: code for code, level in enumerate(levels)}
    codes = np.array([index.get(value, np.nan) for value in column], dtype=float)
    return Feature(name, bool(np.isnan(codes).any()), tuple(levels)), codes


def split_of(counts, predict=None, index=0, label_order=None):
    counts = np.asarray(counts, dtype=np.uint8)
    predict = np.flatnonzero(counts == 0) if predict is None else np.asarray(predict)
    return Split(counts, predict, (0, index), label_order)


def every_third(rows):
    """Holds out rows 0, 3, 6..."""
    return split_of(np.arange(rows) % 3 > 0)


def resampled(rows, random, index=0):
    counts = np.bincount(random.integers(rows, size=rows), minlength=rows)
    return split_of(counts, np.arange(rows), index)


def checked(model, data):
    model = Model(**{"name": "model"} | model)
    points = grid_points(model, "/models/0", Limits())
    return models.candidates(model, points, data, "/models/0", Limits())


def fits(model, data, splits, outputs=EVERYTHING, fast=True, probe=None):
    """By candidate, then by split."""
    fitter = fitting.make_fitter(data, checked(model, data), lambda: probe or splits[0], fast)
    return fitter.fit_predict(splits, outputs)


def fit(model, data, split=None, outputs=EVERYTHING):
    """One fit by the general fitter."""
    [[only]] = fits(model, data, [split or every_third(data.rows)], outputs, fast=False)
    return only
