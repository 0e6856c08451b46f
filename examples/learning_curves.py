"""More rows stop helping a simple model early, and go on helping a complex one."""

import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from examples.plotting import BLUE, ORANGE, band, main, panels

SIZES = [40, 60, 100, 200, 400, 800]
MODELS = {
    "linear": LinearRegression(),
    "cubic": make_pipeline(StandardScaler(), PolynomialFeatures(3), Ridge()),
}


def run(client):
    features, target = make_friedman1(1000, n_features=6, noise=1, random_state=0)
    return client.learning_curve(
        pd.DataFrame(features).add_prefix("x").assign(y=target),
        target="y",
        models=MODELS,
        metrics=["rmse"],
        train_sizes=SIZES,
        resampling={"scheme": "kfold", "folds": 10},
    )


def draw(report):
    figure, pair = panels(2, sharey=True)
    curves = report.to_pandas().groupby(["model", "quantity"])
    for axes, model in zip(pair, MODELS, strict=True):
        band(axes, curves.get_group((model, "test")), "train_size", "new rows", BLUE)
        band(axes, curves.get_group((model, "train")), "train_size", "training rows", ORANGE)
        axes.set(title=f"A {model} model", xscale="log", xlabel="training rows")
        axes.set_xticks(SIZES, map(str, SIZES))
        axes.minorticks_off()
    pair[0].set_ylabel("root mean squared error")
    pair[0].legend()
    return figure


if __name__ == "__main__":
    main(run, draw)
