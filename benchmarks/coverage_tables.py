"""The coverage study's results as Markdown, and the targets that they miss."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from benchmarks.coverage_scenarios import BY_NAME, DESIGNS
from benchmarks.coverage_tally import Cell, Null

LEAST_MEAN_COVERAGE = 0.94
MOST_REJECTIONS = 0.07
OURS = "foldwise"
PEERS = {"scipy": "`scipy.stats.bootstrap`", "folds": "mean ± 1.96 sd/√k"}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _of(cells: Iterable[Cell], method: str = OURS) -> list[Cell]:
    return [cell for cell in cells if cell.method == method]


def _by_design(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    found = {
        name: [c for c in cells if BY_NAME[c.scenario].design_name == name] for name in DESIGNS
    }
    return {name: own for name, own in found.items() if own}


def _mean(cells: Sequence[Cell]) -> float:
    return float(np.mean([cell.coverage for cell in cells]))


def _width(cells: Sequence[Cell]) -> float:
    return float(np.nanmedian([cell.width for cell in cells]))


def _coverage(cells: Sequence[Cell]) -> str:
    return f"{_mean(cells):.3f} ({min(cell.coverage for cell in cells):.2f})" if cells else ""


def designs(cells: Sequence[Cell]) -> str:
    return table(
        ["Design", "Scenarios", "Estimates", "Mean coverage (lowest)", "Median width"],
        (
            [name, len({c.scenario for c in own}), len(own), _coverage(own), f"{_width(own):.2f}"]
            for name, own in (_by_design(_of(cells)) | {"all": _of(cells)}).items()
        ),
    )


def peers(cells: Sequence[Cell]) -> str:
    """Each peer beside our intervals on the very estimates that it applies to."""
    ours, rows = {(cell.scenario, cell.estimate): cell for cell in _of(cells)}, []
    for method, title in PEERS.items():
        if theirs := _of(cells, method):
            same = [ours[cell.scenario, cell.estimate] for cell in theirs]
            for name, own in ((title, theirs), ("Foldwise, on the same", same)):
                low = sum(cell.coverage < 0.90 for cell in own)
                rows.append(
                    [name, len(own), _coverage(own), low, _missing(own), f"{_width(own):.2f}"]
                )
    header = [
        "Method",
        "Estimates",
        "Mean coverage (lowest)",
        "Under 0.90",
        "No interval",
        "Median width",
    ]
    return table(header, rows)


def _missing(cells: Sequence[Cell]) -> str:
    return f"{sum(cell.missing for cell in cells) / sum(cell.draws for cell in cells):.2%}"


def scenarios(cells: Sequence[Cell]) -> str:
    rows = []
    for name in dict.fromkeys(cell.scenario for cell in cells):
        own = [cell for cell in cells if cell.scenario == name]
        ours = _of(own)
        weakest = min(ours, key=lambda cell: cell.coverage).estimate
        missing = sum(cell.missing for cell in ours) or ""
        others = [_coverage(_of(own, method)) for method in PEERS]
        rows.append(
            [name, ours[0].draws, _coverage(ours), weakest, missing, f"{_width(ours):.2f}", *others]
        )
    header = ["Design, population, rows, learner", "Draws", "Coverage (lowest)", "Lowest on"]
    return table([*header, "No interval", "Width", "SciPy", "Folds"], rows)


def nulls(found: Sequence[Null]) -> str:
    plain = {
        (each.scenario, each.metric): f"{each.rejected:.1%}"
        for each in found
        if each.method != OURS
    }
    return table(
        ["Design, population, rows, learners", "Metric", "Draws", "Foldwise", "Folds"],
        (
            [
                each.scenario,
                each.metric,
                each.draws,
                f"{each.rejected:.1%}",
                plain.get((each.scenario, each.metric), ""),
            ]
            for each in found
            if each.method == OURS
        ),
    )


def misses(cells: Sequence[Cell], found: Sequence[Null]) -> Iterator[str]:
    for name, own in _by_design(_of(cells)).items():
        if _mean(own) < LEAST_MEAN_COVERAGE:
            yield f"{name}: mean coverage {_mean(own):.3f}"
        if _width(own) > DESIGNS[name].widest:
            yield f"{name}: median width {_width(own):.2f}"
    for cell in _of(cells):
        if cell.coverage < BY_NAME[cell.scenario].least_coverage:
            yield f"{cell.scenario}: {cell.estimate} covers {cell.coverage:.3f}"
    for each in found:
        if each.method == OURS and each.rejected > MOST_REJECTIONS:
            yield f"{each.scenario}: {each.metric} rejects {each.rejected:.1%}"
