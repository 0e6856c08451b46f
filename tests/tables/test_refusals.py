"""A doubtful file is refused with the cause, the line and an option that settles it."""

import gzip
import random

import pytest

from foldwise.contracts.problems import Invalid
from tests.support.tables import parquet, read, refusal, workbook

HEADER = "name,size,count\n"
ROWS = [f"item {at % 3},{at}.5,{at * at}\n" for at in range(30)]


def with_line(line, at=20):
    """The table with this as its line `at`."""
    return HEADER + "".join([*ROWS[: at - 2], line + "\n", *ROWS[at - 2 :]])


@pytest.mark.parametrize(
    ("line", "at", "cause"),
    [
        ("item,1.5", 20, "Line 20 has 2 cells where the table has 3 columns"),
        ("item,1.5", 2, "Line 2 has 2 cells"),
        ("item, large,1.5,2", 20, "Line 20 has 4 cells"),
        ("item,1.5,2,", 20, "Line 20 has 4 cells"),
        (HEADER.strip().upper(), 20, "Line 20 repeats the header"),
        ("Total (30 items),450,", 32, "Line 32 is a totals row"),
        ("All,450,", 32, "Line 32 is a totals row"),
        ("Total,450,8555", 2, "Line 2 is a totals row"),
        ("Source: our own", 32, "Line 32 has 1 cell where"),
        (HEADER.strip(), 20, "Line 20 repeats the header"),
        ("Total,450,8555", 32, "Line 32 is a totals row"),
        ("Average,15,285.2", 32, "Line 32 is a totals row"),
        (",450,8555", 32, "Line 32 is a totals row"),
        ("Subtotal,50,285", 12, "Line 12 is a totals row"),
        ("item,about 3,4", 20, "'about 3' at line 20"),
        ("item,3 kg,4", 20, "'3 kg' at line 20"),
        (",cm,pieces", 2, "'cm' at line 2"),
    ],
)
def test_a_bad_line_is_named_and_can_be_dropped(line, at, cause):
    content = with_line(line, at)
    message = refusal(content).detail
    assert cause in message
    assert "`drop_lines`" in message
    assert read(content, drop_lines=[at]).values == read(HEADER + "".join(ROWS)).values


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n \n", "no rows"),
        (HEADER, "no rows of data"),
        ("a,b,a\n1,2,3\n", "Columns 1 and 3 are both named 'a'"),
        (with_line("item,inf,4"), "infinite number, 'inf' at line 20"),
        (with_line("item,1e999,4"), "infinite number, '1e999' at line 20"),
        (with_line('"item,1,4'), "Line 20 has a quote that is never closed"),
        ('a,b\n1,"x\n2,"y\n3,z\n', "Line 2 has a quote"),
        ('a,b\n1,x\n2,"cut o', "Line 3 has a quote"),
        ('a,b\n1,"two\nlines"\n\n2,x\n3,x\n4,x\nfive,x\n', "'five' at line 8"),
        ("a b c\n1 2 3\n4 5 6\n10 2\n7 8 9\n", "Line 4 has 2 cells"),
        ("a,b\n" + "1,2\n" * 20 + "1,2,3\n" * 90, "Line 22 has 3 cells"),
        ("a,b\n1,2\n3,4\na,b,c,d,e\n" + "1,2,3,4,5\n" * 9, "Line 4 has 5 cells"),
        ("a,b\n1,2\n3,4\nx,a,b,c,d\n" + "1,2,3,4,5\n" * 9, "Line 4 has 5 cells"),
        ("a,b,c\n" + "x,y,\nx,y,z\nx, and,y,\n" * 9, "Line 4 has 4 cells"),
        (with_line("Total,450,8555\nMean,15,285.2", 32), "`drop_lines` to [32, 33]"),
        ("our,own,homes\n" + with_line("a,1,2"), "set `skip_rows` to 1"),
        ("oops,1.5,a\n" + "1,2.5,a\n" * 5, "Set `header`"),
        ("0,1,2\n" + "5,1,7\n" * 5, "Set `header`"),
        ("x\n1,5\n2,5\n3,5\n", "Set `header`"),
        ('a,b\n"1,234",x\n"2,345",y\n', "Set `decimal`"),
        ("Dear all\nthe table is not ready yet\nbut it will be by next week I hope\n", "no table"),
        ("<!DOCTYPE html><p>Sign in</p>", "web page"),
        (b"%PDF-1.7\n", "a PDF"),
        (bytes(500), "`encoding`"),
        (gzip.compress(with_line("a,1,2").encode(), mtime=0)[:-20], "cut off"),
        (parquet({"a": [1]})[:-9], "cut off"),
        (workbook(data=[["a"], [1]])[:-90], "cut off"),
        (workbook(data=[]), "no rows"),
        ('[{"a": 1},\n{"a": 2', "Line 2 is not valid JSON"),
        ('[{"a": 1},\n{"a": 2}', "closing bracket"),
        ('{"a": 1}\n{"a": {"b": 2}}', "In record 2, 'a' holds a nested"),
        ('{"a": 1, "a": 2}', "'a' twice"),
        ('{"a": "\\ud800"}', "surrogate"),
        ('{"\\ud800": 1}', "surrogate"),
        ("{'a': 1, 'b': 2}\n{'a': 3, 'b': 4}\n", "Line 1 is not valid JSON"),
        ("[[1, 2], [3, 4]]", "Record 1 is not a JSON object"),
        ("[" * 100_000, "nested too deeply"),
        ("[]", "no rows"),
        ("[{}]", "no rows"),
        ("@relation r\n@attribute a real\n@attribute b real\n@data\n1,2\n3\n", "Line 6"),
        ("@relation r\n@attribute a relational\n", "Line 2"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_the_cause_is_named(content, cause):
    assert cause in refusal(content).detail


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(encoding):
    content = "city,size\nZürich,1\nOslo,2\n".encode(encoding)
    assert refusal(content).pointer == "/encoding"
    assert read(content, encoding=encoding).values["city"] == ["Zürich", "Oslo"]


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "klingon"},
        {"encoding": "base64"},
        {"delimiter": "::"},
        {"delimiter": '"'},
        {"types": {"sise": "text"}},
        {"types": {"name": "datetime"}},
    ],
)
def test_a_bad_option_is_pointed_at(options):
    assert refusal(with_line("a,1,2"), **options).pointer == f"/{next(iter(options))}"


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ("a:b\n1:2\n", {"delimiter": ":"}, {"a": [1], "b": [2]}),
        ("a§b\n1§2\n", {"delimiter": "§"}, {"a": [1], "b": [2]}),
        ("a,b\nc,d\n", {"header": False}, {"column1": ["a", "c"], "column2": ["b", "d"]}),
        ("5,3\n1,2\n", {"header": True}, {"5": [1], "3": [2]}),
        ("x,y\n\na,b\n1,2\n", {"skip_rows": 2}, {"a": [1], "b": [2]}),
        ('a\tb\n"x" y\t1\n', {"quote": "none"}, {"a": ['"x" y'], "b": [1]}),
        ("a,b\n'x,y',1\n", {"quote": "'"}, {"a": ["x,y"], "b": [1]}),
        ("a;b\n1,234;x\n", {"decimal": ","}, {"a": [1.234], "b": ["x"]}),
        ("a;b\n1,234;x\n", {"decimal": "."}, {"a": [1234], "b": ["x"]}),
        ("a;b\n1.234;x\n", {"decimal": ","}, {"a": [1234], "b": ["x"]}),
        ("a,b\n1,NA\n-99,x\n", {"missing": ["-99"]}, {"a": [1, None], "b": ["NA", "x"]}),
    ],
)
def test_an_option_overrides_the_decision(content, options, values):
    assert read(content, **options).values == values


def test_what_may_be_a_misreading_is_pointed_out():
    assert read("a:b\n1:2\n").codes == ["one_column"]
    assert read(with_line("Source: our own,,", 32)).codes == ["possible_note"]


def test_dropping_a_line_with_an_open_quote_does_not_drop_the_rows_below():
    assert "Line 20 has a quote" in refusal(with_line('"item,1,4'), drop_lines=[20]).detail
    assert read(with_line('"two\nlines",1,4'), drop_lines=[20]).profile.rows == 30


@pytest.mark.parametrize("early", [1, 3, 60, 140, 200])
@pytest.mark.parametrize("cells", ["{level},{at}.5,{at},{at}7,3", "{level},{at}", "{level},x,y"])
@pytest.mark.parametrize("wider", ["{},new", "new,{}"])
def test_a_log_that_gains_a_column_never_loses_its_first_part(early, cells, wider):
    rows = [cells.format(level="pqr"[at % 3], at=at) for at in range(400)]
    header = ",".join("abcde"[: cells.count(",") + 1])
    late = map(wider.format, [header, *rows[early:]])
    content = "\n".join([header, *rows[:early], *late]).replace("new", "more", 1)
    assert f"Line {early + 2} has" in refusal(content).detail


def words(*columns):
    return ["".join(f"{column(at)}," for column in columns)[:-1] for at in range(40)]


def level(at):
    return ["red", "green", "blue"][at % 3]


def answer(at):
    return ["yes", "no"][at % 2]


def person(at):
    return "ABCDEFGH"[at % 8] + "aeiou"[at % 5]


@pytest.mark.parametrize(
    ("header", "other", "rows", "places"),
    [
        ("colour,sold", "tint,gone", words(level, answer), [20]),
        ("colour,sold", "tint,gone", words(level, answer), [10, 30]),
        ("colour,sold", "sold,colour", words(level, answer)[:3], [3]),
        ("id,label", "key,class", words("u{}".format, answer), [41]),
        ("text,label", "review,class", words(lambda at: f"I like {person(at)}", answer), [9]),
        ("name,colour", "name,tint", words(person, level), [20]),
        ("name,colour", "Who are you?,What do you like?", words(person, level), [2]),
        ("day,sold", "date,gone", words(lambda at: f"{1980 + at}-01-31", answer), [20]),
        (",colour,sold", ",tint,gone", words(str, level, answer), [20]),
    ],
)
def test_a_second_header_among_words_is_named(header, other, rows, places):
    lines = [header, *rows]
    clean = read("\n".join(lines))
    assert "possible_header" not in clean.codes
    for place in places:
        lines.insert(place - 1, other)
    content = "\n".join(lines)
    assert (
        f"second header: its values are unlike the rest. If so, set `drop_lines` to {places}"
        in refusal(content).detail
    )
    assert read(content, drop_lines=places).values == clean.values


def test_a_rare_row_of_words_is_data():
    def table(rows, rare):
        return "\n".join(["a,b", *rows, rare])

    assert read(table(words("u{}".format, answer), "u99,maybe")).codes == []
    assert read(table(words(level, level), "pink,pink")).codes == []
    assert read(table(words(level, answer), "pink,no")).codes == []
    assert read(table(words(person, level), "Zed,pink")).codes == ["possible_header"]
    assert read(table(words(level, answer), "pink,no\nred,maybe\ntint,gone")).codes == [
        "possible_header"
    ]
    doubtful = table(words(level, answer), "pink,maybe")
    assert '`types` to {"a": "text"}' in refusal(doubtful).detail
    assert read(doubtful, types={"a": "text"}).values["b"][-1] == "maybe"


def test_a_level_called_total_is_data():
    rows = "".join(f"{['total', 'partial'][at % 3 % 2]},{at % 7 + 1}\n" for at in range(60))
    assert read("surgery,days\n" + rows).profile.rows == 60
    assert read(with_line("Total,450,8555", 32), keep_totals=True).profile.rows == 31


@pytest.mark.parametrize(
    "content",
    [
        with_line('"a ""b""",1,2').encode(),
        b"at  size\n31/01/2024 10:00  1,5\n01/02/2024 11:00  2,5\n",
        b'[{"a": 1.5, "b": "x"}, {"a": null, "b": true}]',
        b"@relation r\n@attribute a real\n@attribute b {x,'y z'}\n@data\n1,x\n{1 'y z'}\n",
        parquet({"a": [1.5, None], "b": ["x", "y"]}),
        workbook(data=[["a", "b"], [1, "x"]]),
    ],
    ids=["csv", "aligned", "json", "arff", "parquet", "xlsx"],
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(content):
    rng, refused = random.Random(0), 0
    for _ in range(40):
        damaged = bytearray(content)
        for _ in range(rng.randint(1, 3)):
            damaged[rng.randrange(len(damaged))] = rng.choice(b'\0\n\t ,;"{}-.09e\xff')
        try:
            read(bytes(damaged))
        except Invalid:
            refused += 1
    assert refused
