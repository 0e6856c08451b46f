"""Run the engine in this process, on columns or on a file."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.contracts.datasets import ReadOptions
from foldwise.contracts.limits import Limits
from foldwise.contracts.requests import REQUEST
from foldwise.engine import pipeline
from foldwise.engine.table import Table
from foldwise.tables import read_columns, read_file


def table(source):
    if source is None or isinstance(source, Table):
        return source
    with tempfile.TemporaryDirectory() as folder:
        stored = Path(folder) / "table.parquet"
        if isinstance(source, Path):
            profile = read_file(source, source.name, ReadOptions(), stored, Limits())
        else:
            columns = {
                name: values.tolist() if isinstance(values, np.ndarray) else list(values)
                for name, values in source.items()
            }
            for name, values in columns.items():
                columns[name] = [None if value != value else value for value in values]
            profile = read_columns(columns, stored, Limits())
        return Table(profile, "0" * 64, pq.read_table(stored).column)


def prepare(request, source, test=None):
    request = REQUEST.validate_python(request | ({"test_dataset": "test"} if test else {}))
    tables = table(source), table(test)
    # As in the service: the gateway resolves the request, and a worker starts from the result.
    resolved = pipeline.prepare(request, *tables, Limits()).request
    return pipeline.prepare(REQUEST.validate_json(resolved.model_dump_json()), *tables, Limits())


def evaluate(request, source, test=None):
    return pipeline.run(prepare(request, source, test)).report


def evaluate_rows(request, source, test=None):
    return pa.Table.from_batches(pipeline.run(prepare(request, source, test)).rows())


def find(report, **fields):
    """The one estimate with these fields; overall, unless a slice is named."""
    wanted = {"slice": None} | fields
    [estimate] = [
        estimate
        for estimate in report.estimates
        if all(getattr(estimate, name) == value for name, value in wanted.items())
    ]
    return estimate


def codes(report):
    return {finding.code for finding in report.findings}
