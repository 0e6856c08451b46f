"""One command for each kind of job, and `run` for a request in a file."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from foldwise.cli.commands import command
from foldwise.cli.options import (
    Features,
    Models,
    Output,
    Question,
    Reading,
    Service,
    Slices,
    Splits,
    TestFile,
    TrainSizes,
    analysis,
    column,
)
from foldwise.cli.requests import build_request, given, resampling

PANEL = "Evaluate models"
app = typer.Typer()


@command(app, PANEL)
def decompose(
    question: Question,
    models: Models,
    features: Features,
    reading: Reading,
    service: Service,
    output: Output,
    truth: Annotated[str | None, column("The noise-free target, if it is known.")] = None,
    slices: Slices = None,
    train_sizes: TrainSizes = None,
    test: TestFile = None,
) -> None:
    """Is the loss bias or variance?"""
    fields = {"truth": truth, "slices": slices, "train_sizes": train_sizes, "test_dataset": test}
    _run(_fitting("decomposition", question, models, features, fields), reading, service, output)


@command(app, PANEL)
def cv(
    question: Question,
    models: Models,
    features: Features,
    splits: Splits,
    reading: Reading,
    service: Service,
    output: Output,
    slices: Slices = None,
    test: TestFile = None,
) -> None:
    """Cross-validate: how will a model do on new rows?"""
    fields = {"resampling": resampling(splits), "slices": slices, "test_dataset": test}
    _run(_fitting("cross_validation", question, models, features, fields), reading, service, output)


@command(app, PANEL)
def bootstrap(
    question: Question,
    models: Models,
    features: Features,
    reading: Reading,
    service: Service,
    output: Output,
    rounds: Annotated[int | None, analysis("Bootstrap samples. 200 by default.")] = None,
) -> None:
    """The same, by refitting on bootstrap samples: out-of-bag, .632+ and optimism."""
    fields = {"resampling": given({"rounds": rounds})}
    _run(_fitting("bootstrap", question, models, features, fields), reading, service, output)


@command(app, PANEL)
def score(
    question: Question,
    models: Annotated[
        list[str],
        typer.Option(
            "--model",
            "-m",
            metavar="MODEL",
            help="A column of predictions, or 'NAME = logged(score=COLUMN)'. Repeatable.",
        ),
    ],
    reading: Reading,
    service: Service,
    output: Output,
    slices: Slices = None,
) -> None:
    """How good are these logged predictions?"""
    from foldwise.client.notation import logged_model

    fields = {"kind": "predictions", "models": list(map(logged_model, models)), "slices": slices}
    _run(build_request(question, fields), reading, service, output)


@command(app, PANEL)
def curve(
    question: Question,
    models: Models,
    features: Features,
    splits: Splits,
    reading: Reading,
    service: Service,
    output: Output,
    train_sizes: TrainSizes = None,
    goal: Annotated[float | None, analysis("A wanted value of the first metric.")] = None,
    test: TestFile = None,
) -> None:
    """Learning curve: will more data help?"""
    fields = {
        "resampling": resampling(splits),
        "train_sizes": train_sizes,
        "goal": goal,
        "test_dataset": test,
    }
    _run(_fitting("learning_curve", question, models, features, fields), reading, service, output)


@command(app, PANEL)
def select(
    question: Question,
    models: Models,
    features: Features,
    splits: Splits,
    reading: Reading,
    service: Service,
    output: Output,
    method: Annotated[str | None, analysis("nested, three_way or bias_corrected.")] = None,
    test: TestFile = None,
) -> None:
    """Which candidate is best, and what is its honest score?"""
    fields = {"resampling": resampling(splits), "method": method, "test_dataset": test}
    _run(_fitting("selection", question, models, features, fields), reading, service, output)


@command(app, PANEL)
def permute(
    question: Question,
    models: Models,
    features: Features,
    splits: Splits,
    reading: Reading,
    service: Service,
    output: Output,
    permutations: Annotated[int | None, analysis("999 by default.")] = None,
) -> None:
    """Permutation test: is there any signal?"""
    fields = {"resampling": resampling(splits), "permutations": permutations}
    _run(_fitting("permutation_test", question, models, features, fields), reading, service, output)


@command(app, PANEL)
def run(
    request: Annotated[Path, typer.Argument(metavar="REQUEST.json", help="The body of a job.")],
    reading: Reading,
    service: Service,
    output: Output,
) -> None:
    """Run a request in the API's form. Its dataset and test_dataset may be paths."""
    from foldwise.client import ClientError

    try:
        body = json.loads(request.read_bytes())
    except ValueError as error:
        raise ClientError(f"{request} is not JSON: {error}.") from error
    if not isinstance(body, dict):
        raise ClientError(f"{request} must hold one JSON object, with kind, target and models.")
    _run(body, reading, service, output)


def _fitting(
    kind: str, question: Question, models: list[str], features: Features, fields: dict[str, Any]
) -> dict[str, Any]:
    from foldwise.client.notation import fitted_models

    declared = {"kind": kind, "models": fitted_models(models)}
    return build_request(question, declared | asdict(features) | fields)


def _run(request: dict[str, Any], reading: Reading, service: Service, output: Output) -> None:
    from foldwise.cli.running import run_and_show

    run_and_show(request, reading, service, output)
