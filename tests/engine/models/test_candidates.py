import json
import sys

import numpy as np
import pytest
from sklearn.preprocessing import KBinsDiscretizer, PolynomialFeatures, SplineTransformer

from foldwise.contracts.models import Model
from foldwise.engine import models
from foldwise.engine.models import allowed
from foldwise.engine.outcomes import Outputs
from tests.support.fitting import checked, fit, make_data

RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(30, 4))
COLUMNS = {"age": np.array([np.nan, *range(29)]), "town": np.array(list("abc") * 10)}
RAW = make_data(COLUMNS, np.arange(30) % 2, ["-1", "+1"])
CLEAN = make_data(NUMBERS, np.arange(30) % 2, ["-1", "+1"])
FILLED, ENCODED = "Gaps filled with the training mean: age", "One-hot encoded: town"


def spec(name, /, *steps, **params):
    return {"estimator": name, "params": params} | ({"steps": list(steps)} if steps else {})


STEPS = [["fill", spec("SimpleImputer", strategy="median")], ["fit", spec("GaussianNB")]]
IMPUTING = {"estimator": "Pipeline", "params": {"steps": STEPS}}


def last_step(model, data=CLEAN):
    return checked(model, data)[-1].procedure.steps[-1]


def test_a_grid_expands_in_the_order_listed_and_reaches_steps():
    grid = {"pca__n_components": [2, 1], "C": [10, 1]}
    candidates = checked(spec("SVC", spec("PCA")) | {"grid": grid}, CLEAN)
    built = [candidate.procedure.steps for candidate in candidates]
    expected = [(2, 10), (2, 1), (1, 10), (1, 1)]
    assert [tuple(candidate.params.values()) for candidate in candidates] == expected
    assert [(pca.n_components, svc.C) for pca, svc in built] == expected


def test_a_grid_reaches_within_an_estimator_that_it_also_chooses():
    grid = {"estimator__C": [7], "estimator": [spec("SVC"), spec("LinearSVC")]}
    inner = last_step(spec("BaggingClassifier") | {"grid": grid}).estimator
    assert (type(inner).__name__, inner.C) == ("LinearSVC", 7)


def test_a_grid_reaches_a_parameter_that_lightgbm_takes_as_a_keyword():
    assert (
        last_step(spec("LGBMClassifier") | {"grid": {"max_bin": [7]}}).get_params()["max_bin"] == 7
    )


@pytest.mark.parametrize("label", ["+1", "1", 1, 1.0])
def test_a_label_is_found_by_spelling_or_by_value(label):
    model = spec("DummyClassifier", strategy="constant", constant=label)
    assert set(fit(model, CLEAN).prediction.values) == {1}


def test_json_stands_in_for_tuples_infinity_and_scoring_functions():
    steps = spec("MinMaxScaler", feature_range=[-1, 1]), spec("SelectKBest", score_func="chi2")
    [candidate] = checked(spec("LogisticRegression", *steps, C="inf"), CLEAN)
    scaler, selector, final = candidate.procedure.steps
    assert (scaler.feature_range, selector.score_func.__name__) == ((-1, 1), "chi2")
    assert np.isposinf(final.C)


@pytest.mark.parametrize(
    ("model", "added"),
    [
        (spec("SVC"), [FILLED, ENCODED]),
        (spec("SVC", spec("StandardScaler")), [FILLED, ENCODED]),
        (spec("SVC", spec("StandardScaler"), spec("KNNImputer")), [ENCODED]),
        (spec("RandomForestClassifier"), [ENCODED]),
        (spec("RandomForestClassifier", spec("PCA")), [FILLED, ENCODED]),
        (spec("BaggingClassifier"), [ENCODED]),
        (spec("BaggingClassifier", estimator=spec("SVC")), [FILLED, ENCODED]),
        (spec("OneVsRestClassifier", estimator=IMPUTING), [ENCODED]),
        (spec("OneVsOneClassifier", estimator=IMPUTING), [ENCODED]),
        (spec("StackingClassifier", estimators=[["a", IMPUTING]]), [ENCODED]),
        (
            spec("StackingClassifier", estimators=[["a", IMPUTING]], passthrough=True),
            [FILLED, ENCODED],
        ),
        (spec("XGBClassifier"), [ENCODED]),
        (spec("XGBClassifier", enable_categorical=True), []),
        (spec("LGBMClassifier"), []),
        (spec("HistGradientBoostingClassifier"), []),
        (spec("HistGradientBoostingClassifier", max_bins=2), [ENCODED]),
        (spec("SVC", spec("OneHotEncoder", handle_unknown="ignore")), []),
    ],
)
def test_only_what_the_model_cannot_take_is_added(model, added):
    assert models.preprocessing(checked(model, RAW)[0].procedure) == added
    assert fit(model, RAW).error is None


@pytest.mark.parametrize(
    "step",
    [
        PolynomialFeatures(3),
        PolynomialFeatures([2, 3], include_bias=False),
        PolynomialFeatures(9, interaction_only=True),
        SplineTransformer(4, 2),
        SplineTransformer(include_bias=False),
        KBinsDiscretizer(3),
    ],
    ids=repr,
)
def test_the_predicted_width_is_the_width_made(step):
    params = {key: value for key, value in step.get_params().items() if key != "dtype"}
    [candidate] = checked(spec("SVC", spec(type(step).__name__, **params)), CLEAN)
    assert candidate.procedure.width == step.fit_transform(NUMBERS).shape[1]


@pytest.mark.parametrize(
    ("model", "dimension"),
    [
        (spec("LogisticRegression", spec("StandardScaler")), 5),
        (spec("SVC", spec("PolynomialFeatures", include_bias=False), kernel="linear"), 15),
        (spec("SVC"), None),
        (spec("LogisticRegression", spec("SelectKBest", k=1)), None),
    ],
)
def test_only_hyperplanes_in_fixed_columns_have_a_vc_dimension(model, dimension):
    assert models.vc_dimension(checked(model, CLEAN)[0], CLEAN) == dimension


def test_what_a_model_can_give():
    def outputs(name):
        return checked(spec(name), CLEAN)[0].outputs

    assert outputs("SVC") == Outputs.VALUES | Outputs.SCORES
    assert Outputs.MEMBERS in outputs("RandomForestClassifier")
    assert Outputs.MEMBERS not in outputs("AdaBoostClassifier")
    assert models.task_of(Model(estimator="Ridge"), "") == "regression"


@pytest.mark.parametrize("name", ["XGBClassifier", "LGBMClassifier"])
def test_boosters_use_one_thread_and_print_nothing(name, capfd):
    assert last_step(spec(name)).n_jobs == 1
    assert fit(spec(name, n_estimators=2), CLEAN).error is None
    assert capfd.readouterr() == ("", "")


def test_the_catalog_is_strict_json_and_offers_nothing_reserved():
    entries = {entry.name: entry for entry in models.estimator_entries()}
    json.dumps([entry.params for entry in entries.values()], allow_nan=False)
    roles = [entries[name].role for name in ("SVC", "SVR", "RFE", "Pipeline")]
    assert roles == ["classifier", "regressor", "transformer", "composite"]
    assert not any({"n_jobs", "memory", "verbose"} & {*each.params} for each in entries.values())


PLUGIN = """
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

class Quantile(RegressorMixin, BaseEstimator):
    def __init__(self, share=0.5):
        self.share = share

    def fit(self, rows, target):
        self.value_ = np.quantile(target, self.share)
        return self

    def predict(self, rows):
        return np.full(len(rows), self.value_)
"""


def test_an_installed_package_adds_its_estimators(tmp_path, monkeypatch, request):
    (tmp_path / "house_models.py").write_text(PLUGIN)
    (information := tmp_path / "house_models-1.dist-info").mkdir()
    (information / "METADATA").write_text("Name: house-models\nVersion: 1\n")
    entry = "[foldwise.estimators]\nHouseQuantile = house_models:Quantile\n"
    (information / "entry_points.txt").write_text(entry)
    monkeypatch.syspath_prepend(tmp_path)
    allowed._added.cache_clear()
    request.addfinalizer(allowed._added.cache_clear)
    request.addfinalizer(lambda: sys.modules.pop("house_models"))

    made = fit(spec("HouseQuantile", share=1), make_data(NUMBERS, np.arange(30)))
    assert set(made.prediction.values) == {29}
    [listed] = [entry for entry in models.estimator_entries() if entry.name == "HouseQuantile"]
    assert (listed.role, listed.params) == ("regressor", {"share": 0.5})
