"""Each section of the page on integrations, run as it is written."""

import base64
import json
import shutil

import pandas as pd
import pytest

from tests.client.support import client_of, environment_of, report_with
from tests.support.deployments import Embedded
from tests.support.manual import ROOT, blocks, run_page
from tests.support.real_data import real_table
from tests.support.servers import free_port

PAGE = "docs/integrations.md"
SECRET = base64.b64encode(b"the secret of these tests alone!").decode()


@pytest.fixture(scope="module")
def receiver_port():
    return free_port()


@pytest.fixture(scope="module")
def configured(tmp_path_factory, receiver_port):
    """A service with a key, the page's own CORS setting, and a webhook host."""
    [setting] = [block.code for block in blocks(PAGE) if block.title == "cors.env"]
    settings = dict([setting.strip().split("=")])
    settings |= {"webhook_hosts": f"127.0.0.1:{receiver_port}", "webhook_secret": SECRET}
    with Embedded(tmp_path_factory.mktemp("configured"), workers=1, **settings) as service:
        service.key = service.create_key("integrations")
        yield service


@pytest.fixture
def run_section(configured, tmp_path):
    def run(section, *tables, needs=(), **variables):
        for program in needs:
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")
        for table in tables:
            shutil.copy(real_table(table), tmp_path)
        variables |= environment_of(configured)
        return run_page(PAGE, tmp_path, variables, only=lambda block: block.section == section)

    return run


@pytest.fixture
def mlflow_store(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    return pytest.importorskip("mlflow").MlflowClient()


def test_inline_predictions_are_scored_in_one_call(run_section, tmp_path):
    run_section("Scoring in one call", needs=["curl"])
    accuracy = json.loads((tmp_path / "job.json").read_text())["report"]["estimates"][0]
    assert (accuracy["metric"], accuracy["value"]) == ("accuracy", pytest.approx(0.8))


def test_a_real_log_is_scored_inline(configured):
    log = pd.read_parquet(real_table("hpc_cv.parquet")).query("Resample == 'Fold01'")
    request = {"kind": "predictions", "target": "obs", "models": [{"prediction": "pred"}]}
    report = client_of(configured).run(request | {"data": {"obs": log.obs, "pred": log.pred}})
    assert report.estimate(metric="accuracy").value == pytest.approx((log.obs == log.pred).mean())


def test_a_metric_is_plotted_over_time_by_slice(run_section, tmp_path):
    names, _ = run_section("A metric over time", "Bikeshare.csv")
    history, hours = names["history"], names["hours"].dropna()
    errors = (hours.bikers - hours.forecast).abs()[hours.workingday == 0]
    days_off = history[history.slice_value == "day off"]
    assert days_off.as_of.dt.month.tolist() == list(range(1, 13))
    assert days_off.value.tolist() == pytest.approx(errors.groupby(hours.mnth, sort=False).mean())
    assert history.eval("low < value < high").all()
    assert (tmp_path / "metric_over_time.png").stat().st_size > 10_000


def test_a_report_is_logged_to_mlflow(run_section, mlflow_store, tmp_path):
    names, _ = run_section("MLflow", "penguins.csv")
    report, run_id = names["report"], names["run"].info.run_id
    rmse = report.estimate(metric="rmse", quantity="test")
    logged = mlflow_store.get_run(run_id).data
    figures = [logged.metrics[f"ridge/rmse/test{end}"] for end in ("", "_low", "_high")]
    assert figures == [rmse.value, rmse.low, rmse.high]
    assert logged.tags["foldwise.job"] == report.job
    [page] = tmp_path.glob(f"mlruns/*/{run_id}/artifacts/foldwise/{report.job}/report.html")
    assert "<table>" in page.read_text()


def test_any_name_becomes_a_key_of_its_own_in_mlflow(mlflow_store):
    from foldwise.client.mlflow import log_report

    names = ["<=50K", ">=50K", "..", "a/../b", "/", "x" * 500, "x" * 499, "企鹅" * 100]
    estimates = [{"model": name, "value": index} for index, name in enumerate(names)]
    run_id = mlflow_store.create_run("0").info.run_id
    log_report(report_with([*estimates, {"value": None}]), run_id)
    assert sorted(mlflow_store.get_run(run_id).data.metrics.values()) == list(range(len(names)))


def test_a_generated_typescript_client_runs_a_job(run_section, configured, tmp_path):
    leftovers = shutil.ignore_patterns("node_modules", "dist")
    shutil.copytree(ROOT / "examples/typescript", tmp_path, ignore=leftovers, dirs_exist_ok=True)
    _, printed = run_section(
        "TypeScript", "penguins.csv", needs=["node", "npm"], npm_config_prefer_offline="true"
    )
    report = client_of(configured).cross_validate(
        tmp_path / "penguins.csv",
        target="body_mass_g",
        models=["Ridge"],
        resampling={"scheme": "kfold", "folds": 5},
    )
    scores = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    assert [score["metric"] for score in scores] == ["rmse", "mae", "r2"]
    assert scores[2]["value"] == pytest.approx(report.estimate(metric="r2", quantity="test").value)


def test_a_listed_origin_is_let_in(run_section):
    _, printed = run_section("Calling from a browser", needs=["curl"])
    assert printed.split() == ["access-control-allow-origin:", "https://dashboard.example.com"]


def test_the_receiver_verifies_a_real_webhook(run_section, receiver_port):
    variables = {"PORT": str(receiver_port), "FOLDWISE_WEBHOOK_SECRET": SECRET}
    names, _ = run_section("Webhooks", "penguins.csv", **variables)
    job = names["job"]
    assert names["summaries"] == {job.id: names["client"].wait(job).summary}
