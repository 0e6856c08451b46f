"""Polynomials of degree 1, 4 and 50 on a known function: noise, bias and variance apart."""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from examples.plotting import BLUE, GREY, main, panels, stacked_terms

NOISE = 0.5
TRAIN_SIZE = 300
MODELS = {
    f"degree {degree}": make_pipeline(PolynomialFeatures(degree), LinearRegression())
    for degree in (1, 4, 50)
}


def sample(rows):
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(-1, 1, rows))
    truth = np.sin(np.pi * x)
    return {"x": x, "truth": truth, "y": truth + random.normal(0, NOISE, rows)}


def run(client):
    return client.decompose(
        sample(3000),
        target="y",
        truth="truth",
        models=MODELS,
        resampling={"scheme": "disjoint", "train_size": TRAIN_SIZE, "repeats": 2},
    )


def draw(report):
    figure, (left, right) = panels(2)
    shown = sample(TRAIN_SIZE)
    left.plot(shown["x"], shown["y"], ".", color=GREY)
    left.plot(shown["x"], shown["truth"], color=BLUE)
    left.set(title="The function, and one training set", xlabel="x", ylabel="y")
    stacked_terms(right, report, list(MODELS))
    right.set_title("Where the error comes from")
    figure.legend(loc="outside lower right", ncols=3)
    return figure


if __name__ == "__main__":
    main(run, draw)
