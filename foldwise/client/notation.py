"""Models as one line of text: `ridge = StandardScaler | Ridge(alpha=grid(1, 10))`.

The text is parsed with Python's grammar and never evaluated.
"""

import ast
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from foldwise.client.errors import ClientError
from foldwise.client.estimators import step_names, with_labels

Declared = dict[str, Any]
WORDS = {"true": True, "false": False, "null": None}
NAMED = re.compile(r"\s*(?P<name>[^=(|{]+?)\s*=\s*(?P<rest>.*)", re.DOTALL)
LOGGED = re.compile(r"([^=(]+=)?\s*logged\s*\(")
FITTED_EXAMPLE = "'StandardScaler | Ridge(alpha=grid(1, 10))'"
LOGGED_EXAMPLE = "'new = logged(prediction=label, probabilities={yes: p_yes})'"


def fitted_models(texts: Sequence[str]) -> list[Declared]:
    """Models that would share a name are each named by their whole text."""
    models = [_parse(text, _pipeline, FITTED_EXAMPLE) for text in texts]
    uses = Counter(str(model.get("name", model.get("estimator"))) for model in models)
    return [
        {"name": text.strip()} | model if uses[str(model.get("estimator"))] > 1 else model
        for text, model in zip(texts, models, strict=True)
    ]


def logged_model(text: str) -> Declared:
    """A bare text is the name of a column of predictions, whatever characters it has."""
    if LOGGED.match(text) or text.lstrip().startswith("{"):
        return _parse(text, _logged, LOGGED_EXAMPLE)
    return {"name": text, "prediction": text}


def _parse(text: str, read: Callable[[ast.expr], Declared], example: str) -> Declared:
    try:
        if text.lstrip().startswith("{"):
            return dict(json.loads(text))
        named = NAMED.fullmatch(text)
        model = read(ast.parse(named["rest"] if named else text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, RecursionError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise ClientError(
            f"Cannot read the model {text!r}: {reason}. Write it as in {example}."
        ) from error
    return model | {"name": named["name"]} if named else model


def _logged(node: ast.expr) -> Declared:
    return with_labels({field: _value(value) for field, value in _call(node)[1].items()})


def _pipeline(node: ast.expr) -> Declared:
    stages = _stages(node)
    names = step_names([_call(stage)[0] for stage in stages])
    prefixes = [*(f"{name}__" for name in names[:-1]), ""]
    grid: Declared = {}
    *steps, final = (_estimator(*each, grid) for each in zip(stages, prefixes, strict=True))
    return final | {"steps": steps, "grid": grid}


def _stages(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        return [*_stages(node.left), node.right]
    return [node]


def _estimator(node: ast.expr, prefix: str, grid: Declared | None) -> Declared:
    """One estimator. Its `grid(...)` parameters are moved to `grid`, under `prefix`."""
    name, arguments = _call(node)
    params = {}
    for parameter, value in arguments.items():
        match value:
            case ast.Call(ast.Name("grid"), values, []) if grid is not None:
                grid[prefix + parameter] = [_value(each) for each in values]
            case ast.Call():
                params[parameter] = _estimator(value, f"{prefix}{parameter}__", grid)
            case _:
                params[parameter] = _value(value)
    return {"estimator": name, "params": params}


def _call(node: ast.expr) -> tuple[str, dict[str, ast.expr]]:
    match node:
        case ast.Name(name):
            return name, {}
        case ast.Call(ast.Name("grid")):
            raise ValueError("grid(...) lists the values of a parameter, outside any list")
        case ast.Call(ast.Name(name), [], keywords):
            arguments = {keyword.arg: keyword.value for keyword in keywords if keyword.arg}
            if len(arguments) == len(keywords):
                return name, arguments
    raise ValueError(f"{ast.unparse(node)} is not a name with parameter=value arguments")


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Name(word):
            return WORDS.get(word, word)
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
        case ast.Dict(keys, values) if all(keys):
            return {_key(key): _value(item) for key, item in zip(keys, values, strict=True) if key}
        case ast.Call():
            return _estimator(node, "", None)
        case ast.Constant(str() | int() | float() | None) | ast.UnaryOp(
            ast.USub() | ast.UAdd(), ast.Constant(int() | float())
        ):
            value = ast.literal_eval(node)
            return str(value) if isinstance(value, float) and math.isinf(value) else value
    raise ValueError(f"{ast.unparse(node)} is not a number, a word, a list or an estimator")


def _key(node: ast.expr) -> str:
    """A label, as it is spelt."""
    return str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)
