"""From the moments of some fits to the terms of their loss. Every term is (rows,)."""

import numpy as np

from foldwise.engine.arrays import Floats, Ints
from foldwise.engine.kinds.decomposition.losses import Loss, Moments

Terms = dict[str, Floats]

MAIN_TERMS = ("loss", "bias_plus_noise", "variance")
MAIN_PREDICTION_TERMS = (
    "main_bias",
    "net_variance",
    "main_variance",
    "unbiased_variance",
    "biased_variance",
)


def is_pooled(metric: str, quantity: str) -> bool:
    """Whether a term depends on how many fits it is taken over, so that no one round gives it."""
    if metric == "log_loss":
        return quantity not in ("loss", "noise")
    return quantity in MAIN_PREDICTION_TERMS


def additive_terms(loss: Loss, moments: Moments, variance: Floats) -> Terms:
    """loss = bias_plus_noise + variance, and what the truth and an ensemble's members add to it.

    With the truth, bias_plus_noise = bias + noise + remainder. The remainder has mean zero: it is
    the luck of these rows' noise.
    """
    rest = moments["loss"] - variance
    terms = {"loss": moments["loss"], "bias_plus_noise": rest, "variance": variance}
    if loss.truth is not None:
        bias, noise = loss.bias(moments, rest), loss.noise()
        terms |= {"bias": bias, "noise": noise, "remainder": rest - bias - noise}
    if "member_loss" in moments:
        terms |= _ensemble_terms(terms, moments["member_loss"])
    return terms


def _ensemble_terms(terms: Terms, member_loss: Floats) -> Terms:
    """loss = average_bias + average_variance - diversity (Wood et al. 2023).

    The members of bagging and forests are exchangeable, so they share the ensemble's centre.
    """
    diversity = member_loss - terms["loss"]
    diversity *= diversity > 1e-13 * member_loss
    return {
        "average_bias": terms["bias_plus_noise"],
        "average_variance": terms["variance"] + diversity,
        "diversity": diversity,
    }


def main_prediction_terms(votes: Floats, labels: Ints) -> Terms:
    """loss = main_bias + net_variance for the 0-1 loss, with any number of classes (Domingos 2000).

    `votes` is (classes, rows), the share of fits that predict each class. The main prediction is
    the class with most votes. Tied classes share that place, so the labels' names play no part.
    """
    most = votes.max(axis=0)
    tied = votes > most - 1e-9
    rows = np.arange(len(labels))
    right = tied[labels, rows] / np.maximum(tied.sum(axis=0), 1)
    variance = np.clip(1 - most, 0, 1)
    unbiased = right * variance
    biased = (1 - right) * np.clip(votes[labels, rows], 0, 1)
    terms = 1 - right, unbiased - biased, variance, unbiased, biased
    return dict(zip(MAIN_PREDICTION_TERMS, terms, strict=True))
