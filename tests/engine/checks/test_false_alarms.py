"""Clean tables of many shapes, on which no check may speak."""

from collections import Counter

import numpy as np
import pytest

from tests.support.checks import findings, named, take


def labelled(rng, signal):
    """Two classes of equal size, so that neither is rare."""
    noisy = signal / (signal.std() or 1) + rng.normal(size=len(signal))
    return np.where(noisy > np.median(noisy), "yes", "no")


def continuous(rng, rows, width=5):
    matrix = rng.normal(size=(rows, width))
    return named(matrix), matrix[:, :3].sum(axis=1)


def wide(rng, rows):
    return continuous(rng, min(rows, 40), width=300)


def rounded(rng, rows):
    matrix = rng.normal(size=(rows, 2)).round(1)
    return named(matrix), matrix[:, 0]


def skewed(rng, rows):
    matrix = rng.standard_cauchy(size=(rows, 4))
    return named(matrix), np.tanh(matrix[:, 0])


def with_gaps(rng, rows):
    matrix = rng.normal(size=(rows, 4))
    return named(np.where(rng.random(matrix.shape) < 0.4, np.nan, matrix)), matrix[:, 0]


def categorical(rng, rows):
    codes = rng.integers(rng.integers(2, 7), size=(rows, rng.integers(1, 7)))
    return named(np.array(list("abcdefg"))[codes]), codes[:, 0] * 1.0


def one_hot(rng, rows):
    codes = rng.integers(3, size=(rows, 4))
    return named(np.eye(3, dtype=int)[codes].reshape(rows, -1)), codes[:, 0] * 1.0


def restated(rng, rows):
    codes = rng.integers(8, size=(rows, 3))
    return named(np.hstack([codes, 2 * codes, codes // 2])), codes[:, 0] * 1.0


def mostly_zero(rng, rows):
    matrix = rng.poisson(3, size=(rows, 12)) * (rng.random((rows, 1)) < 0.5)
    return named(matrix), matrix[:, 0] * 1.0


def sorted_by_a_measurement(rng, rows):
    x = np.linspace(0, 1, rows)
    return {"x": x, "z": rng.normal(size=rows)}, 3 * np.sin(6 * x)


def sorted_by_a_category(rng, rows):
    codes = np.sort(rng.integers(3, size=rows))
    return {"site": np.array(list("bca"))[codes], "z": rng.normal(size=rows)}, 2.0 * codes


def in_rotation(rng, rows):
    """Each shop has its own level, and nothing drifts."""
    week, shop = np.divmod(np.arange(rows), 8)
    return {"week": week, "shop": shop, "z": rng.normal(size=rows)}, 3.0 * (shop * 3 % 8)


SHAPES = [
    *(continuous, wide, rounded, skewed, with_gaps, categorical, one_hot, restated, mostly_zero),
    *(sorted_by_a_measurement, sorted_by_a_category, in_rotation),
]


def alarms(shape, seeds):
    """Of three jobs a seed: a regression, its rows sorted by label, and one with a test dataset."""
    raised = Counter()
    for seed in seeds:
        rng = np.random.default_rng(seed)
        features, signal = shape(rng, [24, 40, 100, 300, 1500][seed % 5])
        numbers = features | {"y": signal + rng.normal(size=len(signal))}
        classes = features | {"y": labelled(rng, signal)}
        raised.update(findings(numbers, regression=True).keys())
        raised.update(findings(take(classes, np.argsort(classes["y"], kind="stable"))).keys())
        rows = rng.permutation(len(signal))
        halves = [take(classes, half) for half in np.array_split(rows, 2)]
        if len(signal) >= 100:
            raised.update(findings(halves[0], test=halves[1]).keys())
    return raised


@pytest.mark.parametrize("shape", SHAPES)
def test_clean_tables_raise_nothing(shape):
    assert not alarms(shape, range(5))


@pytest.mark.long
@pytest.mark.parametrize("shape", SHAPES)
def test_under_one_clean_job_in_a_hundred_raises_anything(shape):
    raised = alarms(shape, range(200))
    print(shape.__name__, dict(raised))
    assert raised.total() < 0.01 * 520


def test_a_rule_over_a_few_categories_makes_no_duplicates():
    codes = np.random.default_rng(0).integers(4, size=(800, 5))
    table = named(codes) | {"y": (codes[:, 0] + codes[:, 1]) % 2}
    assert not findings(table)
    assert not findings(take(table, slice(600)), test=take(table, slice(600, None)))


def test_rows_sorted_by_a_numeric_target_are_no_time_series():
    features, signal = continuous(np.random.default_rng(0), 500)
    table = features | {"y": signal + np.random.default_rng(1).normal(size=500)}
    assert not findings(take(table, np.argsort(-table["y"])), regression=True)


def test_one_far_outlier_is_no_leak():
    rng = np.random.default_rng(0)
    table = named(rng.normal(size=(100, 3))) | {"y": rng.normal(size=100)}
    table["x0"][0] = table["y"][0] = 1e6
    assert not findings(table, regression=True)


def test_a_trait_of_a_few_groups_is_no_leak():
    rng = np.random.default_rng(0)
    patient = rng.integers(24, size=600)
    table = {"patient": patient, "age": rng.normal(50, 9, 24)[patient], "y": patient % 2}
    assert "target_leak" not in findings(table, group="patient")
    assert "target_leak" in findings(table, exclude=["patient"])


def test_extreme_and_empty_columns_cause_no_warnings(recwarn):
    rng = np.random.default_rng(0)
    table = {"huge": rng.normal(size=50) * 1e150, "same": [3.3] * 50, "none": [None] * 50}
    assert not findings(table | {"y": rng.normal(size=50)}, regression=True)
    assert not recwarn.list
