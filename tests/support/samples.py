"""Small simulated tables, by column."""

import numpy as np


def _features(rng, rows, width):
    features = rng.normal(size=(rows, width))
    return features, {f"x{index}": column for index, column in enumerate(features.T)}


def regression(rows=120, width=3, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    features, columns = _features(rng, rows, width)
    return columns | {"y": features.sum(axis=1) + noise * rng.normal(size=rows)}


def classification(rows=120, width=3, labels=("no", "yes"), signal=1.5, seed=0):
    rng = np.random.default_rng(seed)
    features, columns = _features(rng, rows, width)
    strength = signal * features[:, 0] + rng.normal(size=rows)
    classes = strength.argsort().argsort() * len(labels) // rows
    return columns | {"y": np.array(labels)[classes]}


def as_arrays(columns):
    features = [values for name, values in columns.items() if name.startswith("x")]
    return np.column_stack(features), np.asarray(columns["y"])


def job(kind, *estimators, **fields):
    models = [{"estimator": each} if isinstance(each, str) else each for each in estimators]
    return {"kind": kind, "target": "y", "models": models, **fields}


def kfold(folds=5, repeats=1):
    return {"scheme": "kfold", "folds": folds, "repeats": repeats}


def scores(report, metric, quantity="test", **fields):
    """One list of scores per split, with NaN for null."""
    wanted = {"metric": metric, "quantity": quantity, **fields}
    [found] = [
        each.values
        for each in report.details.scores
        if all(getattr(each, name) == value for name, value in wanted.items())
    ]
    return np.array(found, dtype=float)
