"""A request of each kind for the API's documentation. Each runs as it stands."""

from typing import Any

# An invented class of 24 students.
HOURS = [9, 2, 14, 6, 11, 4, 16, 1, 8, 13, 5, 18, 3, 10, 15, 7, 12, 17, 2, 9, 6, 14, 4, 11]
MARKS = [
    61, 38, 79, 57, 64, 41, 81, 35, 52, 77, 50, 86, 46, 69, 74, 62, 75, 88, 33, 56, 48, 72, 49, 58,
]  # fmt: skip
PASSED = ["yes" if mark >= 60 else "no" for mark in MARKS]
MARKED = {"data": {"hours": HOURS, "mark": MARKS}, "target": "mark"}
GRADED = {"data": {"hours": HOURS, "passed": PASSED}, "target": "passed"}

REQUESTS: dict[str, dict[str, Any]] = {
    "cross_validation": {
        **MARKED,
        "models": [{"estimator": "LinearRegression"}, {"estimator": "KNeighborsRegressor"}],
        "resampling": {"scheme": "kfold", "folds": 4, "repeats": 3},
    },
    "decomposition": {
        **MARKED,
        "models": [{"estimator": "DecisionTreeRegressor", "grid": {"max_depth": [1, 2, 4]}}],
    },
    "bootstrap": {
        **GRADED,
        "models": [{"estimator": "GaussianNB"}],
        "metrics": ["accuracy"],
        "resampling": {"scheme": "bootstrap", "rounds": 50},
    },
    "predictions": {
        "data": {"passed": PASSED, "chance": [hours / 20 for hours in HOURS]},
        "target": "passed",
        "models": [{"name": "forecast", "probabilities": {"yes": "chance"}}],
        "metrics": ["roc_auc", "accuracy", "brier"],
        "metadata": {"release": "2.4"},
    },
    "learning_curve": {
        **MARKED,
        "models": [{"estimator": "LinearRegression"}],
        "train_sizes": [6, 10, 14, 18],
        "resampling": {"scheme": "kfold", "folds": 4, "repeats": 3},
    },
    "selection": {
        **MARKED,
        "models": [
            {
                "steps": [{"estimator": "StandardScaler"}],
                "estimator": "Ridge",
                "grid": {"alpha": [0.1, 1, 10]},
            }
        ],
        "resampling": {"scheme": "kfold", "folds": 4},
        "inner_folds": 3,
    },
    "permutation_test": {
        **MARKED,
        "models": [{"estimator": "LinearRegression"}],
        "resampling": {"scheme": "kfold", "folds": 4},
        "permutations": 99,
    },
}

EXAMPLES = {
    kind: {"summary": kind, "value": {"kind": kind, **request}}
    for kind, request in REQUESTS.items()
}
