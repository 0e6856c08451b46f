"""Where on a surface do 1-NN and 10-NN err by bias, and where by variance?"""

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsRegressor

from examples.plotting import TERMS, main, panels

NOISE = 0.3
MODELS = {"1-NN": KNeighborsRegressor(1), "10-NN": KNeighborsRegressor(10)}


def run(client):
    """The table, with each model's terms for each row."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(-1, 1, (4000, 2)), columns=["east", "north"])
    table["truth"] = 2 * np.exp(-(table.east**2 + table.north**2) / 0.1)
    table["height"] = table.truth + random.normal(0, NOISE, len(table))
    report = client.decompose(
        table,
        target="height",
        truth="truth",
        models=MODELS,
        resampling={"scheme": "disjoint", "train_size": 150, "repeats": 2},
    )
    return client.rows(report).join(table, on="row")


def draw(rows):
    figure, grid = panels(2, 2, height=5.6)
    for pair, model in zip(grid, MODELS, strict=True):
        own = rows[rows.model == model]
        for axes, term in zip(pair, ["bias", "variance"], strict=True):
            cells = axes.hexbin(own.east, own.north, own[term], gridsize=18, vmin=0, vmax=0.3)
            axes.set(title=f"{model}: {TERMS[term][0]}", aspect="equal")
            axes.set_axis_off()
    figure.colorbar(cells, ax=grid, extend="max", shrink=0.7)
    figure.set_figwidth(6.4)
    return figure


if __name__ == "__main__":
    main(run, draw)
