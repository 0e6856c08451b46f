"""The predictions kind, from a request and a table to a report."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from foldwise.engine.fixed.choosing import TESTS
from foldwise.engine.fixed.requested import METHODS
from foldwise.engine.metrics import METRICS
from tests.engine.fixed.populations import Classes, Numbers
from tests.support.engine import codes, evaluate, evaluate_rows, find
from tests.support.real_data import real_table

A = {"name": "a", "probabilities": {"1": "a"}}
B = {"name": "b", "probabilities": {"1": "b"}}
LABELS = [{"name": "a", "prediction": "a"}, {"name": "b", "prediction": "b"}]
SCORES = [{"name": "b", "score": "b"}, {"name": "a", "score": "a"}]
OF_CLASSES = [name for name, metric in METRICS.items() if metric.task == "classification"]
OF_NUMBERS = [name for name, metric in METRICS.items() if metric.task == "regression"]
TWELVE_ROWS = {
    "y": [1] * 5 + [0] * 7,
    "a": [0.9, 0.8, 0.6, 0.5, 0.3, 0.7, 0.5, 0.4, 0.3, 0.2, 0.2, 0.1],
    "b": [0.8, 0.4, 0.7, 0.3, 0.6, 0.5, 0.6, 0.2, 0.7, 0.3, 0.1, 0.4],
}


def report(columns, *models, **fields):
    return evaluate({"kind": "predictions", "target": "y", "models": models, **fields}, columns)


def binary(rows=200):
    target, (a, b) = Classes().draw(np.random.default_rng(0), np.arange(rows))
    return {"y": target.values, "a": a.probabilities[:, 1], "b": b.probabilities[:, 1]}


def numeric(rows=200):
    target, (a, b) = Numbers().draw(np.random.default_rng(0), np.arange(rows))
    return {"y": target.values, "a": a.values, "b": b.values}


def bounds(row):
    return row.low, row.high


def test_defaults_match_scikit_learn_and_the_summary_gives_the_first():
    columns = binary()
    found = report(columns, A)
    labels = columns["a"] >= 0.5
    assert {each.metric: each.value for each in found.estimates} == pytest.approx(
        {
            "accuracy": sk.accuracy_score(columns["y"], labels),
            "balanced_accuracy": sk.balanced_accuracy_score(columns["y"], labels),
            "roc_auc": sk.roc_auc_score(columns["y"], columns["a"]),
        }
    )
    assert found.details.confusion[0].counts == sk.confusion_matrix(columns["y"], labels).tolist()
    assert f"{found.estimates[0].value:.3f}" in found.summary
    assert not found.findings


def test_macro_auc_on_real_probabilities():
    model = {"probabilities": {label: label for label in ("VF", "F", "M", "L")}}
    found = report(real_table("hpc_cv.parquet"), model, target="obs")
    assert find(found, metric="roc_auc").value == pytest.approx(0.8693, abs=5e-5)


@pytest.mark.parametrize("method", ["auto", "normal", "percentile", "bca"])
def test_twenty_right_of_twenty_is_not_certainty(method):
    columns = {"y": [0, 1] * 10, "a": [0, 1] * 10}
    estimate = find(report(columns, LABELS[0], interval={"method": method}), metric="accuracy")
    assert bounds(estimate) == pytest.approx((0.839, 1), abs=5e-4)
    assert estimate.method == "wilson"
    assert (estimate.reason is None) == (method == "auto")


def test_f1_and_balanced_accuracy_are_built_from_wilson_intervals():
    from statsmodels.stats.proportion import proportion_confint

    columns = {"y": [1] * 30 + [0] * 70, "a": [1] * 22 + [0] * 8 + [1] * 10 + [0] * 60}
    found = report(columns, LABELS[0], metrics=["f1", "balanced_accuracy"])
    jaccard = np.array(proportion_confint(22, 40, method="wilson"))
    assert bounds(find(found, metric="f1")) == pytest.approx(2 * jaccard / (1 + jaccard))
    recalls = np.array([22 / 30, 60 / 70])
    margins = np.array(proportion_confint([22, 60], [30, 70], method="wilson")) - recalls
    expected = recalls.mean() + np.array([-1, 1]) * np.linalg.norm(margins, axis=1) / 2
    assert bounds(find(found, metric="balanced_accuracy")) == pytest.approx(expected)


def test_delongs_variances_and_paired_test():
    found = report(TWELVE_ROWS, *SCORES, interval={"method": "delong"})
    for model, area, variance in [("a", 0.828571, 0.0154762), ("b", 0.714286, 0.0255102)]:
        estimate = find(found, model=model)
        assert estimate.value == pytest.approx(area, abs=1e-6)
        assert estimate.low == pytest.approx(area - 1.959964 * variance**0.5, abs=1e-5)
    [compared] = found.comparisons
    assert compared.test == "delong"
    assert (compared.statistic, compared.p_value) == pytest.approx((0.616297, 0.537699), abs=1e-6)


def test_a_perfect_area_gets_the_score_interval():
    estimate = find(report({"y": [0] * 10 + [1] * 10, "a": list(range(20))}, SCORES[1]))
    assert bounds(estimate) == pytest.approx((0.8002, 1), abs=5e-5)


def test_one_class_leaves_auc_null_and_the_rest_standing():
    found = report({"y": [0, 0, 0], "a": [0.1, 0.2, 0.7]}, A)
    assert find(found, metric="accuracy").value == pytest.approx(2 / 3)
    area = find(found, metric="roc_auc")
    assert area.value is None and "one class" in area.reason


def test_errors_that_never_vary_give_no_interval():
    actual = np.linspace(0.1, 7, 40)
    found = report({"y": actual, "a": actual + 2, "b": actual + 1}, *LABELS, metrics=["mae"])
    estimate = find(found, model="a")
    assert bounds(estimate) == (None, None) and "does not vary" in estimate.reason
    assert found.comparisons[0].verdict == "better"


def test_numbers_that_overflow_are_null_with_a_reason():
    found = report({"y": [1.5, 2.5, 3.5, 4.5], "a": [1, 2, 3, 1e200], "b": [1, 2, 3, 5]}, *LABELS)
    assert "too large" in find(found, model="a", metric="rmse").reason
    assert find(found, model="a", metric="mae").value == pytest.approx(2.5e199)


def test_resamples_without_a_class_are_counted_and_too_many_refused():
    def area(positives):
        columns = binary(60) | {"y": [1] * positives + [0] * (60 - positives)}
        found = report(columns, A, metrics=["roc_auc"], interval={"method": "percentile"})
        return find(found), codes(found)

    estimate, found = area(3)
    assert estimate.method == "percentile" and "skipped" in estimate.reason
    assert "undefined_resamples" in found
    estimate, _ = area(1)
    assert estimate.method == "score" and "of 2,000 resamples" in estimate.reason


def test_a_method_serves_the_metrics_that_it_suits_and_the_others_say_so():
    found = report(binary(), A, interval={"method": "clopper_pearson"})
    assert find(found, metric="accuracy").method == "clopper_pearson"
    assert "does not suit roc_auc" in find(found, metric="roc_auc").reason


def test_a_threshold_is_inclusive_and_turns_a_score_into_labels():
    model = {"score": "a", "threshold": 0.5}
    found = report(TWELVE_ROWS, model, metrics=["recall", "false_positive_rate"])
    assert [each.value for each in found.estimates] == pytest.approx([4 / 5, 2 / 7])


def test_renaming_labels_so_that_the_positive_sorts_first_changes_nothing():
    columns = binary(80)
    columns["a"][0] = 0.5
    renamed = columns | {"y": np.where(columns["y"], "alive", "dead"), "rest": 1 - columns["a"]}
    models = [
        {"name": "a", "probabilities": {"dead": "rest", "alive": "a"}},
        {"name": "b", "probabilities": {"alive": "b"}},
    ]
    for method in ("auto", "percentile"):
        fields = {"metrics": OF_CLASSES, "interval": {"method": method, "resamples": 100}}
        first = report(columns, A, B, **fields)
        second = report(renamed, *models, positive="alive", **fields)
        for one, other in zip(
            first.estimates + first.comparisons, second.estimates + second.comparisons, strict=True
        ):
            assert bounds(one) == pytest.approx(bounds(other)), one.metric


@pytest.mark.parametrize("method", ["auto", "percentile"])
@pytest.mark.parametrize(
    ("columns", "model", "metrics"),
    [
        (binary(80), A, ["accuracy", "f1", "mcc", "roc_auc"]),
        (numeric(80), LABELS[0], ["rmse", "r2"]),
    ],
)
def test_copying_rows_within_their_groups_does_not_narrow_an_interval(
    columns, model, metrics, method
):
    copied = {name: np.repeat(values, 10) for name, values in columns.items()}
    copied["patient"] = np.arange(800) // 10
    fields = {"metrics": metrics, "interval": {"method": method}}
    plain = report(columns, model, **fields)
    grouped = report(copied, model, group="patient", **fields)
    for one, other in zip(plain.estimates, grouped.estimates, strict=True):
        assert np.ptp(bounds(other)) == pytest.approx(np.ptp(bounds(one)), rel=0.1)


def test_errors_that_persist_in_time_widen_the_interval():
    rng = np.random.default_rng(0)
    actual = rng.normal(size=900)
    columns = {"y": actual, "a": actual + np.repeat(rng.normal(size=45), 20), "t": np.arange(900)}
    shuffled = {name: values[np.argsort(actual)] for name, values in columns.items()}
    plain, timed = report(columns, LABELS[0]), report(shuffled, LABELS[0], time="t")
    widths = [np.ptp(bounds(find(each, metric="mae"))) for each in (plain, timed)]
    assert widths[1] > 3 * widths[0]
    assert "time_blocks" in codes(timed)


def test_one_group_gives_no_interval_and_no_guarantee():
    found = report(binary(40) | {"site": ["x"] * 40}, A, B, group="site")
    assert all(each.low is None and "single group" in each.reason for each in found.estimates)
    assert {each.verdict for each in found.comparisons} == {"inconclusive"}
    assert "few_groups" in codes(found) and not found.details.guarantees


@pytest.mark.parametrize("rows", [50, 400])
@pytest.mark.parametrize("test", ["auto", "bootstrap", "permutation"])
def test_identical_models_differ_by_zero_with_p_one(test, rows):
    for columns, models, metrics in [
        (binary(rows), (A, B), OF_CLASSES),
        (numeric(rows), LABELS, OF_NUMBERS),
    ]:
        fields = {"metrics": metrics, "compare": {"test": test}}
        found = report(columns | {"b": columns["a"]}, *models, **fields)
        assert len(found.comparisons) == len(metrics)
        for each in found.comparisons:
            assert (each.difference, each.p_value, each.verdict) == (0, 1, "inconclusive")
            assert each.low < 0 < each.high


def test_identical_numbers_pass_a_margin_of_two_percent():
    columns = numeric(400)
    margins = {"mae": 0.02 * np.abs(columns["a"] - columns["y"]).mean()}
    fields = {"metrics": ["mae"], "compare": {"margins": margins}}
    [found] = report(columns | {"b": columns["a"]}, *LABELS, **fields).comparisons
    assert found.verdict == "non_inferior"


@pytest.mark.parametrize(
    ("metric", "chances"),
    [
        ("calibration_intercept", [0, 1]),
        ("calibration_intercept", [1, 0]),
        ("calibration_intercept", [1, 1]),
        ("calibration_intercept", [1 - 1e-9, 1e-9]),
        ("calibration_intercept", [0, 1, 0, 0] * 5),
        ("calibration_slope", [0.5, 0.5, 0.5 + 1e-12, 0.5 + 1e-12] * 5),
    ],
)
def test_calibration_that_the_rows_do_not_determine_is_absent(metric, chances):
    request = {"kind": "predictions", "target": "y", "metrics": [metric]}
    request["models"] = [{"probabilities": {"1": "p"}}]
    [found] = evaluate(request, {"y": np.arange(len(chances)) % 2, "p": chances}).estimates
    assert (found.value, found.low, found.high) == (None, None, None)
    assert "probabilities" in found.reason


def test_holm_takes_the_slices_of_all_columns_as_one_family():
    rows = np.arange(120)
    actual = rows % 2
    columns = {
        "y": actual,
        "a": actual,
        "b": actual ^ (rows < 10),
        "half": rows // 60,
        "third": rows // 40,
    }
    found = report(
        columns,
        {"prediction": "a"},
        {"prediction": "b"},
        metrics=["accuracy"],
        slices=["half", "third"],
    )
    overall, *sliced = found.comparisons
    assert (overall.slice, overall.p_adjusted) == (None, overall.p_value)
    # Ten disagreements, all one way, in one of the five slices at least.
    assert min(each.p_adjusted for each in sliced) == pytest.approx(5 * 2 / 2**10)


def test_three_models_get_cochrans_q_holm_margins_and_a_union_bound():
    wrong = {"a": range(16), "b": [*range(6), 20, 21], "c": [0, 1, 2, 6, 20, 21, 98, 99]}
    actual = np.arange(100) % 2
    columns = {name: actual ^ np.isin(np.arange(100), rows) for name, rows in wrong.items()}
    found = report(
        columns | {"y": actual},
        *({"prediction": name} for name in wrong),
        metrics=["accuracy"],
        compare={"baseline": "b", "margins": {"accuracy": 0.1}},
        interval={"precision": 0.01},
    )
    assert found.details.omnibus.statistic == pytest.approx(7.529, abs=5e-4)
    worse, alike = found.comparisons
    assert (worse.difference, worse.verdict) == (pytest.approx(-0.08), "worse")
    assert (alike.model, alike.baseline, alike.verdict) == ("c", "b", "non_inferior")
    assert worse.p_adjusted == pytest.approx(2 * worse.p_value)
    alone, union = found.details.guarantees[:2]
    assert (alone.bound, alone.rows_needed) == ("hoeffding", 18_445)
    assert union.error_at_most == pytest.approx(0.16 + np.sqrt(np.log(120) / 200))


def test_slices_and_parity_gaps_match_fairlearn():
    from fairlearn import metrics as fair

    columns = binary(600) | {"sex": np.array(["f", "m", "x"])[np.arange(600) % 3]}
    columns["a"] = np.where(columns["sex"] == "m", columns["a"] / 2, columns["a"])
    found = report(columns, A, metrics=["accuracy"], slices=["sex"])
    rates = ("selection_rate", "false_positive_rate", "false_negative_rate")
    frame = fair.MetricFrame(
        metrics={"accuracy": sk.accuracy_score} | {name: getattr(fair, name) for name in rates},
        y_true=columns["y"],
        y_pred=(columns["a"] >= 0.5).astype(int),
        sensitive_features=columns["sex"],
    )
    for value, expected in frame.by_group["accuracy"].items():
        assert find(found, slice={"sex": value}).value == pytest.approx(expected)
    gaps = {gap.metric: gap for gap in found.details.gaps}
    assert {name: gap.value for name, gap in gaps.items()} == pytest.approx(
        dict(frame.difference())
    )
    assert gaps["selection_rate"].lowest == "m" and gaps["selection_rate"].low > 0


def test_tiny_and_missing_slices_stay_visible():
    columns = binary(60) | {"site": ["big"] * 50 + [None] * 9 + ["tiny"]}
    found = report(columns, A, B, slices=["site"])
    assert find(found, model="a", metric="accuracy", slice={"site": None}).rows == 9
    tiny = find(found, model="a", metric="roc_auc", slice={"site": "tiny"})
    assert (tiny.rows, tiny.value) == (1, None) and tiny.reason
    assert len(found.comparisons) == 4 * 3 and "small_slices" in codes(found)
    assert "leaves out" in next(gap for gap in found.details.gaps if gap.metric == "roc_auc").reason


def test_a_model_may_be_better_overall_and_worse_in_a_slice():
    columns = numeric(1000) | {"young": np.arange(1000) < 100}
    columns["b"] = columns["y"] + (columns["a"] - columns["y"]) * np.where(columns["young"], 2, 0.5)
    found = report(columns, *LABELS, metrics=["mae"], slices=["young"])
    assert [each.verdict for each in found.comparisons] == ["better", "better", "worse"]


def test_the_reliability_table_matches_scikit_learn():
    columns = binary(333)
    [table] = report(columns, A).details.reliability
    observed, predicted = calibration_curve(
        columns["y"], columns["a"], n_bins=10, strategy="quantile"
    )
    assert [each.observed for each in table.bins] == pytest.approx(observed)
    assert [each.predicted for each in table.bins] == pytest.approx(predicted)
    assert all(each.low <= each.observed <= each.high for each in table.bins)


def test_rows_keep_their_places_when_a_target_is_missing():
    columns = {"y": ["no", None, "yes"], "a": [0.2, None, 0.9]}
    request = {"kind": "predictions", "target": "y", "models": [{"probabilities": {"yes": "a"}}]}
    rows = evaluate_rows(request, columns).to_pydict()
    assert (rows["row"], rows["prediction"]) == ([0, 2], ["no", "yes"])
    assert rows["probability_no"] == pytest.approx([0.8, 0.1])


@st.composite
def awkward_jobs(draw):
    """Tiny tables that are full of ties, with any design and any method that it allows."""
    rows, classes = draw(st.integers(1, 14)), draw(st.sampled_from([0, 2, 3]))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    columns = {name: rng.integers(0, draw(st.integers(1, 4)), rows) for name in ("unit", "part")}
    columns["y"] = rng.integers(0, classes or 3, rows)
    fields = draw(st.sampled_from([{}, {}, {"group": "unit"}, {"time": "unit"}]))
    metrics = [name for name in OF_CLASSES if classes == 2 or not METRICS[name].binary_only]
    metrics = [METRICS[name] for name in (metrics if classes else OF_NUMBERS)]
    models = []
    for name in "ab":
        if classes:
            chances = rng.multinomial(draw(st.sampled_from([1, 4])), [1 / classes] * classes, rows)
            columns |= {f"{name}{k}": chances[:, k] / chances.sum(axis=1) for k in range(classes)}
            models.append({"probabilities": {str(k): f"{name}{k}" for k in range(classes)}})
        else:
            columns[name] = rng.integers(0, 3, rows)
            models.append({"prediction": name})
    target = Classes((1 / classes,) * classes).draw(rng, np.arange(1))[0] if classes else None
    target = target or Numbers().draw(rng, np.arange(1))[0]

    def choice(methods):
        usable = [
            name
            for name, method in methods.items()
            if not (fields and method.needs_independent_rows)
            and any(method.suits(metric, target) for metric in metrics)
        ]
        return draw(st.sampled_from(["auto", "auto", *usable]))

    level = draw(st.sampled_from([0.95, 0.5, 0.9999]))
    return columns, models, fields | {
        "interval": {"method": choice(METHODS), "resamples": 100, "level": level},
        "compare": {"test": choice(TESTS)},
        "metrics": [each.name for each in metrics if each.direction or not rng.integers(4)],
        "slices": ["part"],
        **({"labels": list(range(classes))} if classes else {"task": "regression"}),
    }  # fmt: skip


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, max_examples=40, deadline=None)
@given(awkward_jobs())
def test_bounds_hold_the_estimate_stay_in_range_and_have_width_or_a_reason(job):
    columns, models, fields = job
    found = report(columns, *models, **fields)
    rows = [(each, each.value) for each in found.estimates + found.details.gaps]
    for each, value in rows + [(each, each.difference) for each in found.comparisons]:
        if value is None or each.low is None or each.high is None:
            assert each.reason, each
        else:
            assert each.low <= value <= each.high and each.low < each.high, each
    for each in found.estimates:
        metric = METRICS[each.metric]
        assert each.low is None or metric.low <= each.low < each.high <= metric.high
    assert all(each.p_value is None or 0 <= each.p_value <= 1 for each in found.comparisons)
