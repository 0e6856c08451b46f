import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit

from foldwise.contracts.problems import Invalid
from foldwise.engine.splitting.pool import Pool, bootstrap_sampler
from tests.support.engine import prepare
from tests.support.samples import classification, job, kfold, regression

HOLDOUTS = {"scheme": "holdout", "repeats": 4}


def sides(request, data, test=None):
    """The training rows and the other predicted rows of every split."""
    plan = prepare(request, data, test).plan
    for index in range(plan.rounds):
        for split in plan.splits(index):
            yield np.flatnonzero(split.counts), split.predict[split.counts[split.predict] == 0]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("cross_validation", {}),
        ("cross_validation", {"resampling": HOLDOUTS}),
        ("cross_validation", {"resampling": {"scheme": "leave_one_out"}}),
        ("cross_validation", {"interval": {"method": "conservative_z"}}),
        ("selection", {"resampling": kfold(3)}),
        ("selection", {"method": "three_way"}),
        ("learning_curve", {"resampling": kfold(3)}),
        ("permutation_test", {"permutations": 19}),
        ("decomposition", {}),
        ("bootstrap", {}),
    ],
)
def test_no_group_is_ever_on_both_sides(kind, fields):
    groups = np.random.default_rng(0).integers(25, size=150)
    data = classification(150) | {"unit": [f"unit {group}" for group in groups]}
    splits = list(sides(job(kind, "GaussianNB", group="unit", **fields), data))
    assert any(len(test) for _, test in splits)
    for train, test in splits:
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("cross_validation", {}),
        ("cross_validation", {"resampling": {"scheme": "holdout"}}),
        ("selection", {}),
        ("selection", {"method": "three_way"}),
        ("learning_curve", {}),
    ],
)
def test_training_rows_are_always_earlier_than_test_rows(kind, fields):
    rng = np.random.default_rng(0)
    day, hour = rng.integers(40, size=300), rng.integers(3, size=300)
    data = regression(300) | {"day": day, "hour": hour}
    splits = list(sides(job(kind, "Ridge", time=["day", "hour"], **fields), data))
    assert splits
    for train, test in splits:
        assert (day * 24 + hour)[train].max() < (day * 24 + hour)[test].min()


def test_forward_splits_are_scikit_learns():
    request = job("cross_validation", "Ridge", time="at")
    request["resampling"] = {"scheme": "forward", "folds": 4, "gap": 3}
    ours = sides(request, regression(53) | {"at": np.arange(53)})
    for mine, theirs in zip(ours, TimeSeriesSplit(4, gap=3).split(np.arange(53)), strict=True):
        assert [side.tolist() for side in mine] == [side.tolist() for side in theirs]


def test_holdouts_are_stratified_and_differ():
    data = classification(200)
    data["y"] = np.array(["yes"] * 20 + ["no"] * 180)
    tests = [
        test for _, test in sides(job("cross_validation", "GaussianNB", resampling=HOLDOUTS), data)
    ]
    assert {(len(test), (test < 20).sum()) for test in tests} == {(20, 2)}
    assert len({tuple(test) for test in tests}) == 4


def test_predefined_folds_never_test_rows_marked_train():
    data = regression(9) | {"part": ["train"] * 5 + ["b", "a", "b", "a"]}
    request = job(
        "cross_validation", "Ridge", resampling={"scheme": "predefined", "column": "part"}
    )
    assert [test.tolist() for _, test in sides(request, data)] == [[6, 8], [5, 7]]
    assert prepare(request, data).request.features == ["x0", "x1", "x2"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"time": "at", "resampling": kfold()}, "later than"),
        ({"resampling": {"scheme": "forward"}}, "need `time`"),
        ({"time": "at", "group": "unit"}, "both forward in time and whole by group"),
        ({"group": "unit", "resampling": kfold(5)}, "5 folds need as many groups"),
        (
            {"group": "unit", "resampling": {"scheme": "predefined", "column": "half"}},
            "both in fold",
        ),
        ({"time": "at", "resampling": {"scheme": "predefined", "column": "half"}}, "no earlier"),
    ],
)
def test_a_split_that_would_leak_is_refused(fields, message):
    rows = np.arange(60)
    data = regression(60) | {"at": rows, "unit": rows % 3, "half": rows // 30}
    with pytest.raises(Invalid, match=message):
        prepare(job("cross_validation", "Ridge", **fields), data)


def test_a_balanced_bootstrap_draws_every_row_equally_often_in_any_order():
    pool = Pool(np.arange(500), 500)
    forwards = np.array(list(map(bootstrap_sampler(pool, 1, 37, balanced=True), range(37))))
    backwards = np.array(
        list(map(bootstrap_sampler(pool, 1, 37, balanced=True), range(36, -1, -1)))
    )
    assert (forwards == backwards[::-1]).all()
    assert set(forwards.sum(axis=0)) == {37} and set(forwards.sum(axis=1)) == {500}
    assert (forwards == 0).mean() == pytest.approx((1 - 1 / 37) ** 37, abs=0.01)
