"""Scores with their intervals: by candidate, by slice, and against a baseline."""

from collections.abc import Iterator
from math import inf

from foldwise.client.layout import may_be_chance, slice_name
from foldwise.contracts.estimates import Comparison, Estimate, SliceKey
from foldwise_service.dashboard.charts.shapes import (
    BLUE,
    GREEN,
    GREY,
    RED,
    Chart,
    Point,
    Rule,
    Series,
    points,
)
from foldwise_service.dashboard.charts.view import MOST_ROWS, View, grouped, label, name, only

MOST_LANES, MOST_DOTS, MOST_CHALLENGERS, MOST_COLUMNS = 3, 50, 3, 6
VERDICT_COLOURS = {"better": GREEN, "non_inferior": BLUE, "inconclusive": GREY, "worse": RED}
ESTIMATORS = {
    "apparent": "Apparent",
    "optimism_corrected": "Optimism corrected",
    "point632": ".632",
    "point632_plus": ".632+",
    "leave_one_out_bootstrap": "Leave-one-out",
    "out_of_bag": "Out of bag",
    "best_inner": "As chosen",
    "nested": "Nested",
    "bias_corrected": "Bias corrected",
    "test": "On test rows",
}


def by_candidate(view: View) -> Iterator[Chart]:
    ranked = view.ranked(view.quantity)
    shown = ranked[: MOST_ROWS // 2] if len(ranked) > MOST_ROWS else ranked
    clouds = [_split_scores(view, row, each) for row, each in enumerate(shown)]
    marks = [
        Series("", view.colour_of(each.model), "marks", points((row, each)))
        for row, each in enumerate(shown)
    ]
    note = f"Bars are {view.level} intervals."
    if view.report.kind == "selection":
        note = "The scores that the choice was made on. The best of them is optimistic."
    if any(cloud.points for cloud in clouds):
        note += " Faint dots are single splits."
    yield Chart(
        "Score of each candidate" if len(ranked) > 1 else "Score",
        note + only(len(shown), len(ranked), "best", "candidates"),
        (*clouds, *marks),
        view.value_label,
        labels=tuple(map(label, shown)),
        rules=view.constant_guess(shown),
    )


def by_estimator(view: View) -> Iterator[Chart]:
    """For the kinds that estimate one score in several ways."""
    ranked = view.ranked(view.headline)[:MOST_LANES]
    finals = {title: found for key, title in ESTIMATORS.items() if (found := view.final(key))}
    series = [
        Series(
            label(leader),
            view.colours(ranked)[lane],
            "marks",
            points(*enumerate(found.get(name(leader)) for found in finals.values())),
        )
        for lane, leader in enumerate(ranked)
    ]
    title, note = "Each bootstrap estimate", "The apparent score is on the training rows."
    if view.report.kind == "selection":
        title, note = "The honest score", "The score that the winner was chosen by may flatter it."
    note += f" Bars are {view.level} intervals."
    yield Chart(title, note, tuple(series), view.value_label, labels=tuple(finals), dodged=True)


def by_slice(view: View) -> Iterator[Chart]:
    ranked = view.ranked(view.quantity)
    leaders = ranked[:MOST_LANES]
    sliced = [
        each
        for each in view.estimates
        if each.slice and each.quantity == view.quantity and view.at_full_size(each.train_size)
    ]
    columns = grouped(sliced, lambda each: _column(each.slice))
    for column, estimates in list(columns.items())[:MOST_COLUMNS]:
        found = {(name(each), _value(each.slice)): each for each in estimates}
        own = [e for e in estimates if name(e) == name(leaders[0]) and e.value is not None]
        rows = own if len(own) <= MOST_ROWS else sorted(own, key=lambda e: -view.badness(e.value))
        values = [_value(each.slice) for each in rows[:MOST_ROWS]]
        series = [
            Series(
                label(leader),
                view.colours(leaders)[lane],
                "marks",
                points(*enumerate(found.get((name(leader), value)) for value in values)),
            )
            for lane, leader in enumerate(leaders)
        ]
        total, overall = len({value for _, value in found}), leaders[0].value
        yield Chart(
            f"By {column}",
            f"Bars are {view.level} intervals."
            + only(len(values), total, "worst" if len(own) > MOST_ROWS else "defined", "slices")
            + only(len(leaders), len(ranked), "best", "candidates")
            + only(MOST_COLUMNS, len(columns), "first", "slice columns"),
            tuple(series),
            view.value_label,
            labels=tuple(values),
            rules=() if overall is None else (Rule("all rows", overall, series[0].colour),),
            dodged=True,
        )


def differences(view: View) -> Iterator[Chart]:
    compared = [
        each
        for each in view.report.comparisons
        if (each.metric, each.quantity) == (view.metric, view.headline)
        if each.difference is not None and view.at_full_size(each.train_size)
    ]
    overall = sorted(
        (each for each in compared if not each.slice), key=lambda e: view.badness(e.difference)
    )
    if overall:
        shown = overall[: MOST_ROWS // 2] if len(overall) > MOST_ROWS else overall
        cut = only(len(shown), len(overall), "best", "candidates")
        rows = [(label(each), each) for each in shown]
        yield _difference_chart(view, f"Against {overall[0].baseline}", rows, cut)
    challengers = [name(each) for each in overall[:MOST_CHALLENGERS]]
    sliced = [each for each in compared if each.slice and name(each) in challengers]
    sliced.sort(key=lambda each: challengers.index(name(each)))
    groups = grouped(sliced, lambda each: (name(each), _column(each.slice)))
    # Proven losses first, so that neither noisy small slices nor other columns crowd them out.
    ordered = sorted(groups.values(), key=lambda group: all(e.verdict != "worse" for e in group))
    for group in ordered[:MOST_COLUMNS]:
        yield _slice_differences(view, group, only(MOST_COLUMNS, len(groups), "first", "charts"))


def _slice_differences(view: View, group: list[Comparison], cut: str) -> Chart:
    worst = sorted(group, key=lambda each: (each.verdict != "worse", _best_case(view, each)))
    shown = sorted(worst[:MOST_ROWS], key=lambda each: -view.badness(each.difference))
    title = f"{label(group[0])} against {group[0].baseline}, by {_column(group[0].slice)}"
    if any(each.verdict == "worse" and may_be_chance(view.report, each) for each in shown):
        cut += (
            " Among many comparisons some look worse by chance: see the Holm p-values in the table."
        )
    rows = [(_value(each.slice), each) for each in shown]
    return _difference_chart(
        view, title, rows, only(len(rows), len(group), "worst", "slices") + cut
    )


def _best_case(view: View, comparison: Comparison) -> float:
    bound = comparison.high if view.direction > 0 else comparison.low
    return inf if bound is None else view.direction * bound


def _difference_chart(
    view: View, title: str, rows: list[tuple[str, Comparison]], cut: str
) -> Chart:
    series = [
        Series(
            verdict.replace("_", "-"),
            shade,
            "marks",
            tuple(
                Point(row, each.difference or 0, each.low, each.high)
                for row, (_, each) in enumerate(rows)
                if each.verdict == verdict
            ),
        )
        for verdict, shade in VERDICT_COLOURS.items()
    ]
    rules = [Rule("no difference", 0)]
    margin = view.report.provenance.request.compare.margins.get(view.metric)
    if margin and view.direction:
        rules.append(Rule(f"margin of {margin:g}", -view.direction * margin, RED))
    return Chart(
        title,
        f"Paired differences, with {view.level} intervals.{cut}",
        tuple(series),
        f"difference in {view.value_label}",
        labels=tuple(text for text, _ in rows),
        rules=tuple(rules),
    )


def _split_scores(view: View, row: int, estimate: Estimate) -> Series:
    key = (view.metric, estimate.quantity, estimate.model, estimate.params)
    values = [
        value
        for scores in view.report.details.scores
        if (scores.metric, scores.quantity, scores.model, scores.params) == key
        if view.at_full_size(scores.train_size) and 1 < len(scores.values) <= MOST_DOTS
        for value in scores.values
    ]
    dots = tuple(Point(row, value) for value in values if value is not None)
    return Series("", view.colour_of(estimate.model), "cloud", dots)


def _column(key: SliceKey | None) -> str:
    return next(iter(key or {}))


def _value(key: SliceKey | None) -> str:
    return slice_name(key).removeprefix(f"{_column(key)}=")
