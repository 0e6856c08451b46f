"""Time a CSV upload over HTTP beside DuckDB's own full-scan conversion to Parquet.

python -m benchmarks.upload --megabytes 500
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import duckdb
import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv

POLL_SECONDS = 0.02
SMALL_JOB = {
    "kind": "predictions",
    "data": {"y": [0, 1] * 10, "guess": [0, 1, 1, 1] * 5},
    "target": "y",
    "models": [{"name": "logged", "prediction": "guess"}],
}


@dataclass(frozen=True)
class Upload:
    seconds: float
    poll_seconds: list[float]
    added_bytes: int
    """The peak resident memory of the server's processes, over what they held before."""


def write_csv(path: Path, megabytes: float, columns: int) -> int:
    """An id, then measurements, counts, categories and measurements with gaps. Gives the rows."""
    rng = np.random.default_rng(0)
    step = max(int(min(megabytes, 100) * 10_000) // columns, 2)
    rows = 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            table = {"id": np.arange(rows, rows + step)}
            table |= {f"x{at}": _column(rng, at, step) for at in range(1, columns)}
            options = pyarrow.csv.WriteOptions(include_header=not rows)
            pyarrow.csv.write_csv(pa.table(table), file, options)
            rows += step
    return rows


def _column(rng: np.random.Generator, at: int, rows: int) -> pa.Array:
    if at % 10 == 7:
        return pa.array(rng.integers(1000, size=rows))
    if at % 10 == 8:
        return pa.array(rng.choice(["north", "south", "east", "far west"], rows))
    gaps = rng.random(rows) < 0.05 if at % 10 == 9 else None
    return pa.array(rng.normal(size=rows).round(6), mask=gaps)


def duckdb_seconds(path: Path) -> float:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        started = time.perf_counter()
        connection.read_csv(str(path), sample_size=-1).to_parquet(str(path.with_suffix(".parquet")))
        return time.perf_counter() - started


@contextmanager
def serving(folder: Path) -> Iterator[tuple[str, psutil.Process]]:
    environment = {key: value for key, value in os.environ.items() if "FOLDWISE_" not in key}
    command = [str(Path(sys.executable).with_name("foldwise")), "serve", "--port", "0"]
    log = folder / "server.log"
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            command,
            env=environment | {"FOLDWISE_HOME": str(folder / "home")},
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as server,
    ):
        try:
            if not (ready := server.stdout.readline()):
                raise RuntimeError(f"The server did not start:\n{log.read_text()}")
            yield ready.split()[-1], psutil.Process(server.pid)
        finally:
            server.terminate()


def send(url: str, path: Path) -> tuple[float, int]:
    """The seconds until the dataset is ready, and its rows."""
    with httpx.Client(base_url=url, timeout=None, trust_env=False) as http, path.open("rb") as file:
        started = time.perf_counter()
        reply = http.post("/v1/datasets", files={"file": file})
        seconds = time.perf_counter() - started
        dataset = reply.raise_for_status().json()
        http.delete(f"/v1/datasets/{dataset['id']}").raise_for_status()
    return seconds, dataset["rows"]


def measure(url: str, server: psutil.Process, path: Path, rows: int) -> Upload:
    """The sender has a process of its own, so that it cannot hold up the polls."""
    processes = [server, *server.children(recursive=True)]
    with (
        httpx.Client(base_url=url, timeout=60, trust_env=False) as http,
        ProcessPoolExecutor(1, get_context("spawn")) as sender,
    ):
        job = http.post("/v1/jobs", json=SMALL_JOB, headers={"Prefer": "wait=30"})
        address = f"/v1/jobs/{job.raise_for_status().json()['id']}"
        sender.submit(int).result()
        memory, polls = [_resident(processes)], []
        sending = sender.submit(send, url, path)
        while not polls or not sending.done():
            started = time.perf_counter()
            http.get(address).raise_for_status()
            polls.append(time.perf_counter() - started)
            memory.append(_resident(processes))
            time.sleep(POLL_SECONDS)
        seconds, stored = sending.result()
    if stored != rows:
        raise RuntimeError(f"{rows} rows were sent and {stored} stored.")
    return Upload(seconds, polls, max(memory) - memory[0])


def _resident(processes: list[psutil.Process]) -> int:
    return sum(process.memory_info().rss for process in processes)


def run(megabytes: float, columns: int, repeats: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "table.csv"
        rows = write_csv(path, megabytes, columns)
        size = path.stat().st_size
        uploads, references = [], []
        with serving(Path(name)) as (url, server):
            for _ in range(repeats):
                references.append(duckdb_seconds(path))
                uploads.append(measure(url, server, path, rows))
    ours, theirs = (
        statistics.median(each.seconds for each in uploads),
        statistics.median(references),
    )
    polls = 1000 * np.concatenate([each.poll_seconds for each in uploads])
    return {
        "megabytes": size / 1e6,
        "rows": rows,
        "columns": columns,
        "upload_seconds": ours,
        "duckdb_seconds": theirs,
        "ratio": ours / theirs,
        "poll_median_ms": np.median(polls),
        "poll_p99_ms": np.quantile(polls, 0.99),
        "poll_worst_ms": polls.max(),
        "added_memory_mb": max(each.added_bytes for each in uploads) / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=3, help="the median time is reported")
    figures = run(**vars(parser.parse_args()))
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
