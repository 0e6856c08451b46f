"""Recognise the candidates that are plain enough for a fitter that shares work."""

from typing import Any

from foldwise.engine.data import Data
from foldwise.engine.fits import Trainable
from foldwise.engine.fitting.fast import Recipe, changed
from foldwise.engine.models.nesting import name_of


def recipe_of(data: Data, candidate: Trainable) -> Recipe | None:
    """None unless the steps are at most the default encoding, a mean imputer and a scaler."""
    if candidate.procedure.reads_text:
        return None
    *before, final = candidate.procedure.steps
    imputed = not data.has_gaps_in_numbers
    if before and name_of(before[0]) == "DefaultEncoder":
        encoder = before.pop(0)
        if encoder.compress:
            return None
        imputed |= encoder.impute
    imputed |= _pop_plain(before, "SimpleImputer")
    scaled = _pop_plain(before, "StandardScaler")
    return None if before else Recipe(candidate, final, scaled, imputed)


def _pop_plain(steps: list[Any], name: str) -> bool:
    found = bool(steps) and name_of(steps[0]) == name and not changed(steps[0])
    if found:
        steps.pop(0)
    return found
