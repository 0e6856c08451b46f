"""Each example, run on a live service, shows what its page says that it shows."""

import numpy as np
import pytest

from examples import (
    best_of_many,
    digits,
    ensembles,
    learning_curves,
    neighbour_maps,
    polynomials,
    prices,
    ridge,
)
from tests.client.support import client_of, environment_of
from tests.support.manual import ROOT, run_page


@pytest.fixture
def run(embedded):
    def run_and_draw(example):
        with client_of(embedded) as client:
            result = example.run(client)
        assert example.draw(result).axes
        return result

    return run_and_draw


def terms(report, *index):
    return report.to_pandas().pivot(index=list(index), columns="quantity", values="value")


def test_a_line_errs_by_bias_and_degree_50_by_variance(run):
    report = run(polynomials)
    line, quartic, wild = (terms(report, "model").loc[name] for name in polynomials.MODELS)
    assert line.noise == pytest.approx(polynomials.NOISE**2, rel=0.1)
    # What the best line leaves of sin(pi x) on [-1, 1].
    assert line.bias == pytest.approx(1 / 2 - 3 / np.pi**2, rel=0.1)
    assert line.bias > 20 * line.variance
    assert wild.variance > 10 * max(abs(wild.bias), quartic.variance)
    assert quartic.loss < min(line.loss, wild.loss)


def test_one_neighbour_varies_everywhere_and_ten_flatten_the_peak(run):
    rows = run(neighbour_maps)
    radius = np.hypot(rows.east, rows.north)
    peak, plain = (
        rows[where].groupby("model")[["bias", "variance"]].mean()
        for where in (radius < 0.2, radius > 0.7)
    )
    # Where the surface is flat, k-NN's variance is that of the noise, over k.
    noise = neighbour_maps.NOISE**2
    assert plain.variance.tolist() == pytest.approx([noise, noise / 10], rel=0.25)
    assert plain.bias.abs().max() < 0.01
    assert peak.bias["10-NN"] > 5 * peak.bias["1-NN"] > 0


def test_more_neighbours_add_bias_on_digits(run):
    by_k = terms(run(digits), "param_n_neighbors")
    assert by_k.loss[1] < 0.03
    assert by_k.bias_plus_noise.loc[3:].is_monotonic_increasing
    growth = by_k.loc[127] - by_k.loc[1]
    assert growth.bias_plus_noise > 1.5 * growth.variance > 0


def test_bagging_cuts_variance_and_boosting_cuts_bias(run):
    of = terms(run(ensembles), "model")
    assert of.variance["bagged trees"] < of.variance["tree"] / 3
    assert of.bias["boosted stumps"] < of.bias["stump"] / 3
    assert of.bias["bagged trees"] > of.bias["tree"]


def test_ridge_trades_a_little_bias_for_much_variance(run):
    report = run(ridge)
    plain = report.estimate(model="least squares", quantity="variance").value
    # For Gaussian features and unit noise it is p / (n - p - 2), plus a little for the intercept.
    rows, features = ridge.TRAIN_SIZE, ridge.FEATURES
    assert plain == pytest.approx((1 + 1 / rows) * (rows - 2) / (rows - features - 2) - 1, rel=0.15)
    by_penalty = terms(report, "param_alpha").loc[ridge.PENALTIES]
    assert by_penalty.variance.is_monotonic_decreasing
    assert by_penalty.bias.loc[1:].is_monotonic_increasing
    best = by_penalty.loss.idxmin()
    assert 1 < best < 100
    comparisons = report.to_pandas("comparisons").query("quantity == 'loss'")
    assert comparisons.set_index("param_alpha").verdict[best] == "better"


def test_the_complex_model_overtakes_the_simple_one(run):
    errors = terms(run(learning_curves), "model", "train_size").test
    linear, cubic = errors["linear"], errors["cubic"]
    assert linear[60] < cubic[60]
    assert cubic[800] < linear[800] / 2
    assert linear[800] > 0.95 * linear[200]
    assert cubic[800] < 0.85 * cubic[200]


def test_the_best_of_many_is_no_better_than_a_coin(run):
    report = run(best_of_many)
    winner, honest = (report.estimate(quantity=name) for name in ("best_inner", "bias_corrected"))
    assert winner.value > 0.6
    assert honest.value < winner.value - 0.05
    assert honest.low < 0.5 < honest.high


def test_shuffling_and_early_scaling_invent_skill(run):
    reports = run(prices).values()
    shuffled, forward, early, causal = (report.estimate(quantity="test") for report in reports)
    assert shuffled.low > 0.9
    assert early.value > causal.high
    for honest in (forward, causal):
        assert honest.low < 0.5 < honest.high


def test_the_pages_command_saves_a_picture(embedded, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    run_page("docs/examples.md", tmp_path, environment_of(embedded))
    assert (tmp_path / "polynomials.png").read_bytes().startswith(b"\x89PNG")
