"""Whole analyses over HTTP, on both deployments, against published and derived values."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import zscore
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.service.calls import estimate, rows, run, upload
from tests.support.real_data import real_table

LINEAR = [{"estimator": "LinearRegression"}]


def on_file(http, name, **request):
    return run(http, request, dataset=upload(http, real_table(name)))


def on_columns(http, columns, **request):
    content = pd.DataFrame(columns).to_parquet()
    return run(http, request, dataset=upload(http, content, name="table.parquet"), target="y")


def test_leave_one_out_on_auto_gives_the_textbook_errors(service):
    model = {
        "steps": [{"estimator": "StandardScaler"}, {"estimator": "PolynomialFeatures"}],
        "estimator": "LinearRegression",
        "grid": {"polynomialfeatures__degree": [1, 2, 3, 4, 5]},
    }
    job = on_file(
        service.http,
        "Auto.csv",
        kind="cross_validation",
        target="mpg",
        features=["horsepower"],
        models=[model],
        metrics=["mse"],
        resampling={"scheme": "leave_one_out"},
    )
    errors = [
        estimate(job, quantity="test", params={"polynomialfeatures__degree": degree})["value"]
        for degree in range(1, 6)
    ]
    assert errors == approx([24.23, 19.25, 19.33, 19.42, 19.03], abs=0.005)


RAW_TABLES = {
    "penguins.csv": ("species", GaussianNB(), RepeatedStratifiedKFold, "accuracy", "accuracy"),
    "housing.csv": ("median_house_value", LinearRegression(), RepeatedKFold, "r2", "r2"),
}


@pytest.mark.parametrize("name", RAW_TABLES)
def test_a_raw_table_needs_only_the_required_fields(service, name):
    target, estimator, *_ = RAW_TABLES[name]
    request = {
        "dataset": upload(service.http, real_table(name)),
        "target": target,
        "models": [{"estimator": type(estimator).__name__}],
    }
    headlines = {"decomposition": "loss", "cross_validation": "test", "bootstrap": "point632_plus"}
    for kind, quantity in headlines.items():
        job = run(service.http, request, kind=kind)
        first_metric = job["request"]["metrics"][0]
        assert estimate(job, metric=first_metric, quantity=quantity)["value"] > 0
        assert job["report"]["provenance"]["failed_fits"] == 0


@pytest.mark.parametrize("name", RAW_TABLES)
def test_kfold_scores_equal_scikit_learns_on_the_same_seed(service, name):
    target, estimator, splitter, metric, scoring = RAW_TABLES[name]
    job = on_file(
        service.http,
        name,
        kind="cross_validation",
        target=target,
        models=[{"estimator": type(estimator).__name__}],
        metrics=[metric],
        resampling={"scheme": "kfold", "folds": 5, "repeats": 2},
        seed=7,
    )
    table = pd.read_csv(real_table(name))
    encode = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    expected = cross_val_score(
        make_pipeline(encode, estimator),
        table.drop(columns=target),
        table[target],
        scoring=scoring,
        cv=splitter(n_splits=5, n_repeats=2, random_state=7),
    )
    [scores] = [one for one in job["report"]["details"]["scores"] if one["quantity"] == "test"]
    assert scores["values"] == approx(expected.tolist(), rel=1e-6)


def test_probability_columns_are_matched_to_classes_by_name(service):
    model = {"probabilities": {label: label for label in ("VF", "F", "M", "L")}}
    request = {"kind": "predictions", "target": "obs", "models": [model], "metrics": ["roc_auc"]}
    job = on_file(service.http, "hpc_cv.parquet", **request)
    assert estimate(job)["value"] == approx(0.8693, abs=5e-5)


def folds(http, job):
    """Each split's tested rows, with the number of rows that it was trained on."""
    tested = rows(http, job).groupby(["repeat", "fold"])
    for split in job["report"]["details"]["splits"]:
        yield tested.get_group((split["repeat"], split["fold"])), split["train_rows"]


def test_no_subject_is_on_both_sides(service):
    request = {"kind": "cross_validation", "target": "Reaction", "features": ["Days"]}
    job = on_file(service.http, "sleepstudy.csv", group="Subject", models=LINEAR, **request)
    table = pd.read_csv(real_table("sleepstudy.csv"))
    splits = list(folds(service.http, job))
    assert len(splits) > 1
    for tested, train_rows in splits:
        held_out = table.iloc[tested["row"]]
        others = table[~table["Subject"].isin(held_out["Subject"])]
        line = np.polyfit(others["Days"], others["Reaction"], 1)
        assert train_rows == len(others)
        assert tested["prediction"].to_numpy() == approx(np.polyval(line, held_out["Days"]))


def test_no_split_trains_on_a_later_row_than_it_tests(service):
    request = {"kind": "cross_validation", "target": "bikers", "features": ["temp"]}
    job = on_file(service.http, "Bikeshare.csv", time=["day", "hr"], models=LINEAR, **request)
    table = pd.read_csv(real_table("Bikeshare.csv"))
    hour = 24 * table["day"] + table["hr"]
    splits = list(folds(service.http, job))
    assert len(splits) == 5
    for tested, train_rows in splits:
        earlier = table[hour < hour[tested["row"]].min()]
        line = np.polyfit(earlier["temp"], earlier["bikers"], 1)
        assert train_rows == len(earlier)
        expected = np.polyval(line, table["temp"][tested["row"]])
        assert tested["prediction"].to_numpy() == approx(expected)


def decomposed(http, columns, models, train_size):
    """Over 1,250 training sets, which leave a variance with a standard error of about 4%."""
    resampling = {"scheme": "disjoint", "train_size": train_size, "repeats": 10}
    job = on_columns(
        http, columns, kind="decomposition", models=models, truth="f", resampling=resampling
    )
    return lambda model, quantity: estimate(job, model=model, quantity=quantity)["value"]


def test_decomposition_meets_the_truths_for_two_points_of_a_sine(service):
    """Abu-Mostafa, Magdon-Ismail and Lin's example, with its values found by quadrature."""
    x = np.random.default_rng(0).uniform(-1, 1, 2000)
    models = [
        {"name": "constant", "estimator": "DummyRegressor"},
        {"name": "line", "estimator": "LinearRegression"},
        {"name": "origin", "estimator": "LinearRegression", "params": {"fit_intercept": False}},
    ]
    columns = {"x": x, "y": np.sin(np.pi * x), "f": np.sin(np.pi * x)}
    term = decomposed(service.http, columns, models, train_size=2)
    truths = {"constant": (0.5, 0.25), "line": (0.2067, 1.6763), "origin": (0.2706, 0.2366)}
    for model, (bias, variance) in truths.items():
        assert term(model, "bias") == approx(bias, rel=0.1)
        assert term(model, "variance") == approx(variance, rel=0.1)


def test_decomposition_meets_the_truths_for_pure_noise(service):
    """Unit noise and n = 20: the mean, five neighbours, and least squares on d = 3 features."""
    random = np.random.default_rng(0)
    columns = {name: zscore(random.normal(size=1500)) for name in ("a", "b", "c", "y")}
    models = [
        {"name": "mean", "estimator": "DummyRegressor"},
        {"name": "neighbours", "estimator": "KNeighborsRegressor"},
        {"name": "ols", "estimator": "LinearRegression"},
        {"name": "origin", "estimator": "LinearRegression", "params": {"fit_intercept": False}},
    ]
    term = decomposed(service.http, columns | {"f": np.zeros(1500)}, models, train_size=20)
    n, d = 20, 3
    variances = {
        "mean": 1 / n,
        "neighbours": 1 / 5,
        "ols": 1 / n + (n + 1) * d / (n * (n - d - 2)),
        "origin": d / (n - d - 1),
    }
    for model, variance in variances.items():
        assert term(model, "variance") == approx(variance, rel=0.1)
        assert term(model, "bias") == approx(0, abs=0.01)
        assert term(model, "noise") == approx(1, rel=0.05)


def test_one_neighbour_on_random_labels_fools_632_but_not_632_plus(service):
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=1500) for name in "abc"}
    job = on_columns(
        service.http,
        columns | {"y": random.permutation([0, 1] * 750)},
        kind="bootstrap",
        models=[{"estimator": "KNeighborsClassifier", "params": {"n_neighbors": 1}}],
        metrics=["error_rate"],
        resampling={"scheme": "bootstrap", "rounds": 40},
    )
    assert estimate(job, quantity="point632")["value"] == approx(0.316, abs=0.025)
    assert estimate(job, quantity="point632_plus")["value"] == approx(0.5, abs=0.04)
