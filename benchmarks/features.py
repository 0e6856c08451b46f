"""Time every kind of job with its defaults, and all else that a user waits for, by interface.

Each figure is one run on a warm service. Each has a table of its own, drawn from one population,
so no stored dataset, job or chart can serve twice. Only an upload's time includes its upload.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pandas as pd
from playwright.sync_api import Page, sync_playwright

from foldwise import Client
from tests.support.servers import program

Step = Callable[[], Any]

COMMANDS = {
    "predictions": "score",
    "cross_validation": "cv",
    "decomposition": "decompose",
    "bootstrap": "bootstrap",
    "learning_curve": "curve",
    "selection": "select",
    "permutation_test": "permute",
}
OF_A_JOB = ["report", "export_html", "export_csv", "export_rows", "estimates", "jobs"]
FEATURES = ["upload", *COMMANDS, *OF_A_JOB, "dataset", "datasets", "own_service"]
GRID = (0.01, 0.1, 1)
WARM_UP_ROWS = 200


def table(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Numbers with gaps, text, two classes, and the true chance as a logged prediction."""
    frame = pd.DataFrame(rng.normal(size=(rows, 10)).round(4)).add_prefix("x")
    chance = 1 / (1 + np.exp(1 - frame.x0 - frame.x1 * frame.x2))
    return frame.assign(
        x3=frame.x3.mask(rng.random(rows) < 0.05),
        region=rng.choice(["north", "east", "south", "west", "islands"], rows),
        chance=chance.round(4),
        y=np.where(rng.random(rows) < chance, "yes", "no"),
    )


def request(kind: str, dataset: str) -> dict[str, Any]:
    shared = {"kind": kind, "dataset": dataset, "target": "y"}
    if kind == "predictions":
        return shared | {"models": [{"probabilities": {"yes": "chance"}}], "slices": ["region"]}
    model = {"estimator": "LogisticRegression", "steps": [{"estimator": "StandardScaler"}]}
    grid = {"grid": {"C": GRID}} if kind == "selection" else {}
    return shared | {"models": [model | grid], "exclude": ["chance"]}


def parameters(kind: str) -> str:
    return f"C=grid{GRID}" if kind == "selection" else ""


def by_http(http: httpx.Client, file: Path, dataset: str, job: str) -> dict[str, Step]:
    def call(method: str, path: str, **arguments: Any) -> httpx.Response:
        return http.request(method, f"/v1/{path}", **arguments).raise_for_status()

    def run(kind: str) -> None:
        wait = {"Prefer": "wait=60"}
        state = call("POST", "jobs", json=request(kind, dataset), headers=wait).json()
        while state["status"] in ("queued", "running"):
            state = call("GET", f"jobs/{state['id']}", headers=wait).json()
        if state["status"] != "succeeded":
            raise RuntimeError(state["error"])

    get = partial(partial, call, "GET")
    return {kind: partial(run, kind) for kind in COMMANDS} | {
        "upload": lambda: call("POST", "datasets", files={"file": (file.name, file.read_bytes())}),
        "report": get(f"jobs/{job}/report"),
        "export_html": get(f"jobs/{job}/report?format=html"),
        "export_csv": get(f"jobs/{job}/report?format=csv"),
        "export_rows": get(f"jobs/{job}/rows"),
        "dataset": get(f"datasets/{dataset}"),
        **{name: get(name) for name in ("estimates", "jobs", "datasets")},
    }


def by_client(client: Client, file: Path, dataset: str, job: str) -> dict[str, Step]:
    return {kind: partial(client.run, request(kind, dataset)) for kind in COMMANDS} | {
        "upload": partial(client.upload, file),
        "report": partial(client.wait, job),
        "export_html": partial(client.export, job, "html"),
        "export_csv": partial(client.export, job, "csv"),
        "export_rows": partial(client.rows, job),
        "dataset": partial(client.dataset, dataset),
        "estimates": lambda: next(client.estimates()),
        "jobs": lambda: next(client.jobs()),
        "datasets": lambda: next(client.datasets()),
    }


def by_command(url: str, file: Path, dataset: str, job: str) -> dict[str, Step]:
    def command(*words: str | Path, url: str = url) -> Step:
        line = [sys.executable, "-m", "foldwise", *words, "--url", url]
        return partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)

    def options(kind: str) -> list[str]:
        if kind == "predictions":
            return ["-t", "y", "-m", "logged(probabilities={yes: chance})", "--slice", "region"]
        model = f"StandardScaler | LogisticRegression({parameters(kind)})"
        return ["-t", "y", "-m", model, "--exclude", "chance"]

    return {kind: command(word, dataset, *options(kind)) for kind, word in COMMANDS.items()} | {
        "upload": command("upload", file),
        "report": command("show", job),
        "export_html": command("show", job, "--html", file.with_suffix(".html")),
        "export_rows": command("show", job, "--rows", file.with_name("rows.csv")),
        "dataset": command("show", dataset),
        "jobs": command("jobs"),
        "datasets": command("datasets"),
        "own_service": command("cv", file, *options("cross_validation"), url=""),
    }


def by_browser(page: Page, feature: str, file: Path, dataset: str, job: str) -> Step | None:
    """Fills in any form. What is timed runs from the click until the answer has loaded."""

    def visit(path: str) -> None:
        if not page.goto(path).ok:
            raise RuntimeError(page.inner_text("main"))

    def submit(button: str, answer: str) -> None:
        page.get_by_role("button", name=button, exact=True).dispatch_event("click")
        # Playwright's own waits look only every half second once they have gone on for a while.
        page.wait_for_function(f"() => document.querySelector('{answer}, .problem, .canceled')")
        page.wait_for_load_state()
        if not page.locator(answer).count():
            raise RuntimeError(page.inner_text("main"))

    def download(link: str) -> None:
        with page.expect_download() as started:
            page.get_by_text(link).dispatch_event("click")
        started.value.path()

    if feature == "upload":
        visit("/")
        page.set_input_files("[name=file]", file)
        return partial(submit, "Upload", ".facts")
    if feature in COMMANDS:
        visit(f"/datasets/{dataset}/new-job")
        _fill_job_form(page, feature)
        return partial(submit, "Start the job", ".summary")
    links = {"html": "Report as HTML", "csv": "Estimates as CSV", "rows": "Rows as CSV"}
    if link := links.get(feature.removeprefix("export_")):
        visit(f"/jobs/{job}")
        return partial(download, link)
    paths = {name: f"/{name}" for name in ("estimates", "jobs", "datasets")}
    paths |= {"report": f"/jobs/{job}", "dataset": f"/datasets/{dataset}"}
    return partial(visit, paths[feature]) if feature in paths else None


def _fill_job_form(page: Page, kind: str) -> None:
    page.check(f"[name=kind][value={kind}]")
    page.select_option("[name=target]", "y")
    if kind == "predictions":
        page.fill("[name=probabilities]", "yes=chance")
        page.check("[name=slices][value=region]")
    else:
        page.select_option("[name=estimator]", "LogisticRegression")
        page.select_option("[name=scaler]", "StandardScaler")
        page.fill("[name=params]", parameters(kind))
        page.check("[name=exclude][value=chance]")


@contextmanager
def interfaces(client: Client) -> Iterator[dict[str, Callable[..., Step | None]]]:
    """For each, a function from a feature and its inputs to the step to time, if it has one."""

    def picking(steps: Callable[..., dict[str, Step]], means: Any) -> Callable[..., Step | None]:
        return lambda feature, *inputs: steps(means, *inputs).get(feature)

    with (
        httpx.Client(base_url=client.url, timeout=None, trust_env=False) as http,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(base_url=client.url)
        page.set_default_timeout(0)
        yield {
            "HTTP": picking(by_http, http),
            "Python": picking(by_client, client),
            "Command": picking(by_command, client.url),
            "Browser": partial(by_browser, page),
        }


def seconds(
    client: Client, interface: Callable[..., Step | None], feature: str, frame: pd.DataFrame
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "table.csv"
        frame.to_csv(file, index=False)
        dataset = "" if feature in ("upload", "own_service") else client.upload(file).id
        job = client.run(request("cross_validation", dataset)).job if feature in OF_A_JOB else ""
        if not (step := interface(feature, file, dataset, job)):
            return ""
        start = time.perf_counter()
        step()
        return f"{time.perf_counter() - start:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.features", description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 20_000, 200_000])
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=FEATURES)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    with Client.local(progress=False) as client, interfaces(client) as ways:
        for feature in options.features:
            for name in ("Python", "Browser"):
                seconds(client, ways[name], feature, table(WARM_UP_ROWS, rng))
        for rows in options.rows:
            print(f"| Seconds, {rows:,} rows | {' | '.join(ways)} |")
            print("|---" * (1 + len(ways)) + "|")
            for feature in options.features:
                cells = [seconds(client, way, feature, table(rows, rng)) for way in ways.values()]
                print(f"| `{feature}` | {' | '.join(cells)} |", flush=True)
            print()


if __name__ == "__main__":
    main()
