"""What a decomposition's report and rows hold, and what must not change them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.contracts.problems import Invalid
from tests.support.engine import codes, evaluate, evaluate_rows, find, prepare
from tests.support.real_data import real_table
from tests.support.retraining import (
    LINE,
    NEAREST,
    TREE,
    VOTE,
    assert_same_numbers,
    bootstrap,
    disjoint,
    in_shards,
    labels,
    numbers,
    request,
    values,
)

LOSSES = ["error_rate", "brier", "log_loss"]
SCHEMES = [disjoint(repeats=1), disjoint(repeats=1, train_size=7), bootstrap(7)]


def assert_adds_up(terms):
    assert terms["loss"] == pytest.approx(terms["bias_plus_noise"] + terms["variance"], rel=1e-10)
    if "main_bias" in terms:
        assert terms["loss"] == pytest.approx(terms["main_bias"] + terms["net_variance"], rel=1e-10)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 999), st.integers(2, 4), st.sampled_from(SCHEMES), st.integers(25, 60))
def test_terms_add_up_inside_their_bounds_whatever_the_names(seed, classes, scheme, rows):
    job = request(VOTE, metrics=LOSSES, resampling=scheme, seed=seed)
    table = labels(rows, list("abcd")[:classes], seed)
    report = evaluate(job, table)
    for metric in LOSSES:
        assert_adds_up(values(report, metric=metric))
    for each in report.estimates:
        if each.low is None:
            assert each.reason
            continue
        assert each.low <= each.value <= each.high and each.low < each.high
        if each.quantity == "loss":
            most = {"error_rate": 1, "brier": 1 if classes == 2 else 2}.get(each.metric, np.inf)
            assert 0 <= each.low < each.high <= most
    renamed = {"y": np.char.add("class ", table["y"]), "z": table["z"], "x": table["x"]}
    assert_same_numbers(report, evaluate(job, renamed))


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("names", [("no", "yes"), ("-1", "+1"), ("z", "a")])
def test_it_is_no_matter_which_label_sorts_first(names, scheme):
    def report(names):
        table = labels(50, names) | {"p": np.linspace(0.1, 0.9, 50)}
        job = request(VOTE, metrics=LOSSES, positive=names[1], truth="p", resampling=scheme)
        return evaluate(job, table)

    assert_same_numbers(report(names), report((0, 1)))


@pytest.mark.parametrize("fields", [{"train_sizes": [8, 20]}, {"resampling": bootstrap(21)}])
def test_shards_do_not_change_the_report(fields):
    job = request(VOTE, TREE, metrics=LOSSES, slices=["s"], resampling=disjoint(repeats=1))
    prepared = prepare(job | fields, labels(60) | {"s": np.arange(60) % 3})
    assert_same_numbers(in_shards(prepared)[0], in_shards(prepared, 1, 4, 5)[0])


def test_what_a_shard_keeps_does_not_grow_with_rounds_times_rows():
    few, many = (
        in_shards(prepare(request(LINE, resampling=bootstrap(rounds)), numbers(5000)))[1][0]
        for rounds in (4, 104)
    )
    assert many - few < 100 * 50


@pytest.mark.parametrize(
    "scheme", [disjoint(repeats=2), disjoint(train_size=12, repeats=2), bootstrap(40)]
)
def test_terms_add_up_when_some_fits_fail(scheme):
    # This model refuses to train on a negative count, and does not mind predicting from one.
    table = {name: np.abs(each) if name != "y" else each for name, each in labels(60).items()}
    table["x"][8] = -1
    job = request({"estimator": "MultinomialNB"}, metrics=LOSSES, resampling=scheme)
    report = evaluate(job, table)
    assert 0 < report.provenance.failed_fits < report.provenance.fits
    assert "failed_fits" in codes(report)
    for metric in LOSSES:
        assert_adds_up(values(report, metric=metric))


def test_a_model_whose_fits_all_fail_is_null_beside_one_that_works():
    broken = {"estimator": "RadiusNeighborsClassifier", "params": {"radius": 1e-9}}
    job = request(broken, VOTE, resampling=disjoint(repeats=1))
    report = evaluate(job, labels(40))
    estimate = find(report, model=broken["estimator"], metric="brier", quantity="variance")
    assert estimate.value is None and "Too few fits" in estimate.reason
    assert "KNeighborsClassifier has error_rate" in report.summary
    assert {each.difference for each in report.comparisons} == {None}
    with pytest.raises(Invalid, match="No neighbors found"):
        evaluate(job | {"models": [broken]}, labels(40))


def test_a_class_that_training_sets_lack_costs_its_whole_brier_loss():
    table = labels(60, ("b", "c"))
    table["y"][0] = "a"
    rows = evaluate_rows(request(TREE, metrics=["brier"]), table).to_pylist()
    assert (rows[0]["target"], rows[0]["loss"]) == ("a", pytest.approx(2))


def test_rows_average_to_the_estimates_and_skip_missing_targets():
    table = numbers(80)
    table["y"][[0, 5]] = np.nan
    job = request(LINE, train_sizes=[10, 30], resampling=disjoint(repeats=2))
    report, rows = evaluate(job, table), evaluate_rows(job, table).to_pandas()
    assert set(rows["row"]) == set(range(80)) - {0, 5}
    for size, own in rows.groupby("train_size"):
        terms = values(report, train_size=size)
        assert own[list(terms)].mean().to_dict() == pytest.approx(terms)


def test_slices_find_the_noisy_rows_and_keep_the_tiny_ones():
    table = numbers(300)
    side = np.where(table["x"] > 0, "loud", "quiet").astype(object)
    table["y"] = table["y"] * np.where(side == "loud", 4, 1)
    side[:3] = ["lone", None, None]
    report = evaluate(request(LINE, slices=["side"], features=["x"]), table | {"side": side})
    by_slice = [each for each in report.estimates if each.slice and each.quantity == "loss"]
    assert sum(each.rows * each.value for each in by_slice) / 300 == pytest.approx(
        values(report)["loss"]
    )
    lone = find(report, quantity="loss", slice={"side": "lone"})
    assert lone.value > 0 and lone.low is None and "40 of 50 splits" in lone.reason
    assert find(report, quantity="loss", slice={"side": None}).rows == 2
    loud, quiet = (find(report, quantity="loss", slice={"side": s}) for s in ("loud", "quiet"))
    assert loud.low > quiet.high
    assert [gap.column for gap in report.details.gaps] == ["side"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_identical_models_do_not_differ(scheme):
    report = evaluate(request(TREE, TREE, resampling=scheme), labels(50))
    assert len(report.comparisons) == 6
    assert {(each.difference, each.p_value) for each in report.comparisons} == {(0, 1)}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_comparison_is_named_for_the_method_of_its_intervals(scheme):
    report = evaluate(request(TREE, VOTE, resampling=scheme), labels(50))
    loss = find(report, model=report.comparisons[0].model, metric="error_rate", quantity="loss")
    assert loss.method == f"{report.comparisons[0].test}_wilson"


def test_a_perfect_classifier_has_an_interval_of_some_width():
    y = np.arange(20) % 2
    loss = find(evaluate(request(TREE), {"x": y * 9, "y": y}), metric="error_rate", quantity="loss")
    assert (loss.value, loss.low) == (0, 0)
    assert 0.16 < loss.high < 0.2


def test_log_loss_says_what_it_cannot_know():
    report = evaluate(request(TREE, metrics=["log_loss"]), labels(60))
    variance = find(report, quantity="variance")
    assert variance.low is None and "understates variance" in variance.reason
    assert "clipped_probabilities" in codes(report)
    assert "no term is shown to dominate" in report.summary


@pytest.mark.parametrize(
    ("model", "signal", "noise", "truth", "says"),
    [
        (
            LINE,
            lambda x: np.cos(3 * x) + 2 * x,
            0.1,
            "f",
            ["Bias dominates", "more flexible", "which beats"],
        ),
        (LINE, lambda x: 3 * x, 1, "f", ["Noise dominates", "No model can"]),
        (LINE, lambda x: 3 * x, 1, None, ["Bias plus noise dominates", "may be noise"]),
        (NEAREST, np.zeros_like, 1, None, ["intervals overlap", "is worse than", "constant guess"]),
        (NEAREST, lambda x: x, 0, None, ["Variance dominates", "bagging"]),
    ],
)
def test_the_summary_claims_what_the_intervals_show(model, signal, noise, truth, says):
    table = numbers(300, signal, noise)
    table |= {"f": signal(table["x"])} if truth else {}
    summary = evaluate(request(model, truth=truth), table).summary
    for words in [*says, "Trained on 120 rows", "learning_curve"]:
        assert words in summary
    assert summary.count(". ") == 2


def test_penguins_need_only_the_required_fields():
    report = evaluate(request(TREE, target="species"), real_table("penguins.csv"))
    for metric in ("error_rate", "brier"):
        assert_adds_up(values(report, metric=metric))
    assert 0.01 < values(report, metric="error_rate")["loss"] < 0.1


@pytest.mark.parametrize("fitter", ["auto", "sklearn"])
@pytest.mark.parametrize("estimator", ["BaggingClassifier", "RandomForestClassifier"])
def test_an_ensemble_whose_training_set_has_one_class(estimator, fitter):
    model = {"estimator": estimator, "params": {"n_estimators": 3}}
    table = labels(30) | {"y": np.arange(30) < 2}
    report = evaluate(request(model, resampling=disjoint(repeats=1), fitter=fitter), table)
    terms = values(report, metric="brier")
    assert terms["diversity"] > 0
    assert terms["average_variance"] == pytest.approx(terms["variance"] + terms["diversity"])
    assert "rare_class" in codes(report)


@pytest.mark.parametrize("scheme", [disjoint(repeats=1), bootstrap(2), bootstrap(6)])
@pytest.mark.parametrize("y", [[1.0, 2.0, 4.0], [5.5] * 9, [1e30, -1e30, 0.0, 1e29]])
def test_tiny_flat_and_vast_targets_give_numbers_or_reasons(y, scheme):
    table = {"x": np.arange(len(y)), "y": y}
    report = evaluate(request(LINE, NEAREST, resampling=scheme), table)
    for each in report.estimates:
        assert each.reason if each.low is None else each.low <= each.value < each.high
