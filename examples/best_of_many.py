"""The best of 100 useless models looks useful, until the picking is tested too."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from examples.plotting import BLUE, GREY, ORANGE, intervals, main, panels

ROWS, SIGNALS = 100, 100


def run(client):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(ROWS, SIGNALS))).add_prefix("signal")
    models = {
        column: make_pipeline(
            make_column_transformer(("passthrough", [column])), KNeighborsClassifier()
        )
        for column in table
    }
    return client.select(
        table.assign(coin=random.permutation(ROWS) % 2),
        target="coin",
        models=models,
        metrics=["accuracy"],
        method="bias_corrected",
        resampling={"scheme": "kfold", "folds": 5},
    )


def draw(report):
    figure, (top, bottom) = panels(1, 2, height=3.4, sharex=True, height_ratios=[3, 2])
    candidates = report.to_pandas().query("quantity == 'candidate'")
    top.hist(candidates.value, bins=np.arange(0.295, 0.72, 0.02), color=GREY, edgecolor="white")
    top.set(title=f"{SIGNALS} models that predict a coin from noise", ylabel="models")
    scores = {
        "the winner's own score": report.estimate(quantity="best_inner"),
        "corrected for the picking": report.estimate(quantity="bias_corrected"),
    }
    intervals(bottom, scores, [ORANGE, BLUE])
    bottom.set_xlabel("cross-validated accuracy (the truth is 0.5)")
    for axes in (top, bottom):
        axes.axvline(0.5, color="black", linestyle=":")
    return figure


if __name__ == "__main__":
    main(run, draw)
