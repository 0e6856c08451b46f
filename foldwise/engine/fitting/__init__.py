"""Fitting: a fitter that shares work where one gives the same answer, else scikit-learn."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from foldwise.contracts.findings import Finding
from foldwise.engine.data import Data
from foldwise.engine.fits import Fit, Fitter, Split, Trainable
from foldwise.engine.fitting import design, general
from foldwise.engine.fitting.fast import FastFitter, Probe, Recipe, SharedWork
from foldwise.engine.fitting.predictions import is_finite
from foldwise.engine.fitting.recipes import recipe_of
from foldwise.engine.fitting.registry import FAST_FITTERS
from foldwise.engine.outcomes import Outputs


@dataclass(frozen=True)
class _Team:
    """Candidates that one fast fitter takes together."""

    name: str
    indices: list[int]
    work: SharedWork


def make_fitter(data: Data, candidates: Sequence[Trainable], probe: Probe, fast: bool) -> Fitter:
    """For candidates of one model. Any fit that no fast fitter makes goes to the general one."""
    recipes = [recipe_of(data, candidate) if fast else None for candidate in candidates]
    teams = _teams(data, recipes, probe)
    advice = [_advice(recipe) for recipe in recipes]

    def fit_slowly(index: int, split: Split, outputs: Outputs) -> Fit:
        fit = general.fit_predict(data, candidates[index], split, outputs)
        return replace(fit, findings=fit.findings + advice[index]) if advice[index] else fit

    def fit_predict(splits: Sequence[Split], outputs: Outputs) -> list[list[Fit]]:
        shared: dict[int, list[Fit | None]] = {}
        for team in teams:
            asked = outputs & candidates[team.indices[0]].outputs
            for index, found in zip(
                team.indices, team.work.fit_predict(splits, asked), strict=True
            ):
                shared[index] = [
                    Fit(each, team.name) if each is not None and is_finite(each) else None
                    for each in found
                ]
        return [
            [
                fit or fit_slowly(index, split, outputs)
                for split, fit in zip(splits, shared.get(index, [None] * len(splits)), strict=True)
            ]
            for index in range(len(candidates))
        ]

    all_shared = sum(len(team.indices) for team in teams) == len(candidates)
    return Fitter(fit_predict, min(team.work.batch_size for team in teams) if all_shared else 1)


def shares_work(data: Data, candidate: Trainable) -> bool:
    """Whether a fast fitter is likely to take it, so that its grid is best kept in one shard."""
    return _taker(recipe_of(data, candidate)) is not None


def warm_up() -> None:
    """Compile the kernels, or load them from the cache."""
    design.warm_up()
    for fitter in FAST_FITTERS:
        fitter.warm_up()


def _taker(recipe: Recipe | None) -> FastFitter | None:
    return next((each for each in FAST_FITTERS if recipe and each.accepts(recipe)), None)


def _teams(data: Data, recipes: Sequence[Recipe | None], probe: Probe) -> list[_Team]:
    alike: dict[tuple[FastFitter, bool, bool], dict[int, Recipe]] = defaultdict(dict)
    for index, recipe in enumerate(recipes):
        if recipe and (fitter := _taker(recipe)):
            alike[fitter, recipe.scaled, recipe.imputed][index] = recipe
    shared = design.Design(data)
    return [
        _Team(fitter.name, list(taken), work)
        for (fitter, _, _), taken in alike.items()
        if (work := fitter.start(shared, list(taken.values()), probe))
    ]


def _advice(recipe: Recipe | None) -> tuple[Finding, ...]:
    if recipe is None or _taker(recipe):
        return ()
    return tuple(finding for fitter in FAST_FITTERS if (finding := fitter.advice(recipe)))
