"""However a table was saved, it gives the dataset of its clean twin."""

import csv
import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.real_data import real_table
from tests.support.tables import parquet, read, workbook

CLEAN = {
    "city": ["Zürich", "São Paulo", "東京", "Oslo", "Oslo", "Lima"],
    "price": [1200.5, 0.25, None, -3.75, 18.0, 7.5],
    "rooms": [3, 12, 1, 4, 2500, 2],
    "sold": ["yes", "no", "no", "yes", "no", "yes"],
}

FULL_WIDTH = {at: at + 0xFEE0 for at in range(0x21, 0x7F)}
ARABIC = {ord("."): 0x66B} | {ord("0") + digit: 0x660 + digit for digit in range(10)}


def rows_of(table):
    return [list(table), *map(list, zip(*table.values(), strict=True))]


def text(table, delimiter=",", end="\n", gap="", number=str, empty_cells=0, **quoting):
    def cell(value):
        return gap if value is None else value if isinstance(value, str) else number(value)

    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator=end, **quoting)
    writer.writerows(map(cell, row + [""] * empty_cells) for row in rows_of(table))
    return out.getvalue()


def records(table):
    return [dict(zip(table, row, strict=True)) for row in rows_of(table)[1:]]


def aligned(table, gap, justify=str.ljust):
    cells = [[gap if cell is None else str(cell) for cell in row] for row in rows_of(table)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "".join("  ".join(map(justify, row, widths)) + "\n" for row in cells)


def arff(table):
    kinds = {name: isinstance(values[0], str) for name, values in table.items()}
    head = "".join(
        f"@ATTRIBUTE '{name}' {'string' if is_text else 'real'}\n"
        for name, is_text in kinds.items()
    )
    rows = (", ".join("?" if c is None else repr(c) for c in row) for row in rows_of(table)[1:])
    return f"% notes\n@relation homes\n\n{head}@data\n" + "\n".join(rows)


def comma(value):
    return str(value).replace(".", ",")


def continental(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def padded(table, note):
    return note + "," * (len(table) - 1 - note.count(",")) + "\n"


def ruled(content, rule):
    header, _, rows = content.partition("\n")
    return f"{rule}\n{header}\n{rule}\n{rows}{rule}\n"


def with_tab_stops(table):
    rows = ([str("NA" if cell is None else cell) for cell in row] for row in rows_of(table))
    lines = ("".join(cell + "\t" * (9 - len(cell) // 4) for cell in row) for row in rows)
    return "\n".join(map(str.rstrip, lines))


def unevenly_padded(table):
    lines = text(table, ";").splitlines()
    return "".join(line + ";" * (at % 4) + "\n" for at, line in enumerate(lines))


FORMS = {
    "plain": text,
    "semicolons": lambda t: text(t, ";"),
    "tabs": lambda t: text(t, "\t"),
    "pipes": lambda t: text(t, "|"),
    "decimal commas": lambda t: text(t, ";", number=comma),
    "quoted decimal commas": lambda t: text(t, number=comma),
    "thousands commas": lambda t: text(t, number="{:,}".format),
    "thousands points": lambda t: text(t, ";", number=continental),
    "thousands spaces": lambda t: text(
        t, ";", number=lambda v: continental(v).replace(".", "\xa0")
    ),
    "typographic minus": lambda t: text(t, number=lambda v: str(v).replace("-", "−")),
    "dash for a minus": lambda t: text(t, number=lambda v: str(v).replace("-", "\u2013")),
    "full-width digits": lambda t: text(t, number=lambda v: str(v).translate(FULL_WIDTH)),
    "arabic digits": lambda t: text(t, number=lambda v: str(v).translate(ARABIC)),
    "fortran exponents": lambda t: text(t, number=lambda v: f"{v:.9E}".replace("E", "D")),
    "powers of ten": lambda t: text(t, number=lambda v: f"{v:.9e}".replace("e", " \xd7 10^")),
    "byte-order mark": lambda t: "\ufeff" + text(t, quoting=csv.QUOTE_ALL),
    "windows line ends": lambda t: text(t, end="\r\n"),
    "mac line ends": lambda t: text(t, end="\r"),
    "doubled line ends": lambda t: text(t, end="\r\r\n"),
    "no last line end": lambda t: text(t).rstrip("\n"),
    "spaces around cells": lambda t: text(t).replace(",", " , "),
    "spaces around quotes": lambda t: text(t, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "empty rows": lambda t: "\n" + text(t).replace("\n", "\n\n  \n", 2) + padded(t, ""),
    "empty last columns": lambda t: text(t, empty_cells=2),
    "delimiter after rows": lambda t: text(t, empty_cells=1).replace(",\n", "\n", 1),
    "delimiter after header": lambda t: text(t).replace("\n", ",\n", 1),
    "title": lambda t: "Homes sold\n\n" + text(t),
    "title with commas": lambda t: "Homes, flats, and huts\n" + text(t),
    "padded notes": lambda t: padded(t, "Homes") + padded(t, "Year,2024") + padded(t, "") + text(t),
    "notes as wide as the table": lambda t: ", ".join("note" for _ in t) + "\n\n" + text(t),
    "title as wide as the table": lambda t: ", ".join("note" for _ in t) + "\n" + text(t),
    "stamp as wide as the table": lambda t: "2024-01-31" + ",ok" * (len(t) - 1) + "\n" + text(t),
    "many comments": lambda t: "# a note, and more\n\n" * 200 + text(t),
    "two byte-order marks": lambda t: "\ufeff\ufeff" + text(t),
    "single quotes": lambda t: text(t, quotechar="'", quoting=csv.QUOTE_ALL),
    "uneven empty last columns": unevenly_padded,
    "comments": lambda t: "# source: us, them\n# rows: 6\n" + text(t),
    "sep line": lambda t: "sep=;\n" + text(t, ";"),
    "cells filled with nuls": lambda t: text(t).replace("yes", "yes\0"),
    "separate accents": lambda t: text(t).replace("ü", "u\u0308"),
    **{
        f"missing as {gap}": lambda t, gap=gap: text(t, gap=gap)
        for gap in ["NA", "N/A", "NaN", "null", " ?", "#N/A", "n.a."]
    },
    "gzip": lambda t: gzip.compress(text(t, "\t").encode()),
    "spaces and quotes": lambda t: text(t, " ", gap="NA"),
    "spaces and decimal commas": lambda t: text(t, " ", gap="NA", number=comma),
    "aligned": lambda t: aligned(t, "NA"),
    "aligned right": lambda t: aligned(t, "NaN", str.rjust),
    "aligned with decimal commas": lambda t: comma(aligned(t, "NA")),
    "aligned by tabs": with_tab_stops,
    "aligned between rules": lambda t: ruled(aligned(t, "NA"), "-" * 20),
    "header in a comment": lambda t: "# " + text(t, " ", gap="NA"),
    "comma header in a comment": lambda t: "# " + text(t),
    "quoted header in a comment": lambda t: "# a note\n#" + text(t, quoting=csv.QUOTE_ALL),
    "tabbed header in a comment": lambda t: "#\t" + text(t, "\t"),
    "markdown fence": lambda t: f"```csv\n{text(t)}```\n",
    "aligned with blanks": lambda t: aligned(t, ""),
    "aligned under a title": lambda t: "All the homes that were sold so far\n\n" + aligned(t, ""),
    "json": lambda t: json.dumps(records(t), indent=2),
    "json lines": lambda t: "\n".join(map(json.dumps, records(t))),
    "parquet": parquet,
    "arff": arff,
    "workbook": lambda t: workbook(data=rows_of(t)),
    "later sheet": lambda t: workbook(empty=[], notes=[["Read me"], ["By", "us"]], data=rows_of(t)),
    "offset sheet": lambda t: workbook(
        data=[[], [None, "Homes"], *([None, *r] for r in rows_of(t))]
    ),
    "sheet with margins": lambda t: workbook(
        data=[[], [], *([None, None, *r] for r in rows_of(t))]
    ),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_gives_the_clean_table(form):
    result = read(form(CLEAN))
    assert result.values == CLEAN
    assert [
        (column.type, column.missing, column.distinct) for column in result.profile.columns
    ] == [
        ("text", 0, 5),
        ("number", 1, 5),
        ("number", 0, 6),
        ("text", 0, 2),
    ]
    assert result.profile.preview == rows_of(CLEAN)[1:]
    assert all(finding.severity == "info" for finding in result.profile.findings)


@pytest.mark.parametrize("name", ["penguins.csv", "Auto.csv", "ENB2012_data.xlsx"])
def test_real_tables_match_pandas_in_every_form(name):
    path = real_table(name)
    reference = (
        pd.read_excel(path, engine="openpyxl") if name.endswith("xlsx") else pd.read_csv(path)
    )
    expected = reference.astype(object).where(reference.notna(), None).to_dict("list")
    assert read(path.read_bytes()).values == expected
    start = {name: values[:40] for name, values in expected.items()}
    assert [label for label, form in FORMS.items() if read(form(start)).values != start] == []


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("winequality-red.csv", (1599, 12)),
        ("Bikeshare.csv", (8645, 15)),
        ("sleepstudy.csv", (180, 4)),
        ("housing.csv", (20640, 10)),
        ("adult-test.csv", (16281, 15)),
        ("hpc_cv.parquet", (3467, 8)),
    ],
)
def test_real_tables_have_their_published_shape(name, shape):
    profile = read(real_table(name).read_bytes()).profile
    assert (profile.rows, len(profile.columns)) == shape


def test_what_pandas_prints_reads_back():
    frame = pd.read_csv(real_table("Auto.csv"))
    assert read(frame.to_string(index=False)).values == frame.to_dict("list")


def test_the_decisions_are_shown():
    read_as = read("Homes\n\n" + text(CLEAN, ";", gap="NA", number=comma)).profile.read_as
    assert read_as.model_dump(exclude_defaults=True) == {
        "format": "csv",
        "header": True,
        "delimiter": ";",
        "decimal": ",",
        "encoding": "utf-8",
        "skip_rows": 2,
        "missing": ["NA"],
    }


@pytest.mark.parametrize(
    "form", ["plain", "decimal commas", "aligned", "spaces and decimal commas"]
)
def test_a_file_without_a_header_keeps_its_first_row(form):
    result = read(FORMS[form](CLEAN).partition("\n")[2])
    assert result.values == {f"column{at}": each for at, each in enumerate(CLEAN.values(), 1)}
    assert result.codes == ["no_header"]


def test_a_title_above_a_file_without_a_header_is_passed_over():
    result = read("Homes\n\n" + text(CLEAN).partition("\n")[2])
    assert list(result.values.values()) == list(CLEAN.values())
    assert result.codes == ["lines_skipped", "no_header"]


@pytest.mark.parametrize("options", [{}, {"header": True}, {"skip_rows": 0}])
@pytest.mark.parametrize("names", [["a"], ["a", "b"], ["a", "b", "c"]])
@pytest.mark.parametrize(
    ("between_names", "between_cells"), [(",", ","), (" ", " "), (",", " "), (", ", " ")]
)
def test_what_numpy_saves_reads_back(names, between_names, between_cells, options):
    matrix = np.random.default_rng(0).normal(size=(8, len(names)))
    np.savetxt(
        saved := io.BytesIO(), matrix, "%.18e", between_cells, header=between_names.join(names)
    )
    assert read(saved.getvalue(), **options).values == dict(
        zip(names, matrix.T.tolist(), strict=True)
    )


def test_a_hundred_lines_of_notes_are_passed_over():
    table = {name: values * 40 for name, values in CLEAN.items()}
    assert read("A note on the homes\n" * 100 + text(table)).values == table


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("0,1,2\n0.5,0.1,7.5\n0.3,0.2,1.5\n0.1,0.9,2.5\n", ["0", "1", "2"], 3),
        ("land,2022,2023\nPeru,1.5,2\nChad,3.5,4\nMali,1,2.5\n", ["land", "2022", "2023"], 3),
        ("0,1,2,y\n5,1,7,0\n3,2,1,1\n", ["0", "1", "2", "y"], 2),
        ("0,1\n0.5,a\n0.3,b\n", ["0", "1"], 2),
        (
            "y,400.5,402,410.25\n" + "a,0.1,0.2,0.3\nb,0.4,0.5,0.7\n" * 5,
            ["y", "400.5", "402", "410.25"],
            10,
        ),
        ('18.0   8\t"ford pinto"\n15.5   4\t"audi"\n', ["column1", "column2", "column3"], 2),
        ("1st,2nd\n5,1\n3,2\n", ["1st", "2nd"], 2),
        (",a,b\n0,5,x\n1,3,y\n", ["column1", "a", "b"], 2),
        (",a\n0,5\n1,3\n", ["column1", "a"], 2),
        ('"a" "b"\n"1" 5 6\n"2" 3 4\n"3" 1 1\n', ["column1", "a", "b"], 3),
        ("Mushrooms, 1987\ncap,odor\n" + "x,n\nb,a\n" * 5, ["cap", "odor"], 10),
        ("name, city\nAnn,Oslo\nBob,Rome\nCy,Rome\n", ["name", "city"], 3),
        ("| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n", ["a", "b"], 2),
        ("name,era\n'Tis,'90s\nAnn's,'80s\n", ["name", "era"], 2),
        ("cap,odor\nx,n\nb,n\nx,a\nx,n\n", ["cap", "odor"], 4),
        ("x,n\nb,n\nx,a\nb,n\nx,a\nb,n\n", ["column1", "column2"], 6),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column1", "column2", "column3"], 3),
        ("7,,,\n8,1,2,3\n9,4,5,6\n", [f"column{at}" for at in range(1, 5)], 3),
        ("a,b,c,d\n1,,,\n2,,,\n3,4,5,6\n3,4,5,7\n", list("abcd"), 4),
        ("x\n1\n2\n", ["x"], 2),
        ("a,b\n1,2\n", ["a", "b"], 1),
        ('"a\n(kg)",b\n1,2\n3,4\n', ["a\n(kg)", "b"], 2),
        ("#,a,A\n1,2,3\n2,3,4\n", ["#", "a", "A"], 2),
        ("# of rooms,price\n1,2\n2,3\n", ["# of rooms", "price"], 2),
        ("# Of Rooms,price\n1,2\n2,3\n", ["# Of Rooms", "price"], 2),
        ('#,"weight, kg",age\n1,2,3\n2,3,4\n', ["#", "weight, kg", "age"], 2),
        ('#,"weight, kg"\n1,2\n2,3\n', ["#", "weight, kg"], 2),
        ("# In euros, net, by area\nid,2020,2021\na,5,7\nb,3,4\n", ["id", "2020", "2021"], 2),
        ("# a, b, c, d\n0,1,2,3\n4,5,6,7\n8,9,9,9\n", ["a", "b", "c", "d"], 3),
        ("#rooms,#baths\n1,2\n2,3\n", ["#rooms", "#baths"], 2),
        ("# rooms,rooms\n1,2\n2,3\n", ["# rooms", "rooms"], 2),
        ("# cap,odor\nx,n\nb,n\nx,a\nx,n\n", ["cap", "odor"], 4),
        ("# by us\na b\n1 2\n3 4\n", ["a", "b"], 2),
        ("id,tags\n1,a|b\n2,c|d\n3,e|f\n", ["id", "tags"], 3),
        ("id\tlist\n1\t1,2,3\n2\t4,5,6\n", ["id", "list"], 2),
        ("a;b\nx;1,5\ny;2,5\n", ["a", "b"], 2),
    ],
)
def test_the_header_is_told_from_data(content, names, rows):
    profile = read(content).profile
    assert ([column.name for column in profile.columns], profile.rows) == (names, rows)


WORDS = st.text("abcxyzé水 ,;|\t\"'\n", max_size=6).map(lambda middle: f"w{middle}w")
VALUES = [
    st.integers(-(10**15), 10**15),
    st.floats(-1e9, 1e9).map(lambda value: value / 7),
    st.sampled_from(["yes", "no"]),
    WORDS,
]


@st.composite
def tables(draw):
    rows = draw(st.integers(3, 9))
    kinds = draw(st.lists(st.sampled_from(VALUES), min_size=1, max_size=5))
    columns = [draw(st.lists(st.none() | kind, min_size=rows, max_size=rows)) for kind in kinds]
    halves = [row + 0.5 for row in range(rows)]
    return {"first": halves} | {f"name {at}": column for at, column in enumerate(columns)}


@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(
    tables(),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "NA", "null"]),
    st.sampled_from([str, comma]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "\ufeff", "A title\n\n"]),
)
def test_random_tables_in_random_dialects_read_back(
    table, delimiter, end, gap, number, quoting, top
):
    written = text(table, delimiter, end, gap, number, quoting=quoting)
    assert read(top + written, keep_totals=True).values == table
