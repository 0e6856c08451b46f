"""Decision trees, random forests and bagged trees, on columns that are sorted once for a job."""

from collections.abc import Sequence

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from foldwise.contracts.findings import Finding, info
from foldwise.engine.data import Data, Feature
from foldwise.engine.fits import Split
from foldwise.engine.fitting.design import Design
from foldwise.engine.fitting.fast import Answers, FastFitter, Probe, Recipe, SharedWork
from foldwise.engine.fitting.predictions import from_probabilities
from foldwise.engine.fitting.trees.ensemble import member_predictions
from foldwise.engine.fitting.trees.settings import Settings, settings_of
from foldwise.engine.fitting.trees.training import SortedTable, Training
from foldwise.engine.outcomes import Outputs, Prediction, Target

# scikit-learn squares the target without centring it. Where its mean is more than this many
# standard deviations, rounding starts to shape the tree, and only scikit-learn gives that tree.
LARGEST_OFFSET = 1e4
LARGEST_LABEL = 1e100
# Keeping a column sorted costs about this many times less than sorting it when it is drawn.
SORTING_COST = 40


def _accepts(recipe: Recipe) -> bool:
    return settings_of(recipe.estimator) is not None and recipe.estimator.random_state is None


def _advice(recipe: Recipe) -> Finding | None:
    if settings_of(recipe.estimator) is None or recipe.estimator.random_state is None:
        return None
    return info(
        "explicit_random_state",
        f"{recipe.candidate.name} sets random_state, so scikit-learn itself fitted it, to give "
        "that seed's very numbers. Leaving it out is several times faster, and the job's seed "
        "still makes the report repeatable.",
    )


def _start(design: Design, recipes: Sequence[Recipe], probe: Probe) -> SharedWork | None:
    table = SortedTable(design, recipes[0].scaled, recipes[0].imputed)
    settings = [each for recipe in recipes if (each := settings_of(recipe.estimator))]

    def fit_predict(splits: Sequence[Split], outputs: Outputs) -> Answers:
        wanted = [outputs & recipe.candidate.outputs for recipe in recipes]
        by_split = [_fit_split(table, settings, split, wanted) for split in splits]
        return [[fits[index] for fits in by_split] for index in range(len(recipes))]

    trees = sum(each.members for each in settings)
    return SharedWork(
        fit_predict, batch_size=int(np.clip(200_000 // (trees * design.data.rows), 1, 64))
    )


def _fit_split(
    table: SortedTable, settings: Sequence[Settings], split: Split, outputs: Sequence[Outputs]
) -> list[Prediction | None]:
    training, classes = table.training(split), len(table.design.data.target.classes)
    sound = _is_sound(training, split, classes)
    return [
        _fit(training, each, classes, split, wanted) if sound and _suits(training, each) else None
        for each, wanted in zip(settings, outputs, strict=True)
    ]


def _is_sound(training: Training, split: Split, classes: int) -> bool:
    """False where scikit-learn would refuse the rows, or rounding would decide its tree."""
    labels = training.labels[training.copies]
    if not len(labels) or not len(training.columns):
        return False
    too_large = np.isinf(training.features.numbers)
    if too_large.any() and too_large[:, np.r_[training.copies, split.predict]].any():
        return False
    if classes:
        return bool(labels.min() < labels.max())
    if np.abs(labels).max() > LARGEST_LABEL:
        return False
    return bool(abs(labels.mean()) <= LARGEST_OFFSET * labels.std())


def _suits(training: Training, settings: Settings) -> bool:
    rows, columns = len(training.copies), len(training.columns)
    width = settings.width(columns)
    if width > columns or (settings.draws(rows) > rows and not settings.bootstrap):
        return False
    return (
        len(training.features.numbers) <= SORTING_COST * settings.rules(rows, width, 0).max_features
    )


def _fit(
    training: Training, settings: Settings, classes: int, split: Split, outputs: Outputs
) -> Prediction:
    total, kept = np.zeros((len(split.predict), max(classes, 1))), []
    for leaves in member_predictions(training, settings, classes, split.predict, split.seed):
        total += leaves
        if Outputs.MEMBERS in outputs:
            kept.append(leaves if classes else leaves[:, 0])
    mean, members = total / settings.members, np.stack(kept, axis=1) if kept else None
    if classes:
        return from_probabilities(mean, outputs, members)
    return Prediction(values=mean[:, 0], members=members)


def _warm_up() -> None:
    rows = np.arange(2)
    data = Data(Target(rows * 1.0), (Feature("x"),), lambda: np.eye(2, 1), rows)
    split = Split(np.ones(2, dtype=np.uint8), rows, (0,))
    table = SortedTable(Design(data), scaled=False, imputed=False)
    _fit_split(table, [Settings(DecisionTreeRegressor())], split, [Outputs.VALUES])


FITTER = FastFitter("trees", _accepts, _start, _warm_up, _advice)
