"""The work that is timed, and how many times faster than its peer Foldwise should do it."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from benchmarks.speed_tables import ADULT, HOUSING, Table

RESAMPLES = 2000
ALPHAS = {"alpha": np.logspace(-3, 3, 50).tolist()}
KS = {"n_neighbors": list(range(1, 31))}


@dataclass(frozen=True)
class Case:
    work: Literal["decomposition", "folds", "leave_one_out", "interval"]
    name: str
    """The estimator, or for an interval the metric."""
    table: Table
    target: float
    params: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)
    scaled: bool = False
    rounds: int = 200
    repeats: int = 1

    @property
    def title(self) -> str:
        work = {
            "decomposition": f"Decomposition, {self.rounds} rounds",
            "folds": "10-fold" if self.repeats == 1 else f"{self.repeats} x 10-fold",
            "leave_one_out": "Leave-one-out",
            "interval": f"{RESAMPLES:,}-resample interval",
        }[self.work]
        details = [f"{name}={value}" for name, value in self.params.items()]
        details += [f"{len(values)} values of {name}" for name, values in self.grid.items()]
        return ", ".join([f"{work}: {self.name}", *details, *["scaler"] * self.scaled])

    @property
    def metric(self) -> str:
        if self.work == "interval":
            return self.name
        if not self.table.classify:
            return "mse"
        return "error_rate" if self.work == "decomposition" else "accuracy"

    def request(self, dataset: str, seed: int) -> dict[str, Any]:
        request = {"dataset": dataset, "target": "y", "metrics": [self.metric], "seed": seed}
        if self.work == "interval":
            logged = {"score": "score"} if self.name == "roc_auc" else {"prediction": "label"}
            interval = {"method": "percentile", "resamples": RESAMPLES}
            return request | {"kind": "predictions", "models": [logged], "interval": interval}
        steps = [{"estimator": "StandardScaler"}] * self.scaled
        model = {"estimator": self.name, "params": self.params, "grid": self.grid, "steps": steps}
        request |= {"models": [model], "resampling": self._resampling()}
        if self.work == "decomposition":
            return request | {"kind": "decomposition"}
        return request | {"kind": "cross_validation", "train_scores": False}

    def _resampling(self) -> dict[str, Any]:
        if self.work == "decomposition":
            return {"scheme": "bootstrap", "rounds": self.rounds}
        if self.work == "folds":
            return {"scheme": "kfold", "folds": 10, "repeats": self.repeats}
        return {"scheme": "leave_one_out"}


NUMBERS, CLASSES = Table("numbers", 20_000), Table("classes", 20_000)
MANY_NUMBERS, MANY_CLASSES = Table("numbers", 100_000), Table("classes", 100_000)
SEEDED = {"random_state": 0}

SHARED_WORK = [
    Case("decomposition", "Ridge", MANY_NUMBERS, 4),
    Case("decomposition", "Ridge", MANY_NUMBERS, 4, scaled=True),
    Case("decomposition", "LogisticRegression", MANY_CLASSES, 4),
    Case("decomposition", "LogisticRegression", MANY_CLASSES, 4, scaled=True),
    Case("decomposition", "KNeighborsRegressor", NUMBERS, 25),
    Case("decomposition", "KNeighborsClassifier", CLASSES, 25),
    Case("decomposition", "KNeighborsRegressor", NUMBERS, 8, scaled=True),
    Case("decomposition", "KNeighborsClassifier", CLASSES, 8, scaled=True),
    Case("decomposition", "DecisionTreeRegressor", NUMBERS, 10),
    Case("decomposition", "DecisionTreeClassifier", CLASSES, 10),
    Case("decomposition", "BaggingRegressor", NUMBERS, 10),
    Case("folds", "RandomForestRegressor", NUMBERS, 5),
    Case("folds", "RandomForestClassifier", CLASSES, 2),
    Case("leave_one_out", "Ridge", Table("numbers", 5_000), 30),
    Case("folds", "Ridge", NUMBERS, 15, grid=ALPHAS),
    Case("folds", "KNeighborsClassifier", CLASSES, 15, grid=KS),
]
OTHERS = [
    Case("interval", "roc_auc", Table("scores", 100_000), 8),
    Case("interval", "f1", Table("scores", 1_000_000), 8),
    Case("folds", "SVC", Table("classes", 8_000), 0.9),
    Case("folds", "HistGradientBoostingClassifier", CLASSES, 0.9, SEEDED),
    Case("folds", "MLPClassifier", Table("classes", 8_000), 0.9, SEEDED | {"max_iter": 50}),
    Case("folds", "LogisticRegression", Table("classes", 150, 4), 0.5, repeats=3),
]


def _on_real_table(case: Case) -> Case:
    rows = case.table.rows if case.work == "leave_one_out" else None
    table = Table(ADULT if case.table.classify else HOUSING, rows)
    return replace(case, table=table, target=case.target / 2)


# Without a scaler, logistic regression does not converge on the census table.
REAL_TABLES = [
    _on_real_table(case)
    for case in [
        *SHARED_WORK,
        Case("decomposition", "BaggingClassifier", CLASSES, 10),
        Case("folds", "KNeighborsRegressor", NUMBERS, 15, grid=KS),
    ]
    if case.scaled or case.name != "LogisticRegression"
]
CASES = SHARED_WORK + OTHERS + REAL_TABLES
