"""Scores on resampled test rows: bootstrap samples, and swaps between two models."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from foldwise.engine.arrays import Array, Floats, Ints, random_stream
from foldwise.engine.fixed.cases import Case
from foldwise.engine.fixed.draws import batch_sizes, cell_counts, unit_counts
from foldwise.engine.metrics.metric import values_of
from foldwise.engine.metrics.ranking import ranking_scores
from foldwise.engine.outcomes import Outputs, Prediction, Target, concatenate

BOOTSTRAP_STREAM, SWAP_STREAM = 9001, 9002
MOST_ENUMERATED = 13


def bootstrap_counts(case: Case) -> Iterator[Ints]:
    """(batch, units) counts. They depend only on the seed, so all models see the same samples."""
    rng = random_stream(case.seed, BOOTSTRAP_STREAM)
    return unit_counts(case.unit_count, case.options.resamples, rng)


def replicates(cases: Sequence[Case]) -> Floats:
    """(cases, resamples) scores of one metric on the same samples of rows, or of whole units."""
    first = cases[0]
    if first.of_labels and first.units is None:
        target, predictions, sizes = _cells(cases)
        statistics = [first.metric.statistic(target, each) for each in predictions]
        rng = random_stream(first.seed, BOOTSTRAP_STREAM)
        batches: Iterator[Array] = cell_counts(sizes, first.options.resamples, rng)
    else:
        statistics = [case.statistic for case in cases]
        batches = _by_row(bootstrap_counts(first), first.units)
    return np.hstack([[each.scores(weights) for each in statistics] for weights in batches])


def swapped_differences(model: Case, baseline: Case, count: int) -> Floats:
    """The difference after swapping the two predictions on random rows, or whole units.

    The first is the one observed. Few enough swaps are all enumerated.
    """
    pair = [_comparable(case) for case in (model, baseline)]
    [mine], [theirs] = (each.parts().values() for each in pair)
    differs = (mine != theirs).reshape(model.rows, -1).any(axis=1)
    units = np.arange(model.rows) if model.units is None else model.units
    active = np.bincount(units, differs) > 0
    # Swapping a unit on which the models agree changes nothing, so it may share a coin.
    coins = np.maximum(np.cumsum(active) - 1, 0)[units]
    flips = _flips(int(coins.max()) + 1, count, model.seed)
    twice = model.target.take(np.tile(np.arange(model.rows), 2))
    statistic = model.metric.statistic(twice, concatenate(pair))
    differences = []
    for swapped in _by_row(flips, coins):
        weights = np.hstack([1 - swapped, swapped])
        differences.append(statistic.scores(weights) - statistic.scores(1 - weights))
    return np.concatenate(differences)


def _flips(coins: int, count: int, seed: int) -> Iterator[Ints]:
    if coins <= MOST_ENUMERATED:
        yield (np.arange(2**coins)[:, None] >> np.arange(coins) & 1).astype(np.uint8)
        return
    yield np.zeros((1, coins), np.uint8)
    rng = random_stream(seed, SWAP_STREAM)
    for batch in batch_sizes(count, coins):
        yield rng.integers(2, size=(batch, coins), dtype=np.bool_).view(np.uint8)


def _by_row(batches: Iterator[Ints], units: Ints | None) -> Iterator[Ints]:
    for batch in batches:
        if units is None:
            yield batch
            continue
        for part in np.array_split(batch, len(batch_sizes(len(batch), len(units)))):
            yield part.take(units, axis=1)


def _cells(cases: Sequence[Case]) -> tuple[Target, list[Prediction], Ints]:
    """One row for each distinct combination of labels, and how many rows are like it.

    They come in order of first appearance, so renaming the classes does not change the draws.
    """
    target = cases[0].target
    labels = [target.values, *(values_of(case.prediction) for case in cases)]
    shape = (len(target.classes),) * len(labels)
    cells = pa.array(np.ravel_multi_index(labels, shape)).value_counts()
    actual, *predicted = np.unravel_index(cells.field("values").to_numpy(), shape)
    predictions = [Prediction(each) for each in predicted]
    return Target(actual, target.classes, target.positive), predictions, cells.field(1).to_numpy()


def _comparable(case: Case) -> Prediction:
    """The one part that the metric reads. Scores become ranks, since their scales may differ."""
    if case.metric.needs is Outputs.VALUES:
        return Prediction(case.prediction.values)
    if case.metric.needs is Outputs.PROBABILITIES:
        return Prediction(probabilities=case.prediction.probabilities)
    scores = ranking_scores(case.target, case.prediction)
    return Prediction(scores=np.apply_along_axis(_midranks, 0, scores))


def _midranks(scores: Floats) -> Floats:
    ordered = np.sort(scores)
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / 2
