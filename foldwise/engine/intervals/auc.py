"""Intervals for the area under the ROC curve."""

from math import sqrt

from scipy.special import expit, logit

from foldwise.engine.intervals import quantiles
from foldwise.engine.intervals.quantiles import Limits


def logit_interval(auc: float, variance: float, quantile: float) -> Limits:
    """A normal interval for the log odds, mapped back. The area must be strictly inside (0, 1)."""
    reach = quantile * sqrt(variance) / (auc * (1 - auc))
    return float(expit(logit(auc) - reach)), float(expit(logit(auc) + reach))


def score_interval(auc: float, positives: float, negatives: float, level: float) -> Limits:
    """Newcombe's (2006) method 5. It needs only the class counts, so it holds at an area of 1."""
    quantile = quantiles.normal(level)

    def limit(outside: float) -> float:
        inside = auc
        for _ in range(45):
            middle = (inside + outside) / 2
            if (auc - middle) ** 2 <= quantile**2 * model_variance(middle, positives, negatives):
                inside = middle
            else:
                outside = middle
        return outside

    return limit(0.0), limit(1.0)


def model_variance(auc: float, positives: float, negatives: float) -> float:
    """Hanley and McNeil's variance, in Newcombe's form that treats the two classes alike."""
    shape = (1 - auc) / (2 - auc) + auc / (1 + auc)
    spread = 1 + ((positives + negatives) / 2 - 1) * shape
    return auc * (1 - auc) * spread / (positives * negatives)
