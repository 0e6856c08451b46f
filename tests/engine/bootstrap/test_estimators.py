"""The .632 rules and the standard error, against their definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.engine.kinds.bootstrap.estimators import point632, point632_plus
from foldwise.engine.kinds.bootstrap.influence import round_products, standard_error


@pytest.mark.parametrize(
    ("apparent", "left_out", "plain", "plus"),
    [
        (0.1, 0.2, 0.1632, 0.169604),
        (0, 0.5, 0.316, 0.5),
        (0, 0.6, 0.3792, 0.5632),
        (0.3, 0.2, 0.2368, 0.2368),
    ],
)
def test_the_rules_when_no_information_errs_half_the_time(apparent, left_out, plain, plus):
    assert point632(apparent, left_out) == pytest.approx(plain)
    assert point632_plus(apparent, left_out, 0.5) == pytest.approx(plus, abs=1e-6)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.floats(0, 1), st.floats(0, 1), st.floats(0, 1))
def test_point632_plus_lies_between_the_apparent_and_the_left_out_loss(apparent, left_out, chance):
    low, high = sorted([apparent, left_out])
    assert low - 1e-12 <= point632_plus(apparent, left_out, chance) <= high + 1e-12


def rounds_of_the_mean(y, rounds, random):
    counts = random.multinomial(len(y), np.full(len(y), 1 / len(y)), size=rounds)
    return counts, (y - (counts @ y / len(y))[:, None]) ** 2


def streamed(counts, losses):
    return standard_error(sum(map(round_products, counts, losses)), np.ones(counts.shape[1]))


def influences(counts, losses):
    rows, left_out = counts.shape[1], counts == 0
    by_row = (losses * left_out).sum(axis=0) / left_out.sum(axis=0)
    by_round = (losses * left_out).sum(axis=1) / rows
    as_training = by_round @ (counts - counts.mean(axis=0)) / left_out.sum(axis=0)
    return (2 + 1 / (rows - 1)) * (by_row - by_row.mean()) / rows + as_training


def test_the_streamed_standard_error_matches_a_jackknife_over_rounds():
    random, rounds = np.random.default_rng(0), 200
    counts, losses = rounds_of_the_mean(random.normal(size=60), rounds, random)
    losses += random.exponential(size=(rounds, 1))
    without = [influences(np.delete(counts, b, 0), np.delete(losses, b, 0)) for b in range(rounds)]
    noise = (rounds - 1) * np.var(without, axis=0).sum()
    raw = np.sum(influences(counts, losses) ** 2)
    found = streamed(counts, losses)
    assert not found.floored
    assert raw - found.value**2 == pytest.approx(noise, rel=0.02)


def test_the_standard_error_matches_the_spread_over_fresh_tables():
    random = np.random.default_rng(0)
    tables = [rounds_of_the_mean(random.normal(size=100), 100, random) for _ in range(40)]
    typical = np.sqrt(np.mean([streamed(*each).value ** 2 for each in tables]))
    assert typical == pytest.approx(np.sqrt(2 / 100), rel=0.2)


def test_a_row_that_is_hardly_ever_left_out_leaves_no_standard_error():
    random = np.random.default_rng(0)
    assert streamed(*rounds_of_the_mean(random.normal(size=60), 4, random)) is None
