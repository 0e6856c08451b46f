"""Tell what kind of file an upload is, and hand it to its reader."""

import gzip
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from foldwise.contracts.datasets import ReadOptions
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid
from foldwise.tables.arff import arff_source
from foldwise.tables.delimited import delimited_source
from foldwise.tables.parquet import parquet_source
from foldwise.tables.records import json_source
from foldwise.tables.source import Source, check_unpacked
from foldwise.tables.text import FORMATS, open_text
from foldwise.tables.workbook import workbook_source

READERS = {
    "csv": delimited_source,
    "tsv": delimited_source,
    "whitespace": delimited_source,
    "parquet": parquet_source,
    "json": json_source,
    "jsonl": json_source,
    "xlsx": workbook_source,
    "arff": arff_source,
}
NO_TABLES = {
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"SQLite format": "a database",
    b"ARROW1": "an Arrow file",
    b"\x93NUMPY": "a NumPy array",
    b"\x1f\x8b": "compressed twice",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
}


@contextmanager
def open_source(
    path: Path, name: str, options: ReadOptions, limits: Limits, scratch: Path
) -> Iterator[Source]:
    with ExitStack() as stack:
        if _signature(path).startswith(b"\x1f\x8b"):
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=scratch))
            path = _gunzip(path, Path(folder) / "unpacked", limits)
        check_unpacked(path.stat().st_size, limits.max_unpacked_bytes)
        yield READERS[options.format or _format_of(path, name, options)](path, options, limits)


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def _gunzip(path: Path, unpacked: Path, limits: Limits) -> Path:
    try:
        with gzip.open(path) as packed, unpacked.open("wb") as file:
            while block := packed.read(2**20):
                check_unpacked(file.tell() + len(block), limits.max_unpacked_bytes)
                file.write(block)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise Invalid("/file", "The gzip file is cut off or damaged. Compress it again.") from error
    return unpacked


def _format_of(path: Path, name: str, options: ReadOptions) -> str:
    signature = _signature(path)
    if not signature:
        raise Invalid("/file", "The file is empty. Export the table again.")
    if signature.startswith(b"PAR1\x15"):
        return "parquet"
    if signature.startswith(b"PK\x03\x04"):
        return "xlsx"
    for start, kind in NO_TABLES.items():
        if signature.startswith(start):
            raise Invalid("/file", f"The file is {kind}, which cannot be read. {FORMATS}")
    with open_text(path, options) as text:
        return _text_format(text.read(2**16), name)


def _text_format(start: str, name: str) -> str:
    """The content decides; the name only picks whose message a damaged file gets."""
    if re.match(r"""\s*(\{\s*["'}]|\[\s*[\[\]{])""", start):
        return "json"
    if re.search(r"^[ \t]*@relation\s", start, re.IGNORECASE | re.MULTILINE):
        return "arff"
    if re.match(r"\s*<(!doctype|\?xml|html|table)", start, re.IGNORECASE):
        raise Invalid("/file", f"The file is a web page or XML, not a table. {FORMATS}")
    if re.search(r"\.(json|jsonl|ndjson)(\.gz)?$", name, re.IGNORECASE) and "{" in start:
        return "json"
    return "arff" if re.search(r"\.arff(\.gz)?$", name, re.IGNORECASE) else "csv"
