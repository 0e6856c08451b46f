"""Predictions on the test rows of a design: kept by shards, and scored in the summary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from foldwise.contracts.resampling import Holdout, KFold, LeaveOneOut
from foldwise.engine.arrays import Array, Floats, Ints, Mask
from foldwise.engine.columns import dense_codes
from foldwise.engine.data import Data
from foldwise.engine.fixed.portions import units_of
from foldwise.engine.metrics import Metric
from foldwise.engine.outcomes import Prediction, Target, concatenate
from foldwise.engine.resampled.sample import Sample, mean_of
from foldwise.engine.splitting.designs import Design
from foldwise.engine.study import Partial


@dataclass(frozen=True, eq=False)
class Layout:
    """The test rows of a design's splits, end to end. Candidates share it unless a fit failed."""

    data: Data
    design: Design
    rows: Ints
    splits: Ints
    """Parallel to `rows`, ascending: the split that tested each."""

    def take(self, chosen: Ints | Mask) -> "Layout":
        return replace(self, rows=self.rows[chosen], splits=self.splits[chosen])

    @cached_property
    def target(self) -> Target:
        return self.data.target.take(self.rows)

    @cached_property
    def distinct(self) -> Ints:
        return np.flatnonzero(np.bincount(self.rows))

    @cached_property
    def distinct_target(self) -> Target:
        return self.data.target.take(self.distinct)

    @cached_property
    def units(self) -> int:
        groups = self.data.groups
        return len(self.distinct if groups is None else np.unique(groups[self.distinct]))

    @cached_property
    def edges(self) -> Ints:
        """Where each split that is present starts, and where the last ends."""
        return _edges(self.splits)

    @cached_property
    def present(self) -> Ints:
        return self.splits[self.edges[:-1]]

    @cached_property
    def places(self) -> dict[str, Array]:
        repeat, fold = np.divmod(self.splits, self.design.folds)
        return {"repeat": repeat.astype(np.int16), "fold": fold}

    @cached_property
    def pools(self) -> list[slice]:
        """The stretches that are scored as one: each repeat of folds, or else everything."""
        repeated = isinstance(self.design.scheme, KFold)
        edges = _edges(self.splits // (self.design.folds if repeated else self.design.count))
        return list(map(slice, edges[:-1], edges[1:]))

    @cached_property
    def pass_units(self) -> Ints | None:
        """What is independent in the first pool. None if that is each of its entries."""
        rows = self.rows[self.pools[0]]
        units = units_of(self.data, rows)
        tested_again = units is None and len(rows) > len(self.distinct)
        return dense_codes(rows) if tested_again else units

    @cached_property
    def overlap(self) -> float:
        if isinstance(self.design.scheme, LeaveOneOut):
            return 0.0
        tests, train_sizes = self.design.outline
        overlap = float(sum(map(len, tests)) / train_sizes.sum())
        if isinstance(self.design.scheme, Holdout | KFold) and len(self.rows):
            # A slice that reaches only some folds has, in effect, only that many.
            splits_per_pass = len(self.present) * len(self.distinct) / len(self.rows)
            overlap = max(overlap, 1 / max(splits_per_pass - 1, 1))
        return overlap


def _edges(ascending: Ints) -> Ints:
    return np.flatnonzero(np.diff(ascending, prepend=-1, append=-1))


def layout_of(data: Data, design: Design) -> Layout:
    tests = design.outline[0]
    splits = np.repeat(np.arange(design.count, dtype=np.int32), [len(test) for test in tests])
    return Layout(data, design, np.concatenate(tests), splits)


@dataclass(frozen=True, eq=False)
class HeldOut:
    layout: Layout
    prediction: Prediction

    def take(self, chosen: Ints | Mask) -> "HeldOut":
        return HeldOut(self.layout.take(chosen), self.prediction.take(chosen))

    def by_split(self) -> Iterator[tuple[int, slice]]:
        edges = self.layout.edges
        return zip(self.layout.present.tolist(), map(slice, edges[:-1], edges[1:]), strict=True)


def keep(predictions: Sequence[Prediction | None], name: str = "test") -> dict[str, Array]:
    """The stacks that hold these splits' predictions."""
    fitted = [prediction for prediction in predictions if prediction is not None]
    parts = concatenate(fitted).parts() if fitted else {}
    stacks = {f"{name}.{part}": values for part, values in parts.items()}
    return stacks | {f"{name}.fitted": np.array([each is not None for each in predictions])}


def restore(layout: Layout, partial: Partial, name: str = "test") -> HeldOut:
    fitted = partial.stacks[f"{name}.fitted"]
    parts = {part.name: partial.stacks.get(f"{name}.{part.name}") for part in fields(Prediction)}
    return HeldOut(
        layout if fitted.all() else layout.take(fitted[layout.splits]), Prediction(**parts)
    )


def held_out_of(layout: Layout, predictions: Sequence[Prediction | None]) -> HeldOut:
    """From a prediction for each split of the layout's design."""
    return restore(layout, Partial(stacks=keep(predictions)))


def split_scores(metric: Metric, held_out: HeldOut) -> Floats:
    """(splits,) each scored by itself. NaN where it failed, has no rows or is undefined."""
    layout, prediction = held_out.layout, held_out.prediction
    scores = np.full(layout.design.count, np.nan)
    if metric.row_values is None:
        for split, rows in held_out.by_split():
            scores[split] = metric.score(layout.target.take(rows), prediction.take(rows))
    elif len(layout.rows):
        totals = np.add.reduceat(metric.row_values(layout.target, prediction), layout.edges[:-1])
        scores[layout.present] = totals / np.diff(layout.edges)
    return scores


def sample_of(metric: Metric, held_out: HeldOut, scores: Floats | None = None) -> Sample:
    """The metric over all splits. `scores` are its `split_scores`, if they are already known.

    Scores of different fits are not comparable, so metrics that rank are averaged over splits,
    unless one row is left out at a time. The others pool their rows within each repeat.
    """
    layout = held_out.layout
    sizes = np.diff(layout.edges)
    single_rows = isinstance(layout.design.scheme, LeaveOneOut) and layout.data.groups is None
    by_rank = metric.ranks and not (single_rows or _pools_ranks(metric, held_out))
    even_means = metric.row_values is not None and len(sizes) > 0 and np.ptp(sizes) <= 1
    if not (by_rank or even_means):
        return _pooled(metric, held_out)
    scores = split_scores(metric, held_out) if scores is None else scores
    if by_rank:
        return mean_of(scores, layout.overlap, layout.units)
    value = float(scores[layout.present] @ sizes / sizes.sum())
    return Sample(value, scores, layout.overlap, layout.units)


def _pools_ranks(metric: Metric, held_out: HeldOut) -> bool:
    """Groups that are left out one at a time may each hold a single class."""
    if not isinstance(held_out.layout.design.scheme, LeaveOneOut):
        return False
    return bool(np.isnan(split_scores(metric, held_out)).all())


def _pooled(metric: Metric, held_out: HeldOut) -> Sample:
    """A split's replicate is the pooled value plus its rows' influence on it.

    For a mean over equal folds that is the fold's own mean. Unlike a fold's own F1 or R squared,
    it is defined, and centred on the estimate, however few rows the fold has.
    """
    layout = held_out.layout
    replicates = np.full(layout.design.count, np.nan)
    values = []
    for rows in layout.pools:
        statistic = metric.statistic(layout.target.take(rows), held_out.prediction.take(rows))
        if np.isfinite(value := statistic.value()):
            starts = _edges(layout.splits[rows])[:-1]
            influence = np.add.reduceat(statistic.influence(), starts)
            replicates[layout.splits[rows][starts]] = value + len(starts) * influence
            values.append(value)
    value = float(np.mean(values)) if values else np.nan
    return Sample(value, replicates, layout.overlap, layout.units)
