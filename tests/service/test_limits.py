import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.calls import FITTING, SCORING, listed, post_file, problem, submit, upload
from tests.service.idle import IdleGateway

LIMITS = {
    "max_upload_bytes": 5000,
    "max_request_bytes": 4000,
    "max_request_depth": 8,
    "max_request_values": 100,
    "max_rows": 100,
    "max_columns": 5,
    "max_grid_points": 4,
    "max_fits": 20,
    "max_encoded_width": 6,
}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    with IdleGateway(tmp_path_factory.mktemp("limited"), **LIMITS) as gateway:
        yield gateway


def test_the_catalog_states_the_limits(limited):
    catalog = limited.http.get("/v1/catalog").json()
    assert LIMITS.items() <= catalog["limits"].items()
    assert "Ridge" in [entry["name"] for entry in catalog["estimators"]]


def test_an_upload_may_be_as_large_as_the_limit_and_no_larger(limited):
    full = b"x,words\n" + (b"1," + b"w" * 61 + b"\n") * 78
    assert len(full) == LIMITS["max_upload_bytes"]
    assert post_file(limited.http, full).status_code == 201
    assert "max_upload_bytes" in problem(post_file(limited.http, full + b"\n"), 413)["detail"]


@pytest.mark.parametrize(
    ("content", "limit"),
    [(b"x,y\n" + b"1,2\n" * 101, "max_rows"), (b"a,b,c,d,e,f\n1,2,3,4,5,6\n", "max_columns")],
)
def test_a_table_past_a_limit_is_refused(limited, content, limit):
    reply = post_file(limited.http, content)
    assert reply.status_code in (413, 422)
    assert limit in reply.json()["detail"].lower()


@pytest.mark.parametrize("path", ["/v1/jobs", "/v1/datasets"])
def test_a_declared_length_past_the_limit_is_refused_before_the_body(limited, path):
    head = (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {limited.key}\r\n"
        "Content-Type: multipart/form-data; boundary=edge\r\nContent-Length: 9999999999\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", limited.port), timeout=20) as connection:
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_body_of_undeclared_length_is_cut_off(limited):
    reply = limited.http.post("/v1/jobs", content=(b" " * 1000 for _ in range(5)))
    assert "max_request_bytes" in problem(reply, 413)["detail"]


@pytest.mark.parametrize("depth", [9, 1900])
def test_deep_nesting_is_refused(limited, depth):
    reply = limited.http.post("/v1/jobs", content=b"[" * depth + b"]" * depth)
    assert "max_request_depth" in problem(reply, 422)["detail"]


POLYNOMIAL = {"estimator": "PolynomialFeatures", "params": {"degree": 50}}


@pytest.mark.parametrize(
    ("change", "limit"),
    [
        ({"features": ["x"] * 101}, "max_request_values"),
        (
            {"models": [{"estimator": "Ridge", "grid": {"alpha": [1, 2, 3, 4, 5]}}]},
            "max_grid_points",
        ),
        ({"resampling": {"scheme": "kfold", "folds": 21}}, "max_fits"),
        ({"models": [{"estimator": "Ridge", "steps": [POLYNOMIAL]}]}, "max_encoded_width"),
    ],
)
def test_a_request_past_a_limit_is_refused(limited, change, limit):
    request = FITTING | {"dataset": upload(limited.http)} | change
    assert limit in problem(limited.http.post("/v1/jobs", json=request), 422)["detail"].lower()


def test_a_burst_cannot_pass_the_limit_on_unfinished_jobs(tmp_path, database):
    with IdleGateway(tmp_path, max_queued_jobs=3, **database) as gateway:
        http, key = gateway.http, {"Idempotency-Key": "first"}
        first = submit(http, headers=key)
        with ThreadPoolExecutor(12) as pool:
            replies = list(pool.map(lambda _: http.post("/v1/jobs", json=SCORING), range(12)))
        assert Counter(reply.status_code for reply in replies) == {202: 2, 429: 10}
        refused = http.post("/v1/jobs", json=SCORING)
        assert "max_queued_jobs" in problem(refused, 429)["detail"]
        assert refused.headers["retry-after"] == "5"
        assert submit(http, headers=key)["id"] == first["id"]
        submit(gateway.client(gateway.create_key("another")))
        http.post(f"/v1/jobs/{first['id']}/cancel")
        submit(http)
        assert len(listed(http, "/v1/jobs", status="queued")) == 3
