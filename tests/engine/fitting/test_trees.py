"""The tree fitter grows scikit-learn's trees: exactly without ties, and in distribution with."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldwise.engine.fitting.design import Design
from foldwise.engine.fitting.trees import ensemble
from foldwise.engine.outcomes import Outputs
from tests.support.fitting import EVERYTHING, every_third, fits, make_data, resampled, split_of
from tests.support.tricky import TABLES, real_data, targets, tricky_splits, tricky_table

LIMITS = [
    {},
    {"max_depth": 3},
    {"min_samples_leaf": 7},
    {"min_samples_split": 25, "min_samples_leaf": 0.02},
    {"min_samples_split": 0.2},
]


def model(data, family="DecisionTree", **params):
    task = "Classifier" if data.target.classes else "Regressor"
    return {"estimator": family + task, "params": params}


def answer(fit):
    prediction = fit.prediction
    return (
        prediction.values[:, None] if prediction.probabilities is None else prediction.probabilities
    )


def answers(request, data, split, seeds, fast):
    """(seeds, rows, outputs) from fits that differ only in their randomness."""
    splits = [replace(split, identity=(seed,)) for seed in range(seeds)]
    [found] = fits(request, data, splits, fast=fast)
    assert {fit.fitter for fit in found} == {"trees" if fast else "sklearn"}
    return np.stack([answer(fit) for fit in found])


def assert_same_where_no_tie_decides(request, data, split):
    """Gives the share of rows that were compared.

    A tie between columns shows under other seeds, and one within a column when it is mirrored.
    """
    signs = [1 if feature.levels else -1 for feature in data.features]
    mirrored = replace(data, read_matrix=lambda: data.matrix * signs)
    ours = np.concatenate([answers(request, each, split, 24, True) for each in (data, mirrored)])
    theirs = answers(request, data, split, 2, fast=False)
    settled = np.isclose(ours, ours[0], 1e-9, 1e-9).all(axis=(0, 2))
    for each in theirs:
        np.testing.assert_allclose(ours[0, settled], each[settled], 1e-9, 1e-9)
    return settled.mean()


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("shape", TABLES)
def test_awkward_tables_get_scikit_learns_tree(shape, classes):
    random = np.random.default_rng([TABLES.index(shape), classes])
    data = make_data(tricky_table(shape, 200, random), *targets(200, random, classes))
    compared = []
    for split in tricky_splits(200, random):
        params = LIMITS[random.integers(1, len(LIMITS))]
        if classes:
            params = params | {"criterion": str(random.choice(["gini", "entropy"]))}
        compared.append(assert_same_where_no_tie_decides(model(data, **params), data, split))
    assert np.mean(compared) > 0.4


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("limits", LIMITS)
def test_on_one_column_every_prediction_is_scikit_learns(limits, gaps):
    random = np.random.default_rng(1)
    column = np.where(random.random(400) < gaps, np.nan, np.rint(30 * random.normal(size=400)))
    column[::30] = np.nan
    data = make_data({"x": column}, *targets(400, random))
    for split in [*tricky_splits(400, random), every_third(400)]:
        ours, theirs = (answers(model(data, **limits), data, split, 1, fast) for fast in (1, 0))
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.parametrize(
    "steps", [["SimpleImputer"], ["StandardScaler"], ["SimpleImputer", "StandardScaler"]]
)
@pytest.mark.parametrize("shape", ["gaps", "scales", "offset", "whole", "text"])
def test_steps_are_learnt_inside_the_training_set(shape, steps):
    random = np.random.default_rng(2)
    data = make_data(tricky_table(shape, 200, random), *targets(200, random))
    request = model(data, min_samples_leaf=5) | {"steps": [{"estimator": name} for name in steps]}
    assert assert_same_where_no_tie_decides(request, data, every_third(200)) > 0.7


def test_a_scaler_without_an_imputer_passes_over_gaps():
    random = np.random.default_rng(2)
    data = make_data(tricky_table("gaps", 200, random), *targets(200, random))
    design, counts = Design(data), resampled(200, random).counts
    scaler = StandardScaler().fit(np.repeat(design.matrix, counts, axis=0))
    learnt = design.columns(counts, imputed=False)
    known = learnt.present
    np.testing.assert_allclose(learnt.scale[known], scaler.scale_[known], 1e-12)
    assert not np.allclose(learnt.scale, design.columns(counts).scale)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("family", ["RandomForest", "Bagging"])
def test_a_member_is_scikit_learns_tree_on_the_same_draws(family, classes, monkeypatch):
    """Limits on size count the copies that were drawn, and not how often each was."""
    samples, draw_rows = [], ensemble._draw_rows
    monkeypatch.setattr(
        ensemble, "_draw_rows", lambda *args: samples.append(draw_rows(*args)) or samples[-1]
    )
    random = np.random.default_rng(3)
    data = make_data(tricky_table("gaps", 500, random), *targets(500, random, classes))
    limits = {"min_samples_leaf": 20, "max_depth": 4, "max_features": None}
    params = {"estimator": model(data, **limits)} if family == "Bagging" else limits
    request, split = model(data, family, n_estimators=3, **params), resampled(500, random)
    [[fit]] = fits(request, data, [split], EVERYTHING | Outputs.MEMBERS)
    matrix, members = Design(data).matrix, np.moveaxis(fit.prediction.members, 1, 0)
    np.testing.assert_allclose(members.mean(axis=0).reshape(500, -1), answer(fit))
    for sample, member in zip(samples, members, strict=True):
        assert sample.weights.sum() == 500
        assert (sample.sizes <= np.minimum(split.counts, sample.weights)).all()
        assert (sample.sizes < sample.weights).any() and (sample.sizes > 1).any()
        rows = np.repeat(np.arange(500), sample.sizes.astype(int))
        tree = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(**limits)
        tree.fit(matrix[rows], data.target.values[rows], sample.weights[rows] / sample.sizes[rows])
        expected = tree.predict_proba(matrix)[:, :2] if classes else tree.predict(matrix)
        np.testing.assert_allclose(member[:, :2] if classes else member, expected, atol=1e-9)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_tied_columns_are_equally_likely_to_win(classes):
    """Two numbers and both levels of a text column fit alike. The last rows show which won."""
    side = np.arange(8) % 2
    columns = {
        "up": np.r_[side, 1, 0] * 1.0,
        "down": np.r_[1 - side, 1, 0] * 0.3,
        "text": np.array([*np.array(["a", "b"])[side], "a", "a"], dtype=object),
    }
    data = make_data(columns, np.r_[side, 0, 0] * (1 if classes else 0.1), tuple("abc"[:classes]))
    found = answers(model(data), data, split_of(np.arange(10) < 8), 600, fast=True)
    up, down = (found[:, :, min(classes, 1)] > 0).sum(axis=0)
    assert stats.chisquare([up, down, 600 - up - down], [150, 150, 300]).pvalue > 1e-3


def signal(shape, classes, random):
    columns = tricky_table(shape, 150, random)
    target = columns["x0"] + np.nan_to_num(columns["x1"]) ** 2 + 0.5 * random.normal(size=150)
    if classes:
        target = np.digitize(target, np.quantile(target, np.arange(1, classes) / classes))
    return make_data(columns, target, tuple("abc"[:classes]))


@pytest.mark.parametrize(
    ("shape", "classes", "family", "params"),
    [
        ("plain", 0, "DecisionTree", {}),
        ("text", 2, "DecisionTree", {}),
        ("gaps", 3, "DecisionTree", {"max_features": 1}),
        ("text", 0, "DecisionTree", {"max_features": 0.2, "max_depth": 2}),
        ("constant", 0, "DecisionTree", {"max_features": 2, "max_depth": 1}),
        ("text", 2, "RandomForest", {}),
        ("gaps", 0, "RandomForest", {"max_samples": 0.3, "min_samples_leaf": 4}),
        ("plain", 3, "RandomForest", {"bootstrap": False, "max_features": "log2"}),
        ("text", 0, "Bagging", {"max_features": 0.5, "max_samples": 40, "bootstrap": False}),
        ("plain", 2, "Bagging", {"bootstrap_features": True}),
    ],
)
def test_bias_and_variance_agree_in_distribution(shape, classes, family, params):
    random = np.random.default_rng(4)
    data, split = signal(shape, classes, random), resampled(150, random)
    request = model(data, family, **params, **({} if "Tree" in family else {"n_estimators": 2}))
    ours, theirs = (
        answers(request, data, split, 400, True),
        answers(request, data, split, 120, False),
    )
    truth = np.eye(classes)[data.target.values] if classes else data.target.values[:, None]
    for centre in (truth, (ours.mean(axis=0) + theirs.mean(axis=0)) / 2):
        squares = [((each - centre) ** 2).mean(axis=(1, 2)) for each in (ours, theirs)]
        assert stats.ttest_ind(*squares, equal_var=False).pvalue > 1e-3


@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest"])
def test_other_held_out_rows_do_not_reach_a_prediction(family):
    random = np.random.default_rng(5)
    columns, (labels, _) = tricky_table("text", 300, random), targets(300, random)
    data, split = make_data(columns, labels), every_third(300)
    request = model(data, family, max_features=0.4)
    before = answers(request, data, split, 1, fast=True)
    columns["x0"][150::3], columns["x1"][150::3], columns["t0"][150::3] = 1e6, np.nan, "another"
    changed = make_data(columns, np.where(split.counts, labels, 1e9))
    after = answers(request, changed, replace(split, predict=split.predict[:50]), 1, fast=True)
    np.testing.assert_array_equal(after, before[:, :50])


@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest", "Bagging"])
def test_an_explicit_random_state_runs_on_scikit_learn_and_says_so(family):
    data = signal("plain", 0, np.random.default_rng(6))
    [[fit]] = fits(model(data, family, random_state=3, max_features=2), data, [every_third(150)])
    assert fit.fitter == "sklearn"
    assert [finding.code for finding in fit.findings] == ["explicit_random_state"]


@pytest.mark.parametrize(
    ("family", "params"),
    [
        ("DecisionTree", {"ccp_alpha": 0.01}),
        ("DecisionTree", {"max_leaf_nodes": 5}),
        ("DecisionTree", {"class_weight": "balanced"}),
        ("DecisionTree", {"splitter": "random"}),
        ("DecisionTree", {"min_impurity_decrease": 0.01}),
        ("ExtraTree", {}),
        ("ExtraTrees", {"n_estimators": 2}),
        ("Bagging", {"estimator": {"estimator": "GaussianNB"}}),
        ("Bagging", {"max_samples": 120, "bootstrap": False}),
    ],
)
def test_what_cannot_be_honoured_goes_to_scikit_learn(family, params):
    data = signal("plain", 2, np.random.default_rng(7))
    [[fit]] = fits(model(data, family, **params), data, [every_third(150)])
    assert fit.fitter == "sklearn"


@pytest.mark.parametrize(("feature", "offset"), [(1e39, 0), (1, 1e9)])
def test_numbers_that_scikit_learn_cannot_hold_are_left_to_it(feature, offset):
    random = np.random.default_rng(8)
    data = make_data(random.normal(size=(60, 2)) * feature, random.normal(size=60) + offset)
    [[fit]] = fits(model(data), data, [every_third(60)])
    assert fit.fitter == "sklearn"


@pytest.mark.parametrize("name", ["housing.csv", "adult-test.csv"])
def test_real_tables_get_scikit_learns_tree(name):
    data = real_data(name)
    split = resampled(data.rows, np.random.default_rng(9))
    assert assert_same_where_no_tie_decides(model(data, min_samples_leaf=20), data, split) > 0.9
