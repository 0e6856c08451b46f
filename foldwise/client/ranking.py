"""Which model is best over several independent datasets? (Demšar, JMLR 2006.)"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from foldwise.client.errors import ClientError
from foldwise.client.layout import sheet
from foldwise.client.text import DrawnSheet, plain
from foldwise.contracts.estimates import candidate_name
from foldwise.contracts.reports import Report

FEWEST_RELIABLE_DATASETS = 10
HIGHER_IS_BETTER = {
    "accuracy", "balanced_accuracy", "precision", "recall", "specificity", "npv", "f1", "mcc",
    "kappa", "roc_auc", "average_precision", "r2",
}  # fmt: skip
LOWER_IS_BETTER = {
    "error_rate", "false_positive_rate", "false_negative_rate", "log_loss", "brier",
    "mse", "rmse", "mae", "mape",
}  # fmt: skip


@dataclass(frozen=True)
class Ranking:
    mean_ranks: dict[str, float]
    """By model, best first. On each dataset the best has rank 1, and ties share their ranks."""
    datasets: int
    chi_square: float
    """Friedman's statistic, corrected for ties."""
    f: float | None
    """Iman and Davenport's form of it. None if all datasets agree, when it is infinite."""
    p_value: float
    """Of the hypothesis that all models rank alike."""
    critical_difference: float
    """Nemenyi's: the least gap between two mean ranks that is significant."""
    different: list[tuple[str, str]]
    """The (better, worse) pairs that far apart. Empty unless Friedman's test rejects."""

    def __str__(self) -> str:
        ranks = self.mean_ranks.items()
        notes = [
            f"Friedman p = {self.p_value:.2g}; critical difference {self.critical_difference:.2f}.",
            *(f"{better} ranks better than {worse}." for better, worse in self.different),
        ]
        if self.datasets < FEWEST_RELIABLE_DATASETS:
            notes.append(f"With under {FEWEST_RELIABLE_DATASETS} datasets these figures are rough.")
        records = [{"model": model, "mean rank": f"{rank:.2f}"} for model, rank in ranks]
        return plain(DrawnSheet(sheet(f"Ranks over {self.datasets} datasets", records, notes)))


def rank_models(
    reports: Sequence[Report], metric: str, *, quantity: str = "test", level: float = 0.95
) -> Ranking:
    """Friedman's test and Nemenyi's critical difference, from one report for each dataset.

    The datasets must be independent: never folds or samples of one table. Whether a pair differs
    depends on which other models are present.
    """
    if metric not in HIGHER_IS_BETTER | LOWER_IS_BETTER:
        known = ", ".join(sorted(HIGHER_IS_BETTER | LOWER_IS_BETTER))
        raise ClientError(f"Models cannot be ranked by {metric!r}. Choose from {known}.")
    if not 0 < level < 1:
        raise ClientError(f"`level` is {level}. It must lie between 0 and 1, such as 0.95.")
    if len({report.provenance.dataset_sha256 for report in reports}) < max(2, len(reports)):
        raise ClientError("Ranking needs two or more reports, each on a dataset of its own.")
    scores = [_scores(report, metric, quantity) for report in reports]
    models = list(dict.fromkeys(model for row in scores for model in row))
    if len(models) < 2:
        raise ClientError(f"Ranking needs two or more models with a {quantity} {metric}.")
    sign = -1 if metric in HIGHER_IS_BETTER else 1
    losses = [
        [sign * _score(row, model, position) for model in models]
        for position, row in enumerate(scores)
    ]
    return _rank(models, losses, 1 - level)


def _scores(report: Report, metric: str, quantity: str) -> dict[str, float | None]:
    found = [
        (candidate_name(estimate.model, estimate.params), estimate.value)
        for estimate in report.estimates
        if (estimate.metric, estimate.quantity, estimate.slice) == (metric, quantity, None)
    ]
    if len(dict(found)) < len(found):
        raise ClientError("A report has several training sizes. Rank reports that have one.")
    return dict(found)


def _score(scores: dict[str, float | None], model: str, position: int) -> float:
    if (score := scores.get(model)) is None:
        raise ClientError(
            f"reports[{position}] has no score for {model!r}. Each needs every model."
        )
    # Scores that differ only by rounding in their sums are a tie.
    return float(f"{score:.12g}")


def _rank(models: list[str], losses: list[list[float]], alpha: float) -> Ranking:
    """`losses` is (datasets, models), and lower is better."""
    from scipy import stats

    ranks = stats.rankdata(losses, axis=1)
    datasets, count = ranks.shape
    chi_square, f, p_value = _friedman(ranks)
    quantile = float(stats.studentized_range.ppf(1 - alpha, count, math.inf)) / math.sqrt(2)
    critical = quantile * math.sqrt(count * (count + 1) / (6 * datasets))
    pairs = zip(models, ranks.mean(axis=0).tolist(), strict=True)
    means = dict(sorted(pairs, key=lambda pair: pair[1]))
    different = [
        (better, worse)
        for better in means
        for worse in means
        if p_value < alpha and means[worse] - means[better] >= critical
    ]
    return Ranking(means, datasets, chi_square, f, p_value, critical, different)


def _friedman(ranks: Any) -> tuple[float, float | None, float]:
    """Chi-square, F and p, by an analysis of variance of the ranks, which allows for ties."""
    from scipy import stats

    datasets, count = ranks.shape
    centred = ranks - (count + 1) / 2
    total = float((centred**2).sum())
    between = float((centred.sum(axis=0) ** 2).sum()) / datasets
    if total == 0:
        return 0.0, 0.0, 1.0
    chi_square = datasets * (count - 1) * between / total
    if math.isclose(between, total):
        return chi_square, None, float(stats.chi2.sf(chi_square, count - 1))
    f = (datasets - 1) * between / (total - between)
    return chi_square, f, float(stats.f.sf(f, count - 1, (count - 1) * (datasets - 1)))
