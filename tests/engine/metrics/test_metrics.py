"""Every metric against an independent library, under weights, and at its edges."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit, softmax
from sklearn import metrics as sk

from foldwise.engine.metrics import METRICS, confusion
from foldwise.engine.outcomes import Prediction, Target


def example(classes, rows=60, seed=0):
    """Regression if there are no classes. Scores are coarse, so that many tie."""
    rng = np.random.default_rng(seed)
    if not classes:
        actual = rng.normal(10, 2, rows)
        return Target(actual), Prediction(actual + rng.normal(0.3, 1, rows))
    actual = rng.permutation(np.arange(rows) % classes).astype(np.int32)
    chances = softmax(np.eye(classes)[actual] + rng.integers(0, 3, (rows, classes)), axis=1)
    target = Target(actual, tuple("abcd"[:classes]), 1 if classes == 2 else None)
    return target, Prediction(chances.argmax(axis=1).astype(np.int32), chances)


def of_labels(function, **options):
    return lambda y, p, w: function(y, p.values, sample_weight=w, **options)


def averaged(function):
    def oracle(y, p, w):
        average = "binary" if p.probabilities.shape[1] == 2 else "macro"
        return function(y, p.values, sample_weight=w, average=average, zero_division=0)

    return oracle


def of_each_class(formula):
    def oracle(y, p, w):
        tables = sk.multilabel_confusion_matrix(y, p.values, sample_weight=w)
        values = [formula(*table.ravel()) for table in tables]
        return values[1] if len(values) == 2 else np.mean(values)

    return oracle


def of_probabilities(function, **options):
    def oracle(y, p, w):
        chances = p.probabilities[:, 1] if p.probabilities.shape[1] == 2 else p.probabilities
        return function(y, chances, sample_weight=w, **options)

    return oracle


def recalibrated(y, p, w, slope):
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    odds, ones = logit(p.probabilities[:, 1]), np.ones(len(y))
    design, offset = (np.c_[ones, odds], None) if slope else (ones, odds)
    return GLM(y, design, Binomial(), offset=offset, freq_weights=w).fit(tol=1e-12).params[-1]


ORACLES = {
    "accuracy": of_labels(sk.accuracy_score),
    "error_rate": of_labels(sk.zero_one_loss),
    "balanced_accuracy": of_labels(sk.balanced_accuracy_score),
    "precision": averaged(sk.precision_score),
    "recall": averaged(sk.recall_score),
    "f1": averaged(sk.f1_score),
    "specificity": of_each_class(lambda tn, fp, fn, tp: tn / (tn + fp)),
    "npv": of_each_class(lambda tn, fp, fn, tp: tn / (tn + fn)),
    "selection_rate": of_each_class(lambda tn, fp, fn, tp: (fp + tp) / (tn + fp + fn + tp)),
    "false_positive_rate": of_each_class(lambda tn, fp, fn, tp: fp / (tn + fp)),
    "false_negative_rate": of_each_class(lambda tn, fp, fn, tp: fn / (tp + fn)),
    "mcc": of_labels(sk.matthews_corrcoef),
    "kappa": of_labels(sk.cohen_kappa_score),
    "roc_auc": of_probabilities(sk.roc_auc_score, multi_class="ovr"),
    "average_precision": of_probabilities(sk.average_precision_score),
    "log_loss": of_probabilities(sk.log_loss),
    "brier": of_probabilities(sk.brier_score_loss),
    "calibration_slope": partial(recalibrated, slope=True),
    "calibration_intercept": partial(recalibrated, slope=False),
    "mse": of_labels(sk.mean_squared_error),
    "rmse": of_labels(sk.root_mean_squared_error),
    "mae": of_labels(sk.mean_absolute_error),
    "mape": of_labels(sk.mean_absolute_percentage_error),
    "r2": of_labels(sk.r2_score),
}
CASES = [
    (name, classes)
    for name, metric in METRICS.items()
    for classes in ([0] if metric.task == "regression" else [2] if metric.binary_only else [2, 4])
]
every_metric = pytest.mark.parametrize(("name", "classes"), CASES)


@every_metric
def test_scores_match_an_independent_library(name, classes):
    target, prediction = example(classes)
    oracle = partial(ORACLES[name], target.values, prediction)
    rng = np.random.default_rng(1)
    assert METRICS[name].score(target, prediction) == pytest.approx(oracle(None), abs=1e-9)
    for weights in (rng.poisson(1, (2, 60)).astype(np.uint8), rng.random((2, 60))):
        expected = [oracle(each.astype(float)) for each in weights]
        scores = METRICS[name].scorer(target, prediction)(weights)
        assert scores == pytest.approx(expected, abs=1e-9)


@every_metric
def test_influence_is_the_derivative_by_a_rows_weight(name, classes):
    statistic = METRICS[name].statistic(*example(classes))
    step = 1e-4 * np.eye(60)
    slopes = (statistic.scores(1 + step) - statistic.scores(1 - step)) / 2e-4
    assert statistic.influence() == pytest.approx(slopes, abs=1e-7)


@every_metric
def test_no_information_is_the_score_on_all_pairs(name, classes):
    target, prediction = example(classes, rows=30)
    first, second = np.indices((30, 30)).reshape(2, -1)
    expected = METRICS[name].score(target.take(first), prediction.take(second))
    assert METRICS[name].no_information(target, prediction) == pytest.approx(expected, abs=1e-9)


@every_metric
def test_no_rows_give_no_score(name, classes):
    target, prediction = example(classes)
    assert np.isnan(METRICS[name].score(target, prediction, np.zeros(60)))
    assert np.isnan(METRICS[name].score(target.take(slice(0)), prediction.take(slice(0))))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.sampled_from([0, 2, 3]), st.lists(st.integers(0, 3), min_size=8, max_size=8))
def test_a_weight_is_so_many_copies_of_a_row(classes, counts):
    target, prediction = example(classes, rows=8)
    copies = np.repeat(np.arange(8), counts)
    for name in (name for name, case in CASES if case == {3: 4}.get(classes, classes)):
        weighted = METRICS[name].score(target, prediction, np.array(counts))
        copied = METRICS[name].score(target.take(copies), prediction.take(copies))
        assert weighted == pytest.approx(copied, abs=1e-6, nan_ok=True), name


@pytest.mark.parametrize("name", [name for name, classes in CASES if classes == 2])
def test_the_positive_class_may_sort_first(name):
    target, prediction = example(2)
    mirrored = (
        Target(1 - target.values, ("b", "a"), 0),
        Prediction(1 - prediction.values, prediction.probabilities[:, ::-1]),
    )
    assert METRICS[name].score(*mirrored) == pytest.approx(METRICS[name].score(target, prediction))


@pytest.mark.parametrize(
    "name", ["roc_auc", "average_precision", "balanced_accuracy", "mcc", "recall"]
)
def test_one_class_gives_no_score_rather_than_zero(name):
    target, prediction = example(2)
    assert np.isnan(METRICS[name].score(target, prediction, target.values == 0))


@pytest.mark.parametrize("name", ["precision", "recall", "f1"])
def test_macro_averages_follow_scikit_learn_when_classes_are_missing(name):
    target = Target(np.array([0, 0, 1, 1]), tuple("abcd"))
    prediction = Prediction(np.array([0, 2, 0, 0]), np.zeros((4, 4)))
    expected = ORACLES[name](target.values, prediction, None)
    assert METRICS[name].score(target, prediction) == pytest.approx(expected)


def test_a_zero_target_spoils_mape_only_where_it_is_counted():
    target, prediction = Target(np.array([0.0, 2.0])), Prediction(np.array([1.0, 1.0]))
    assert np.isnan(METRICS["mape"].score(target, prediction))
    assert METRICS["mape"].score(target, prediction, np.array([0, 1])) == 0.5


def test_r2_survives_a_huge_offset_and_refuses_a_constant_target():
    target, prediction = example(0)
    shifted = Target(target.values + 1e9), Prediction(prediction.values + 1e9)
    expected = METRICS["r2"].score(target, prediction)
    assert METRICS["r2"].score(*shifted, np.ones(60)) == pytest.approx(expected, abs=1e-6)
    assert np.isnan(METRICS["r2"].score(Target(np.full(60, 0.1)), prediction))


def test_separated_classes_have_no_calibration_slope():
    chances = np.array([0.1, 0.2, 0.7, 0.9])
    target = Target(np.array([0, 0, 1, 1]), ("a", "b"), 1)
    prediction = Prediction(probabilities=np.c_[1 - chances, chances])
    assert np.isnan(METRICS["calibration_slope"].score(target, prediction))


def test_confusion_has_true_classes_as_rows():
    target, prediction = example(4)
    expected = sk.confusion_matrix(target.values, prediction.values)
    assert confusion(target, prediction).tolist() == expected.tolist()
