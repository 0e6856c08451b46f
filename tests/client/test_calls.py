"""The client against a live service."""

import subprocess
import sys
import uuid
from datetime import UTC, datetime
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

from foldwise import Client, ClientError, declare
from foldwise.client import (
    JobCanceled,
    JobFailed,
    NotDeclarable,
    ServiceError,
    StillRunning,
    Unreachable,
)
from tests.client.support import client_of
from tests.support.real_data import real_table
from tests.support.servers import eventually, is_alive

FIVE_FOLDS = {"scheme": "kfold", "folds": 5}
COLUMNS = {"size": [1.5, None, 3.0], "kind": ["007", "b", None]}
LOGGED = {
    "kind": "predictions",
    "data": {"y": [0, 1, 1, 0], "guess": [0, 1, 0, 0]},
    "target": "y",
    "models": [{"prediction": "guess"}],
}


@pytest.fixture(scope="module")
def client(embedded):
    with client_of(embedded) as client:
        yield client


@pytest.fixture
def tag():
    return {"test": uuid.uuid4().hex}


def long_request(client, tag):
    return {
        "kind": "permutation_test",
        "dataset": client.upload(real_table("Auto.csv")).id,
        "target": "mpg",
        "models": [{"estimator": "SVR"}],
        "permutations": 9999,
        "metadata": tag,
    }


class LosingReplies(httpx.HTTPTransport):
    """Delivers every request, and loses the reply to each first attempt at a POST."""

    def __init__(self):
        super().__init__()
        self.lost = {}

    def handle_request(self, request):
        response = super().handle_request(request)
        key = request.headers.get("Idempotency-Key")
        if key and key not in self.lost:
            response.read()
            self.lost[key] = response.json()["id"]
            raise httpx.ReadError("connection reset")
        return response


def test_a_column_transformer_scores_as_it_does_in_scikit_learn(client):
    penguins = pd.read_csv(real_table("penguins.csv"))
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = ColumnTransformer(
        [
            ("numbers", numbers, ["bill_depth_mm", "body_mass_g"]),
            ("places", OneHotEncoder(handle_unknown="ignore"), ["island"]),
        ]
    )
    weights = {"Adelie": 1, "Chinstrap": 3, "Gentoo": 1}
    model = LogisticRegression(C=0.3, class_weight=weights, tol=1e-8)
    pipeline = Pipeline([("columns", columns), ("model", model)])
    report = client.cross_validate(
        penguins, target="species", models=[pipeline], metrics=["log_loss"], resampling=FIVE_FOLDS
    )
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=1, random_state=0)
    own = cross_val_score(pipeline, penguins, penguins.species, cv=folds, scoring="neg_log_loss")
    [scores] = [each.values for each in report.details.scores if each.quantity == "test"]
    assert scores == pytest.approx(-own, rel=1e-5)


def test_a_pipeline_with_a_grid_gives_the_published_errors(client):
    steps = [("scale", StandardScaler()), ("poly", PolynomialFeatures()), ("fit", Ridge(1e-9))]
    report = client.cross_validate(
        real_table("Auto.csv"),
        target="mpg",
        features=["horsepower"],
        models=[declare(Pipeline(steps), grid={"poly__degree": range(1, 3)})],
        metrics=["mse"],
        resampling={"scheme": "leave_one_out"},
    )
    assert report.to_pandas().value.tolist() == pytest.approx([24.23, 19.25], abs=0.005)


@pytest.mark.parametrize(
    "booster", ["xgboost.XGBClassifier", "lightgbm.LGBMClassifier"], ids=lambda name: name[:7]
)
def test_boosters_are_declared_in_a_form_that_the_service_takes(client, booster):
    library, name = booster.split(".")
    model = getattr(pytest.importorskip(library), name)(n_estimators=3, n_jobs=4)
    request = LOGGED | {"kind": "cross_validation", "models": [declare(model)]}
    request["data"] = {"y": [0, 1] * 20, "x": np.arange(40)}
    assert client.validate(request).request.models[0].params == {"n_estimators": 3}


def test_weights_for_true_and_false_find_their_classes(client):
    table = {"y": np.arange(40) % 2 == 0, "x": np.zeros(40)}
    model = LogisticRegression(class_weight={True: 9, False: 1})
    report = client.cross_validate(
        table, target="y", models=[model], metrics=["recall"], resampling=FIVE_FOLDS
    )
    assert report.estimate(quantity="test").value == 1


@pytest.mark.parametrize(
    "table",
    [
        COLUMNS,
        pd.DataFrame(COLUMNS, index=[7, 3, 9]),
        pd.DataFrame(COLUMNS).astype({"kind": "category", "size": "Float64"}),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).cast({"kind": pl.Categorical}),
        pa.table(COLUMNS),
    ],
    ids=["dict", "pandas", "pandas categories", "polars", "polars categories", "arrow"],
)
def test_tables_in_memory_keep_their_types_and_gaps_and_no_index(client, table):
    assert client.upload(table).preview == [[1.5, "007"], [None, "b"], [3.0, None]]


@pytest.mark.parametrize(
    ("table", "message"),
    [(np.eye(3), "not ndarray"), (pd.DataFrame({"mixed": [1, "a"]}), "column mixed")],
)
def test_a_table_that_cannot_be_sent_says_why(client, table, message):
    with pytest.raises(ClientError, match=message):
        client.upload(table)


def test_reading_options_reach_the_service(client, tmp_path):
    path = tmp_path / "odd.txt"
    path.write_bytes("é;1,5;1\nb;-;2\nc;2,5;?\n".encode("cp1252"))
    options = {"encoding": "cp1252", "header": False, "missing": ["-", "?"], "decimal": ","}
    dataset = client.upload(path, delimiter=";", types={"column3": "text"}, **options)
    assert dataset.preview == [["é", 1.5, "1"], ["b", None, "2"], ["c", 2.5, None]]


def test_a_test_table_is_uploaded_too(client):
    cars = pd.read_csv(real_table("Auto.csv"))[["mpg", "weight"]]
    train, test = cars[::2], cars[1::2]
    report = client.cross_validate(train, target="mpg", models=["Ridge"], test_dataset=test)
    own = Ridge().fit(train[["weight"]], train.mpg).score(test[["weight"]], test.mpg)
    assert report.estimate(metric="r2", quantity="test").value == pytest.approx(own)


def test_a_refusal_carries_the_services_message(client):
    with pytest.raises(ServiceError, match=r"/models/0/estimator: .*'Ridge'") as raised:
        client.cross_validate(real_table("Auto.csv"), target="mpg", models=["Rigde"])
    assert raised.value.status == 422


def test_a_failed_job_raises_the_estimators_message(client):
    table = {"y": [0, 1] * 20, "x": np.linspace(-1, 1, 40)}
    with pytest.raises(JobFailed, match="Negative values"):
        client.cross_validate(table, target="y", models=["MultinomialNB"], resampling=FIVE_FOLDS)


def test_lost_replies_make_no_second_dataset_or_job(embedded, tag):
    transport = LosingReplies()
    with client_of(embedded, transport=transport) as client:
        report = client.score(LOGGED["data"], target="y", models=["guess"], metadata=tag)
        [job] = client.jobs(metadata=tag)
    assert list(transport.lost.values()) == [job.request.dataset, report.job]


def test_a_busy_service_is_tried_again_when_it_says(monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    busy = httpx.MockTransport(lambda _: httpx.Response(503, headers={"Retry-After": "7"}))
    with pytest.raises(ServiceError, match="answered 503"):
        Client("http://mock", retries=2, transport=busy).catalog()
    assert pauses == [7, 7]


def test_no_answer_names_the_address_without_its_password():
    def refuse(request):
        raise httpx.ConnectError("refused")

    client = Client("http://me:secret@mock", retries=0, transport=httpx.MockTransport(refuse))
    with pytest.raises(Unreachable, match="from http://mock: refused"):
        client.catalog()


@pytest.mark.parametrize(
    ("url", "key", "message"),
    [
        ("http://mock:port", "", "Invalid port"),
        ("http://mock", "fw_secret\nmore", "Copy it again"),
        ("http://mock", "“fw_secret”", "Copy it again"),
    ],
)
def test_a_bad_url_or_key_is_refused_without_showing_the_key(url, key, message):
    with pytest.raises(ClientError, match=message) as raised:
        Client(url, key)
    assert "secret" not in str(raised.value)


def test_a_sign_in_page_is_not_taken_for_the_service():
    page = httpx.MockTransport(lambda _: httpx.Response(200, html="<h1>Sign in</h1>"))
    client = Client("http://mock", transport=page)
    for call in (client.catalog, lambda: next(client.jobs())):
        with pytest.raises(ServiceError, match="not as Foldwise does"):
            call()


def test_a_deletion_whose_reply_was_lost_has_succeeded(embedded, client):
    class LosingDeletions(httpx.HTTPTransport):
        def handle_request(self, request):
            response = super().handle_request(request)
            if response.status_code == 204:
                raise httpx.ReadError("connection reset")
            return response

    dataset = client.upload(COLUMNS)
    with client_of(embedded, transport=LosingDeletions()) as unlucky:
        unlucky.delete_dataset(dataset)
        with pytest.raises(ServiceError, match="has no dataset"):
            unlucky.delete_dataset(dataset)


def test_losing_the_service_during_a_job_names_the_job(embedded, client, tag):
    class GoneAfterSubmission(httpx.HTTPTransport):
        def handle_request(self, request):
            if request.method == "GET":
                raise httpx.ConnectError("refused")
            return super().handle_request(request)

    with pytest.raises(Unreachable) as raised:
        client_of(embedded, retries=0, transport=GoneAfterSubmission()).run(
            LOGGED | {"metadata": tag}
        )
    assert next(client.jobs(metadata=tag)).id in str(raised.value)


def test_an_analysis_outlasts_a_minutes_outage(embedded, monkeypatch):
    pauses = []
    monkeypatch.setattr("foldwise.client.connection.time", SimpleNamespace(sleep=pauses.append))

    class FailingOver(httpx.HTTPTransport):
        def handle_request(self, request):
            if request.method == "GET" and sum(pauses) < 60:
                return httpx.Response(503, headers={"Retry-After": "2"})
            return super().handle_request(request)

    report = client_of(embedded, transport=FailingOver()).run(LOGGED)
    assert report.estimate(metric="accuracy").value == 0.75


def test_analyses_of_one_table_share_one_dataset_while_it_exists(client, tag):
    def dataset_of(guess):
        table = pd.DataFrame({"y": [0, 1, 1, 0], tag["test"]: guess})
        return client.score(table, target="y", models=[tag["test"]]).provenance.request.dataset

    first = dataset_of([0, 1, 0, 0])
    assert dataset_of([0, 1, 0, 0]) == first != dataset_of([0, 1, 0, 1])
    assert len(list(client.jobs(dataset=client.dataset(first)))) == 2
    client.delete_dataset(first)
    assert dataset_of([0, 1, 0, 0]) != first


def test_other_reading_options_give_another_dataset(client):
    plain, typed = (
        client.upload(real_table("Auto.csv"), reuse=True, **options)
        for options in ({}, {"types": {"origin": "text"}})
    )
    assert plain.id != typed.id


def test_what_a_request_cannot_carry_is_explained(client):
    with pytest.raises(NotDeclarable, match=r"RepeatedStratifiedKFold.*'scheme': 'kfold'"):
        client.submit(LOGGED | {"resampling": RepeatedStratifiedKFold()})
    with pytest.raises(NotDeclarable, match=r"Ridge\.grid\.solver is 'svd'"):
        declare(Ridge(), grid={"solver": "svd"})


def test_lists_follow_their_pages(client, tag):
    days = [datetime(2020, 1, day, tzinfo=UTC) for day in (3, 1, 2)]
    jobs = [client.run(LOGGED | {"metadata": tag, "as_of": day}).job for day in days]
    assert [job.id for job in client.jobs(metadata=tag, limit=2)] == jobs[::-1]
    history = client.history(metadata=tag, metric="accuracy", since=days[2], limit=1)
    assert history.as_of.tolist() == [days[2], days[0]]


def test_a_key_of_the_callers_finds_the_same_job(client, tag):
    first, second = (client.submit(LOGGED, idempotency_key=tag["test"]) for _ in range(2))
    assert first.id == second.id


def test_a_wait_that_times_out_leaves_the_job_to_be_canceled(client, tag):
    job = client.submit(long_request(client, tag))
    with pytest.raises(StillRunning):
        client.wait(job, timeout=0)
    assert client.cancel(job).status == "canceled"
    with pytest.raises(JobCanceled):
        client.wait(job)


def test_a_watcher_sees_the_job_to_its_end(embedded):
    seen = []
    client_of(embedded, progress=seen.append).run(LOGGED)
    assert seen[-1].status == "succeeded"


@pytest.mark.parametrize("identifier", ["", "..", "../datasets/ds_1"])
def test_an_id_cannot_name_another_route(client, identifier):
    with pytest.raises(ClientError, match="is not an id"):
        client.delete_job(identifier)


def test_importing_the_client_loads_no_server_or_numeric_library():
    code = "import sys; from foldwise import Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"fastapi", "sqlalchemy", "celery", "duckdb", "numpy", "pandas", "pyarrow", "sklearn"}
    assert heavy.isdisjoint(loaded)


def test_a_local_service_keeps_to_itself_and_ends_with_a_killed_caller(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("FOLDWISE_DATABASE_URL", f"sqlite:///{tmp_path}/production.db")
    code = "import foldwise\nwith foldwise.Client.local(workers=1): input('ready\\n')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as caller:
        assert caller.stdout.readline() == b"ready\n"
        service = psutil.Process(caller.pid).children(recursive=True)
        assert len(service) >= 2
        caller.kill()
    eventually(lambda: not any(map(is_alive, service)))
    assert list(tmp_path.iterdir()) == []


def test_a_newer_servers_extra_request_fields_are_passed_over(embedded):
    class Newer(httpx.HTTPTransport):
        def handle_request(self, request):
            response = super().handle_request(request)
            content = response.read().replace(b'"target":', b'"added_later":1,"target":')
            assert b"added_later" in content
            return httpx.Response(response.status_code, content=content)

    with client_of(embedded, transport=Newer()) as client:
        assert client.run(LOGGED).estimate(metric="accuracy").value == 0.75
        assert next(client.jobs()).kind == "predictions"
