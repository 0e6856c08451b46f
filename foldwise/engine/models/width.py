"""How many columns reach each estimator, worked out before any is made."""

from collections.abc import Sequence
from math import comb
from typing import Any

from foldwise.contracts.problems import Invalid
from foldwise.engine.data import Feature
from foldwise.engine.models.building import Built
from foldwise.engine.models.encoding import levels_of
from foldwise.engine.models.nesting import chain, children, name_of

Columns = Sequence[Feature] | int
"""The table's own features while they are still told apart, and afterwards only their number."""

_SIZE_PARAMETERS = ("n_components", "n_clusters", "k", "n_features_to_select")


def encoded_width(built: Built, whole: list[Any], features: Sequence[Feature], limit: int) -> int:
    """The columns that reach the last estimator, at most. Refuses any step wider than `limit`."""

    def through(steps: list[Any], columns: Columns) -> Columns:
        for step in steps:
            made = output(step, columns)
            if _count(made) > limit:
                raise _too_wide(built, step, columns, limit)
            columns = made
        return columns

    def output(step: Any, columns: Columns) -> Columns:
        if branches := _branches(step, columns):
            return sum(_count(through(chain(part), given)) for part, given in branches)
        for child in children(step):
            through(chain(child), columns)
        return _own_output(step, columns, limit)

    reaching = through(whole[:-1], features)
    through(whole[-1:], reaching)
    return _count(reaching)


def _count(columns: Columns) -> int:
    return columns if isinstance(columns, int) else len(columns)


def _branches(step: Any, columns: Columns) -> list[tuple[Any, Columns]]:
    if name_of(step) == "FeatureUnion":
        return [(part, columns) for _, part in step.transformer_list if part != "drop"]
    if name_of(step) != "ColumnTransformer":
        return []
    chosen = [(part, _listed(selection)) for _, part, selection in step.transformers]
    used = {index for _, indices in chosen for index in indices}
    chosen.append((step.remainder, [i for i in range(_count(columns)) if i not in used]))
    return [
        (part, len(indices) if isinstance(columns, int) else [columns[i] for i in indices])
        for part, indices in chosen
        if part != "drop"
    ]


def _listed(selection: Any) -> list[int]:
    return selection if isinstance(selection, list) else [selection]


def _own_output(step: Any, columns: Columns, limit: int) -> Columns:
    name, count = name_of(step), _count(columns)
    if name in ("DefaultEncoder", "OneHotEncoder") and not isinstance(columns, int):
        most = getattr(step, "max_categories", None) or limit + 1
        return sum(min(levels_of(feature), most) for feature in columns)
    if name == "PolynomialFeatures":
        return _monomials(step, count, limit)
    if name == "SplineTransformer":
        knots = len(step.knots) if isinstance(step.knots, list) else step.n_knots
        return int(count * (knots + step.degree - 2 + step.include_bias))
    if name == "KBinsDiscretizer" and step.encode != "ordinal":
        bins = step.n_bins if isinstance(step.n_bins, list) else [step.n_bins * count]
        return sum(each for each in bins if isinstance(each, int))
    if name == "SimpleImputer":
        return 2 * count if step.add_indicator and isinstance(columns, int) else columns
    if name == "SelectPercentile":
        return int(count * step.percentile / 100) + 1
    if not hasattr(step, "predict") or name.endswith("KMeans") or name.startswith("RFE"):
        sizes = (getattr(step, parameter, None) for parameter in _SIZE_PARAMETERS)
        return next((size for size in sizes if isinstance(size, int)), count)
    return count


def _monomials(step: Any, count: int, limit: int) -> int:
    """Counting stops once it is past the limit, since the full number may be astronomical."""
    degrees = step.degree if isinstance(step.degree, list) else [1, step.degree]
    total = int(step.include_bias)
    lowest = max(degrees[0], 1)
    for degree in range(lowest, min(degrees[1], lowest + limit) + 1):
        pool = count if step.interaction_only else count + degree - 1
        total += comb(pool, degree) if min(degree, pool - degree) < 64 else limit + 1
        if total > limit:
            break
    return total


def _too_wide(built: Built, step: Any, columns: Columns, limit: int) -> Invalid:
    past = f"more than {limit:,} columns, the limit max_encoded_width"
    if name_of(step) in ("DefaultEncoder", "OneHotEncoder") and not isinstance(columns, int):
        widest = max(columns, key=levels_of)
        detail = f"One-hot encoding would make {past}: {widest.name!r} has"
        fix = "Put it in `exclude`, or give it a TargetEncoder in a ColumnTransformer."
        return Invalid(built.origin(step), f"{detail} {levels_of(widest):,} values. {fix}")
    detail = f"{name_of(step)} would turn {_count(columns):,} columns into {past}."
    fix = "Ask for fewer, or select features before it."
    return Invalid(built.origin(step, "degree"), f"{detail} {fix}")
