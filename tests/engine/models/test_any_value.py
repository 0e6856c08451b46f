"""Whatever JSON stands in a parameter, checking ends in a candidate or a 422."""

from contextlib import suppress

import numpy as np
import pytest

from foldwise.contracts.problems import Invalid
from foldwise.engine import fitting, models
from tests.support.fitting import checked, make_data

COLUMNS = {"x": np.array([1, 2, np.nan, 4]), "town": np.array(list("aabb"))}
DATA = make_data(COLUMNS, [0, 1, 0, 1], "ab")
TREE = {"estimator": "DecisionTreeClassifier"}
VALUES = [None, True, -1, 10**30, 0.5, "x", [], [None, "x"], [[1], {}], {"x": []}, TREE]
REQUIRED = {
    "estimator": TREE,
    "estimators": [["a", TREE]],
    "steps": [["a", {"estimator": "PCA"}]],
    "transformer_list": [["a", {"estimator": "PCA"}]],
    "transformers": [["a", "passthrough", [0]]],
}
ENTRIES = {entry.name: entry for entry in models.estimator_entries()}
# Those whose parameters Foldwise itself reads.
READ = """BaggingClassifier ColumnTransformer DummyClassifier HistGradientBoostingClassifier
    KBinsDiscretizer LogisticRegression OrdinalEncoder PolynomialFeatures Ridge SimpleImputer
    SplineTransformer VotingClassifier""".split()  # noqa: SIM905


def try_every_value(entry):
    base = {key: value for key, value in REQUIRED.items() if key in entry.params}
    for name in entry.params:
        for value in VALUES:
            part = {"estimator": entry.name, "params": base | {name: value}}
            predicts = entry.role in ("classifier", "regressor")
            with suppress(Invalid):
                [candidate] = checked(part if predicts else TREE | {"steps": [part]}, DATA)
                assert isinstance(fitting.shares_work(DATA, candidate), bool)
                assert len(models.preprocessing(candidate.procedure)) <= 2


@pytest.mark.parametrize("name", READ)
def test_parameters_that_foldwise_reads(name):
    try_every_value(ENTRIES[name])


@pytest.mark.long
@pytest.mark.parametrize("name", ENTRIES)
def test_the_whole_catalog(name):
    try_every_value(ENTRIES[name])
