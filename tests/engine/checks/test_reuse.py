"""The fingerprint of fixed test rows, and the finding about their reuse."""

import numpy as np
import pytest

from foldwise.engine import checks
from tests.support.checks import named, study_of, take
from tests.support.engine import prepare


def fingerprint(table, prediction="a"):
    model = {"name": "logged", "prediction": prediction}
    request = {"kind": "predictions", "dataset": "d", "target": "y", "models": [model]}
    return prepare(request, table).test_fingerprint


def labels(rng, rows):
    return rng.integers(2, size=rows)


BATCHES = {
    "numeric ids": lambda rng: {"y": labels(rng, 40), "id": np.arange(40)},
    "text ids": lambda rng: {
        "y": labels(rng, 40),
        "key": np.array([f"customer-{at}" for at in range(40)]),
    },
    "features": lambda rng: {"y": labels(rng, 40), "age": rng.normal(50, 9, 40)},
    "many classes": lambda rng: {"y": rng.choice(list("abcdefgh"), 200)},
    "numeric target": lambda rng: {"y": rng.normal(size=12)},
}


@pytest.mark.parametrize("batch", BATCHES.values(), ids=BATCHES)
def test_row_order_and_prediction_columns_change_nothing(batch):
    rng = np.random.default_rng(0)
    rows = batch(rng)
    size = len(rows["y"])
    first = rows | {"a": rng.permutation(rows["y"]), "unused": rng.random(size)}
    second = {"b": rng.permutation(rows["y"]), "c": rng.permutation(rows["y"])} | rows
    second |= {"old_score": rng.normal(size=size)}
    assert fingerprint(first) is not None
    assert fingerprint(first) == fingerprint(take(second, rng.permutation(size)), "b")


@pytest.mark.parametrize(
    "batch",
    [
        *BATCHES.values(),
        lambda rng: {"y": labels(rng, 50)},
        lambda rng: {"y": rng.permutation(np.arange(300) % 6).astype(str).astype(object) + "x"},
        lambda rng: {"y": labels(rng, 40), "region": rng.choice(list("nsw"), 40)},
    ],
    ids=[*BATCHES, "labels alone", "balanced labels", "a coarse column"],
)
def test_unrelated_small_batches_differ(batch):
    batches = [batch(np.random.default_rng(seed)) for seed in range(25)]
    assert len({fingerprint(rows | {"a": rows["y"]}) for rows in batches}) == 25


def test_ids_that_differ_only_in_the_middle_tell_batches_apart():
    truth = np.arange(40) % 2

    def batch(week):
        keys = np.array([f"customer-week{week}-number-{at:08}" for at in range(40)])
        return fingerprint({"y": truth, "a": truth, "key": keys})

    assert batch(1) == batch(1) != batch(2)


def test_labels_alone_are_known_by_their_order():
    rng = np.random.default_rng(0)
    truth = labels(rng, 100)
    first, second = (fingerprint({"y": truth, "a": labels(rng, 100)}) for _ in range(2))
    assert first == second is not None


def test_many_labels_alone_are_known_by_their_counts():
    truth = labels(np.random.default_rng(0), 4000)
    table = {"y": truth, "a": truth}
    assert fingerprint(table) == fingerprint(take(table, np.argsort(truth))) is not None


def test_a_few_sorted_labels_cannot_be_recognised():
    assert fingerprint({"y": [0] * 9 + [1] * 6, "a": [0, 1, 1] * 5}) is None


def test_a_test_dataset_is_recognised_whatever_was_trained_on():
    rng = np.random.default_rng(0)
    table = named(rng.random((300, 3))) | {"y": labels(rng, 300)}

    def of(training, test):
        return checks.test_fingerprint(study_of(take(table, training), test=take(table, test)))

    held_out = np.arange(200, 250)
    assert of(slice(100), held_out) == of(slice(100, 200), held_out[::-1]) is not None
    assert of(slice(100), held_out) != of(slice(100), held_out + 50)
    assert checks.test_fingerprint(study_of(table)) is None


def test_reuse_is_reported_from_the_tenth_evaluation():
    assert checks.reuse_finding(9) == []
    [finding] = checks.reuse_finding(10)
    assert finding.code == "test_set_reused"
    assert "evaluated 10 times" in finding.message
