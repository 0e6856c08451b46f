"""Parquet, JSON, workbooks, ARFF and inline data, which bring types of their own."""

import io
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid
from foldwise.tables import read_columns
from tests.support.tables import parquet, read, refusal, workbook

NOON = datetime(2024, 1, 31, 12)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([True, None, False]), ["true", None, "false"]),
        (pa.array([Decimal("1.10"), Decimal("-0.05")]), [1.1, -0.05]),
        (pa.array(["b", "a", None]).dictionary_encode(), ["b", "a", None]),
        (pa.array([0.5, float("nan")], pa.float32()), [0.5, None]),
        (pa.array([1, None], pa.int8()), [1, None]),
        (pa.array([2**63 - 1, None]), [2**63 - 1, None]),
        (pa.array([2**64 - 1, 1], pa.uint64()), [str(2**64 - 1), "1"]),
        (pa.array([date(2024, 1, 31)]), [datetime(2024, 1, 31)]),
        (pa.array([NOON.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=9)))]), [NOON]),
        (pa.array([1_706_702_400 * 10**9 + 1], pa.timestamp("ns")), [NOON]),
        (pa.array([timedelta(seconds=1.5)]), [1.5]),
        (pa.array([b"bytes"]), ["bytes"]),
        (pa.array(["long"], pa.large_string()), ["long"]),
        (pa.array(["view"], pa.string_view()), ["view"]),
        (pa.nulls(2), [None, None]),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_parquet_types_keep_their_values(column, expected):
    assert read(parquet({"a.b": column})).values == {"a.b": expected}


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ([[1], [2]], "'x' holds nested values"),
        ([{"a": 1}], "'x' holds nested values"),
        ([b"\xff"], "'x' holds binary values"),
        ([1.0, float("-inf")], "'-inf' at row 2"),
    ],
)
def test_parquet_values_without_a_meaning_are_refused(column, cause):
    assert cause in refusal(parquet({"x": column})).detail


def test_options_apply_to_typed_columns_too():
    content = parquet({"x": [0.1, float("inf"), -99.0], "zip": [1, 2, 3]})
    values = read(content, missing=["inf", "-99"], types={"zip": "text"}).values
    assert values == {"x": [0.1, None, None], "zip": ["1", "2", "3"]}


def test_a_pandas_index_is_kept_only_if_it_has_a_name():
    frame = pd.DataFrame({"x": [1, 2, 3]}, index=[7, 3, 9])
    unnamed = read(frame.to_parquet())
    assert (unnamed.values, unnamed.codes) == ({"x": [1, 2, 3]}, ["index_dropped"])
    assert read(frame.rename_axis("id").to_parquet()).values["id"] == [7, 3, 9]


def test_json_keeps_long_ids_booleans_and_keys_that_come_late():
    content = '{"id": 123456789012345678901, "ok": true, "x": NaN}\n{"x": 1e-3, "id": 2, "z": 1}'
    assert read(content).values == {
        "id": ["123456789012345678901", "2"],
        "ok": ["true", None],
        "x": [None, 0.001],
        "z": [None, 1],
    }


def test_json_is_read_across_the_pieces_it_is_held_in():
    content = "[" + ",\n".join(f'{{"n": {at}, "s": "{"w" * 999}"}}' for at in range(3000))
    assert read(content + "]").values["n"] == list(range(3000))
    assert "Line 3001" in refusal(content + ",\nnonsense]").detail


def test_a_sheet_keeps_dates_booleans_and_codes_and_reports_errors():
    rows = [["at", "ok", "zip", "x"], [NOON, True, "007", "#DIV/0!"], [NOON.date(), False, 12, 0.1]]
    result = read(workbook(data=[*rows, [NOON, True, 3, "=D3*2"]]))
    assert result.values == {
        "at": [NOON, datetime(2024, 1, 31), NOON],
        "ok": ["true", "false", "true"],
        "zip": ["007", "12", "3"],
        "x": [None, 0.1, None],
    }
    assert result.profile.findings[0].message.startswith("2 of the workbook's cells")


def test_cells_merged_across_rows_are_pointed_out():
    book = openpyxl.load_workbook(io.BytesIO(workbook(data=[["a", "b"], ["x", 1], [None, 2]])))
    book["data"].merge_cells("A2:A3")
    book.save(content := io.BytesIO())
    assert read(content.getvalue()).codes == ["merged_cells"]


def test_a_fault_in_a_sheet_is_named_by_its_own_row_number():
    rows = [[], [], [None, "a", "b"], *([None, at, 1] for at in range(9)), [None, "oops", 1]]
    assert "'oops' at row 13" in refusal(workbook(data=rows)).detail


def test_another_sheet_is_mentioned_and_can_be_chosen():
    content = workbook(test=[["a", "b"], [1, 2], [3, 4]], train=[["a", "b"], *[[5, 6]] * 3])
    assert (read(content).profile.read_as.sheet, read(content).codes) == ("train", ["other_sheets"])
    assert read(content, sheet="Test").values["a"] == [1, 3]
    assert "Did you mean 'train'?" in refusal(content, sheet="trian").detail


def test_arff_keeps_nominal_values_and_fills_in_sparse_rows():
    content = (
        "@relation r\n@attribute x numeric\n@attribute 'the land' {NA,'it\\'s, ok'}\n"
        "@attribute y {0,1}\n@data\n1.5,'it\\'s, ok',1\n% a note\n?,?,0\n{0 2, 2 1}\n{}\n"
    )
    assert read(content).values == {
        "x": [1.5, None, 2, 0],
        "the land": ["it's, ok", None, "NA", "NA"],
        "y": [1, 0, 1, 0],
    }


def test_inline_data_is_typed_like_a_file_but_na_is_a_word(tmp_path):
    data = {
        "x": [1, 2.5, None],
        "ok": [True, False, None],
        "land": ["NA", "DE", None],
        "id": [10**30, 1, 2],
        "day": ["2024-01-31 12:00", None, None],
    }
    read_columns(data, tmp_path / "stored", Limits())
    assert pq.read_table(tmp_path / "stored").to_pydict() == data | {
        "ok": ["true", "false", None],
        "id": [str(10**30), "1", "2"],
        "day": [NOON, None, None],
    }


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"a": [1, 2], "b": [1]}, "'b' has 1 values and 'a' has 2"),
        ({"a": []}, "no rows"),
        ({}, "no rows"),
        ({"a": [1, 2, 3, "NA"]}, "'NA' at row 4. Correct it, send null"),
        ({"a": [1], "a ": [2]}, "both named 'a'"),
    ],
)
def test_bad_inline_data_is_pointed_at(tmp_path, data, cause):
    with pytest.raises(Invalid, match=cause) as caught:
        read_columns(data, tmp_path / "stored", Limits())
    assert caught.value.pointer == "/data"
