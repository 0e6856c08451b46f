"""Time every kind of job with its defaults, and all else that a user waits for, by table size.

The table has numbers with gaps, text, and two classes. Each figure is one run on a warm service.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pandas as pd

from foldwise import Client

LOGISTIC = {"estimator": "LogisticRegression", "steps": [{"estimator": "StandardScaler"}]}
FITTED = {"models": [LOGISTIC], "exclude": ["chance"]}
JOBS: dict[str, dict[str, Any]] = {
    "predictions": {"models": [{"probabilities": {"yes": "chance"}}], "slices": ["region"]},
    "cross_validation": FITTED,
    "decomposition": FITTED,
    "bootstrap": FITTED,
    "learning_curve": FITTED,
    "selection": FITTED | {"models": [LOGISTIC | {"grid": {"C": [0.01, 0.1, 1]}}]},
    "permutation_test": FITTED,
}


def table(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 10)).round(4)).add_prefix("x")
    chance = 1 / (1 + np.exp(1 - frame.x0 - frame.x1 * frame.x2))
    return frame.assign(
        x3=frame.x3.mask(rng.random(rows) < 0.05),
        region=rng.choice(["north", "east", "south", "west", "islands"], rows),
        chance=chance.round(4),
        y=np.where(rng.random(rows) < chance, "yes", "no"),
    )


def steps(client: Client, path: Path) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Each step may use the ones before it, so it must be run before the next is asked for."""
    yield "Upload a CSV", partial(client.upload, path)
    dataset = next(client.datasets()).id
    for kind, fields in JOBS.items():
        request = {"kind": kind, "dataset": dataset, "target": "y", **fields}
        yield f"`{kind}`", partial(client.run, request)
    job = next(client.jobs(kind="cross_validation")).id
    with httpx.Client(base_url=client.url, timeout=None) as http:

        def get(path: str) -> Callable[[], Any]:
            return lambda: http.get(path).raise_for_status()

        yield "Cross-validation rows as CSV", get(f"/v1/jobs/{job}/rows")
        yield "The same as a data frame", partial(client.rows, job)
        yield "Its report as HTML", partial(client.export, job)
        yield "Its dashboard page", get(f"/jobs/{job}")
        yield "The dataset's page", get(f"/datasets/{dataset}")
        yield "The list of jobs", get("/v1/jobs")
    command = [sys.executable, "-m", "foldwise", "cv", path, "--target", "y", "--exclude", "chance"]
    command += ["--model", "StandardScaler | LogisticRegression"]
    run = partial(subprocess.run, check=True, capture_output=True)
    yield "`foldwise cv --url`, with its upload", partial(run, [*command, "--url", client.url])
    yield "`foldwise cv`, starting its own service", partial(run, command)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.features", description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 20_000, 200_000])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    seconds = defaultdict(list)
    with Client.local(progress=False) as client, tempfile.TemporaryDirectory() as folder:
        for rows in options.rows:
            path = Path(folder) / f"{rows}.csv"
            table(rows, options.seed).to_csv(path, index=False)
            for name, step in steps(client, path):
                start = time.perf_counter()
                step()
                seconds[name].append(f"{time.perf_counter() - start:.2f}")
                print(rows, name, seconds[name][-1], file=sys.stderr)
    print("| Seconds |", " | ".join(f"{rows:,} rows" for rows in options.rows), "|")
    print("|---" * (1 + len(options.rows)) + "|")
    for name, row in seconds.items():
        print(f"| {name} | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
