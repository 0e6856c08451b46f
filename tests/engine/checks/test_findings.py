"""Each check finds what it is for, and names it."""

import numpy as np
import pytest

from foldwise.engine import checks
from tests.support.checks import findings, named, study_of, take
from tests.support.real_data import real_table

ROWS = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def numbers(rng):
    matrix = rng.normal(size=(ROWS, 4))
    return named(matrix) | {"y": matrix[:, 0] + rng.normal(size=ROWS)}


@pytest.fixture
def classes(numbers):
    return numbers | {"y": np.where(numbers["y"] > 0, "yes", "no")}


def test_a_class_of_nine_rows_is_named_and_one_of_ten_is_not(classes):
    classes["y"][:9], classes["y"][9:19] = "few", "ten"
    message = findings(classes)["few_events"]
    assert "'few' has 9" in message
    assert "ten" not in message


def test_a_class_may_be_scarce_in_the_test_dataset_alone(classes):
    found = findings(take(classes, slice(12, None)), test=take(classes, slice(12)))
    assert "in `test_dataset`" in found["few_events"]


@pytest.mark.parametrize("disguise", [lambda y: 3 * y - 1, np.exp, lambda y: -y.round(1)])
def test_a_disguised_numeric_target_is_a_leak(numbers, disguise):
    found = findings(numbers | {"leak": disguise(numbers["y"])}, regression=True)
    assert found["target_leak"].startswith("'leak' alone gives 'y'")


@pytest.mark.parametrize("law", [np.exp, lambda x: 2 * x + 1, lambda x: np.where(x > 0, "a", "b")])
def test_a_noise_free_function_of_the_only_feature_is_noted_but_no_leak(rng, law):
    x = rng.normal(size=ROWS)
    study = study_of({"x": x, "y": law(x)}, regression=law(x).dtype == float)
    [finding] = checks.data_findings(study, shuffled=True)
    assert (finding.code, finding.severity) == ("exact_relation", "info")
    assert finding.message.startswith("'y' follows almost exactly from the only feature, 'x'.")


@pytest.mark.parametrize("gaps", [0, 30])
def test_parts_that_add_up_to_the_target_are_named(numbers, rng, gaps):
    part = rng.normal(size=ROWS)
    rest = numbers["y"] - part
    part[:gaps] = np.nan
    found = findings(numbers | {"part": part, "rest": rest}, regression=True)
    assert found["target_leak"].startswith("A linear mix of 'part' and 'rest' gives")


@pytest.mark.parametrize(
    "leak",
    [
        lambda yes, rng: yes + 0.1 * rng.normal(size=ROWS),
        lambda yes, rng: np.array(list("abcdef"))[2 * rng.integers(3, size=ROWS) + yes],
        lambda yes, rng: np.where(yes, rng.normal(size=ROWS), np.nan),
    ],
    ids=["noisy copy", "finer code", "present only for one class"],
)
def test_a_feature_that_settles_the_class_is_a_leak(classes, rng, leak):
    found = findings(classes | {"leak": leak(classes["y"] == "yes", rng)})
    assert found["target_leak"].startswith("'leak' alone")


def test_a_leak_of_a_rare_class_is_found_in_a_large_table(rng):
    rare = (rng.random(20_000) < 0.005).astype(int)
    table = {"x": rng.normal(size=20_000), "refund": rare * rng.random(20_000), "y": rare}
    assert "'refund'" in findings(table)["target_leak"]


def test_a_leak_is_found_among_many_features(rng):
    matrix = rng.normal(size=(60, 500))
    assert (
        "'x321'" in findings(named(matrix) | {"y": matrix[:, 321] ** 3}, "y", True)["target_leak"]
    )


def test_counters_keys_and_names_are_id_like_but_counts_are_not(classes, rng):
    table = classes | {
        "n": rng.permutation(ROWS) + 1,
        "customerId": rng.choice(10**9, ROWS),
        "email": [f"user{at}@example.org" for at in range(ROWS)],
        "paid": rng.choice(10**9, ROWS),
        "day": (np.datetime64("2020-01-01") + rng.permutation(ROWS)).astype(str),
    }
    assert findings(table)["id_like_feature"].startswith("'n', 'customerId' and 'email' look like")


def test_a_counter_that_is_the_time_is_not_id_like(numbers):
    table = numbers | {"step": np.arange(ROWS)}
    assert not findings(table, regression=True, time="step", shuffled=False)


@pytest.mark.parametrize("levels", [2, 5, 1000])
def test_twins_are_the_rows_with_equal_features(rng, levels):
    matrix = rng.integers(levels, size=(3000, 6)) * rng.choice([-1.0, 1.0], size=(3000, 6))
    matrix[matrix == 1] = np.nan
    matrix[-50:] = matrix[100:150]
    data = study_of(named(matrix) | {"y": rng.normal(size=3000)}, regression=True).data
    firsts = {}
    rows = np.nan_to_num(matrix, nan=0.5).tolist()
    assert checks.twins(data).tolist() == [
        firsts.setdefault(tuple(row), at) for at, row in enumerate(rows)
    ]
    assert checks.twins(data) is checks.twins(data)


def test_copied_rows_are_counted_unless_they_share_a_group(classes):
    rows = np.r_[np.arange(ROWS), np.arange(7, 47)]
    table = take(classes, rows)
    message = findings(table)["duplicate_rows"]
    assert message.startswith("40 of the 440 rows")
    assert "row 400 equals row 7" in message
    assert not findings(table | {"source": rows}, group="source")


def test_repeated_measurements_are_no_copies(numbers, rng):
    table = take(numbers, rng.permutation(np.tile(np.arange(ROWS), 2)))
    assert not findings(table | {"y": rng.normal(size=2 * ROWS)}, regression=True)


def test_test_rows_that_were_trained_on_are_counted(classes):
    found = findings(take(classes, slice(300)), test=take(classes, slice(280, None)))
    assert found["test_overlap"].startswith("20 of the 120 rows")
    assert "test row 0 equals the dataset's row 280" in found["test_overlap"]


def test_the_dataset_as_its_own_test_dataset_overlaps_however_plain_it_is(rng):
    table = named(rng.integers(2, size=(ROWS, 2))) | {"y": rng.integers(2, size=ROWS)}
    assert (
        "400 of the 400" in findings(table, test=take(table, slice(None, None, -1)))["test_overlap"]
    )


@pytest.mark.parametrize("clock", [{}, {"day": np.arange(ROWS) // 4}])
def test_a_random_walk_is_ordered_only_if_it_is_shuffled(numbers, rng, clock):
    table = numbers | clock | {"y": rng.normal(size=ROWS).cumsum()}
    assert "ordered_rows" in findings(table, regression=True)
    assert not findings(table, regression=True, shuffled=False)


def test_a_trend_over_dates_is_ordered(numbers):
    days = (np.datetime64("2020-01-01") + np.arange(ROWS)).astype(str)
    table = numbers | {"day": days, "y": numbers["y"] + np.arange(ROWS) / 50}
    assert "ordered_rows" in findings(table, regression=True)


@pytest.mark.parametrize("classes", [False, True])
def test_a_panel_is_ordered_within_its_members_even_if_some_rows_lack(rng, classes):
    prices = rng.normal(size=(120, 30)).cumsum(axis=0)
    change = (prices[20:] - prices[:-20]).ravel()
    day, stock = np.divmod(np.arange(len(change)), 30)
    table = {"day": day, "stock": stock, "y": (change > 0) * 1 if classes else change}
    table = take(table, rng.random(len(change)) < 0.9)
    assert "of the same 'stock'" in findings(table, regression=not classes)["ordered_rows"]
    assert "ordered_rows" not in findings(table, regression=not classes, group="stock")


def test_labels_that_persist_are_ordered(classes, rng):
    assert "ordered_rows" in findings(classes | {"y": (rng.random(ROWS) < 0.1).cumsum() % 2})


@pytest.mark.parametrize(
    ("name", "target", "regression", "fields", "expected"),
    [
        ("Bikeshare.csv", "bikers", True, {}, {"target_leak", "ordered_rows"}),
        ("winequality-red.csv", "quality", True, {}, {"duplicate_rows"}),
        ("winequality-red.csv", "quality", False, {}, {"duplicate_rows"}),
        ("sleepstudy.csv", "Reaction", True, {"group": "Subject"}, {"id_like_feature"}),
        ("penguins.csv", "species", False, {}, set()),
        ("penguins.csv", "sex", False, {}, set()),
        ("penguins.csv", "body_mass_g", True, {}, set()),
        ("adult-test.csv", "column15", False, {}, set()),
        ("housing.csv", "median_house_value", True, {}, {"ordered_rows"}),
    ],
)
def test_real_tables_raise_what_is_known_of_them(name, target, regression, fields, expected):
    assert set(findings(real_table(name), target, regression, **fields)) == expected
