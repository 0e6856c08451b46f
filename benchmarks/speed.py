"""Time Foldwise over HTTP against its peers in process, and print the results as Markdown.

Foldwise's time runs from submitting a job to holding its report, with the dataset uploaded and the
service warm. The first peer gets all cores and a warm joblib pool. A ratio is shown only where the
two sides' figures agree. The exit status is 1 if the first peer's do not.
"""

import argparse
import os
import platform
import re
import sys
import warnings
from collections.abc import Iterable
from functools import partial
from importlib.metadata import version

from benchmarks import speed_scaling
from benchmarks.speed_cases import CASES, Case
from benchmarks.speed_peers import Figures, Peer, figures_of, peers_of, warm_pool
from benchmarks.speed_service import Service, in_turns, serving

HEADER = "Work", "Table", "Fitter", "Foldwise", "Peer", "Ratio", "Target", "Other peers"


def main() -> int:
    options = _options()
    start = partial(serving, scale=options.scale, seed=options.seed)

    def wanted(title: str) -> bool:
        return bool(re.search(options.only, title, re.IGNORECASE))

    # For joblib's processes too: warnings about convergence would break up the table.
    os.environ["PYTHONWARNINGS"] = "ignore"
    warnings.simplefilter("ignore")
    print(_setting(options))
    agreed = True
    if cases := [case for case in CASES if wanted(f"{case.title} {case.table.source}")]:
        with start(None) as service:
            _print_header(HEADER)
            for case in cases:
                agreed &= _compare(service, case, secondary=not options.no_secondary)
    for index, row in enumerate(speed_scaling.scaling_rows(start, wanted)):
        if not index:
            _print_header(speed_scaling.HEADER)
        _print_row(row)
    return 0 if agreed else 1


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "--only",
        default="",
        metavar="PATTERN",
        help="a regular expression for the rows to run, such as 'Tree.*housing' or 'memory'",
    )
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on every table's rows")
    parser.add_argument("--seed", type=int, default=0, help="for the tables and the splits")
    parser.add_argument(
        "--no-secondary", action="store_true", help="leave out mlxtend and scikit-learn-intelex"
    )
    return parser.parse_args()


def _setting(options: argparse.Namespace) -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "numpy", "numba"))
    return (
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
        f"{libraries}; seed {options.seed}, scale {options.scale:g}."
    )


def _compare(service: Service, case: Case, secondary: bool) -> bool:
    """Print one row, and say whether the first peer agreed."""
    if case.table.absent:
        _print_row([case.title, case.table.source, "", "skipped: no such file", *[""] * 4])
        return True
    job = service.job(case)
    report = job()
    ours, frame = figures_of(case, report), service.upload(case.table)[0]
    (_, first), *others = peers_of(case, frame, service.client, report).items()
    warm_pool()
    (seconds, _), (peer_seconds, figures) = in_turns(job, first)
    fault, ratio = _disagreement(ours, figures), peer_seconds / seconds
    verdict = "" if fault else ", met" if ratio >= case.target else ", missed"
    shown = others if secondary or case.work == "interval" else []
    cells = [
        service.title(case),
        report.provenance.fitter or "",
        f"{seconds:.3f} s",
        f"{peer_seconds:.3f} s",
        fault or f"{ratio:.2f}x",
        f"{case.target:g}x{verdict}",
        "; ".join(f"{name}: {_other(peer, ours, seconds)}" for name, peer in shown),
    ]
    _print_row(cells)
    return not fault


def _other(peer: Peer, ours: dict[str, float | None], seconds: float) -> str:
    try:
        [(peer_seconds, figures)] = in_turns(peer)
    except Exception as error:
        return f"fails ({type(error).__name__})"
    return _disagreement(ours, figures) or f"{peer_seconds:.2f} s, {peer_seconds / seconds:.1f}x"


def _disagreement(ours: dict[str, float | None], theirs: Figures) -> str | None:
    for name, figure in theirs.items():
        value = ours.get(name)
        if value is None or not abs(value - figure.value) <= figure.tolerance:
            return f"disagrees on {name} ({figure.value:.6g} against Foldwise's {value})"
    return None


def _print_header(names: tuple[str, ...]) -> None:
    print()
    _print_row(names)
    _print_row(["---"] * len(names))


def _print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    sys.exit(main())
