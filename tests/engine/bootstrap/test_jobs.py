"""Whole bootstrap jobs, against a plain refitting loop and against known scores."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlxtend.evaluate import bootstrap_point632_score
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

from foldwise.contracts.problems import Invalid
from foldwise.engine.kinds.bootstrap.influence import round_products, standard_error
from foldwise.engine.metrics import METRICS
from tests.support import retraining
from tests.support.engine import codes, evaluate, evaluate_rows, find, prepare
from tests.support.real_data import real_table
from tests.support.retraining import (
    LINE,
    NEAREST,
    TREE,
    VOTE,
    assert_same_numbers,
    bootstrap,
    in_shards,
    labels,
    numbers,
    values,
)

QUANTITIES = [
    "apparent", "out_of_bag", "leave_one_out_bootstrap", "point632", "point632_plus",
    "optimism", "optimism_corrected",
]  # fmt: skip
OF_CLASSES = [name for name, metric in METRICS.items() if metric.task == "classification"]


def request(*models, rounds=30, **fields):
    return retraining.request(*models, kind="bootstrap", resampling=bootstrap(rounds)) | fields


def samples_of(job, table):
    plan = prepare(job, table).plan
    return np.array([plan.splits(index)[0].counts for index in range(1, plan.rounds)])


def textbook_plus(apparent, left_out, no_information):
    weight = 0.632 / (1 - 0.368 * (left_out - apparent) / (no_information - apparent))
    return (1 - weight) * apparent + weight * left_out


def test_every_quantity_of_a_regression_matches_a_plain_loop():
    job, table = request(LINE, metrics=["mse", "rmse", "r2"]), numbers(30, lambda x: 3 * x)
    x, y, counts = table["x"][:, None], table["y"], samples_of(job, table)
    losses = np.array([(LinearRegression().fit(x, y, each).predict(x) - y) ** 2 for each in counts])
    fitted, out = LinearRegression().fit(x, y).predict(x), np.ma.array(losses, mask=counts > 0)
    apparent, left_out = np.mean((fitted - y) ** 2), out.mean(axis=0).mean()
    plus = textbook_plus(apparent, left_out, np.mean((fitted - y[:, None]) ** 2))
    optimism = np.mean(losses * (1.0 - counts))
    expected = [apparent, out.mean(axis=1).mean(), left_out, 0.368 * apparent + 0.632 * left_out]
    expected += [plus, optimism, apparent + optimism]
    report = evaluate(job, table)
    assert values(report, metric="mse") == pytest.approx(
        dict(zip(QUANTITIES, expected, strict=True))
    )
    assert values(report, metric="rmse")["point632_plus"] == pytest.approx(np.sqrt(plus))
    assert values(report, metric="r2")["point632_plus"] == pytest.approx(1 - plus / y.var())
    assert evaluate_rows(job, table)["mse"].to_numpy() == pytest.approx(out.mean(axis=0).data)


def test_a_score_without_row_losses_matches_a_plain_loop():
    job, table = request({"estimator": "GaussianNB"}, metrics=["roc_auc"]), labels(60)
    x, y = np.column_stack([table["x"], table["z"]]), table["y"] == "yes"

    def scores(counts, *weights):
        chances = GaussianNB().fit(x.repeat(counts, 0), y.repeat(counts)).predict_proba(x)[:, 1]
        return [metrics.roc_auc_score(y, chances, sample_weight=each) for each in weights]

    by_round = [scores(each, each == 0, None, each) for each in samples_of(job, table)]
    (out_of_bag, original, own), [apparent] = np.mean(by_round, axis=0), scores(1, None)
    found = values(evaluate(job, table))
    assert found["out_of_bag"] == found["leave_one_out_bootstrap"] == pytest.approx(out_of_bag)
    assert found["point632_plus"] == pytest.approx(textbook_plus(apparent, out_of_bag, 0.5))
    assert found["optimism_corrected"] == pytest.approx(apparent + original - own)


def test_out_of_bag_agrees_with_mlxtend():
    table = numbers(200)
    theirs = bootstrap_point632_score(
        LinearRegression(), table["x"][:, None], table["y"], 200, "oob", random_seed=0
    )
    ours = values(evaluate(request(LINE, rounds=200, metrics=["mse"]), table))["out_of_bag"]
    assert ours == pytest.approx(theirs.mean(), abs=3 * theirs.std() * np.sqrt(2 / 200))


def test_one_neighbour_on_random_labels_fools_all_but_point632_plus():
    table = {"x": np.random.default_rng(0).normal(size=20000), "y": np.arange(20000) % 2}
    model = VOTE | {"params": {"n_neighbors": 1}}
    report = evaluate(request(model, metrics=["error_rate", "accuracy"]), table)
    errors, hits = values(report, metric="error_rate"), values(report, metric="accuracy")
    expected = [0, 0.5, 0.5, 0.316, 0.5, 0.184, 0.184]
    assert list(errors.values()) == pytest.approx(expected, abs=0.025)
    assert hits["point632_plus"] == pytest.approx(1 - errors["point632_plus"])
    assert "not shown to beat" in report.summary


@settings(derandomize=True, max_examples=12, deadline=None)
@given(st.integers(0, 999), st.integers(8, 50), st.sampled_from([TREE, VOTE]), st.booleans())
def test_every_metric_stays_in_range_whatever_the_names(seed, rows, model, balanced):
    job = request(model, metrics=OF_CLASSES, resampling=bootstrap(8, balanced=balanced))
    table = labels(rows, seed=seed)
    table["y"][:2] = ["no", "yes"]
    report = evaluate(job, table)
    assert [each.quantity for each in report.estimates] == QUANTITIES * len(OF_CLASSES)
    for each in report.estimates:
        metric = METRICS[each.metric]
        if each.low is not None:
            assert metric.low <= each.low <= each.value <= each.high <= metric.high
            assert each.low < each.high
        else:
            assert each.reason
        if each.value is not None and each.quantity != "optimism":
            assert metric.low <= each.value <= metric.high
    if model is VOTE:
        renamed = {"z": table["z"], "y": np.where(table["y"] == "yes", "a", "b"), "x": table["x"]}
        assert_same_numbers(report, evaluate(job | {"positive": "a"}, renamed))


def test_the_interval_spans_both_estimates_on_the_log_scale():
    report = evaluate(request(NEAREST, rounds=100, metrics=["mse"]), numbers(200, lambda x: 3 * x))
    plus, out_of_bag = (find(report, quantity=name) for name in ("point632_plus", "out_of_bag"))
    reach = 2 * np.std(report.details.scores[0].values, ddof=1)
    assert (plus.low, plus.high) == (out_of_bag.low, out_of_bag.high)
    assert plus.low == pytest.approx(plus.value * np.exp(-reach / plus.value), rel=0.01)
    stretch = (plus.high / out_of_bag.value - 1) / np.expm1(reach / out_of_bag.value)
    assert 1 < stretch < 1.6
    assert plus.low < 2 < plus.high


def test_twenty_right_of_twenty_is_not_certainty():
    y = np.arange(20) % 2
    report = evaluate(request(TREE, rounds=200), {"x": 9 * y, "y": y})
    for metric in ("accuracy", "balanced_accuracy", "roc_auc"):
        estimate = find(report, metric=metric, quantity="point632_plus")
        assert (estimate.value, estimate.high) == (1, 1)
        assert 0.79 < estimate.low < 0.84


def test_rounds_with_one_class_out_of_bag_are_counted_and_not_scored():
    y = np.array([1] * 3 + [0] * 37)
    report = evaluate(request(TREE, metrics=["roc_auc"]), {"x": 9 * y, "y": y})
    skipped = report.details.scores[0].values.count(None)
    estimate = find(report, quantity="out_of_bag")
    assert f"Undefined in {skipped} of 30 rounds" in estimate.reason
    assert estimate.value > 0.9


def test_the_balanced_bootstrap_draws_every_row_equally_often():
    job = request(LINE, resampling=bootstrap(13, balanced=True))
    counts = samples_of(job, numbers(40))
    assert (set(counts.sum(axis=0)), set(counts.sum(axis=1))) == ({13}, {40})


@pytest.mark.parametrize("method", ["auto", "standard_error"])
def test_copies_of_a_row_in_its_own_group_change_nothing(method):
    job, table = request(LINE, rounds=60, interval={"method": method}), numbers(40)
    copied = {name: each.repeat(5) for name, each in (table | {"g": np.arange(40)}).items()}
    assert_same_numbers(evaluate(job, table), evaluate(job | {"group": "g"}, copied))


def test_the_standard_error_is_that_of_a_plain_loop_and_scales_to_point632_plus():
    job = request(LINE, rounds=60, metrics=["mse"], interval={"method": "standard_error"})
    table = numbers(40)
    x, y, counts = table["x"][:, None], table["y"], samples_of(job, table)
    losses = [(LinearRegression().fit(x, y, each).predict(x) - y) ** 2 for each in counts]
    error = standard_error(sum(map(round_products, counts, losses)), np.ones(40)).value
    report = evaluate(job, table)
    left_out = find(report, quantity="leave_one_out_bootstrap")
    plus = find(report, quantity="point632_plus")
    assert left_out.high - left_out.value == pytest.approx(1.959964 * error)
    assert plus.low / plus.value == pytest.approx(left_out.low / left_out.value)


def test_the_standard_error_says_when_it_cannot_be_had():
    report = evaluate(request(VOTE, rounds=4, interval={"method": "standard_error"}), labels(50))
    assert "more `rounds`" in find(report, metric="accuracy", quantity="point632_plus").reason
    assert "roc_auc has none" in find(report, metric="roc_auc", quantity="point632_plus").reason


def test_comparisons_tell_a_better_model_from_an_equal_one():
    report = evaluate(request(NEAREST, NEAREST, LINE, metrics=["rmse"]), numbers(300))
    same, _, out_of_bag, plus = report.comparisons
    assert (same.difference, same.p_value) == (0, 1)
    assert (plus.quantity, plus.verdict) == ("point632_plus", "better")
    assert plus.low < min(plus.difference, out_of_bag.difference)
    assert max(plus.difference, out_of_bag.difference) < plus.high < 0
    assert plus.p_value < 0.05
    assert "LinearRegression is better than" in report.summary


@pytest.mark.parametrize("method", ["auto", "standard_error"])
def test_shards_do_not_change_the_report(method):
    job = request(VOTE, TREE, resampling=bootstrap(40, balanced=True), interval={"method": method})
    prepared = prepare(job, labels(40))
    assert_same_numbers(in_shards(prepared)[0], in_shards(prepared, 1, 2, 17)[0])


def test_what_a_shard_keeps_does_not_grow_with_rounds_times_rows():
    few, many = (
        in_shards(prepare(request(LINE, rounds=rounds), numbers(3000)))[1][0] for rounds in (4, 54)
    )
    assert many - few < 50 * 100


def test_without_the_fit_on_all_rows_the_out_of_bag_score_stands():
    # This model refuses to train on a negative count, and does not mind predicting from one.
    table = {name: np.abs(each) if name != "y" else each for name, each in labels(60).items()}
    table["x"][7] = -1
    report = evaluate(request({"estimator": "MultinomialNB"}, metrics=["accuracy"]), table)
    assert "failed_fits" in codes(report)
    assert find(report, quantity="point632_plus").reason == "The fit on all rows failed."
    assert find(report, quantity="out_of_bag").low > 0
    assert report.summary.startswith("Out-of-bag")


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"time": "x"}, "/time"),
        ({"interval": {"method": "percentile"}}, "/interval/method"),
        ({"interval": {"method": "standard_error"}, "metrics": ["f1"]}, "/interval/method"),
        ({"compare": {"test": "corrected_t"}}, "/compare/test"),
        ({"resampling": bootstrap(9, test_fraction=0.3)}, "/resampling/test_fraction"),
        ({"group": "one"}, "/group"),
    ],
)
def test_what_does_not_suit_the_bootstrap_is_refused_at_once(fields, pointer):
    with pytest.raises(Invalid) as refusal:
        prepare(request(VOTE) | fields, labels(30) | {"one": np.ones(30)})
    assert refusal.value.pointer == pointer


def test_penguins_need_only_the_required_fields():
    job = retraining.request(TREE, kind="bootstrap", target="species")
    report = evaluate(job, real_table("penguins.csv"))
    assert report.provenance.fits == 201
    assert 0.93 < values(report, metric="accuracy")["point632_plus"] < 0.995


@pytest.mark.parametrize("method", ["auto", "standard_error"])
@pytest.mark.parametrize("y", [[1.0, 2.0], [0.0, 1.5, 4.0, 2.0], [5.5] * 9])
def test_tiny_and_flat_targets_give_numbers_or_reasons(y, method):
    job = request(LINE, NEAREST, metrics=["rmse", "r2", "mape"], interval={"method": method})
    for each in evaluate(job, {"x": np.arange(len(y)), "y": y}).estimates:
        assert each.reason if each.low is None else each.low <= each.value <= each.high
