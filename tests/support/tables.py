"""Read a file made on the spot, and get back its profile and values."""

import io
import tempfile
from dataclasses import dataclass
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldwise.contracts.datasets import Profile, ReadOptions
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid
from foldwise.tables import read_file


@dataclass
class Read:
    profile: Profile
    values: dict

    @property
    def codes(self):
        return [finding.code for finding in self.profile.findings]

    def column(self, name):
        return next(column for column in self.profile.columns if column.name == name)


def read(content, name="table", limits=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        source, stored = Path(folder) / "upload", Path(folder) / "stored"
        source.write_bytes(content if isinstance(content, bytes) else content.encode())
        try:
            profile = read_file(source, name, ReadOptions(**options), stored, limits or Limits())
        except Invalid:
            assert list(Path(folder).iterdir()) == [source]
            raise
        with pq.ParquetFile(stored) as file:
            return Read(profile, file.read().to_pydict())


def refusal(content, *arguments, **options):
    with pytest.raises(Invalid) as caught:
        read(content, *arguments, **options)
    return caught.value


def one_column(cells, **options):
    """Column `x` of a tab-separated table that has these cells."""
    return read("x\tother\n" + "".join(f"{cell}\tword\n" for cell in cells), **options)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def parquet(table, **options):
    pq.write_table(pa.table(table), content := io.BytesIO(), **options)
    return content.getvalue()
