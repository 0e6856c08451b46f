"""The conservative z interval of Nadeau and Bengio (2003).

The whole repeated holdout is run again in two disjoint halves of the table, with as many test
rows as before. The halves are independent, so their difference gives a variance that errs high.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from foldwise.contracts.resampling import Holdout
from foldwise.engine.arrays import Array, Ints, random_stream
from foldwise.engine.fits import Split
from foldwise.engine.kinds.cross_validation.extra import ExtraRounds, refuse
from foldwise.engine.metrics import Metric
from foldwise.engine.resampled.held_out import HeldOut, sample_of
from foldwise.engine.resampled.steps import split_of
from foldwise.engine.splitting.designs import Design, by_mask
from foldwise.engine.splitting.pool import deal, held_out_units, pool_of, shuffled_ranks
from foldwise.engine.study import Round, Study

SMALL_TABLE = 100


def extra(study: Study[Any], design: Design) -> ExtraRounds:
    pool, seed, scheme = pool_of(study.data), study.request.seed, design.scheme
    if not isinstance(scheme, Holdout) or scheme.test_fraction is None:
        raise refuse("conservative_z", "repeated `holdout` splits")
    test_units = held_out_units(pool.units, scheme.test_fraction)
    if test_units >= pool.units // 2:
        raise refuse("conservative_z", "test sets of less than half the table")
    shape = (25 if study.data.rows <= SMALL_TABLE else 10, 2, design.repeats)

    @lru_cache(maxsize=1)
    def halves(halving: int) -> Ints:
        return deal(pool, 2, random_stream(seed, 5, halving))

    def split(index: int) -> Split:
        halving, side, _ = np.unravel_index(index, shape)
        half = pool.take(halves(int(halving)) == side)
        test = shuffled_ranks(half, random_stream(seed, 6, index)) < test_units
        return split_of(by_mask(half, test), (seed, index, 1))

    def reduce(metric: Metric, done: Round) -> Array:
        [prediction], target = done.predictions, study.data.target.take(done.splits[0].predict)
        return np.array(np.nan if prediction is None else metric.score(target, prediction))

    def estimate(metric: Metric, held_out: HeldOut, scores: Array) -> tuple[float, float]:
        by_half = np.ma.masked_invalid(scores.reshape(shape)).mean(axis=2).filled(np.nan)
        return sample_of(metric, held_out).value, float(by_half.var(axis=1, ddof=1).mean())

    estimand = "The score on new rows, averaged over training sets of the size used."
    return ExtraRounds(study, estimand, int(np.prod(shape)), split, reduce, estimate)
