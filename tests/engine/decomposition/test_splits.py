"""Which rows a decomposition trains and tests on, and the requests that it refuses."""

import numpy as np
import pytest

from foldwise.contracts.problems import Invalid
from tests.support.engine import prepare
from tests.support.retraining import LINE, VOTE, bootstrap, disjoint, labels, numbers, request


def rounds_of(job, table, test=None):
    plan = prepare(job, table, test).plan
    rounds = [plan.splits(index) for index in range(plan.rounds)]
    assert sum(map(len, rounds)) == plan.fits
    return rounds


def test_halves_share_no_row_and_every_row_is_tested_ten_times():
    rounds = rounds_of(request(LINE), numbers(103))
    for first, second in rounds:
        used = first.counts + second.counts
        assert used.max() == 1
        assert not used[first.predict].any()
        assert first.counts.sum() == second.counts.sum() == 41
    assert set(np.bincount(np.concatenate([first.predict for first, _ in rounds]))) == {10}
    assert len({split.seed for splits in rounds for split in splits}) == 100


@pytest.mark.parametrize(("size", "blocks"), [(40, 2), (13, 6), (1, 25)])
def test_as_many_blocks_as_fit_up_to_the_cap(size, blocks):
    job = request(LINE, resampling=disjoint(train_size=size, repeats=1))
    for splits in rounds_of(job, numbers(100)):
        assert [split.counts.sum() for split in splits] == [size] * blocks
        assert sum(split.counts for split in splits).max() == 1


@pytest.mark.parametrize("resampling", [disjoint(), disjoint(train_size=10), bootstrap(9)])
def test_groups_stay_whole(resampling):
    groups = np.random.default_rng(0).integers(20, size=100)
    job = request(VOTE, group="g", resampling=resampling)
    for splits in rounds_of(job, labels(100) | {"g": groups}):
        for split in splits:
            assert not set(groups[split.counts > 0]) & set(groups[split.predict])
            assert len(set(zip(groups, split.counts, strict=True))) == 20


@pytest.mark.parametrize("resampling", [disjoint(), bootstrap(5, balanced=True)])
def test_the_rows_of_a_test_dataset_are_never_trained_on(resampling):
    for splits in rounds_of(request(LINE, resampling=resampling), numbers(40), numbers(9, seed=1)):
        for split in splits:
            assert split.predict.tolist() == list(range(40, 49))
            assert not split.counts[40:].any()


def test_a_rare_class_falls_as_by_chance_in_a_sorted_table_and_the_report_says_so():
    y = np.array([1] * 4 + [0] * 116)
    job, table = request(VOTE), {"x": np.arange(120), "y": y}
    held = np.array([split.counts @ y for splits in rounds_of(job, table) for split in splits])
    assert (held.mean(), np.mean(held == 0)) == pytest.approx((1.6, 0.13), abs=0.08)
    [finding] = prepare(job, table).plan.findings
    assert finding.code == "rare_class" and "about 13%" in finding.message


RUNS = {"runs": [{"prediction": "x"}, {"prediction": "t"}], "trained_on": "disjoint"}


@pytest.mark.parametrize(
    ("fields", "pointer", "words"),
    [
        ({"time": "t"}, "/time", "cross_validation"),
        ({"metrics": ["mse", "mae"]}, "/metrics/1", "Use mse"),
        ({"resampling": disjoint(train_size=21)}, "/resampling/train_size", "at most 20"),
        ({"train_sizes": [5, 30]}, "/train_sizes/1", "at most 20"),
        ({"train_sizes": [5], "resampling": bootstrap(9)}, "/train_sizes", "already fixes"),
        ({"truth": "pair"}, "/truth", "is text"),
        ({"truth": "gappy"}, "/truth", "missing in 1 of"),
        ({"truth": "t", "noise": "replicates"}, "/noise", "already gives"),
        ({"group": "t", "noise": "neighbours"}, "/noise", "share part of their noise"),
        ({"group": "pair"}, "/group", "at least 3 groups"),
        ({"interval": {"method": "bca"}}, "/interval/method", "`bca`"),
        ({"compare": {"test": "mcnemar"}}, "/compare/test", "`mcnemar`"),
        ({"models": [LINE, RUNS]}, "/models", "two jobs"),
        ({"models": [RUNS], "train_sizes": [5]}, "/train_sizes", "have `runs`"),
        ({"models": [VOTE], "target": "pair", "truth": "t"}, "/truth", "from 0 to 49"),
        ({"models": [VOTE], "target": "trio", "truth": "t"}, "/truth", "target has 3"),
    ],
)
def test_what_cannot_be_decomposed_is_refused_at_once(fields, pointer, words):
    table = numbers(50) | {"t": np.arange(50), "gappy": [None, *range(49)]}
    table |= {"pair": ["no", "yes"] * 25, "trio": list("abcab") * 10}
    with pytest.raises(Invalid, match=words) as refusal:
        prepare(request(LINE) | fields, table)
    assert refusal.value.pointer == pointer


def test_a_row_that_a_run_did_not_predict_is_dropped_and_counted():
    table = numbers(50) | {"t": [None, *range(49)]}
    data = prepare(request(LINE) | {"models": [RUNS]}, table).study.data
    assert (data.rows, data.dropped) == (49, 1)
    assert [finding.code for finding in data.findings] == ["missing_prediction"]
