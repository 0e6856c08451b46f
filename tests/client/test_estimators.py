import json

import numpy as np
import pytest
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from foldwise import declare
from foldwise.client import NotDeclarable
from foldwise.client.estimators import declare_all, step_names


def test_only_the_settings_that_change_a_result_are_sent():
    forest = RandomForestClassifier(np.int64(7), n_jobs=-1, verbose=2, class_weight={0: 1, 1: 5})
    assert json.loads(json.dumps(declare(forest))) == {
        "estimator": "RandomForestClassifier",
        "params": {"n_estimators": 7, "class_weight": {"0": 1, "1": 5}},
    }


def test_a_fitted_estimator_is_declared_as_an_unfitted_one():
    assert declare(Ridge(2).fit([[0], [1]], [0, 1])) == declare(Ridge(2))


@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        (SimpleImputer(), {}),
        (LogisticRegression(C=np.inf), {"C": "inf"}),
        (RidgeCV(alphas=np.array([1.0, 2.0])), {"alphas": [1.0, 2.0]}),
        (SelectKBest(chi2), {"score_func": "chi2"}),
        # Equal to the default of 1.0 in Python, yet one feature and not all of them.
        (RandomForestRegressor(max_features=1), {"max_features": 1}),
    ],
)
def test_values_that_json_lacks_get_their_declarative_spelling(estimator, params):
    assert declare(estimator)["params"] == params


def test_a_grid_follows_a_pipelines_steps_to_their_new_names():
    steps = [("a", StandardScaler()), ("skip", "passthrough"), ("b", StandardScaler())]
    pipeline = Pipeline([*steps, ("fit", Ridge())])
    model = declare(pipeline, grid={"b__with_mean": [True, False], "fit__alpha": np.arange(1, 3)})
    assert [step["estimator"] for step in model["steps"]] == ["StandardScaler"] * 2
    assert model["grid"] == {"standardscaler-2__with_mean": [True, False], "alpha": [1, 2]}


def test_steps_are_named_as_make_pipeline_names_them():
    steps = [StandardScaler(), SimpleImputer(), StandardScaler(), Ridge()]
    names = step_names([type(step).__name__ for step in steps])
    assert names == list(make_pipeline(*steps).named_steps)


def test_a_subclass_with_the_name_of_its_base_is_not_passed_off_as_the_base():
    lookalike = type("Ridge", (Ridge,), {"__module__": "mine"})
    with pytest.raises(NotDeclarable, match=r"Pipeline.steps\['ridge'\].* mine.Ridge"):
        declare(make_pipeline(StandardScaler(), lookalike()))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (make_pipeline(FunctionTransformer(lambda x: x), Ridge()), r"FunctionTransformer\.func"),
        (ColumnTransformer([("n", "drop", make_column_selector())]), r"\['n'\].*Call it on your"),
        (GridSearchCV(Ridge(), {"alpha": [1]}), "to `select`"),
        (RidgeCV(cv=KFold(3)), r"RidgeCV\.cv is 'KFold'"),
        (Ridge(random_state=np.random.RandomState(0)), "whole number"),
        (OneHotEncoder(dtype=np.int8), r"OneHotEncoder\.dtype is 'int8'"),
        (Ridge, "not an estimator object"),
        (Pipeline([("fit", "passthrough")]), "no estimator"),
    ],
)
def test_what_cannot_be_sent_is_named(estimator, message):
    with pytest.raises(NotDeclarable, match=message):
        declare(estimator)


@pytest.mark.parametrize(
    "models", ["Ridge", make_pipeline(StandardScaler(), Ridge()), declare(Ridge())]
)
def test_one_model_in_place_of_a_list_is_not_taken_apart(models):
    with pytest.raises(NotDeclarable, match=r"models=\[model\]"):
        declare_all(models, "estimator")


@pytest.mark.parametrize("columns", [["VF", "F"], ("VF", "F"), np.array(["VF", "F"])])
def test_listed_probabilities_are_each_named_for_their_class(columns):
    assert declare_all({"m": {"probabilities": columns}}, "prediction") == [
        {"name": "m", "probabilities": {"VF": "VF", "F": "F"}}
    ]
