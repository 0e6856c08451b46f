"""Random walks cannot be forecast. Shuffling, or scaling before the split, says that they can."""

import numpy as np
import pandas as pd

from examples.plotting import BLUE, ORANGE, intervals, main, panels

STOCKS, DAYS, HORIZON = 40, 240, 20


def market():
    """A row for each stock and day. `rises` is whether the price is higher `HORIZON` days on."""
    prices = pd.DataFrame(np.random.default_rng(0).normal(size=(DAYS, STOCKS))).cumsum()
    past = prices.expanding(HORIZON)
    columns = {
        "scaled_by_all": (prices - prices.mean()) / prices.std(),
        "scaled_by_past": (prices - past.mean()) / past.std(),
        "change": prices.shift(-HORIZON) - prices,
    }
    table = pd.DataFrame({name: values.stack() for name, values in columns.items()}).dropna()
    table = table.rename_axis(["day", "stock"]).reset_index()
    # Spread out like this, a row's nearest neighbours are the same stock on nearby days.
    return table.assign(stock=table.stock * DAYS, rises=table.pop("change") > 0)


def run(client):
    dataset = client.upload(market())
    shuffled = {"resampling": {"scheme": "kfold", "folds": 5}}
    forward = {"time": "day", "resampling": {"scheme": "forward", "folds": 5, "gap": HORIZON}}
    trials = {
        "k-NN, shuffled folds": ("KNeighborsClassifier", ["stock", "day"], shuffled),
        "k-NN, forward in time": ("KNeighborsClassifier", ["stock", "day"], forward),
        "logistic, scaled before the split": ("LogisticRegression", ["scaled_by_all"], forward),
        "logistic, scaled by the past": ("LogisticRegression", ["scaled_by_past"], forward),
    }
    return {
        trial: client.cross_validate(
            dataset, target="rises", models=[model], features=features, metrics=["roc_auc"], **split
        )
        for trial, (model, features, split) in trials.items()
    }


def draw(reports):
    figure, axes = panels(height=2.6)
    scores = {trial: report.estimate(quantity="test") for trial, report in reports.items()}
    intervals(axes, scores, [ORANGE, BLUE, ORANGE, BLUE])
    axes.axvline(0.5, color="black", linestyle=":")
    axes.set(title="Will a random walk be higher in 20 days?", xlabel="AUC (the truth is 0.5)")
    return figure


if __name__ == "__main__":
    main(run, draw)
