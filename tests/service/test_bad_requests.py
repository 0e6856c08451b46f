import json

import pytest

from tests.service.calls import FITTING, SCORING, faults, problem, submit
from tests.service.idle import IdleGateway

INLINE = FITTING | {"data": {"x": list(range(12)), "y": [x * 1.5 for x in range(12)]}}
RIDGE = {"estimator": "Ridge"}


@pytest.mark.parametrize(
    ("change", "pointer", "hint"),
    [
        ({"kind": "cross-validation"}, "/kind", "Did you mean 'cross_validation'?"),
        ({"metric": ["mse"]}, "/metric", "Did you mean 'metrics'?"),
        ({"a/b~": 1}, "/a~1b~0", "not known here"),
        ({"target": 3}, "/target", "must be text; received 3"),
        ({"time": [1]}, "/time/0", "must be text"),
        ({"positive": []}, "/positive", "text, or true or false"),
        ({"seed": -1}, "/seed", "greater than or equal to 0; received -1"),
        ({"resampling": {"scheme": "k_fold"}}, "/resampling/scheme", "Did you mean 'kfold'?"),
        ({"resampling": {"folds": 3}}, "/resampling/scheme", "Choose from 'holdout', 'kfold'"),
        ({"resampling": {"scheme": "kfold", "fold": 3}}, "/resampling/fold", "mean 'folds'?"),
        ({"resampling": {"scheme": "kfold", "kfold": 3}}, "/resampling/kfold", "mean 'folds'?"),
        ({"interval": {"method": "wilsen"}}, "/interval/method", "Did you mean 'wilson'?"),
        ({"models": [RIDGE | {"parms": {}}]}, "/models/0/parms", "Did you mean 'params'?"),
        ({"models": [RIDGE | {"steps": [{}]}]}, "/models/0/steps/0/estimator", "is required"),
        ({"models": [RIDGE | {"grid": {"alpha": 1}}]}, "/models/0/grid/alpha", "must be a list"),
        ({"metadata": {"str": "x" * 2001}}, "/metadata/str", "at most 2000 characters"),
        ({"metadata": {"k" * 501: 1}}, "/metadata/" + "k" * 501, "at most 500 characters"),
        ({"as_of": 20240131}, "/as_of", "2024-01-31"),
        ({"as_of": "9999-12-31T23:59:00-10:00"}, "/as_of", "years 1 to 9999"),
        ({"data": None}, "/dataset", "or a small table in `data`"),
        ({"dataset": "ds_1"}, "/data", "Keep one"),
        ({"data": {"y": [1, [2]]}}, "/data/y/1", "A cell must be"),
        ({"data": [{"y": 1}]}, "/data", "must be an object"),
        ({"models": [{"estimator": "Rigde"}]}, "/models/0/estimator", "'Ridge'"),
        ({"target": "yy"}, "/target", "Did you mean 'y'?"),
        ({"webhook": "https://example.invalid/"}, "/webhook", "FOLDWISE_WEBHOOK_HOSTS"),
        # Python writes these as JSON does not allow, or as no database could store them.
        ({"data": {"y": [1, float("nan")]}}, "/data/y/1", "Send null"),
        ({"models": [RIDGE | {"params": {"alpha": 1e999}}]}, "/models/0/params/alpha", "finite"),
        ({"positive": 10**400}, "/positive", "finite"),
        ({"metadata": {"note": "a\0"}}, "/metadata/note", "NUL"),
        ({"metadata": {"a\ud800": 1}}, "/metadata", "surrogate"),
        ({"data": {"y": ["\udfff"]}}, "/data/y/0", "surrogate"),
    ],
)
def test_one_fault_gives_one_clean_pointer_and_a_fix(checker, change, pointer, hint):
    found = faults(checker.post("/v1/jobs", content=json.dumps(INLINE | change)))
    assert list(found) == [pointer]
    assert hint in found[pointer]


def test_pointers_pass_through_both_forms_of_a_decomposed_model(checker):
    models = [
        {"estimater": "Ridge"},
        {"runs": [{"predictions": "a"}, {}], "trained_on": "disjoint"},
    ]
    request = INLINE | {"kind": "decomposition", "resampling": None, "models": models}
    found = faults(checker.post("/v1/jobs", json=request))
    assert set(found) == {
        "/models/0/estimator",
        "/models/0/estimater",
        "/models/1/runs/0/predictions",
    }
    assert "Did you mean 'prediction'?" in found["/models/1/runs/0/predictions"]


@pytest.mark.parametrize(
    ("body", "status", "hint"),
    [
        (b"", 400, "not JSON"),
        (b'{"kind": }', 400, "line 1 column 10"),
        (b'{"kind": "\xff"}', 400, "not JSON"),
        (b"[]", 422, "The body must be an object"),
        (b"{}", 422, "`kind` is required"),
        (b'{"seed": 1, "seed": 2}', 422, "'seed' is given twice"),
    ],
)
def test_a_body_that_is_no_request_is_explained(checker, body, status, hint):
    assert hint in problem(checker.post("/v1/jobs", content=body), status)["detail"]


def test_an_answer_to_many_faults_stays_short(checker):
    reply = checker.post("/v1/jobs", json=INLINE | {"features": [["x" * 500]] * 5000})
    assert len(faults(reply)) == 20
    assert len(reply.content) < 10_000


def test_unknown_paths_methods_and_ids_are_problems(checker):
    problem(checker.get("/v1/job"), 404)
    assert "GET" in checker.put("/v1/catalog").headers["allow"]
    problem(checker.put("/v1/catalog"), 405)


@pytest.mark.parametrize("odd_id", ["%00", "%ED%A0%80", "x" * 5000, "'%20or%201=1"])
def test_an_odd_id_is_just_absent(http, odd_id):
    for resource in ("jobs", "datasets"):
        problem(http.get(f"/v1/{resource}/{odd_id}"), 404)
        problem(http.delete(f"/v1/{resource}/{odd_id}"), 404)


def test_a_webhook_on_a_listed_host_is_accepted(tmp_path):
    settings = {"webhook_hosts": "hooks.invalid", "webhook_secret": "c2VjcmV0" * 6}
    with IdleGateway(tmp_path, **settings) as gateway:
        assert submit(gateway.http, webhook="https://hooks.invalid/done")["status"] == "queued"
        elsewhere = SCORING | {"webhook": "https://hooks.invalid.other.invalid/"}
        assert "/webhook" in faults(gateway.http.post("/v1/jobs", json=elsewhere))
