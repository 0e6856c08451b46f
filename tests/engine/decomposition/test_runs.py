"""Models retrained elsewhere, known by the predictions of their runs."""

import numpy as np
import pytest

from tests.support.engine import codes, evaluate, evaluate_rows, find
from tests.support.retraining import assert_same_numbers, request, values


def table_of(runs, rows=400, offset=2.0, seed=0):
    """Unit noise, and runs that miss by `offset` and scatter with variance 1/4."""
    random = np.random.default_rng(seed)
    columns = {f"run{index}": offset + random.normal(0, 0.5, rows) for index in range(runs)}
    return columns | {"y": random.normal(size=rows), "f": np.zeros(rows)}


def model(runs, trained_on="disjoint", **fields):
    listed = [{"prediction": f"run{index}"} for index in runs]
    return {"runs": listed, "trained_on": trained_on} | fields


def test_runs_on_disjoint_rows_give_the_true_terms():
    report = evaluate(request(model(range(5)), truth="f"), table_of(5))
    for quantity, truth in {"bias": 4, "variance": 0.25, "noise": 1, "loss": 5.25}.items():
        estimate = find(report, quantity=quantity)
        assert truth * 0.7 < estimate.low < truth < estimate.high < truth * 1.3
    assert "Bias dominates" in report.summary
    assert (report.provenance.fits, estimate.train_size) == (0, None)
    assert "variance_understated" not in codes(report)


def test_runs_on_the_same_rows_cannot_show_that_bias_dominates():
    report = evaluate(request(model(range(5), "same_data")), table_of(5))
    assert "variance_understated" in codes(report)
    assert "counted as bias here, no term is shown to dominate" in report.summary


def test_two_runs_give_terms_for_each_row_and_no_interval():
    job, table = request(model(range(2))), table_of(2)
    variance = evaluate_rows(job, table)["variance"].to_numpy()
    assert variance == pytest.approx((table["run0"] - table["run1"]) ** 2 / 2)
    assert "three runs" in find(evaluate(job, table), quantity="variance").reason


def test_runs_that_differ_as_wholes_widen_the_interval():
    table = table_of(6, rows=2000)
    shifts = np.array([-1, -0.5, 0, 0, 0.5, 1])
    table |= {f"run{index}": table[f"run{index}"] + shift for index, shift in enumerate(shifts)}
    variance = find(evaluate(request(model(range(6))), table), quantity="variance")
    assert variance.high > 2 * variance.low


def test_models_with_different_numbers_of_runs_are_compared():
    table = table_of(9)
    table |= {name: table[name] - 2 for name in ("run5", "run6", "run7", "run8")}
    job = request(model(range(5), name="old"), model(range(5, 9), name="new"))
    verdicts = {each.quantity: each.verdict for each in evaluate(job, table).comparisons}
    assert verdicts == {"loss": "better", "bias_plus_noise": "better", "variance": "inconclusive"}


def test_probabilities_of_either_class_and_a_threshold():
    random = np.random.default_rng(0)
    chances, y = random.uniform(size=(3, 50)), random.choice(["no", "yes"], 50)
    table = {f"yes{index}": each for index, each in enumerate(chances)} | {"y": y}
    table |= {f"no{index}": 1 - each for index, each in enumerate(chances)}

    def report(label):
        runs = [{"probabilities": {label: f"{label}{index}"}} for index in range(3)]
        return evaluate(request({"runs": runs, "trained_on": "bootstrap", "threshold": 0.8}), table)

    assert_same_numbers(report("yes"), report("no"))
    errors = values(report("yes"), metric="error_rate")["loss"]
    assert errors == pytest.approx(np.mean((chances >= 0.8) != (y == "yes")))
