"""Stores made by every format so far open whole."""

import json
import tarfile

import pytest

from foldwise.store.schema import FORMAT_VERSION
from tests.store.make_fixture import FIXTURES, read
from tests.support.deployments import Embedded
from tests.support.workloads import ended


def without_new_fields(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_fields(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_fields, now, then))
    return now


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_kept_store_answers_as_it_did_and_finishes_its_queued_job(tmp_path, version):
    with tarfile.open(FIXTURES / f"format-{version}.tar.xz") as archive:
        # Python has these filters only from 3.11.4.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())

    with Embedded(tmp_path, workers=1) as service, service.client(expected["key"]) as http:
        assert ended(http, expected["queued"])["report"]["provenance"]["rows_used"] == 60
        for path, then in expected["replies"].items():
            assert without_new_fields(read(http, path), then) == then, path
