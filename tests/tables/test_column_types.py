"""What a column's cells are taken to mean."""

from datetime import datetime

import pytest

from foldwise.contracts.problems import Invalid
from tests.support.tables import one_column, read

MOMENTS = [datetime(2023, 12, 31, 0, 5), datetime(2024, 1, 2, 12, 30), datetime(2024, 2, 29, 23)]


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "7", "12"],
        ["12345678901234567890123", "12345678901234567890124"],
        ["yes", "no", "TRUE", "false"],
        ["0x1F", "0x20"],
        ["None", "Some", "-"],
        ["1d6", "3D6", "2d20"],
        ["10\xb2", "10\xb3"],
        ["(1)", "(2)", "3-"],
        ["\uff10\uff17", "\uff11\uff12"],
        ["1.2.10", "1.3.10", "1.10.1"],
        ["10th", "11th", "Masters", "HS-grad"],
        ["=1+1", "<b>", "'; drop table x"],
    ],
)
def test_labels_stay_as_written(cells):
    assert one_column(cells).values["x"] == cells


def test_cells_guarded_for_excel_are_read_without_the_guard():
    assert one_column(['="007"', '="12"']).values["x"] == ["007", "12"]
    assert one_column(['="1.5"', '=""', "2"]).values["x"] == [1.5, None, 2]


def test_long_whole_numbers_keep_every_digit():
    result = one_column([2**62 + 1, "", 2**62 + 2])
    assert result.values["x"] == [2**62 + 1, None, 2**62 + 2]
    assert result.column("x").distinct == 2


def test_na_the_country_is_pointed_out_and_can_be_kept():
    cells = ["DE", "NA", "ZA", ""]
    assert one_column(cells).codes == ["na_may_be_a_code"]
    assert one_column(cells, types={"X": "text"}).values["x"] == ["DE", "NA", "ZA", None]


def test_codes_can_be_read_as_numbers():
    assert one_column(["01", "12"]).codes == ["kept_as_text"]
    assert one_column(["01", "12"], types={"x": "number"}).values["x"] == [1, 12]


def test_numeric_labels_keep_their_spelling():
    assert one_column(["+1", "-1", "2.50", "3.0", "3"]).column("x").spellings == {
        "+1": 1,
        "2.50": 2.5,
    }


@pytest.mark.parametrize("spelling", ["{} kg", "${}", "{}%", "EUR {}", "np.float64({})", "[{}]"])
def test_a_shared_unit_is_dropped_only_on_request(spelling):
    cells = [spelling.format(at + 0.5) for at in range(20)]
    with pytest.raises(Invalid, match=r"unit.*at line 2.*`types`"):
        one_column(cells)
    assert one_column(cells, types={"x": "number"}).values["x"] == [at + 0.5 for at in range(20)]
    with pytest.raises(Invalid, match="'3 lb' at line 22, whose units differ"):
        one_column([*cells, "3 lb"], types={"x": "number"})


def test_a_unit_that_only_some_have_is_never_dropped():
    with pytest.raises(Invalid, match="'500' at line 2 and '3k' at line 3"):
        one_column(["500", "3k"], types={"x": "number"})
    assert one_column(["$5", "0"], types={"x": "number"}).values["x"] == [5, 0]


@pytest.mark.parametrize(
    ("gain", "loss"),
    [("{}", "({})"), ("{}", "{}-"), ("${}", "(${})"), ("${}", "$({})"), ("${}", "-${}")],
)
def test_an_accountants_signs_are_read_on_request(gain, loss):
    values = [250 * at + 0.5 for at in range(-10, 10)]
    cells = [(gain if value > 0 else loss).format(f"{abs(value):,}") for value in values]
    with pytest.raises(Invalid, match=r'at line 2.*`types` to \{"x": "number"\}'):
        one_column(cells)
    assert one_column(cells, types={"x": "number"}).values["x"] == values


def test_notations_may_be_mixed_in_a_column():
    cells = ["1.5D+03", "2.5d3", "1D-2", "2e\u22121", "\uff11\uff12", "3*10^2", "7"]
    assert one_column(cells).values["x"] == [1500, 2500, 0.01, 0.2, 12, 300, 7]


def test_a_date_in_full_width_digits_is_a_date():
    cell = "".join(chr(ord(each) + 0xFEE0) for each in "2024/01/31")
    assert one_column([cell]).values["x"] == [datetime(2024, 1, 31)]


def test_a_common_word_among_many_numbers_is_refused_with_the_fix():
    cells = ["NA", *range(40), *["unknown"] * 30]
    with pytest.raises(Invalid, match=r'`missing` to \["NA", "unknown"\]'):
        one_column(cells)
    assert one_column(cells, missing=["NA", "unknown"]).column("x").missing == 31


def test_a_few_numbered_levels_with_a_word_are_text_and_say_so():
    result = one_column(["0", "1", "2", "3+"] * 10)
    assert (result.column("x").distinct, result.codes) == (4, ["mixed_column"])


def test_levels_that_differ_in_case_are_pointed_out():
    assert one_column(["male", "Male", "female"]).codes == ["similar_levels"]


def test_other_columns_settle_the_decimal_mark():
    assert read("a;b\n1.234;0,5\n2.500;1,5\n").values["a"] == [1234, 2500]
    assert read("a;b\n1,234;0.5\n2,500;1.5\n").values["a"] == [1234, 2500]
    assert read("a;b\n1,234;0,5\n2,500;1,5\n").values["a"] == [1.234, 2.5]
    assert read("a;b\n1.234;x\n2.500;y\n").codes == ["unclear_decimal_mark"]
    assert read('a,b\n"1,2",0.5\n"1,3",1.5\n').codes == ["unclear_decimal_mark"]


@pytest.mark.parametrize(
    "day",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%-m/%-d/%y", "%d.%m.%Y", "%d.%m.%y"),
        *("%d-%m-%Y", "%d %b %Y", "%d-%b-%y", "%B %-d, %Y", "%a, %d %b %Y", "%d%b%Y"),
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", "T%H:%M:%S.%f", " %-I:%M:%S %p"])
def test_dates_in_usual_spellings_become_times(day, clock):
    expected = [each if clock else each.replace(hour=0, minute=0) for each in MOMENTS]
    result = one_column(["NA", *(each.strftime(day + clock) for each in MOMENTS)])
    assert result.values["x"] == [None, *expected]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-31T01:30:00+01:00", "2024-03-31T00:45:00Z"],
        ["30 Mar 2024 19:00 -0530", "2024-03-31 00:45:00.000000001 UTC"],
    ],
)
def test_zones_become_utc(cells):
    expected = [datetime(2024, 3, 31, 0, 30), datetime(2024, 3, 31, 0, 45)]
    assert one_column(cells).values["x"] == expected


@pytest.mark.parametrize(
    "spelling",
    [
        *("%a %b %e %H:%M:%S %Y", "%a %b %d %H:%M:%S UTC %Y", "%d/%b/%Y:%H:%M:%S +0000"),
        *("%Y%m%dT%H%M%SZ", "%Y-%m-%d %H:%M:%S +0000 UTC", "%Y. %-m. %-d. %H:%M"),
        *("%b %e %Y %-I %p", "%-dnd of %B %Y %-I:%M p.m."),
    ],
)
def test_rarer_spellings_become_times_too(spelling):
    moment = datetime(2024, 1, 2, 15)
    assert one_column([moment.strftime(spelling)]).values["x"] == [moment]


def test_a_short_year_in_front_is_not_taken_for_a_day():
    cells = ["24/01/31", "24/02/01"]
    assert "the day or the year" in one_column(cells).column("x").unordered
    assert one_column(cells, day_first=True).values["x"][0] == datetime(2031, 1, 24)


def test_dates_that_could_be_either_way_round_are_not_guessed():
    cells = ["01/01/2024", "01/02/2024"]
    column = one_column(cells).column("x")
    assert column.type == "text"
    assert "'01/02/2024' at line 3" in column.unordered
    assert "`day_first`" in column.unordered
    assert one_column(cells, day_first=True).values["x"][1] == datetime(2024, 2, 1)
    assert one_column(cells, day_first=False).values["x"][1] == datetime(2024, 1, 2)


@pytest.mark.parametrize("stray", ["30/02/2024", "01/31/2024", "soon"])
def test_a_date_that_does_not_fit_is_named(stray):
    result = one_column(["31/01/2024", "30/01/2024", stray])
    assert result.codes == ["unclear_dates"]
    assert f"'{stray}' at line 4" in result.column("x").unordered


def test_compact_dates_are_numbers_unless_declared():
    assert one_column([20240131]).values["x"] == [20240131]
    assert one_column([20240131], types={"x": "datetime"}).values["x"] == [datetime(2024, 1, 31)]


@pytest.mark.parametrize("zero", ["0", "0.0", "0.00"])
def test_a_zero_needs_no_unit(zero):
    result = read(f"id,fee\na,$1.50\nb,{zero}\nc,$2.25\n", types={"fee": "number"})
    assert result.values["fee"] == [1.5, 0, 2.25]


def test_ids_that_start_like_a_currency_are_text():
    ids = [f"CAD{number:03}" for number in range(90, 120)]
    assert read("id,age\n" + "".join(f"{each},50\n" for each in ids)).values["id"] == ids


def test_labels_with_a_number_in_brackets_stay_text():
    cells = [f"group({at})" for at in range(20)]
    assert one_column(cells).values["x"] == cells
