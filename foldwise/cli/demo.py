"""`foldwise demo`: the three main analyses, over HTTP, on real data."""

from typing import Any

import typer

from foldwise.cli.analyses import PANEL
from foldwise.cli.commands import command
from foldwise.cli.options import Service

MODELS = [
    {"name": "ridge", "estimator": "Ridge"},
    {"name": "tree", "estimator": "DecisionTreeRegressor"},
]
ANALYSES = {
    "cross_validation": ("Cross-validation: how will they do on new patients?", "rmse"),
    "decomposition": ("Decomposition: is their error bias or variance?", "mse"),
    "bootstrap": ("Bootstrap: how flattering is a score on the training rows?", "rmse"),
}
INTRODUCTION = (
    "The data: 442 diabetes patients, ten measurements each, and how far the disease had "
    "progressed a year later (Efron, Hastie, Johnstone and Tibshirani, 2004). "
    "The models: ridge regression, and a decision tree."
)
NEXT = "Now on a table of yours: foldwise cv FILE --target COLUMN --model RandomForestRegressor"
app = typer.Typer()


@command(app, PANEL)
def demo(service: Service) -> None:
    """See the three main analyses on real data. Needs no file and no running service."""
    from rich.padding import Padding
    from rich.rule import Rule

    from foldwise.cli.output import show
    from foldwise.cli.running import connect_or_start
    from foldwise.client.text import literal

    show(literal(INTRODUCTION))
    with connect_or_start(service) as client:
        dataset = client.upload(_diabetes(), "diabetes.parquet")
        for kind, (title, metric) in ANALYSES.items():
            show(Padding(Rule(literal(title, "bold cyan"), align="left"), (1, 0)))
            request = {"kind": kind, "dataset": dataset.id, "metrics": [metric]}
            show(client.run(request | {"target": "progression", "models": MODELS}))
    show(Padding(literal(NEXT), (1, 0, 0, 0)))


def _diabetes() -> dict[str, Any]:
    from sklearn.datasets import load_diabetes

    data = load_diabetes(scaled=False)
    return dict(zip(data.feature_names, data.data.T, strict=True)) | {"progression": data.target}
