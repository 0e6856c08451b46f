"""The sentences of a decomposition's report. They claim only what the intervals show."""

from collections.abc import Mapping
from math import inf

from foldwise.contracts.details import BaselineScore
from foldwise.contracts.estimates import Estimate
from foldwise.contracts.models import RetrainedModel
from foldwise.engine.fits import Candidate
from foldwise.engine.kinds.decomposition.scope import Part, Scope
from foldwise.engine.prose import number, with_interval

Terms = dict[str, Estimate]

NAMES = {
    "bias_plus_noise": "bias plus noise",
    "bias": "bias",
    "noise": "noise",
    "variance": "variance",
}
ADVICE = {
    "variance": "Try stronger regularisation, a simpler model or bagging",
    "bias": "Try a more flexible model, less regularisation or better features",
    "noise": "No model can remove that part, so look for more informative features",
    "bias_plus_noise": "If a more flexible model does not lower it, it may be noise, which only "
    "better features reduce",
    None: "Decompose a grid of simpler and more flexible settings to see which way the loss falls",
}
NO_LOG_LOSS_INTERVALS = "Decompose `brier` to get terms with intervals"
# How much variance may pass for bias, as a multiple of what is seen. The bootstrap's worst known
# case is one nearest neighbour, whose variance it about halves.
HIDDEN_VARIANCE = {"disjoint": 0, "bootstrap": 1, "same_data": inf}
SOURCES = {
    "disjoint": "disjoint sets of rows",
    "bootstrap": "bootstrap samples",
    "same_data": "the same rows",
}


def estimand(scope: Scope) -> str:
    new = "new rows" if scope.study.data.groups is None else "the rows of new groups"
    sizes = scope.retraining.sizes
    size = f"{sizes[0].rows:,} rows" if len(sizes) == 1 and sizes[0].rows else "each size"
    if scope.retraining.disjoint:
        return (
            f"The expected loss on {new}, and its terms, over independent training sets of {size}."
        )
    if scope.retraining.kind == "bootstrap":
        return (
            f"The loss on {new}, and its terms, over bootstrap samples of one table of "
            f"{size}, averaged over such tables."
        )
    return f"The expected loss on {new}, and its terms, over runs trained as these were."


def describe(
    scope: Scope, overall: Mapping[Part, list[Estimate]], baseline: list[BaselineScore]
) -> str:
    """Of the candidate with the lowest loss, on the first metric and at the largest size."""
    wanted = scope.study.metrics[0], scope.retraining.sizes[-1]
    scored = {
        part.candidate: {term.quantity: term for term in terms}
        for part, terms in overall.items()
        if (part.metric, part.size) == wanted and terms[0].value is not None
    }
    if not scored:
        return "Too few fits succeeded to decompose the loss. The findings say why they failed."
    candidate = min(scored, key=lambda each: scored[each]["loss"].value or 0)
    loss, parts = scored[candidate]["loss"], _parts(scored[candidate])
    rank = f", the lowest of {len(scored)} candidates" if len(scored) > 1 else ""
    guess = next(score.value for score in baseline if score.metric == loss.metric)
    dominant, doubt = _dominant(parts, _source(scope, candidate))
    advice = NO_LOG_LOSS_INTERVALS if loss.metric == "log_loss" else _advice(candidate, dominant)
    return (
        f"Trained on {_training(scope, candidate, loss)}, {candidate.title} has {loss.metric} "
        f"{with_interval(loss)}{rank}{_against_guess(loss, guess)}. "
        f"{_composition(parts, dominant, doubt)}. "
        f"{advice}; whether more data would help is a question for a `learning_curve`."
    )


def _advice(best: Candidate, dominant: str | None) -> str:
    """Where a grid has tried other settings already, what counts is where the best one lies."""
    grid = {key: values for key, values in getattr(best.model, "grid", {}).items() if values[1:]}
    if not grid or not best.params or dominant not in (None, "bias_plus_noise"):
        return ADVICE[dominant]
    for key, values in grid.items():
        amounts = [value for value in values if type(value) in (int, float)]
        if len(amounts) == len(values) and best.params[key] in (min(amounts), max(amounts)):
            return f"The best {key} is at an end of its grid, so extend the grid if it can go on"
    return "No other setting of the grid does better, so try other features or another model"


def _training(scope: Scope, candidate: Candidate, loss: Estimate) -> str:
    if isinstance(model := candidate.model, RetrainedModel):
        return f"{SOURCES[model.trained_on]} in {len(model.runs)} runs"
    rows = f"{loss.train_size:,} row{'s' * (loss.train_size != 1)}"
    return rows if scope.retraining.disjoint else f"bootstrap samples of {rows}"


def _against_guess(loss: Estimate, guess: float | None) -> str:
    if guess is None:
        return ""
    if loss.low is None or loss.high is None:
        relation = "against"
    elif loss.high < guess:
        relation = "which beats"
    else:
        relation = "which is worse than" if loss.low > guess else "which is not clearly better than"
    return f", {relation} the {number(guess)} of a constant guess"


def _parts(terms: Terms) -> list[Estimate]:
    """The terms that make up the loss, largest first."""
    separated = "bias" in terms and terms["bias"].value is not None
    names = ("bias", "noise", "variance") if separated else ("bias_plus_noise", "variance")
    return sorted((terms[name] for name in names), key=lambda term: -(term.value or 0))


def _source(scope: Scope, candidate: Candidate) -> str:
    if isinstance(candidate.model, RetrainedModel):
        return candidate.model.trained_on
    return "disjoint" if scope.retraining.disjoint else "bootstrap"


def _dominant(parts: list[Estimate], source: str) -> tuple[str | None, str]:
    """The term whose interval lies above all the others, or else why none is named."""
    first, *others = parts
    highs = {term.quantity: term.value and term.high for term in others}
    if first.metric == "log_loss":
        return None, "as these terms have no intervals and tend to understate variance"
    if first.low is None or None in highs.values():
        return None, "without intervals"
    if any(high is not None and high >= first.low for high in highs.values()):
        return None, "as their intervals overlap"
    hidden = HIDDEN_VARIANCE[source]
    if "bias" in first.quantity and not first.low > (1 + 2 * hidden) * (highs["variance"] or 0):
        return None, "as part of the variance is counted as bias here"
    return first.quantity, ""


def _composition(parts: list[Estimate], dominant: str | None, doubt: str) -> str:
    first, *others = (f"{NAMES[term.quantity]} {number(term.value or 0)}" for term in parts)
    rest = " and ".join(others)
    if dominant is not None:
        name, value = NAMES[dominant].capitalize(), number(parts[0].value or 0)
        return f"{name} dominates, at {value} against {rest}"
    terms = f"{first}{', ' if len(others) > 1 else ' and '}{rest}"
    return f"That is {terms}; {doubt}, no term is shown to dominate"
