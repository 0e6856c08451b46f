import csv
import io
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldwise.contracts.jobs import EstimatePage
from foldwise.contracts.queries import EstimateQuery
from foldwise.store import estimates, tagged
from foldwise_service import exports
from tests.service.calls import FITTING, SCORING, estimate, faults, ids, listed, rows, run, upload


def lines(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_the_csv_report_has_every_estimate_with_its_numbers_intact(http):
    model = {"name": "=cmd|'/c calc'!A1", "estimator": "Ridge", "grid": {"alpha": [1, 1e9]}}
    data = {"x": list(range(30)), "y": [x + x % 4 for x in range(30)], "@shop": ["+a", "-1"] * 15}
    job = run(http, FITTING, data=data, models=[model], slices=["@shop"], metrics=["r2"])
    reply = http.get(f"/v1/jobs/{job['id']}/report?format=csv")
    assert reply.headers["content-type"] == "text/csv; charset=utf-8"
    table, expected = lines(reply.text), job["report"]["estimates"]
    assert [float(line["value"]) for line in table] == [one["value"] for one in expected]
    assert min(one["value"] for one in expected) < 0
    assert [json.loads(line["params"]) for line in table] == [one["params"] for one in expected]
    assert {line["model"] for line in table} == {"'" + model["name"]}
    slices = {(line["slice_column"], line["slice_value"]) for line in table}
    assert slices == {("", ""), ("'@shop", "'+a"), ("'@shop", "-1")}


def test_rows_are_the_same_as_csv_and_parquet(http):
    job = run(http, FITTING, dataset=upload(http))
    reply = http.get(f"/v1/jobs/{job['id']}/rows")
    assert reply.headers["content-disposition"] == f'attachment; filename="{job["id"]}-rows.csv"'
    from_csv = pd.read_csv(io.BytesIO(reply.content))
    for name in ("row", "model", "fold", "prediction"):
        assert from_csv[name].tolist() == rows(http, job)[name].tolist()
    assert sorted(from_csv["row"]) == list(range(30))


@pytest.mark.parametrize("encode", [lambda cells: cells, pa.Array.dictionary_encode])
def test_no_cell_or_header_can_run_in_a_spreadsheet(encode):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\r=1", " =1", "-1\n=2"]
    harmless = ["-1", "+1", "-2.5e-3", 'a,"b"\n=c', "é"]
    batch = pa.record_batch({"=name": encode(pa.array(risky + harmless))})
    table = lines(b"".join(exports.as_csv(batch.schema, [batch])).decode())
    assert [line["'=name"] for line in table] == ["'" + cell for cell in risky] + harmless


def test_parquet_is_sent_as_it_is_made(monkeypatch):
    monkeypatch.setattr(exports, "ROW_GROUP_BYTES", 16_000)
    batches = [pa.record_batch({"row": range(at, at + 1000)}) for at in range(0, 5000, 1000)]
    unread = iter(batches)
    chunks = exports.as_parquet(batches[0].schema, unread)
    first = next(chunks)
    assert len(first) > 1000 and unread.__length_hint__() == 3
    table = pq.read_table(pa.BufferReader(first + b"".join(chunks)))
    assert table["row"].to_pylist() == list(range(5000))


@pytest.fixture
def history(http):
    """Three sliced jobs, submitted out of the order of their `as_of`."""
    data = SCORING["data"] | {"shift": ["day"] * 12 + ["night"] * 12}
    times = ["2024-02-01T02:00:00+02:00", "2024-03-01", "2024-01-01T00:00:00"]
    february, march, january = (
        run(http, data=data, slices=["shift"], as_of=time, metadata={"month": time[5:7], "on": 1})
        for time in times
    )
    return january, february, march


def test_a_metric_is_followed_over_time(http, history):
    found = listed(http, "/v1/estimates", metric="brier", model="forecast", quantity="test")
    assert [one["as_of"] for one in found] == [f"2024-0{month}-01T00:00:00Z" for month in "123"]
    for one, job in zip(found, history, strict=True):
        context = {"job": job["id"], "kind": "predictions", "metadata": job["metadata"]}
        own = {"id": one["id"], "as_of": one["as_of"]}
        assert one == estimate(job, metric="brier") | context | own


def test_estimates_are_filtered_and_paged(http, history):
    january, february, march = ids(history)
    cases = [
        ({"order": "desc"}, [march, february, january]),
        ({"since": "2024-02-01"}, [february, march]),
        ({"until": "2024-02-01T02:00:00 02:00"}, [january]),
        ({"metadata[month]": "03", "metadata[on]": "1"}, [march]),
        ({"metadata[month]": "03", "metadata[on]": "2"}, []),
        ({"model": "another"}, []),
        ({"slice_column": "shift"}, [january, january, february, february, march, march]),
        ({"slice_column": "shift", "slice_value": "day"}, [january, february, march]),
    ]
    for filters, expected in cases:
        found = listed(http, "/v1/estimates", metric="brier", **filters)
        assert [one["job"] for one in found] == expected, filters
    for order in ("asc", "desc"):
        seen, has_more = [], True
        while has_more:
            query = {"limit": 2, "order": order} | ({"starting_after": seen[-1]} if seen else {})
            page = EstimatePage(**http.get("/v1/estimates", params=query).json())
            seen, has_more = seen + [one.id for one in page.data], page.has_more
        assert seen == ids(listed(http, "/v1/estimates", order=order)) and len(seen) == 9
    assert "/slice_value" in faults(http.get("/v1/estimates?slice_value=day"))


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_paging_goes_on_after_the_last_estimates_job_is_deleted(http, order):
    times = ["9999-12-31T23:59:59.999999", "2024-01-01", "0001-01-01", "2024-01-01"]
    last, second, first, third = (run(http, as_of=time)["id"] for time in times)
    query, deleted = {"order": order, "limit": 2}, []
    while page := listed(http, "/v1/estimates", **query):
        deleted.append(page[-1]["job"])
        assert http.delete(f"/v1/jobs/{deleted[-1]}").status_code == 204
        query["starting_after"] = page[-1]["id"]
    assert deleted == [first, second, third, last][:: 1 if order == "asc" else -1]


def test_estimates_are_filtered_by_dataset(http):
    run(http)
    job = run(http, FITTING, dataset=upload(http))
    found = listed(http, "/v1/estimates", dataset=job["request"]["dataset"])
    assert [one["value"] for one in found] == [one["value"] for one in job["report"]["estimates"]]


def test_a_common_tag_and_a_rare_one_are_found_alike(keyed, monkeypatch):
    http = keyed.client(keyed.create_key("tagged"))
    for team in "aba":
        run(http, metadata={"team": team})
    query = EstimateQuery(metadata={"team": "a"})
    with keyed.store.database.read() as connection:
        as_rare = estimates.list_estimates(connection, "tagged", query)
        monkeypatch.setattr(tagged, "FEW_JOBS", 1)
        assert estimates.list_estimates(connection, "tagged", query) == as_rare
    assert len(as_rare.items) == 6
