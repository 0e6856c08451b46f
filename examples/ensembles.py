"""Bagging takes variance from a deep tree. Boosting takes bias from a stump."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.ensemble import BaggingRegressor, GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from examples.plotting import main, panels, stacked_terms

MODELS = {
    "tree": DecisionTreeRegressor(),
    "bagged trees": BaggingRegressor(DecisionTreeRegressor(), n_estimators=20),
    "stump": DecisionTreeRegressor(max_depth=1),
    "boosted stumps": GradientBoostingRegressor(max_depth=1, n_estimators=50, learning_rate=0.4),
}


def run(client):
    features, truth = make_friedman1(1000, n_features=5, random_state=0)
    noise = np.random.default_rng(0).normal(size=len(truth))
    table = pd.DataFrame(features).add_prefix("x").assign(truth=truth, y=truth + noise)
    return client.decompose(
        table,
        target="y",
        truth="truth",
        models=MODELS,
        resampling={"scheme": "disjoint", "repeats": 2},
    )


def draw(report):
    figure, axes = panels(height=2.8)
    stacked_terms(axes, report, list(MODELS))
    axes.set_title("Two ensembles, two cures")
    figure.legend(loc="outside lower right", ncols=3)
    return figure


if __name__ == "__main__":
    main(run, draw)
