"""Options, as the fields of a request."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import typer

from foldwise.cli.options import Question, Reading, Splits

SCHEME_OF_FIELD = {
    "rounds": "bootstrap",  # First, since a bootstrap may have a `test_fraction` too.
    "test_fraction": "holdout",
    "gap": "forward",
    "column": "predefined",
}
SCHEME_OF_KIND = {"decomposition": "disjoint", "bootstrap": "bootstrap"}


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Without the options that were left out, so that the service chooses."""
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def pairs(texts: Sequence[str] | None, option: str) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise typer.BadParameter(f"{text!r} is not NAME=VALUE.", param_hint=option)
    return dict(text.split("=", 1) for text in texts or ())


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def reading_options(reading: Reading) -> dict[str, Any]:
    return given(asdict(reading) | {"types": pairs(reading.types, "--types")})


def resampling(splits: Splits) -> dict[str, Any]:
    """The scheme may go unsaid: `build_request` takes it from the other fields."""
    return given(asdict(splits))


def build_request(question: Question, fields: Mapping[str, Any]) -> dict[str, Any]:
    shared = {
        "dataset": question.file,
        "target": question.target,
        "group": question.group,
        "time": question.time,
        "metrics": question.metrics,
        "positive": question.positive,
        "interval": given({"level": question.level}),
        "seed": question.seed,
        "metadata": pairs(question.metadata, "--metadata"),
    }
    request = given(shared | dict(fields))
    for path, text in pairs(question.settings, "--set").items():
        _assign(request, path, json_or_text(text))
    if isinstance(request.get("resampling"), dict):
        request["resampling"].setdefault("scheme", _implied_scheme(request))
    return request


def _implied_scheme(request: Mapping[str, Any]) -> str:
    for field, scheme in SCHEME_OF_FIELD.items():
        if field in request["resampling"]:
            return scheme
    usual = "forward" if "time" in request else "kfold"
    return SCHEME_OF_KIND.get(str(request["kind"]), usual)


def _assign(request: dict[str, Any], path: str, value: Any) -> None:
    *parents, last = path.split(".")
    section = request
    for name in parents:
        section = section.setdefault(name, {})
        if not isinstance(section, dict):
            message = f"{name!r} has no fields. Set it whole, as JSON."
            raise typer.BadParameter(message, param_hint="--set")
    section[last] = value
