"""`foldwise demo`: the three main analyses, over HTTP, on real data."""

from typing import Any

import typer

from foldwise.cli.analyses import PANEL
from foldwise.cli.commands import command
from foldwise.cli.options import Service

MODELS = {"ridge": "Ridge", "tree": "DecisionTreeRegressor"}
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
        analyses = [
            ("Cross-validation: how will they do on new patients?", client.cross_validate, "rmse"),
            ("Decomposition: is their error bias or variance?", client.decompose, "mse"),
            (
                "Bootstrap: how flattering is a score on the training rows?",
                client.bootstrap,
                "rmse",
            ),
        ]
        for title, analyse, metric in analyses:
            show(Padding(Rule(literal(title, "bold cyan"), align="left"), (1, 0)))
            show(analyse(dataset, target="progression", models=MODELS, metrics=[metric]))
    show(Padding(literal(NEXT), (1, 0, 0, 0)))


def _diabetes() -> dict[str, Any]:
    from sklearn.datasets import load_diabetes

    data = load_diabetes(scaled=False)
    return dict(zip(data.feature_names, data.data.T, strict=True)) | {"progression": data.target}
