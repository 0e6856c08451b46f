"""How time and memory grow with workers, rows and rounds."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from statistics import median

from benchmarks.speed_cases import CLASSES, MANY_CLASSES, MANY_NUMBERS, NUMBERS, Case
from benchmarks.speed_service import Service, in_turns
from benchmarks.speed_tables import Table

Start = Callable[[int | None], AbstractContextManager[Service]]
Wanted = Callable[[str], bool]
HEADER = "Measure", "Work", "Table", "Result", "Expected"

TURNS = 3
LONG_JOB = Case("decomposition", "BaggingRegressor", NUMBERS, 0, rounds=100)
MILLION, MILLION_CLASSES = Table("numbers", 1_000_000), Table("classes", 1_000_000)
LARGE_JOBS = [
    Case("decomposition", "Ridge", MILLION, 0, rounds=20),
    Case("decomposition", "Ridge", MILLION, 0, rounds=200),
    Case("decomposition", "LogisticRegression", MILLION_CLASSES, 0, rounds=20),
    Case("decomposition", "DecisionTreeRegressor", MILLION, 0, rounds=4),
    Case("decomposition", "KNeighborsRegressor", MILLION, 0, scaled=True, rounds=4),
    Case("folds", "Ridge", MILLION, 0),
    Case("folds", "Ridge", MILLION, 0, repeats=5),
    Case("folds", "LogisticRegression", MILLION_CLASSES, 0, repeats=5),
]
# Each with what ten times the rows should cost at most, by the method's order of growth.
GROWING_JOBS = [
    (Case("decomposition", "Ridge", MANY_NUMBERS, 0, rounds=50), "10x (n)"),
    (Case("decomposition", "LogisticRegression", MANY_CLASSES, 0, rounds=50), "10x (n)"),
    (Case("decomposition", "DecisionTreeRegressor", NUMBERS, 0, rounds=50), "13x (n log n)"),
    (Case("decomposition", "KNeighborsClassifier", CLASSES, 0, rounds=50), "100x (n squared)"),
]


def scaling_rows(start: Start, wanted: Wanted) -> Iterator[tuple[str, ...]]:
    yield from _workers(start, wanted)
    yield from _growth(start, wanted)
    yield from _memory(start, wanted)


def _workers(start: Start, wanted: Wanted) -> Iterator[tuple[str, ...]]:
    measure = "Two workers against one"
    if not wanted(f"{measure} {LONG_JOB.title}"):
        return
    # In turns, since a shared machine's speed drifts by more than the margin.
    with start(1) as one, start(2) as two:
        turns = [_seconds(one.job(LONG_JOB), two.job(LONG_JOB)) for _ in range(TURNS)]
        title = one.title(LONG_JOB)
    yield measure, title, _ratio(*map(median, zip(*turns, strict=True))), "at least 1.7x"


def _growth(start: Start, wanted: Wanted) -> Iterator[tuple[str, ...]]:
    jobs = [job for job in GROWING_JOBS if wanted(f"Ten times the rows or rounds {job[0].title}")]
    if not jobs:
        return
    with start(None) as service:
        for case, expected in jobs:
            more_rows = replace(case, table=replace(case.table, rows=10 * (case.table.rows or 0)))
            more_rounds = replace(case, rounds=10 * case.rounds)
            base, rows, rounds = _seconds(*map(service.job, (case, more_rows, more_rounds)))
            yield "Ten times the rows", service.title(case), _ratio(rows, base), expected
            yield "Ten times the rounds", service.title(case), _ratio(rounds, base), "10x"


def _memory(start: Start, wanted: Wanted) -> Iterator[tuple[str, ...]]:
    measure = "Peak memory of a worker"
    cases = [case for case in LARGE_JOBS if wanted(f"{measure} {case.title}")]
    if not cases:
        return
    with start(None) as service:
        for case in cases:
            request, frame = service.request(case), service.upload(case.table)[0]
            if "KNeighbors" in case.name:
                # Every test row is compared with a million others, so few are held out.
                request["resampling"]["test_fraction"] = 0.005
            limit = 500 + 4 * 8 * len(frame) * case.table.columns / 1e6
            peak = service.peak_megabytes(request)
            yield measure, service.title(case), f"{peak:,.0f} MB", f"under {limit:,.0f} MB"


def _seconds(*jobs: Callable[[], object]) -> list[float]:
    return [seconds for seconds, _ in in_turns(*jobs)]


def _ratio(longer: float, shorter: float) -> str:
    return f"{longer / shorter:.2f}x ({longer:.2f} s, {shorter:.2f} s)"
