"""How often the default intervals hold the truth, and the default comparisons reject a true null.

python -m benchmarks.coverage [--only PATTERN] [--scale 0.25] [--json FILE]

It exits with 1 if a target is missed.
"""

import argparse
import json
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import coverage_tables as tables
from benchmarks.coverage_scenarios import BY_NAME
from benchmarks.coverage_tally import Cell, Null, cells_of, nulls_of

PUBLISHED_SEED = 3


def run(name: str, seed: int, scale: float) -> list[Cell] | list[Null]:
    scenario = BY_NAME[name]
    count = nulls_of if scenario.rival else cells_of
    with threadpool_limits(1):
        found = count(scenario, seed, max(round(scenario.draws * scale), 2))
    print(name, file=sys.stderr, flush=True)
    return found


def show(cells: list[Cell], nulls: list[Null]) -> list[str]:
    """Print the tables, and return the targets that were missed."""
    if cells:
        print(tables.designs(cells), tables.peers(cells), tables.scenarios(cells), "", sep="\n\n")
    if nulls:
        print(tables.nulls(nulls), end="\n\n")
    missed = list(tables.misses(cells, nulls))
    print("\n".join(f"Missed: {each}" for each in missed) or "Every target is met.")
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="a regular expression for scenarios' names")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of draws")
    parser.add_argument("--seed", type=int, default=PUBLISHED_SEED)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--json", type=Path, help="where to write every estimate's result")
    options = parser.parse_args()
    if not (names := [name for name in BY_NAME if re.search(options.only, name)]):
        parser.error(f"no scenario's name matches {options.only!r}")
    with ProcessPoolExecutor(options.processes) as pool:
        by_scenario = pool.map(partial(run, seed=options.seed, scale=options.scale), names)
        found = [each for results in by_scenario for each in results]
    if options.json:
        options.json.write_text(json.dumps([asdict(each) for each in found], indent=1))
    cells = [each for each in found if isinstance(each, Cell)]
    return int(bool(show(cells, [each for each in found if isinstance(each, Null)])))


if __name__ == "__main__":
    sys.exit(main())
