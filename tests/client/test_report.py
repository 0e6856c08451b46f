import math

import pytest
from rich.console import Console

from foldwise import ClientError
from foldwise.client.layout import number, sheets
from tests.client.support import report_with

AWKWARD = "[red]x[/b] :smile: <img src=x> \x1b[2J\x9b\u202e\r"


def report_with_text(text):
    estimate = {"model": text, "slice": {text: text}, "params": {"p": text}, "reason": text}
    return report_with(
        [estimate | {"value": None}],
        [{"baseline": text, "verdict": "inconclusive"}],
        summary=text,
        findings=[{"code": "code", "severity": "warning", "message": text}],
        details={"estimand": text},
    )


def test_users_text_is_neither_markup_nor_an_escape():
    text = str(report_with_text(AWKWARD))
    assert text.startswith(r"[red]x[/b] :smile: <img src=x> \x1b[2J\x9b\u202e\r")
    assert not set(text) & set("\x1b\x9b\u202e\r\N{SMILING FACE WITH OPEN MOUTH AND SMILING EYES}")


def test_other_scripts_are_printed_as_they_are():
    assert str(report_with_text("größe 企鹅")).startswith("größe 企鹅")


def test_users_text_is_not_html():
    html = report_with_text(AWKWARD)._repr_html_()
    assert "<img" not in html
    assert html.count("&lt;img src=x&gt;") == 9


def test_an_undefined_number_shows_its_reason():
    text = str(report_with([{"value": None, "reason": "One class only."}]))
    assert "n/a" in text
    assert "(1) One class only." in text


def test_a_prompt_shows_the_start_of_a_long_report_and_print_shows_all():
    report = report_with([{"model": f"m{index}", "value": 1} for index in range(100)])
    assert "m99" in str(report)
    assert "m99" not in repr(report)
    assert "40 more rows" in repr(report)


def test_a_frame_has_columns_for_grid_points_and_slices():
    frame = report_with(
        [
            {"params": {"alpha": 1}, "value": 0.5},
            {"params": {"alpha": 2}, "slice": {"sex": None}, "value": None},
        ]
    ).to_pandas()
    assert frame.param_alpha.tolist() == [1, 2]
    assert frame.slice_column.notna().tolist() == [False, True]
    assert frame.value[0] == 0.5
    assert math.isnan(frame.low[0])


def test_an_empty_frame_still_has_its_columns():
    assert {"difference", "verdict"} <= set(report_with().to_pandas("comparisons"))


def test_an_ambiguous_estimate_says_what_to_choose_by():
    report = report_with([{"value": 1}, {"value": 2, "quantity": "train"}])
    assert report.estimate(quantity="train").value == 2
    with pytest.raises(ClientError, match=r"2 estimates .* quantity: 'test', 'train'"):
        report.estimate(metric="accuracy")


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (0.95, "0.9500"), (-12.345678, "-12.35"), (68912.3, "68,912"), (999.96, "1,000")],
)
def test_numbers_are_short(value, text):
    assert number(value) == text


def test_the_rows_of_a_model_stand_together():
    estimates = [
        {"model": model, "quantity": quantity, "value": 1}
        for quantity in ("test", "train")
        for model in ("second", "first")
    ]
    [table] = sheets(report_with(estimates))
    assert [row[0] for row in table.thinned()] == ["second", "", "first", ""]


@pytest.mark.parametrize(("p_adjusted", "warned"), [(0.01, False), (0.2, True)])
def test_a_verdict_that_may_be_chance_is_said_to_be(p_adjusted, warned):
    report = report_with(comparisons=[{"verdict": "worse", "p_adjusted": p_adjusted}])
    assert ("may be chance" in str(report)) == warned


def test_the_winners_of_a_selection_are_listed_by_their_wins():
    wins = [{"model": f"m{count}", "wins": count, "share": count / 4} for count in (1, 0, 3)]
    [table] = sheets(report_with(details={"wins": wins}))
    assert table.rows == [["m3", "3", "75%"], ["m1", "1", "25%"]]


def test_a_narrow_terminal_breaks_no_name_or_figure():
    figures = {"metric": "balanced_accuracy", "value": 0.5, "low": 0.25, "high": 0.75}
    models = [f"HistGradientBoostingClassifier, attempt {attempt}" for attempt in (1, 2)]
    console = Console(width=60, record=True)
    console.print(report_with([figures | {"model": model} for model in models]))
    text = console.export_text()
    for whole in (*models, "balanced_accuracy", "0.5000  [0.2500, 0.7500]"):
        assert whole in text
