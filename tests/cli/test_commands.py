import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import uuid

import pandas as pd
import pytest

from foldwise.client.notation import fitted_models
from tests.client.support import client_of, environment_of
from tests.support.deployments import environment
from tests.support.manual import ROOT, run_page
from tests.support.real_data import real_table
from tests.support.servers import eventually

COMMAND = [sys.executable, "-m", "foldwise"]


def on_cars(command, *options):
    return command, real_table("Auto.csv"), "-t", "mpg", "--exclude", "name", *options


@pytest.mark.parametrize(
    ("command", "options", "fields"),
    [
        ("cv", ["--test-fraction", 0.3], {"resampling": {"scheme": "holdout"}}),
        ("cv", ["--time", "year", "--folds", 3], {"resampling": {"scheme": "forward", "folds": 3}}),
        ("cv", ["--time", "year", "--gap", 1], {"resampling": {"scheme": "forward", "gap": 1}}),
        ("cv", ["--fold-column", "origin"], {"resampling": {"scheme": "predefined"}}),
        ("cv", ["--set", "resampling.folds=3"], {"resampling": {"scheme": "kfold", "folds": 3}}),
        ("decompose", ["--set", "resampling.repeats=2"], {"resampling": {"scheme": "disjoint"}}),
        ("decompose", ["--set", 'resampling={"scheme": "bootstrap"}'], {"kind": "decomposition"}),
        (
            "decompose",
            ["--set", "resampling.rounds=9", "--set", "resampling.test_fraction=0.3"],
            {"resampling": {"scheme": "bootstrap", "test_fraction": 0.3}},
        ),
        ("bootstrap", ["--rounds", 50, "--level", 0.9], {"resampling": {"rounds": 50}}),
        ("curve", ["--train-size", 50, "--train-size", 99], {"train_sizes": [50, 99]}),
        ("select", ["-m", "Ridge(alpha=9)", "--folds", 3], {"kind": "selection"}),
        ("permute", ["--permutations", 19, "--seed", 4], {"permutations": 19, "seed": 4}),
    ],
)
def test_options_become_the_request(foldwise, command, options, fields):
    result = foldwise(*on_cars(command, "-m", "Ridge", "--json", *options))
    assert result.exit_code == 0, result.stderr
    request = json.loads(result.stdout)["provenance"]["request"]
    for name, wanted in fields.items():
        assert request[name] == (request[name] | wanted if isinstance(wanted, dict) else wanted)


def test_a_grid_of_degrees_prints_the_published_errors(foldwise):
    model = "StandardScaler | PolynomialFeatures(degree=grid(1, 2)) | LinearRegression"
    options = ["--feature", "horsepower", "--scheme", "leave_one_out", "--metric", "mse"]
    printed = foldwise("cv", real_table("Auto.csv"), "-t", "mpg", "-m", model, *options).stdout
    assert " 24.23 " in printed
    assert " 19.25 " in printed


@pytest.mark.parametrize("columns", ["{VF: VF, F: F, M: M, L: L}", "[VF, F, M, L]"])
def test_logged_probabilities_are_matched_by_label(foldwise, columns):
    model = f"logged(probabilities={columns})"
    options = ["-t", "obs", "-m", model, "--metric", "roc_auc"]
    assert " 0.8693 " in foldwise("score", real_table("hpc_cv.parquet"), *options).stdout


def test_html_is_saved(foldwise, tmp_path):
    page = tmp_path / "report.html"
    assert foldwise(*on_cars("cv", "-m", "Ridge", "--html", page)).exit_code == 0
    assert "<svg" in page.read_text()


@pytest.mark.parametrize(("name", "read"), [("r.csv", pd.read_csv), ("r.parquet", pd.read_parquet)])
def test_rows_are_saved(foldwise, tmp_path, name, read):
    foldwise(*on_cars("cv", "-m", "DummyRegressor", "--folds", 392, "--rows", tmp_path / name))
    mpg = pd.read_csv(real_table("Auto.csv")).mpg
    predictions = read(tmp_path / name).sort_values("row").prediction
    assert predictions.tolist() == pytest.approx(((mpg.sum() - mpg) / 391).tolist())


@pytest.mark.parametrize("option", ["--html", "--rows"])
def test_no_result_is_saved_over_the_table(foldwise, tmp_path, option):
    table = shutil.copy(real_table("Auto.csv"), tmp_path / "cars.csv")
    assert "overwrite" in foldwise("cv", table, "-t", "mpg", "-m", "Ridge", option, table).stderr
    assert table.read_bytes() == real_table("Auto.csv").read_bytes()


def test_forward_splits_are_printed_one_by_one(foldwise, tmp_path):
    path = tmp_path / "line.csv"
    pd.DataFrame({"day": range(60), "x": [0, 1] * 30, "y": range(60)}).to_csv(path, index=False)
    options = ["-t", "y", "-m", "DummyRegressor", "--time", "day", "--folds", 2, "--metric", "mae"]
    printed = foldwise("cv", path, *options).stdout
    # The mean of the days so far misses the next 20 by half of their number, and 10.
    assert re.search(r" 0 +20 +20 +20.00\n +1 +40 +20 +30.00", printed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cv", "absent.csv", "-t", "y", "-m", "Ridge"], "There is no file 'absent.csv'"),
        (["cv", "absent.csv", "-t", "y", "-m", "Ridge(1)"], "Cannot read the model"),
        (["run", __file__], "is not JSON"),
        (["show", "job_absent"], "job_absent"),
        (["jobs", "--url", ""], "needs a running service"),
        (["jobs", "--url", "no-scheme"], "must start with http"),
    ],
)
def test_a_mistake_gets_one_line(foldwise, arguments, message):
    result = foldwise(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert message in line


def test_names_in_a_file_stay_text(foldwise, tmp_path):
    path = tmp_path / "[bold]odd.csv"
    path.write_text("[/red],a\x1b[2Jb\n1,2\n3,4\n")
    shown = foldwise("upload", path).stdout
    refused = foldwise("cv", path, "-t", "zzz", "-m", "Ridge").stderr
    assert "[bold]odd.csv" in shown
    for text in (shown, refused):
        assert "[/red]" in text
        assert "\x1b" not in text


def test_datasets_and_jobs_are_listed_shown_and_deleted(foldwise):
    dataset = json.loads(foldwise("upload", real_table("Auto.csv"), "--json").stdout)["id"]
    assert dataset in foldwise("datasets").stdout
    assert re.search("horsepower .* 130, 165, 150", foldwise("show", dataset).stdout)
    report = foldwise("cv", dataset, "-t", "mpg", "-m", "Ridge", "--folds", 3).stdout
    [job] = json.loads(foldwise("jobs", "--dataset", dataset, "--json").stdout)
    assert foldwise("show", job["id"]).stdout == report
    assert "succeeded" in foldwise("cancel", job["id"]).stderr
    assert foldwise("delete", job["id"], dataset).exit_code == 0
    assert foldwise("show", job["id"]).exit_code == foldwise("show", dataset).exit_code == 1


def test_analyses_of_one_file_share_one_dataset(foldwise):
    replies = [foldwise(*on_cars("cv", "-m", model, "--json")) for model in ("Ridge", "Lasso")]
    assert len({json.loads(r.stdout)["provenance"]["request"]["dataset"] for r in replies}) == 1


def test_a_terminal_gets_a_bar_and_ctrl_c_cancels_the_job(embedded):
    tag = uuid.uuid4().hex
    arguments = on_cars("permute", "-m", "SVR", "--permutations", "9999", "--metadata", f"t={tag}")
    screen, terminal = pty.openpty()
    variables = environment(environment_of(embedded) | {"TERM": "xterm"})
    with subprocess.Popen([*COMMAND, *arguments], stderr=terminal, env=variables) as process:
        os.close(terminal)
        eventually(lambda: b"%" in os.read(screen, 65536))
        process.send_signal(signal.SIGINT)
    os.close(screen)
    assert process.returncode == 130
    assert [job.status for job in client_of(embedded).jobs(metadata={"t": tag})] == ["canceled"]


def modules_loaded(*arguments, **variables):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, check=True, env=environment(variables)
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_loads_nothing_slow():
    loaded = modules_loaded("cv", "--help")
    assert "typer" in loaded
    assert loaded.isdisjoint({"numpy", "httpx", "sqlalchemy", "foldwise.contracts.requests"})


def test_an_analysis_on_a_running_service_loads_only_a_client(embedded):
    loaded = modules_loaded(*on_cars("cv", "-m", "Ridge"), **environment_of(embedded))
    assert "httpx" in loaded
    assert loaded.isdisjoint({"numpy", "pyarrow", "sqlalchemy", "click", "pygments"})


def test_the_demo_starts_its_own_service_and_prints_three_reports():
    printed = subprocess.check_output([*COMMAND, "demo"], text=True, env=environment({}))
    assert printed.count("442 rows") >= 3
    for quantity in ("test", "bias_plus_noise", "point632_plus"):
        assert f" {quantity} " in printed


def test_the_manual_runs(embedded, predictions, tmp_path):
    shutil.copy(real_table("penguins.csv"), tmp_path)
    shutil.copy(predictions, tmp_path)
    _, printed = run_page("docs/command-line.md", tmp_path, environment_of(embedded))
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["kind"] == "bootstrap"
    assert report["job"] in printed


def test_every_model_in_the_manuals_table_is_one_that_the_service_takes(embedded):
    page = (ROOT / "docs/command-line.md").read_text()
    table = page[page.index("| To say") :].partition("\n\n")[0]
    client = client_of(embedded)
    dataset = client.upload(real_table("penguins.csv")).id
    texts = [text.strip("'").replace("\\|", "|") for text in re.findall("`(.+)`", table)]
    assert len(texts) == 7
    for model in fitted_models(texts):
        target = "sex" if "threshold" in model else "body_mass_g"
        request = {"kind": "cross_validation", "dataset": dataset, "target": target}
        assert client.validate(request | {"models": [model]}).fits > 0
