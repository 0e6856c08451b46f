"""From predictions to sums for each row and terms for each round, and from those to the terms.

The arrays of a partial are named `size/metric/name`, by the index of their training size.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.engine.arrays import Array, Floats
from foldwise.engine.fits import Candidate
from foldwise.engine.kinds.decomposition.losses import Loss, Moments, SquaredLoss, mean_of, total
from foldwise.engine.kinds.decomposition.scope import Part, Scope, Tested
from foldwise.engine.kinds.decomposition.terms import (
    MAIN_TERMS,
    Terms,
    additive_terms,
    is_pooled,
    main_prediction_terms,
)
from foldwise.engine.outcomes import Prediction
from foldwise.engine.study import Partial, Round

# The part of each term that is variance.
MOVED_BY_TRAINING = {
    "loss": "variance",
    "variance": "variance",
    "average_variance": "average_variance",
    "diversity": "diversity",
}
# The terms that hold the distance from the fits' centre to the target.
MOVED_BY_CENTRE = ("loss", "bias_plus_noise", "bias", "average_bias")


@dataclass(frozen=True, eq=False)
class Term:
    by_row: Floats
    """(test rows,) NaN where no round succeeded."""
    by_round: Floats | None = None
    """(rounds, cells) NaN where the round failed or missed the slice."""
    training_effect: Floats | float = 0.0
    """(test rows,)"""
    contrasts: Floats | None = None
    """(rounds, cells) of the loss between a round's fits. Their mean square is a variance."""

    def __sub__(self, other: "Term") -> "Term":
        return Term(
            self.by_row - other.by_row,
            _difference(self.by_round, other.by_round),
            self.training_effect - other.training_effect,
            _difference(self.contrasts, other.contrasts),
        )


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Of one loss, for one candidate at one training size."""

    terms: dict[str, Term]
    clipped: float = 0.0
    """The share of probabilities that were too small to take the logarithm of."""


def reduce(scope: Scope, candidate: Candidate, rounds: Sequence[Round]) -> Partial:
    sums: dict[str, Array] = {}
    stacks: dict[str, list[Array | int]] = defaultdict(list)
    for each in rounds:
        fits = [prediction for prediction in each.predictions if prediction is not None]
        if len(fits) < (2 if scope.retraining.disjoint else 1):
            continue
        number, size = divmod(each.index, len(scope.retraining.sizes))
        tested = scope.tested(each.splits[0].predict)
        share = scope.retraining.sizes[size].share
        for metric in scope.study.metrics_of(candidate):
            by_row, by_cell = _tally(scope, tested, tested.losses[metric.name], fits, share)
            for name, values in by_row.items():
                if (key := f"{size}/{metric.name}/{name}") not in sums:
                    sums[key] = np.zeros((*np.shape(values)[:-1], len(scope.rows)))
                sums[key][..., tested.places] += values
            for name, means in (by_cell | {"round": number} if by_cell else {}).items():
                stacks[f"{size}/{metric.name}/{name}"].append(means)
    return Partial(sums, {key: np.array(values) for key, values in stacks.items()})


def _tally(
    scope: Scope, tested: Tested, loss: Loss, fits: list[Prediction], share: float
) -> tuple[Moments, Terms]:
    """What one round adds to each row's sums, and its own terms in each cell."""
    count = len(fits)
    if count == 1:
        return loss.of_fit(fits[0]) | {"weight": np.array(1.0)}, {}
    by_fit, by_cell = list(map(loss.of_fit, fits)), {}
    if scope.retraining.kind != "folds":
        losses = np.array([tested.means(each["loss"]) for each in by_fit])
        by_cell["contrast"] = _contrast(losses, share)
    sums = total(by_fit)
    moments = mean_of(sums, count)
    variance = loss.variance(moments, count)
    by_cell |= cell_terms(tested, loss, moments, variance)
    if scope.retraining.disjoint:
        return moments | {"variance": variance, "weight": np.array(1.0)}, by_cell
    return sums | {"weight": np.array(float(count))}, by_cell


def _contrast(losses: Floats, share: float) -> Floats:
    """(fits, cells) -> (cells,), whose mean square is the variance of a fit's loss times `share`.

    That bounds the variance of the mean loss over all the training sets that take this share of
    the table (Hoeffding 1948). It keeps its sign, so that two models' contrasts subtract.
    """
    signs = np.arange(len(losses)) % 2 - len(losses) // 2 / len(losses)
    return np.asarray(signs @ losses * np.sqrt(share / (signs @ signs)))


def cell_terms(tested: Tested, loss: Loss, moments: Moments, variance: Floats) -> Terms:
    return {
        name: tested.means(values)
        for name, values in additive_terms(loss, moments, variance).items()
        if not is_pooled(loss.name, name)
    }


def decomposition_of(scope: Scope, partial: Partial, part: Part) -> Decomposition:
    metric = part.metric.name
    prefix = f"{scope.retraining.sizes.index(part.size)}/{metric}/"
    sums, stacks = _under(prefix, partial.sums), _under(prefix, partial.stacks)
    if not sums:
        unknown = Term(np.full(len(scope.rows), np.nan))
        return Decomposition(dict.fromkeys(MAIN_TERMS, unknown))
    weight = sums.pop("weight")
    weight = np.where(weight >= (1 if scope.retraining.disjoint else 2), weight, np.nan)
    moments = mean_of(sums, weight)
    rounds = scope.retraining.rounds // len(scope.retraining.sizes)
    by_round = _in_round_order(stacks, rounds)
    return decompose(scope, scope.all_tested.losses[metric], moments, weight, by_round)


def decompose(
    scope: Scope, loss: Loss, moments: Moments, fits: int | Floats, by_round: Terms
) -> Decomposition:
    by_rounds = scope.retraining.disjoint and not is_pooled(loss.name, "variance")
    variance = moments["variance"] if by_rounds else loss.variance(moments, fits)
    by_row = additive_terms(loss, moments, variance)
    if loss.name == "error_rate" and isinstance(loss, SquaredLoss):
        by_row |= main_prediction_terms(loss.votes(moments), loss.target.values)
    terms = {
        name: Term(
            np.where(np.isfinite(variance), values, np.nan),
            by_round.get(name),
            _training_effect(name, by_row),
            by_round.get("contrast") if name in MOVED_BY_CENTRE else None,
        )
        for name, values in by_row.items()
    }
    return Decomposition(terms, float(np.nansum(moments.get("clipped", 0))) / len(variance))


def _training_effect(name: str, by_row: Terms) -> Floats | float:
    """What a row like this adds to a term when it is trained on.

    Variance comes from the noise of the training rows, so it rises and falls with it. One nearest
    neighbour is the extreme: a noisy row costs as much in training as it does when it is tested.
    """
    if name not in MOVED_BY_TRAINING:
        return 0.0
    variance, noisy = np.nansum(by_row[MOVED_BY_TRAINING[name]]), by_row["bias_plus_noise"]
    return noisy * float(variance / max(np.nansum(noisy), variance) if variance > 0 else 0)


def _under(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {
        key.removeprefix(prefix): each for key, each in arrays.items() if key.startswith(prefix)
    }


def _in_round_order(stacks: dict[str, Array], rounds: int) -> Terms:
    """With a place for every round, so that candidates whose fits failed apart still pair up."""
    numbers, by_round = stacks.pop("round", None), {}
    for name, values in stacks.items():
        by_round[name] = np.full((rounds, values.shape[1]), np.nan)
        by_round[name][numbers] = values
    return by_round


def _difference(first: Floats | None, second: Floats | None) -> Floats | None:
    """Models that were retrained elsewhere may differ in their number of runs."""
    if first is None or second is None:
        return None
    shared = min(len(first), len(second))
    return first[:shared] - second[:shared]
