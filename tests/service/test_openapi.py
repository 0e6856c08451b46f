import json
import re
import shutil
import subprocess
import sys
import uuid
from pathlib import Path
from typing import get_args

import jsonschema
import pytest

from foldwise.contracts.queries import Kind
from foldwise_service.openapi import document
from tests.service.calls import FITTING, estimate, run, upload
from tests.support.manual import run_page
from tests.support.real_data import real_table
from tests.support.servers import program

COMMITTED = Path(__file__).parents[2] / "openapi.json"
MANUAL = COMMITTED.parent / "docs" / "api.md"
API = document()
EXAMPLES = API["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"][
    "examples"
]


def conforms(value, schema_name):
    root = {"$ref": f"#/components/schemas/{schema_name}", "components": API["components"]}
    jsonschema.Draft202012Validator(root).validate(value)


def test_the_committed_document_is_the_one_that_is_served(checker):
    assert checker.get("/openapi.json").json() == json.loads(COMMITTED.read_text())


def test_operations_and_schemas_have_plain_names():
    names = {one["operationId"] for path in API["paths"].values() for one in path.values()}
    assert names == {
        "uploadDataset", "listDatasets", "getDataset", "deleteDataset",
        "submitJob", "listJobs", "getJob", "cancelJob", "deleteJob",
        "getReport", "getRows", "listEstimates",
        "getCatalog", "getLiveness", "getReadiness", "getMetrics",
    }  # fmt: skip
    assert all(name.isalpha() for name in API["components"]["schemas"])


def test_every_kind_has_an_example():
    kinds = API["components"]["schemas"]["JobRequest"]["discriminator"]["mapping"]
    assert set(EXAMPLES) == set(kinds) == set(get_args(Kind))


@pytest.mark.parametrize("kind", EXAMPLES)
def test_an_example_runs_and_its_reply_fits_the_schema(service, kind):
    conforms(EXAMPLES[kind]["value"], "JobRequest")
    job = run(service.http, EXAMPLES[kind]["value"])
    conforms(job, "Job")
    assert job["report"]["kind"] == kind
    assert job["report"]["estimates"][0]["value"] is not None


def test_schemathesis_finds_no_server_error_and_no_mismatch(distributed, tmp_path):
    key = distributed.create_key(uuid.uuid4().hex)
    http = distributed.client(key)
    run(http, FITTING, dataset=upload(http))
    checks = [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_schema_conformance",
    ]
    command = [
        Path(sys.executable).with_name("schemathesis"), "run", f"{distributed.url}/openapi.json",
        "--header", f"Authorization: Bearer {key}", "--checks", ",".join(checks),
        "--phases", "examples,fuzzing", "--max-examples", "12", "--seed", "0",
        "--generation-database", "none", "--suppress-health-check", "all", "--no-shrink",
    ]  # fmt: skip
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr


def test_the_manuals_commands_run(keyed, tmp_path):
    program("curl")
    shutil.copy(real_table("penguins.csv"), tmp_path)
    key = keyed.create_key(uuid.uuid4().hex)
    _, printed = run_page(
        "docs/api.md", tmp_path, {"FOLDWISE_URL": keyed.url, "FOLDWISE_API_KEY": key}
    )
    job, page = (json.loads((tmp_path / name).read_text()) for name in ("job.json", "page.json"))
    assert job["report"]["summary"] in printed
    assert [(one["job"], one["metric"]) for one in page["data"]] == [(job["id"], "roc_auc")]
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert '"name":"year","type":"text"' in printed


def test_the_manuals_request_and_error_are_real(embedded):
    blocks = re.findall(r"```json\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    request, error = map(json.loads, blocks)
    assert estimate(run(embedded.http, request), metric="roc_auc")["value"] == pytest.approx(8 / 9)
    misspelt = FITTING | {"resampling": {"scheme": "kfold", "fold": 3}}
    assert embedded.http.post("/v1/jobs", json=misspelt).json()["errors"] == error["errors"]
