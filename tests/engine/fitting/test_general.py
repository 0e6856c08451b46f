import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from foldwise.engine import models
from foldwise.engine.fitting import reading
from foldwise.engine.models.nesting import name_of
from foldwise.engine.outcomes import Outputs, Target
from tests.support.awkward import SCALER, awkward_columns
from tests.support.fitting import (
    EVERYTHING,
    checked,
    every_third,
    fit,
    fits,
    make_data,
    resampled,
    split_of,
)

ROWS = 90
RANDOM = np.random.default_rng(0)
COLUMNS, SIGNAL = awkward_columns(RANDOM, ROWS, ["gaps", "text", "rare_level"])
LABELS = np.digitize(SIGNAL + RANDOM.normal(size=ROWS), [-0.5, 1])
NAMES = np.array(["ant", "bee", "cat"])
THREE = make_data(COLUMNS, LABELS, NAMES.tolist())
TWO = make_data(COLUMNS, LABELS > 0, ["no", "yes"])
NUMBERS = make_data(COLUMNS, SIGNAL)
FRAME = pd.DataFrame(COLUMNS)
TEXT = ["colour", "size", "rare"]
# Row 1 has the only "rare", so it is a level that training never sees.
SPLIT = split_of(resampled(ROWS, RANDOM).counts * (np.arange(ROWS) != 1))


def usual(numbers=None):
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer([("n", numbers or SimpleImputer(), list("abc")), ("t", one_hot, TEXT)])


def spec(estimator, /, **params):
    return {"estimator": estimator, "params": params}


def by_column(*transformers, **params):
    listed = [[f"part{index}", *each] for index, each in enumerate(transformers)]
    return [spec("ColumnTransformer", transformers=listed, **params)]


ONE_HOT = spec("OneHotEncoder", handle_unknown="ignore")
FILL = spec("SimpleImputer", strategy="constant", fill_value="missing")
FILL_AND_ENCODE = spec("Pipeline", steps=[["fill", FILL], ["encode", ONE_HOT]])
ORDINAL = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
TWINS = {
    "default preprocessing": (spec("LogisticRegression"), [usual(), LogisticRegression()]),
    "a scaler comes after it": (
        spec("KNeighborsClassifier") | {"steps": SCALER},
        [usual(), StandardScaler(), KNeighborsClassifier()],
    ),
    "a forest takes gaps": (
        spec("RandomForestClassifier", n_estimators=5, random_state=3),
        [usual("passthrough"), RandomForestClassifier(5, random_state=3)],
    ),
    "the split's seed": (
        spec("MLPClassifier", hidden_layer_sizes=[4], max_iter=5),
        [usual(), MLPClassifier((4,), max_iter=5, random_state=SPLIT.seed)],
    ),
    "its own imputer": (
        spec("LogisticRegression") | {"steps": [spec("SimpleImputer", strategy="median")]},
        [usual(SimpleImputer(strategy="median")), LogisticRegression()],
    ),
    "weights by label": (
        spec("LogisticRegression", class_weight={"cat": 5}),
        [usual(), LogisticRegression(class_weight={"cat": 5})],
    ),
    "columns by name, with gaps left to us": (
        spec("LogisticRegression")
        | {"steps": by_column((SCALER[0], ["A", "b", "c"]), (ONE_HOT, TEXT))},
        [usual(make_pipeline(SimpleImputer(), StandardScaler())), LogisticRegression()],
    ),
    "columns by position, with the text left to us": (
        spec("LogisticRegression")
        | {"steps": by_column((spec("SimpleImputer"), [0, 1, 2]), remainder="passthrough")},
        [usual(), LogisticRegression()],
    ),
    "an encoder that lets gaps through": (
        spec("LogisticRegression")
        | {"steps": by_column((spec("OrdinalEncoder", **ORDINAL), TEXT))},
        [
            ColumnTransformer([("t", OrdinalEncoder(**ORDINAL), TEXT)]),
            SimpleImputer(),
            LogisticRegression(),
        ],
    ),
    "its own imputer and encoder on text": (
        spec("LogisticRegression")
        | {"steps": by_column((FILL_AND_ENCODE, TEXT), remainder="passthrough")},
        [usual(), LogisticRegression()],
    ),
    "boosting takes text and gaps": (
        spec("HistGradientBoostingClassifier", max_iter=4, min_samples_leaf=3),
        [HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=3, categorical_features=TEXT)],
    ),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("case", TWINS)
def test_a_fit_is_the_one_that_a_user_gets_from_the_raw_rows(case):
    model, steps = TWINS[case]
    train = np.repeat(np.arange(ROWS), SPLIT.counts)
    theirs = make_pipeline(*steps).fit(FRAME.iloc[train], NAMES[LABELS[train]])
    ours, held_out = fit(model, THREE, SPLIT).prediction, FRAME.iloc[SPLIT.predict]
    np.testing.assert_allclose(ours.probabilities, theirs.predict_proba(held_out), atol=1e-10)
    assert NAMES[ours.values].tolist() == theirs.predict(held_out).tolist()


@pytest.mark.parametrize("positive", [0, 1])
def test_scores_are_the_decision_function_turned_towards_the_positive_class(positive):
    data = make_data(COLUMNS, LABELS > 0, ["no", "yes"])
    object.__setattr__(data, "target", Target(data.target.values, ("no", "yes"), positive))
    train = np.flatnonzero(every_third(ROWS).counts)
    theirs = make_pipeline(usual(), SVC()).fit(FRAME.iloc[train], LABELS[train] > 0)
    expected = theirs.decision_function(FRAME.iloc[::3]) * (1 if positive else -1)
    np.testing.assert_allclose(fit(spec("SVC"), data).prediction.scores, expected, atol=1e-10)


@pytest.mark.parametrize(
    "model",
    [
        spec("LogisticRegression", class_weight={"ant": 2, "bee": 3}),
        spec("GaussianNB"),
        spec("XGBClassifier", n_estimators=2),
        spec("LGBMClassifier", n_estimators=9, min_child_samples=2, class_weight={"bee": 3}),
    ],
    ids=lambda model: model["estimator"],
)
def test_probabilities_stay_aligned_when_training_lacks_a_class(model):
    prediction = fit(model, THREE, split_of(LABELS != 1, np.arange(ROWS))).prediction
    assert not prediction.probabilities[:, 1].any()
    np.testing.assert_allclose(prediction.probabilities.sum(axis=1), 1, atol=1e-6)
    assert set(prediction.values) == {0, 2}


def test_a_class_that_training_lacks_scores_lowest():
    scores = fit(spec("LinearSVC"), THREE, split_of(LABELS != 1)).prediction.scores
    assert (scores.argmin(axis=1) == 1).all()


@pytest.mark.parametrize("name", ["LogisticRegression", "SVC", "BaggingClassifier"])
@pytest.mark.parametrize("data", [TWO, THREE], ids=["two", "three"])
def test_a_training_set_of_one_class_predicts_it_in_the_usual_shape(name, data):
    splits = [split_of(data.target.values == 1, np.arange(30)), every_third(ROWS)]
    lone, normal = fits(spec(name), data, splits, EVERYTHING | Outputs.MEMBERS, fast=False)[0]
    assert (lone.prediction.values == 1).all()
    assert [finding.code for finding in lone.findings] == ["one_class_training"]
    shapes = [{k: v.shape for k, v in each.prediction.parts().items()} for each in (lone, normal)]
    assert shapes[0] == shapes[1]


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (spec("BaggingRegressor", max_features=0.5), NUMBERS),
        (spec("ExtraTreesRegressor", n_estimators=10), NUMBERS),
        (spec("RandomForestClassifier", n_estimators=10), THREE),
        (spec("BaggingClassifier", max_samples=3), THREE),
        (spec("BaggingClassifier", estimator=spec("RidgeClassifier")), THREE),
    ],
)
def test_members_average_to_the_ensemble(model, data):
    prediction = fit(model, data, outputs=EVERYTHING | Outputs.MEMBERS).prediction
    whole = prediction.probabilities if data.target.classes else prediction.values
    assert prediction.members.shape[1] == 10
    np.testing.assert_allclose(prediction.members.mean(axis=1), whole, atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        spec("ExtraTreeRegressor"),
        spec("VotingRegressor", estimators=[["tree", spec("ExtraTreeRegressor")]]),
        spec("Ridge") | {"steps": by_column((spec("TargetEncoder"), TEXT))},
    ],
)
def test_randomness_follows_the_split_and_nothing_else(model):
    splits = [split_of(every_third(ROWS).counts, index=index) for index in (0, 0, 1)]
    first, again, other = (
        each.prediction.values for each in fits(model, NUMBERS, splits, fast=False)[0]
    )
    assert (first == again).all()
    assert (first != other).any()


def test_permuted_labels_are_what_is_trained_on():
    order = np.roll(np.arange(ROWS), 1)
    split = split_of(np.ones(ROWS), np.arange(ROWS), label_order=order)
    prediction = fit(spec("KNeighborsRegressor", n_neighbors=1), NUMBERS, split).prediction
    assert (prediction.values == SIGNAL[order]).all()


def test_a_failure_carries_the_estimators_message():
    failed = fit(spec("KNeighborsRegressor", n_neighbors=500), NUMBERS)
    assert failed.prediction is None
    assert "n_neighbors = 500" in failed.error


def test_a_prediction_that_is_not_a_number_is_a_failed_fit():
    failed = fit(spec("RadiusNeighborsRegressor", radius=1e-9), NUMBERS)
    assert (failed.prediction, failed.error) == (None, "The model predicted NaN or infinity.")


def test_warnings_become_findings_whose_words_do_not_vary_by_split():
    model = spec("Ridge") | {"steps": [spec("QuantileTransformer")]}
    first, second = fits(model, NUMBERS, [every_third(ROWS), SPLIT])[0]
    assert [finding.code for finding in first.findings] == ["estimator_warning"]
    assert first.findings == second.findings


def test_working_in_place_cannot_spoil_a_second_prediction():
    def calibrated(copy):
        steps = [["scale", spec("StandardScaler", copy=copy)], ["fit", spec("GaussianNB")]]
        model = spec("CalibratedClassifierCV", estimator=spec("Pipeline", steps=steps))
        return fit(model, TWO).prediction.probabilities

    assert (calibrated(copy=False) == calibrated(copy=True)).all()


def test_many_levels_are_sparse_for_an_estimator_that_takes_that():
    rows = 6_000
    columns = {"id": (np.arange(rows) % 3_000).astype(str), "x": np.arange(rows) / rows}
    data = make_data(columns, np.arange(rows) % 3_000 % 7)
    made = fits(spec("Ridge", alpha=1e-3), data, [split_of(np.arange(rows) < 5_000)])[0][0]
    assert made.fitter == "sklearn"
    np.testing.assert_allclose(made.prediction.values, data.target.values[5_000:], atol=0.05)


def test_every_predictor_in_the_catalog_fits_a_raw_table():
    columns = {"x": COLUMNS["a"] % 2, "y": COLUMNS["b"] % 2, "size": COLUMNS["size"]}
    data = {
        "classifier": make_data(columns, columns["y"] > 1, ["no", "yes"]),
        "regressor": make_data(columns, np.exp(SIGNAL)),
    }
    needed = {"estimator", "estimators"}
    quick = {
        "n_estimators": 3,
        "max_iter": 50,
        "radius": 9,
        "reg_param": 0.1,
        "max_subpopulation": 9,
    }
    for entry in models.estimator_entries():
        wrapper = entry.name.startswith(("OneVs", "Stacking", "Voting")) and needed & {
            *entry.params
        }
        if entry.role in data and not wrapper:
            model = spec(entry.name, **{key: quick[key] for key in quick.keys() & entry.params})
            made = fit(model, data[entry.role])
            assert made.error is None, entry.name
            [candidate] = checked(model, data[entry.role])
            gave = made.prediction.probabilities is not None
            assert gave == (Outputs.PROBABILITIES in candidate.outputs), entry.name


@pytest.mark.parametrize("kind", ["VotingClassifier", "StackingClassifier"])
def test_each_member_of_an_ensemble_gets_the_columns_that_it_needs(kind):
    steps = [["pick", by_column((ONE_HOT, TEXT))[0]], ["fit", spec("LogisticRegression")]]
    members = [
        ["text", spec("Pipeline", steps=steps)],
        ["boost", spec("LGBMClassifier", n_estimators=3)],
        ["plain", spec("GaussianNB")],
    ]
    made = fit(spec(kind, estimators=members), THREE)
    assert made.error is None
    assert (made.prediction.probabilities is None) == (kind == "VotingClassifier")


@pytest.mark.parametrize(
    "estimator",
    [
        GradientBoostingClassifier(n_estimators=3, random_state=0),
        HistGradientBoostingClassifier(max_iter=3),
        LGBMClassifier(n_estimators=3, verbosity=-1),
        MLPClassifier((4,), max_iter=5, random_state=0),
        SVC(),
        XGBClassifier(n_estimators=3),
    ],
    ids=name_of,
)
@pytest.mark.parametrize("table", ["two classes", "three classes", "exact ties"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_labels_read_from_scores_are_those_that_predict_gives(estimator, table):
    rows = np.column_stack([SIGNAL, COLUMNS["colour"] == COLUMNS["colour"][0]])
    labels = LABELS if table == "three classes" else (LABELS > 0).astype(int)
    if table == "exact ties":
        rows, labels = np.arange(40)[:, None] // 20 * 1.0, np.arange(40) % 2
    seen = np.unique(labels)
    target = Target(labels, tuple(map(str, seen)), 0 if len(seen) == 2 else None)
    outputs = EVERYTHING if hasattr(estimator, "predict_proba") else Outputs.SCORES
    estimator = clone(estimator).fit(rows, labels)
    read = reading.read_classes(estimator, rows, outputs, seen, target)
    assert np.array_equal(read.values, estimator.predict(rows))
