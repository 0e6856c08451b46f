"""One contract for every kind that fits models."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.contracts.problems import Invalid
from foldwise.engine import pipeline
from foldwise.engine.metrics import METRICS
from tests.support.engine import evaluate, prepare
from tests.support.samples import classification, job, kfold, regression

FEW_ROUNDS = {"scheme": "bootstrap", "rounds": 12}
JOBS = {
    "cross_validation": {"resampling": kfold(4, 2)},
    "cross_validation holdout": {"resampling": {"scheme": "holdout"}},
    "cross_validation repeated holdout": {"resampling": {"scheme": "holdout", "repeats": 6}},
    "cross_validation leave_one_out": {"resampling": {"scheme": "leave_one_out"}},
    "decomposition": {"resampling": {"scheme": "disjoint", "repeats": 2}},
    "decomposition bootstrap": {"resampling": FEW_ROUNDS},
    "bootstrap": {"resampling": FEW_ROUNDS | {"balanced": True}},
    "learning_curve": {"resampling": kfold(3)},
    "selection": {"resampling": kfold(3), "inner_folds": 2},
    "selection three_way": {"method": "three_way"},
    "selection bias_corrected": {"resampling": kfold(3), "method": "bias_corrected"},
    "permutation_test": {"resampling": kfold(2), "permutations": 19},
}
MODELS = {
    "regression": ["Ridge", {"estimator": "DecisionTreeRegressor", "grid": {"max_depth": [1, 3]}}],
    "classification": [
        "LogisticRegression",
        {"estimator": "DecisionTreeClassifier", "grid": {"max_depth": [1, 3]}},
    ],
}


def request_for(name, task):
    return job(name.split()[0], *MODELS[task], **JOBS[name])


def numbers(report):
    fields = ("value", "difference", "low", "high", "p_value")
    rows = [*report.estimates, *report.comparisons]
    return np.array([[getattr(row, field, None) for field in fields] for row in rows], float)


def run_in_pieces(request, data):
    """As several workers would: each shard from a fresh start, and stopped at its first batch."""
    prepared = prepare(request, data)
    waiting, results = pipeline.first_shards(prepared, 4), []
    while waiting:
        fresh = prepare(request, prepared.study.table)
        results.append(pipeline.run_shard(fresh, waiting.pop(), seconds=0))
        waiting += results[-1].rest
    assert sum(each.done.size for each in results) == prepared.total
    results.sort(key=lambda each: (each.done.first_round, each.done.first_candidate))
    return pipeline.summarise(prepared, (each.payload for each in results))


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("task", MODELS)
def test_sharding_never_changes_a_report(name, task):
    request, data = (
        request_for(name, task),
        {"regression": regression, "classification": classification}[task](48),
    )
    prepared = prepare(request, data)
    whole, pieced = pipeline.run(prepared), run_in_pieces(request, data)
    np.testing.assert_allclose(numbers(pieced.report), numbers(whole.report), rtol=1e-7, atol=1e-10)
    assert pieced.report.summary == whole.report.summary
    assert pieced.report.findings == whole.report.findings
    assert pieced.report.provenance.fits == whole.report.provenance.fits == prepared.fits
    rows = pa.Table.from_batches(pieced.rows())
    assert rows.column_names[:2] == ["row", "model"]
    assert rows["row"].equals(pa.Table.from_batches(whole.rows())["row"])


@pytest.mark.parametrize("name", JOBS)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(
    rows=st.integers(4, 50),
    classes=st.sampled_from([0, 2, 3]),
    signal=st.sampled_from([0, 2, 1000]),
    grouped=st.booleans(),
    seed=st.integers(0, 99),
)
def test_bounds_hold_the_estimate_and_nulls_have_reasons(
    name, rows, classes, signal, grouped, seed
):
    data = regression(rows, noise=1 / (signal + 0.1), seed=seed)
    if classes:
        data = classification(rows, labels=list("abc"[:classes]), signal=signal, seed=seed)
    request = request_for(name, "classification" if classes else "regression")
    if grouped:
        data, request = data | {"unit": np.arange(rows) // 2}, request | {"group": "unit"}
    try:
        report = evaluate(request, data)
    except Invalid:
        assert rows < 20
        return
    keys = [(e.model, str(e.params), e.metric, e.quantity, e.train_size) for e in report.estimates]
    assert len(set(keys)) == len(keys)
    for estimate in report.estimates:
        if estimate.value is None:
            assert estimate.reason
        elif estimate.low is not None:
            assert estimate.low <= estimate.value <= estimate.high
            assert estimate.low < estimate.high
            if report.kind != "decomposition" and estimate.quantity != "optimism":
                metric = METRICS[estimate.metric]
                assert metric.low <= estimate.low and estimate.high <= metric.high


@pytest.mark.parametrize("name", JOBS)
@settings(max_examples=2, derandomize=True, deadline=None)
@given(
    labels=st.permutations(["ant", "bee", "cow"]), order=st.permutations(["x0", "x1", "x2", "y"])
)
def test_renaming_labels_and_reordering_columns_change_nothing(name, labels, order):
    # A smooth model has no ties, which scikit-learn breaks by the order of labels and columns.
    request = job(name.split()[0], "LinearDiscriminantAnalysis", **JOBS[name])
    if request["kind"] == "decomposition":
        request["metrics"] = ["brier", "log_loss"]
    renamed = classification(60, labels=labels)
    original = evaluate(request, classification(60, labels=("c", "a", "b")))
    changed = evaluate(request, {column: renamed[column] for column in order})
    np.testing.assert_allclose(numbers(changed), numbers(original), rtol=1e-6, atol=1e-9)
