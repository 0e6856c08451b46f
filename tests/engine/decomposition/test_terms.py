"""The terms of given predictions, against their definitions and against mlxtend."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlxtend.data import boston_housing_data, iris_data
from mlxtend.evaluate import bias_variance_decomp
from scipy.special import rel_entr, softmax
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldwise.engine.kinds.decomposition.losses import loss_on, mean_of, total
from foldwise.engine.kinds.decomposition.terms import additive_terms, main_prediction_terms
from foldwise.engine.outcomes import Prediction, Target


def classes(labels, count, positive=1):
    return Target(np.asarray(labels), tuple("abcdefg"[:count]), positive if count == 2 else None)


def decompose(name, target, predictions, truth=None):
    loss, fits = loss_on(name, target, truth), len(predictions)
    moments = mean_of(total(map(loss.of_fit, predictions)), fits)
    terms = additive_terms(loss, moments, loss.variance(moments, fits))
    if name == "error_rate":
        terms |= main_prediction_terms(loss.votes(moments), target.values)
    return {quantity: values.mean() for quantity, values in terms.items()}


def of_values(fits):
    return [Prediction(values=np.asarray(values)) for values in fits]


def of_probabilities(fits):
    return [Prediction(probabilities=np.asarray(values)) for values in fits]


def test_a_pair_of_fits_gives_the_product_of_errors_and_half_the_squared_difference():
    y, a, b, truth = np.random.default_rng(0).normal(size=(4, 30))
    terms = decompose("mse", Target(y), of_values([a, b]), truth)
    assert terms["variance"] == pytest.approx(np.mean((a - b) ** 2) / 2)
    assert terms["bias_plus_noise"] == pytest.approx(np.mean((a - y) * (b - y)))
    assert terms["bias"] == pytest.approx(np.mean((a - truth) * (b - truth)))
    assert terms["noise"] == pytest.approx(np.mean((y - truth) ** 2))
    assert terms["remainder"] == pytest.approx(np.mean((y - truth) * (2 * truth - a - b)))


def test_a_huge_offset_costs_no_precision():
    y, *fits = np.random.default_rng(0).normal(size=(6, 30))
    moved = decompose("mse", Target(y + 1e9), of_values(np.add(fits, 1e9)))
    assert moved == pytest.approx(decompose("mse", Target(y), of_values(fits)), rel=1e-6)


def test_fits_that_agree_have_no_variance_at_all():
    y, fit = np.random.default_rng(0).normal(size=(2, 30))
    assert decompose("mse", Target(y), of_values([fit] * 7))["variance"] == 0


def test_three_classes_with_a_wrong_main_prediction():
    terms = decompose("error_rate", classes([0], 3), of_values([[0]] * 2 + [[1]] * 5 + [[2]] * 3))
    assert terms == pytest.approx(
        {
            "loss": 0.8,
            "bias_plus_noise": 0.49 - 0.31 / 9,
            "variance": 0.31 + 0.31 / 9,
            "main_bias": 1,
            "main_variance": 0.5,
            "unbiased_variance": 0,
            "biased_variance": 0.2,
            "net_variance": -0.2,
        }
    )


@pytest.mark.parametrize("label", [0, 1])
def test_a_tied_vote_is_half_right_whatever_the_label(label):
    terms = decompose("error_rate", classes([label], 2), of_values([[0], [1]]))
    assert (terms["main_bias"], terms["net_variance"]) == (0.5, 0)


@pytest.mark.parametrize("count", [2, 4])
def test_the_variance_of_labels_is_half_the_disagreement_of_a_pair(count):
    y, a, b = np.random.default_rng(0).integers(count, size=(3, 50))
    terms = decompose("error_rate", classes(y, count), of_values([a, b]))
    assert terms["variance"] == pytest.approx(np.mean(a != b) / 2)


def test_log_loss_is_centred_on_the_geometric_mean():
    random = np.random.default_rng(0)
    y, truth = random.integers(2, size=20), random.uniform(size=20)
    fits = random.dirichlet([1, 1], size=(9, 20))
    centre = softmax(np.log(fits).mean(axis=0), axis=1)
    true = np.column_stack([truth, 1 - truth])
    terms = decompose("log_loss", classes(y, 2, positive=0), of_probabilities(fits), truth)
    assert terms["variance"] == pytest.approx(rel_entr(centre, fits).sum(axis=2).mean())
    assert terms["bias_plus_noise"] == pytest.approx(-np.log(centre[np.arange(20), y]).mean())
    assert terms["bias"] == pytest.approx(rel_entr(true, centre).sum(axis=1).mean())
    assert terms["noise"] == pytest.approx(-(true * np.log(true)).sum(axis=1).mean())


def test_binary_brier_with_true_probabilities():
    random = np.random.default_rng(0)
    y, truth = random.integers(2, size=20), random.uniform(size=20)
    fits = random.dirichlet([1, 1], size=(2, 20))
    terms = decompose("brier", classes(y, 2), of_probabilities(fits), truth)
    assert terms["loss"] == pytest.approx(np.mean((fits[..., 1] - y) ** 2))
    assert terms["bias"] == pytest.approx(np.prod(fits[..., 1] - truth, axis=0).mean())
    assert terms["noise"] == pytest.approx(np.mean(truth * (1 - truth)))


@pytest.mark.parametrize("correlation", [0, 0.4, 1])
def test_correlated_members_keep_their_shared_variance(correlation):
    random, size = np.random.default_rng(0), 5
    shared, own = random.normal(size=(40, 500, 1)), random.normal(size=(40, 500, size))
    members = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    fits = [Prediction(values=each.mean(axis=1), members=each) for each in members]
    terms = decompose("mse", Target(np.ones(500)), fits)
    assert terms["average_bias"] == pytest.approx(1, abs=0.04)
    assert terms["average_variance"] == pytest.approx(1, abs=0.04)
    assert terms["variance"] == pytest.approx(correlation + (1 - correlation) / size, rel=0.04)
    assert terms["diversity"] == pytest.approx(members.var(axis=2).mean(), abs=1e-12)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.integers(0, 10**6),
    st.integers(2, 5),
    st.integers(2, 6),
    st.sampled_from(["error_rate", "brier", "log_loss"]),
)
def test_terms_add_up_and_ignore_the_order_of_classes(seed, count, fits, name):
    random = np.random.default_rng(seed)
    y, order = random.integers(count, size=12), random.permutation(count)
    shares = random.dirichlet(np.full(count, 0.1), size=(fits, 12))
    before = [Prediction(each.argmax(axis=1), each) for each in shares]
    after = [Prediction(order[each.argmax(axis=1)], each[:, order.argsort()]) for each in shares]
    terms = decompose(name, classes(y, count), before)
    assert terms == pytest.approx(decompose(name, classes(order[y], count), after), abs=1e-9)
    assert terms["variance"] >= 0
    if name == "error_rate":
        assert terms["loss"] == pytest.approx(np.mean(shares.argmax(axis=2) != y))
        assert terms["loss"] == pytest.approx(terms["main_bias"] + terms["net_variance"])


def refit_as_mlxtend_does(model, x, y, test, rounds):
    random = np.random.RandomState(123)
    samples = (random.choice(len(y), len(y)) for _ in range(rounds))
    return of_values(model.fit(x[rows], y[rows]).predict(test) for rows in samples)


def boston():
    x, test, y, target = train_test_split(*boston_housing_data(), test_size=0.3, random_state=123)
    return x, y, test, target


def test_squared_loss_agrees_with_mlxtend_up_to_the_finite_round_correction():
    model, (x, y, test, target) = KNeighborsRegressor(3), boston()
    loss, bias, variance = bias_variance_decomp(model, x, y, test, target, "mse", 20, 123)
    terms = decompose("mse", Target(target), refit_as_mlxtend_does(model, x, y, test, 20))
    expected = {"loss": loss, "bias_plus_noise": bias - variance / 19}
    assert terms == pytest.approx(expected | {"variance": variance * 20 / 19}, rel=1e-10)


def test_the_values_that_mlxtend_publishes_for_a_regression_tree():
    x, y, test, target = boston()
    fits = refit_as_mlxtend_does(DecisionTreeRegressor(random_state=123), x, y, test, 200)
    expected = {"loss": 31.536, "bias_plus_noise": 14.096, "variance": 17.440}
    assert decompose("mse", Target(target), fits) == pytest.approx(expected, rel=0.02)


TREE = DecisionTreeClassifier(random_state=123)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (TREE, (0.062, 0.022, 0.040)),
        pytest.param(
            BaggingClassifier(TREE, random_state=123), (0.048, 0.022, 0.026), marks=pytest.mark.long
        ),
    ],
)
def test_the_values_that_mlxtend_publishes_for_iris(model, expected):
    x, y = iris_data()
    x, test, y, target = train_test_split(x, y, test_size=0.3, random_state=123, stratify=y)
    fits = refit_as_mlxtend_does(model, x, y, test, 200)
    terms = decompose("error_rate", classes(target, 3), fits)
    found = terms["loss"], terms["main_bias"], terms["main_variance"]
    assert found == pytest.approx(expected, abs=5e-4)


@pytest.mark.long
def test_the_values_that_mlxtend_publishes_for_bagged_regression_trees():
    x, y, test, target = boston()
    model = BaggingRegressor(DecisionTreeRegressor(random_state=123), random_state=123)
    expected = {"loss": 20.24, "bias_plus_noise": 15.63, "variance": 4.61}
    fits = refit_as_mlxtend_does(model, x, y, test, 200)
    assert decompose("mse", Target(target), fits) == pytest.approx(expected, rel=0.02)


def decompose_smoother(smoother, truth, fits=4000):
    """A fixed design with unit noise, redrawn for every fit, and scored at the design points."""
    noisy = truth + np.random.default_rng(0).normal(size=(fits + 1, len(truth)))
    return decompose("mse", Target(noisy[0]), of_values(noisy[1:] @ smoother.T), truth)


def test_least_squares_on_a_fixed_design_has_variance_columns_over_rows():
    design = np.vander(np.linspace(-1, 1, 40), 4)
    terms = decompose_smoother(design @ np.linalg.pinv(design), design.sum(axis=1))
    assert terms["variance"] == pytest.approx(4 / 40, rel=0.04)
    assert terms["bias"] == pytest.approx(0, abs=1e-3)


def test_neighbours_on_a_fixed_design_have_variance_one_over_k():
    x = np.random.default_rng(1).uniform(size=(40, 1))
    smoother = KNeighborsRegressor(8).fit(x, x).kneighbors_graph(x).toarray() / 8
    truth = 3 * np.sin(6 * x[:, 0])
    terms = decompose_smoother(smoother, truth)
    assert terms["variance"] == pytest.approx(1 / 8, rel=0.04)
    assert terms["bias"] == pytest.approx(np.mean((smoother @ truth - truth) ** 2), rel=0.04)


def test_ridge_on_a_fixed_design_has_the_terms_of_a_linear_smoother():
    design = np.random.default_rng(1).normal(size=(40, 6))
    smoother = design @ np.linalg.solve(design.T @ design + 20 * np.eye(6), design.T)
    truth = design.sum(axis=1)
    terms = decompose_smoother(smoother, truth)
    assert terms["variance"] == pytest.approx(np.trace(smoother @ smoother.T) / 40, rel=0.04)
    assert terms["bias"] == pytest.approx(np.mean((smoother @ truth - truth) ** 2), rel=0.04)
