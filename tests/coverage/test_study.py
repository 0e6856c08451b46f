"""A small seeded run of the coverage study, and checks of the study itself."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks import coverage_tables as tables
from benchmarks import coverage_trials as trials
from benchmarks import coverage_truths as truths
from benchmarks.coverage_populations import LEARNERS, POPULATIONS, Population, Rows
from benchmarks.coverage_scenarios import BY_NAME, DESIGNS, NULLS
from benchmarks.coverage_tally import Cell, Null, cell_of, cells_of, nulls_of

SEED = 3


def coverage(name, draws, method="foldwise"):
    cells = cells_of(BY_NAME[name], SEED, draws, peers=method != "foldwise")
    return {cell.estimate: cell for cell in cells if cell.method == method}


@pytest.mark.parametrize(
    ("name", "draws"),
    [
        ("predictions, skewed, 30, linear", 150),
        ("k-fold, grouped, 80, linear", 120),
        ("leave-one-out, normal, 100, pruned-tree", 60),
        ("forward, serial, 120, linear", 60),
        ("decomposition, normal, 100, linear", 50),
        ("decomposition, normal, 200 + 2000, stiff", 50),
    ],
)
def test_default_intervals_cover_without_being_too_wide(name, draws):
    cells = coverage(name, draws).values()
    assert np.mean([cell.coverage for cell in cells]) >= 0.90
    assert np.median([cell.width for cell in cells]) <= 1.2 * BY_NAME[name].design.widest


def test_the_study_catches_the_interval_over_folds():
    assert coverage("k-fold, normal, 30, linear", 40, "folds")["mae"].coverage < 0.8


def test_leave_one_out_seldom_tells_equal_models_apart():
    [found] = nulls_of(BY_NAME["leave-one-out, no-signal, 60, linear v pruned-tree"], SEED, 100)
    assert found.rejected <= 0.12


def test_the_truth_for_least_squares_is_the_textbooks():
    def draw(rng, rows):
        features = rng.standard_normal((rows, 4))
        return Rows(features, features[:, 0] + rng.standard_normal(rows), features[:, 0])

    learner = replace(LEARNERS["linear"], params={"alpha": 0})
    terms = truths.expected_terms(learner, Population(draw, 0), 40, ["mse"])["mse"]
    variance = 1 / 40 + 41 * 4 / (40 * 34)
    expected = {"variance": variance, "bias": 0, "noise": 1, "bias_plus_noise": 1}
    assert terms == pytest.approx(expected | {"loss": 1 + variance}, abs=0.02)


def test_the_near_perfect_population_has_its_bayes_error():
    rows = POPULATIONS["near-perfect"].draw(np.random.default_rng(0), 200_000)
    error = np.mean((rows.signal > 0.5) != rows.target)
    assert error == pytest.approx(stats.norm.cdf(-4.5 / 2), abs=0.001)


def test_a_missing_interval_is_a_miss():
    found = [(0.0, (-1, 1)), (1.0, (0.5, 2)), (None, (None, None)), (0.5, (np.nan, np.nan))]
    outcomes = [trials.Outcome("mae", value, 0.0, {"ours": bounds}) for value, bounds in found]
    cell = cell_of("any", "ours", outcomes)
    assert (cell.coverage, cell.missing) == (0.25, 2)


def test_each_kind_of_miss_is_reported():
    good = Cell("k-fold, normal, 30, linear", "mae", "foldwise", 400, 0.95, 0, 1.2)
    null = Null(NULLS[0].name, "accuracy", "foldwise", 400, 0.05)
    assert not list(tables.misses([good], [null]))
    bad = replace(good, coverage=0.89, width=1.6)
    assert len(list(tables.misses([bad], [replace(null, rejected=0.08)]))) == 4


def test_every_design_has_scenarios():
    assert {scenario.design_name for scenario in BY_NAME.values()} == set(DESIGNS)


@pytest.mark.long
@pytest.mark.parametrize("scenario", [each for each in NULLS if each.rival_name == "shrunken"])
def test_matched_learners_are_truly_as_good(scenario):
    report = trials.run_job(scenario, SEED, 0)[1].report
    sizes = sorted({split.train_rows for split in report.details.splits})
    first, second = (
        truths.expected_scores(learner, scenario.population, sizes, ["rmse"])["rmse"]
        for learner in scenario.learners
    )
    assert first == pytest.approx(second, abs=0.002)
