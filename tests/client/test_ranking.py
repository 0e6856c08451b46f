import numpy as np
import pytest
from scipy import stats

from foldwise import ClientError, rank_models
from foldwise.client.ranking import HIGHER_IS_BETTER, LOWER_IS_BETTER
from foldwise.engine.metrics import METRICS
from tests.client.support import report_with


def reports_of(scores, metric="mse"):
    """A report for each row of scores, whose models are a, b, c..."""
    return [
        report_with(
            [
                {"model": model, "metric": metric, "value": value}
                for model, value in zip("abcdef", row, strict=False)
            ],
            sha256=str(position),
        )
        for position, row in enumerate(scores)
    ]


def test_the_figures_of_demsars_example():
    # 14 rankings with the mean ranks of Demšar (2006). These need one tie, for which he does not
    # correct, so the correction is undone to compare.
    orders = "2134 3124 3124 3241 3241 3241 3241 3421 3421 4123 4231 4231 4321"
    ranks = [[*map(int, order)] for order in orders.split()] + [[2, 1, 3.5, 3.5]]
    ranking = rank_models(reports_of(ranks), "mse")
    assert ranking.mean_ranks == pytest.approx(
        {"a": 3.143, "b": 2.000, "c": 2.893, "d": 1.964}, abs=5e-4
    )
    uncorrected = ranking.chi_square * (1 - 6 / (14 * 4 * 15))
    assert uncorrected == pytest.approx(9.28, abs=0.005)
    assert 13 * uncorrected / (14 * 3 - uncorrected) == pytest.approx(3.69, abs=0.005)
    assert ranking.f == pytest.approx(13 * ranking.chi_square / (14 * 3 - ranking.chi_square))
    assert ranking.p_value == pytest.approx(stats.f.sf(ranking.f, 3, 39))
    assert ranking.critical_difference == pytest.approx(1.25, abs=0.005)
    assert ranking.p_value < 0.05
    assert ranking.different == []


def test_ties_are_corrected_for_as_in_scipy():
    scores = np.random.default_rng(0).integers(0, 4, (12, 5))
    ranking = rank_models(reports_of(scores.tolist()), "mse")
    assert ranking.chi_square == pytest.approx(stats.friedmanchisquare(*scores.T).statistic)


def test_unanimous_datasets_separate_the_best_from_the_worst():
    ranking = rank_models(reports_of([[0.7, 0.8, 0.9]] * 6, "accuracy"), "accuracy")
    assert list(ranking.mean_ranks.items()) == [("c", 1), ("b", 2), ("a", 3)]
    assert (ranking.f, ranking.p_value) == (None, pytest.approx(stats.chi2.sf(12, 2)))
    assert ranking.different == [("c", "a")]
    assert "c ranks better than a" in str(ranking)
    assert "under 10 datasets" in str(ranking)


def test_models_that_tie_up_to_rounding_do_not_differ():
    assert rank_models(reports_of([[0.3, 0.1 + 0.2]] * 20), "mse").p_value == 1


def test_a_dataset_cannot_count_twice():
    with pytest.raises(ClientError, match="dataset of its own"):
        rank_models(reports_of([[1, 2], [2, 1]]) * 2, "mse")


def test_a_missing_score_is_not_ranked():
    with pytest.raises(ClientError, match=r"reports\[1\] has no score for 'b'"):
        rank_models(reports_of([[1, 2], [2, None]]), "mse")


def test_directions_are_the_engines():
    directions = dict.fromkeys(HIGHER_IS_BETTER, 1) | dict.fromkeys(LOWER_IS_BETTER, -1)
    assert directions == {name: each.direction for name, each in METRICS.items() if each.direction}
