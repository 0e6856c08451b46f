"""On correlated features, ridge gives up a little bias to shed much variance."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, Ridge

from examples.plotting import BLUE, GREEN, ORANGE, band, main, panels
from foldwise import declare

ROWS, FEATURES, TRAIN_SIZE, CORRELATION = 2000, 20, 50, 0.9
PENALTIES = [0.01, 0.1, 0.3, 1, 3, 10, 30, 100, 300]


def run(client):
    random = np.random.default_rng(0)
    covariance = CORRELATION + (1 - CORRELATION) * np.eye(FEATURES)
    features = random.multivariate_normal(np.zeros(FEATURES), covariance, ROWS, method="cholesky")
    truth = features @ random.normal(0.05, 0.25, FEATURES)
    table = pd.DataFrame(features).add_prefix("x")
    return client.decompose(
        table.assign(truth=truth, y=truth + random.normal(size=ROWS)),
        target="y",
        truth="truth",
        models={
            "least squares": LinearRegression(),
            "ridge": declare(Ridge(), grid={"alpha": PENALTIES}),
        },
        resampling={"scheme": "disjoint", "train_size": TRAIN_SIZE, "repeats": 1},
    )


def draw(report):
    figure, axes = panels()
    terms = report.to_pandas().query("model == 'ridge'").groupby("quantity")
    for quantity, label, colour in [
        ("loss", "ridge: error", GREEN),
        ("variance", "ridge: variance", ORANGE),
        ("bias", "ridge: squared bias", BLUE),
    ]:
        band(axes, terms.get_group(quantity), "param_alpha", label, colour)
    plain = report.estimate(model="least squares", quantity="loss")
    axes.axhline(plain.value, color="black", linestyle=":", label="least squares: error")
    axes.set(xscale="log", xlabel="penalty (alpha)", ylabel="mean squared error")
    axes.set_title(f"{FEATURES} correlated features, {TRAIN_SIZE} training rows")
    figure.legend(loc="outside right center")
    return figure


if __name__ == "__main__":
    main(run, draw)
