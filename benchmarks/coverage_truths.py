"""The true value of each estimand, from scikit-learn's fits and many fresh rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import cycle, islice
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold

from benchmarks.coverage_populations import LEARNERS, POPULATIONS, Learner, Population, Rows
from foldwise.engine.metrics import METRICS
from foldwise.engine.outcomes import Prediction, Target

SEED = 20_000
TRAINING_SETS = 200
NEW_ROWS = 4000
LOGGED_TRAINING_ROWS = 300
LOGGED_NEW_ROWS = 500_000
MAIN_TERMS = ("loss", "bias_plus_noise", "variance")

Scores = dict[str, float]


def fit(learner: Learner, population: Population, rows: Rows) -> Any:
    model = learner.kind(population)(**learner.params)
    if hasattr(model, "random_state"):
        model.random_state = SEED
    if population.classes and np.ptp(rows.target) == 0:
        model = DummyClassifier()
    elif learner.grid:
        folds = (StratifiedKFold if population.classes else KFold)(5)
        scoring = "accuracy" if population.classes else "neg_mean_squared_error"
        model = GridSearchCV(model, learner.grid, scoring=scoring, cv=folds)
    return model.fit(rows.features[:, learner.columns], rows.target)


def predict(model: Any, learner: Learner, population: Population, rows: Rows) -> Prediction:
    features = rows.features[:, learner.columns]
    if not population.classes:
        return Prediction(model.predict(features))
    probabilities = np.zeros((len(features), population.classes))
    probabilities[:, model.classes_] = model.predict_proba(features)
    return Prediction(probabilities.argmax(axis=1).astype(np.int32), probabilities)


def target_of(population: Population, values: np.ndarray) -> Target:
    if not population.classes:
        return Target(values)
    names = tuple(map(str, range(population.classes)))
    return Target(values.astype(np.int32), names, 1 if population.classes == 2 else None)


def score(
    model: Any, learner: Learner, population: Population, rows: Rows, metrics: Sequence[str]
) -> Scores:
    target, prediction = (
        target_of(population, rows.target),
        predict(model, learner, population, rows),
    )
    return {name: METRICS[name].score(target, prediction) for name in metrics}


def expected_scores(
    learner: Learner,
    population: Population,
    sizes: Sequence[int],
    metrics: Sequence[str],
    part: str | None = None,
) -> Scores:
    """The score on new rows, averaged over training sets that take these sizes in turn."""
    rng, found = np.random.default_rng(SEED), []
    for size in islice(cycle(sizes), TRAINING_SETS):
        model = fit(learner, population, population.draw(rng, size))
        new = population.draw(rng, max(NEW_ROWS, 2 * size)).within(part)
        found.append(list(score(model, learner, population, new, metrics).values()))
    return dict(zip(metrics, np.nanmean(found, axis=0).tolist(), strict=True))


def expected_terms(
    learner: Learner,
    population: Population,
    size: int,
    metrics: Sequence[str],
    part: str | None = None,
    resampled: bool = False,
) -> dict[str, Scores]:
    """By metric, then by term, from pairs of fits on two training sets, or two resamples of one."""
    rng, found = np.random.default_rng(SEED), {name: [] for name in metrics}
    for _ in range(TRAINING_SETS):
        new = population.draw(rng, NEW_ROWS // 2).within(part)
        sets = [population.draw(rng, size) for _ in range(2)]
        if resampled:
            sets = [sets[0].take(drawn) for drawn in rng.integers(size, size=(2, size))]
        models = [fit(learner, population, rows) for rows in sets]
        pair = [predict(model, learner, population, new) for model in models]
        for name in metrics:
            found[name].append(
                (_terms_of_many if population.classes > 2 else _terms)(name, new, pair)
            )
    return {
        name: {term: float(np.mean([each[term] for each in pairs])) for term in pairs[0]}
        for name, pairs in found.items()
    }


def _terms(metric: str, new: Rows, pair: Sequence[Prediction]) -> Scores:
    """For labels of 0 and 1, Kohavi and Wolpert's terms are those of squared error."""
    first, second = (
        each.probabilities[:, 1] if metric == "brier" else each.values for each in pair
    )
    variance = np.mean((first - second) ** 2) / 2
    shared = np.mean((first - new.target) * (second - new.target))
    return {
        "loss": shared + variance,
        "bias_plus_noise": shared,
        "variance": variance,
        "bias": np.mean((first - new.signal) * (second - new.signal)),
        "noise": np.mean((new.target - new.signal) ** 2),
    }


def _terms_of_many(metric: str, new: Rows, pair: Sequence[Prediction]) -> Scores:
    """Sums over the classes, each against the rest. One wrong label is wrong for two of them."""
    by_class = []
    for label in range(pair[0].probabilities.shape[1]):
        against_rest = [
            Prediction(1.0 * (each.values == label), each.probabilities[:, [0, label]])
            for each in pair
        ]
        by_class.append(_terms(metric, replace(new, target=new.target == label), against_rest))
    share = 0.5 if metric == "error_rate" else 1
    return {term: share * sum(each[term] for each in by_class) for term in MAIN_TERMS}


@cache
def logged_model(population_name: str, learner_name: str) -> Any:
    """Fitted once. Learners of one feature are all fitted on the first, so as to be equal."""
    population, learner = POPULATIONS[population_name], LEARNERS[learner_name]
    rows = population.draw(np.random.default_rng(SEED), LOGGED_TRAINING_ROWS)
    return fit(
        learner if learner.columns == slice(None) else LEARNERS["first-feature"], population, rows
    )


def logged_scores(
    population_name: str, learner_name: str, metrics: Sequence[str], part: str | None
) -> Scores:
    population, model = POPULATIONS[population_name], logged_model(population_name, learner_name)
    new = population.draw(np.random.default_rng(SEED + 1), LOGGED_NEW_ROWS).within(part)
    return score(model, LEARNERS[learner_name], population, new, metrics)
