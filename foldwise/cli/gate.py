"""`foldwise gate`: may a challenger replace the champion? The exit status says."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from foldwise.cli.analyses import PANEL
from foldwise.cli.commands import command
from foldwise.cli.options import (
    Features,
    Output,
    Question,
    Reading,
    Service,
    Slices,
    Splits,
    Texts,
    analysis,
)
from foldwise.cli.requests import build_request, given, json_or_text, pairs, resampling

if TYPE_CHECKING:
    from foldwise.contracts.estimates import Comparison
    from foldwise.contracts.reports import Report

PASSED, WORSE, UNPROVEN = 0, 3, 4
HEADINGS = {PASSED: "Passed", WORSE: "Failed", UNPROVEN: "Not proven"}
Requirement = Literal["non_inferior", "better"]
app = typer.Typer()


@dataclass(frozen=True)
class Decision:
    status: int
    grounds: list["Comparison"]
    doubt: str = ""
    """Why it is not proven, where no comparison is the cause."""


@command(app, PANEL)
def gate(
    question: Question,
    champion: Annotated[
        str, typer.Option(metavar="MODEL", help="In use. A logged column, or see --fit.")
    ],
    challenger: Annotated[str, typer.Option(metavar="MODEL", help="Its would-be replacement.")],
    features: Features,
    splits: Splits,
    reading: Reading,
    service: Service,
    output: Output,
    margins: Annotated[
        Texts,
        analysis("How much worse is tolerable. Repeatable.", "--margin", metavar="METRIC=AMOUNT"),
    ] = None,
    require: Annotated[
        Requirement,
        analysis("The least that passes: non_inferior (default) or better.", metavar="VERDICT"),
    ] = "non_inferior",
    fit: Annotated[
        bool, analysis("Cross-validate the models, given as for `cv`.", "--fit")
    ] = False,
    slices: Slices = None,
) -> None:
    """May a challenger replace the champion? Exits 0 if so, 3 if it is worse, 4 if unproven."""
    from foldwise.cli.output import remark
    from foldwise.cli.running import run_and_show
    from foldwise.client import ServiceError

    if not fit and (resampling(splits) or given(asdict(features))):
        raise typer.BadParameter("Features and splits are for models to fit. Add --fit.")
    tolerated = {name: json_or_text(text) for name, text in pairs(margins, "--margin").items()}
    named = list(dict.fromkeys([*(question.metrics or ()), *tolerated]))
    fields = asdict(features) | {
        "kind": "cross_validation" if fit else "predictions",
        "models": [_model("champion", champion, fit), _model("challenger", challenger, fit)],
        "metrics": named,
        "compare": {"baseline": "champion", "margins": tolerated},
        "resampling": resampling(splits),
        "slices": slices,
    }
    request = build_request(question, fields)
    try:
        report = run_and_show(request, reading, service, output)
    except ServiceError as error:
        if not fit and any(each.pointer.endswith("/prediction") for each in error.problem.errors):
            remark("The models were taken for columns of predictions. To fit them, add --fit.")
        raise
    metrics = report.provenance.request.metrics or []
    decision = decide(report, metrics if "metrics" in request else metrics[:1], require)
    style = "bold green" if decision.status == PASSED else "bold red"
    grounds = decision.doubt or "; ".join(map(_describe, decision.grounds))
    remark(f"{HEADINGS[decision.status]}: {grounds}.", style)
    raise typer.Exit(decision.status)


def decide(report: "Report", metrics: list[str], require: Requirement) -> Decision:
    """Every metric must pass overall. A slice can only fail the gate, and must do so by Holm's
    adjusted p-value, or a gate with many slices would fail by chance."""
    from foldwise.client.layout import may_be_chance

    judged = [each for each in report.comparisons if each.metric in metrics]
    overall = [each for each in judged if each.slice is None]
    worse = [
        each
        for each in judged
        if each.verdict == "worse" and not (each.slice and may_be_chance(report, each))
    ]
    if worse:
        return Decision(WORSE, worse)
    unproven = [each for each in overall if each.verdict not in ("better", require)]
    if unproven:
        return Decision(UNPROVEN, unproven)
    if not overall or {each.metric for each in overall} != set(metrics):
        return Decision(UNPROVEN, [], "a metric has no comparison")
    # Otherwise a challenger could pass by giving no answer on the hard rows.
    if any(finding.code == "missing_prediction" for finding in report.findings):
        return Decision(UNPROVEN, [], "some rows have no prediction. Fill the gaps, or remove them")
    return Decision(PASSED, overall)


def _model(role: str, text: str, fit: bool) -> dict[str, Any]:
    from foldwise.client import ClientError
    from foldwise.client.notation import fitted_models, logged_model

    model = fitted_models([text])[0] if fit else logged_model(text)
    if model.get("grid"):
        raise ClientError(f"--{role} has a grid. A gate compares two models: `select` one first.")
    return model | {"name": role}


def _describe(comparison: "Comparison") -> str:
    from foldwise.client.layout import number, slice_name

    where = f" where {slice_name(comparison.slice)}" if comparison.slice else ""
    bounds = f"[{number(comparison.low)}, {number(comparison.high)}]"
    difference = f"challenger minus champion {number(comparison.difference)} {bounds}"
    return f"{comparison.metric}{where} is {comparison.verdict} ({difference})"
