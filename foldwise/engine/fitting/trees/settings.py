"""Read scikit-learn's trees, forests and bagged trees as one thing: trees grown on samples."""

import math
from dataclasses import dataclass
from typing import Any

from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldwise.engine.fitting.fast import changed
from foldwise.engine.fitting.trees.records import Rules

TREES = DecisionTreeClassifier, DecisionTreeRegressor
FORESTS = RandomForestClassifier, RandomForestRegressor
BAGS = {BaggingClassifier: DecisionTreeClassifier, BaggingRegressor: DecisionTreeRegressor}
CRITERIA = {"squared_error", "gini", "entropy", "log_loss"}
GROWING = {"criterion", "max_depth", "min_samples_split", "min_samples_leaf", "max_features"}
SAMPLING = {"n_estimators", "bootstrap", "max_samples"}
BAGGING = {"estimator", "max_features", "bootstrap_features"}
NO_LIMIT = 2**31


@dataclass(frozen=True)
class Settings:
    tree: Any
    """The estimator that holds the parameters of each tree."""
    members: int = 1
    bootstrap: bool = False
    max_samples: float | None = None
    member_features: float = 1.0
    bootstrap_features: bool = False

    def draws(self, rows: int) -> int:
        """How many of the training rows each member draws."""
        return rows if self.max_samples is None else _how_many(self.max_samples, rows)

    def width(self, columns: int) -> int:
        """How many of the columns each member is given."""
        return _how_many(self.member_features, columns)

    def rules(self, rows: int, width: int, classes: int) -> Rules:
        entropy = self.tree.criterion in ("entropy", "log_loss")
        return Rules(
            max_depth=min(self.tree.max_depth or NO_LIMIT, NO_LIMIT),
            min_split=_at_least(self.tree.min_samples_split, rows),
            min_leaf=_at_least(self.tree.min_samples_leaf, rows),
            max_features=min(_max_features(self.tree.max_features, width), width),
            classes=classes,
            by_class=entropy or classes > 2,
            entropy=entropy,
        )


def settings_of(estimator: Any) -> Settings | None:
    """None unless the kernel honours every parameter, with `random_state` set aside."""
    if type(estimator) in TREES:
        return Settings(estimator) if _grows_plainly(estimator, set()) else None
    if type(estimator) in FORESTS:
        refused = estimator.max_samples is not None and not estimator.bootstrap
        if refused or not _grows_plainly(estimator, SAMPLING):
            return None
        return Settings(
            estimator, estimator.n_estimators, estimator.bootstrap, estimator.max_samples
        )
    return _bag_settings(estimator) if type(estimator) in BAGS else None


def _bag_settings(bag: Any) -> Settings | None:
    tree = BAGS[type(bag)]() if bag.estimator is None else bag.estimator
    if type(tree) is not BAGS[type(bag)] or not _grows_plainly(tree, set()):
        return None
    if not _changes_only(bag, SAMPLING | BAGGING):
        return None
    return Settings(
        tree,
        bag.n_estimators,
        bag.bootstrap,
        bag.max_samples,
        bag.max_features,
        bag.bootstrap_features,
    )


def _grows_plainly(estimator: Any, others: set[str]) -> bool:
    return estimator.criterion in CRITERIA and _changes_only(estimator, GROWING | others)


def _changes_only(estimator: Any, names: set[str]) -> bool:
    return changed(estimator) <= names | {"random_state"}


def _how_many(amount: float, among: int) -> int:
    """scikit-learn reads an int as a count, and a float as a share."""
    return amount if isinstance(amount, int) else max(1, int(amount * among))


def _at_least(amount: float, rows: int) -> int:
    return min(amount, NO_LIMIT) if isinstance(amount, int) else math.ceil(amount * rows)


def _max_features(amount: str | float | None, width: int) -> int:
    if isinstance(amount, str):
        return max(1, int(math.sqrt(width) if amount == "sqrt" else math.log2(width)))
    return width if amount is None else _how_many(amount, width)
