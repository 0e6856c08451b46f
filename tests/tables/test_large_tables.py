"""Tables of many batches, and those past a limit."""

import gzip
import io
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pyarrow as pa
import pytest

from foldwise.contracts.limits import Limits
from foldwise.tables import parsing, source
from tests.support.tables import one_column, parquet, read, refusal, workbook


@pytest.fixture
def small_batches(monkeypatch):
    for module in (source, parsing):
        monkeypatch.setattr(module, "batch_bytes", lambda width: 500)


@pytest.mark.parametrize(
    ("usual", "late", "first", "last"),
    [
        ("1", "2.5", 1, 2.5),
        ("1", "NA", 1, None),
        ("1", "007", "1", "007"),
        ("", "word", None, "word"),
        ("1.5", "1,234.5", 1.5, 1234.5),
        ("1.234", "0,5", 1234, 0.5),
        ("01/02/2024", "13/02/2024", datetime(2024, 2, 1), datetime(2024, 2, 13)),
        ("2024-01-31", "soon", "2024-01-31", "soon"),
    ],
)
def test_a_late_cell_revises_the_whole_column(small_batches, usual, late, first, last):
    result = one_column([usual] * 300 + [late])
    assert result.values["x"] == [first] * 300 + [last]
    assert result.profile.preview[0][0] == (first if "/" not in usual else "2024-02-01")


@pytest.mark.parametrize("fault", ["oops,w", "1,w,extra", "n,s", '1,"open'])
@pytest.mark.parametrize("cell", ["w", '"two\nlines"', ' "spaced\n\nquote"', '5" disk'])
def test_a_late_fault_is_named_by_its_line(small_batches, fault, cell):
    content = "n,s\n" + "".join(f"{at},{cell}\n" for at in range(300))
    assert read(content).values["n"] == list(range(300))
    line = content.count("\n") + 1
    assert f"line {line}" in refusal(content + fault + "\n").detail.lower()


def test_counts_and_totals_span_the_batches(small_batches):
    content = "a,b,c\n" + "".join(f"w{at % 90},{at % 70 or ''},{at}\n" for at in range(400))
    columns = read(content).profile.columns
    assert [(each.distinct, each.missing) for each in columns] == [(90, 0), (69, 6), (400, 0)]
    assert "Line 402 is a totals row" in refusal(content + "Total,,79800\n").detail


def test_a_late_level_is_compared_with_the_early_ones(small_batches):
    assert one_column(["male"] * 300 + ["Male"]).codes == ["similar_levels"]


def test_a_table_of_thousands_of_columns():
    matrix = np.random.default_rng(0).normal(size=(12, 3000))
    np.savetxt(content := io.BytesIO(), matrix, delimiter=",")
    assert np.array_equal(np.array(list(read(content.getvalue()).values.values())).T, matrix)


TABLE = {"a": list(range(300)), "b": [1] * 300, "c": [2] * 300}
FILES = {
    "csv": "a,b,c\n" + "1,2,3\n" * 300,
    "json": '{"a": 1, "b": 2, "c": 3}\n' * 300,
    "arff": "@relation r\n"
    + "".join(f"@attribute {c} real\n" for c in "abc")
    + "@data\n"
    + "{}\n" * 300,
    "parquet": parquet(TABLE),
    "xlsx": workbook(data=[list("abc"), *[[1, 2, 3]] * 300]),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_a_limit_is_met_exactly_and_refused_past_it(content):
    assert read(content, limits=Limits(max_rows=300, max_columns=3)).profile.rows == 300
    for name, limit in {"max_rows": 299, "max_columns": 2, "max_unpacked_bytes": 5000}.items():
        error = refusal(content, limits=Limits(**{name: limit}))
        assert error.status == 413
        assert name in error.detail


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(content := io.BytesIO())
    return content.getvalue()


def one_string_in_every_cell():
    """Written by hand, since openpyxl may put each string in its cell."""
    cells = '<row><c t="s"><v>0</v></c></row>' * 2000
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
        archive.writestr("xl/worksheets/sheet1.xml", f"<sheetData>{cells}</sheetData>")
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'w' * 30_000}</t></si></sst>")
    return content.getvalue()


def one_value_in_every_row():
    column = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["w" * 2**20])
    return parquet(
        {"a": column}, store_schema=False, dictionary_pagesize_limit=2**24, write_statistics=False
    )


@pytest.mark.parametrize(
    "bomb",
    [
        lambda: gzip.compress(b"1,2\n" * 2**18) * 1000,
        lambda: gzip.compress(b"w" * 5 * 2**20),
        far_cell,
        one_string_in_every_cell,
        one_value_in_every_row,
        lambda: "".join(f'{{"key {at}": 1}}\n' for at in range(5000)),
    ],
    ids=["gzip", "endless line", "far cell", "shared string", "dictionary", "sparse records"],
)
def test_a_small_file_that_unpacks_to_too_much_is_refused(bomb):
    assert refusal(bomb(), limits=Limits(max_unpacked_bytes=10**7)).status == 413


def test_empty_lines_cannot_go_on_for_ever():
    content = "a,b,c\n1,2,3\n" + "\n" * 20_000
    assert refusal(content, limits=Limits(max_rows=10)).status == 413
