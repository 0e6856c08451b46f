import hashlib
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from foldwise.contracts.datasets import Dataset
from foldwise.store.schema import blobs
from foldwise_service.scratch import remove_abandoned, scratch_folder
from tests.service.calls import (
    FITTING,
    TABLE,
    faults,
    ids,
    listed,
    post_file,
    problem,
    run,
    submit,
    upload,
)
from tests.service.idle import IdleGateway
from tests.support.servers import eventually

FORM = {"Content-Type": "multipart/form-data; boundary=edge"}
FILE_PART = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\n'


def test_an_upload_is_described_listed_and_deleted(http):
    created = post_file(http)
    dataset = Dataset.model_validate_json(created.content)
    assert (created.status_code, dataset.name, dataset.rows) == (201, "table.csv", 30)
    assert dataset.sha256 == hashlib.sha256(TABLE).hexdigest()
    assert http.get(created.headers["location"]).json() == created.json()
    assert listed(http, "/v1/datasets") == [created.json()]
    assert http.delete(created.headers["location"]).status_code == 204
    problem(http.get(created.headers["location"]), 404)
    problem(http.delete(created.headers["location"]), 404)


def test_a_file_of_many_chunks_arrives_whole(http):
    content = b"x,y\n" + b"".join(b"%d,%d\n" % (x, x * x) for x in range(150_000))
    dataset = post_file(http, content).json()
    assert (dataset["rows"], dataset["sha256"]) == (150_000, hashlib.sha256(content).hexdigest())


def test_datasets_are_paged_newest_first_even_past_a_deleted_one(http):
    oldest, middle, newest = (upload(http) for _ in range(3))
    first = http.get("/v1/datasets", params={"limit": 2}).json()
    assert (ids(first["data"]), first["has_more"]) == ([newest, middle], True)
    http.delete(f"/v1/datasets/{middle}")
    last = http.get("/v1/datasets", params={"limit": 1, "starting_after": middle}).json()
    assert (ids(last["data"]), last["has_more"]) == ([oldest], False)


@pytest.mark.parametrize("missing", [["-99", "gone"], '["-99", "gone"]'])
def test_reading_options_reach_the_reader(checker, missing):
    options = {"header": "false", "delimiter": "|", "types": '{"column2": "text"}', "sheet": ""}
    reply = post_file(checker, b"1|7\n-99|8\ngone|9\n4|7\n", missing=missing, **options)
    described = [(one["type"], one["missing"]) for one in reply.json()["columns"]]
    assert described == [("number", 2), ("text", 0)]


@pytest.mark.parametrize(("lines", "rows"), [("2", 29), (["2", "3"], 28), ("[2, 3]", 28)])
def test_a_list_of_numbers_may_be_written_either_way(checker, lines, rows):
    assert post_file(checker, drop_lines=lines).json()["rows"] == rows


@pytest.mark.parametrize(
    ("options", "pointer", "hint"),
    [
        ({"delimeter": ";"}, "/delimeter", "Did you mean 'delimiter'?"),
        ({"header": "maybe"}, "/header", "true or false"),
        ({"types": '{"x": "nummber"}'}, "/types/x", "Did you mean 'number'?"),
        ({"types": "x"}, "/types", "must be an object"),
        ({"sheet": "a\0"}, "/sheet", "NUL"),
        ({"sheet": ["a", "b"]}, "/sheet", "2 times"),
    ],
)
def test_a_bad_option_is_named(checker, options, pointer, hint):
    assert hint in faults(post_file(checker, **options))[pointer]


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("../../etc/table.csv", "table.csv"),
        ("<b>données'; drop table jobs;--.csv", "<b>données'; drop table jobs;--.csv"),
        ("n" * 300 + ".csv", "n" * 251 + ".csv"),
    ],
)
def test_a_file_name_is_only_text(http, sent, kept):
    assert post_file(http, name=sent).json()["name"] == kept


def test_a_request_without_one_file_is_told_how_to_upload(checker):
    for request in ({"content": TABLE}, {"files": {"table": ("t.csv", TABLE)}}):
        assert "curl -F file=@" in faults(checker.post("/v1/datasets", **request))["/file"]
    twice = checker.post("/v1/datasets", files=[("file", TABLE), ("file", TABLE)])
    assert "two files" in faults(twice)["/file"]
    problem(checker.post("/v1/datasets", content=b"no form", headers=FORM), 400)


def test_a_form_that_is_cut_short_makes_no_dataset(http):
    problem(http.post("/v1/datasets", content=FILE_PART + TABLE, headers=FORM), 400)
    assert listed(http, "/v1/datasets") == []


def test_a_dropped_connection_leaves_nothing(tmp_path):
    with IdleGateway(tmp_path) as gateway:
        scratch = tmp_path / "home" / "uploads"
        head = (
            f"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {gateway.key}"
            f"\r\nContent-Type: {FORM['Content-Type']}\r\nContent-Length: 99999\r\n\r\n"
        )
        with socket.create_connection(("127.0.0.1", gateway.port)) as connection:
            connection.sendall(head.encode() + FILE_PART + TABLE)
            eventually(lambda: list(scratch.glob("*/upload")))
        eventually(lambda: not list(scratch.iterdir()))
        assert listed(gateway.http, "/v1/datasets") == []


def test_only_the_uploads_of_dead_gateways_are_cleared(tmp_path):
    (tmp_path / "dead").mkdir()
    (tmp_path / "dead" / "upload").write_bytes(TABLE)
    with scratch_folder(tmp_path) as live:
        (live / "upload").write_bytes(TABLE)
        remove_abandoned(tmp_path)
        assert list(tmp_path.iterdir()) == [live]


def test_concurrent_retries_of_an_upload_make_one_dataset(http):
    key = {"Idempotency-Key": "upload-1"}
    with ThreadPoolExecutor(6) as pool:
        made = set(pool.map(lambda _: upload(http, headers=key), range(6)))
    assert ids(listed(http, "/v1/datasets")) == list(made)
    assert "/Idempotency-Key" in faults(post_file(http, TABLE + b"1,2\n", headers=key))
    assert "/Idempotency-Key" in faults(post_file(http, headers=key, header="true"))
    http.delete(f"/v1/datasets/{made.pop()}")
    assert post_file(http, TABLE + b"1,2\n", headers=key).status_code == 201


@pytest.mark.parametrize("role", ["dataset", "test_dataset"])
def test_a_dataset_cannot_be_deleted_from_under_a_job(idle, role):
    http = idle.http
    named = {"dataset": upload(http), "test_dataset": upload(http)}
    job = submit(http, FITTING, resampling=None, **named)
    assert job["id"] in problem(http.delete(f"/v1/datasets/{named[role]}"), 409)["detail"]
    assert http.get(f"/v1/datasets/{named[role]}").status_code == 200
    http.post(f"/v1/jobs/{job['id']}/cancel")
    assert http.delete(f"/v1/datasets/{named[role]}").status_code == 204


def test_a_deletion_and_a_submission_that_race_never_both_succeed(idle):
    with ThreadPoolExecutor(2) as pool:
        for _ in range(10):
            dataset = upload(idle.http)
            job = pool.submit(idle.http.post, "/v1/jobs", json=FITTING | {"dataset": dataset})
            deletion = pool.submit(idle.http.delete, f"/v1/datasets/{dataset}")
            outcome = (job.result().status_code, deletion.result().status_code)
            assert outcome in [(202, 409), (404, 204)]


def test_a_report_outlives_its_dataset(http):
    dataset = upload(http)
    job = run(http, FITTING, dataset=dataset)
    assert http.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert http.get(f"/v1/jobs/{job['id']}/report").json() == job["report"]
    assert "/dataset" in faults(http.post("/v1/jobs", json=FITTING | {"dataset": dataset}), 404)


def test_deleting_removes_rows_and_files(tmp_path, database):
    with IdleGateway(tmp_path, small_blob_bytes=0, **database) as gateway:
        http, files = gateway.http, tmp_path / "home" / "blobs"
        dataset, job = upload(http), submit(http)
        assert len(list(files.iterdir())) == 2
        http.delete(f"/v1/datasets/{dataset}")
        http.delete(f"/v1/jobs/{job['id']}")
        assert list(files.iterdir()) == []
        with gateway.store.database.read() as connection:
            assert connection.scalar(select(func.count()).select_from(blobs)) == 0


def test_a_files_name_without_curls_at_sign_is_not_read_as_the_table(checker):
    reply = checker.post("/v1/datasets", files={"file": (None, "table.csv")})
    assert "file=@table.csv" in faults(reply)["/file"]
