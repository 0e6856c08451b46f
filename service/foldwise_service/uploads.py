"""Receive a multipart upload straight into one file, hashing it on the way."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO

from pydantic import ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from foldwise.contracts.datasets import ReadOptions
from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import Invalid, Malformed, TooLarge, pointer_to
from foldwise_service import strict_json
from foldwise_service.bodies import bounded_stream
from foldwise_service.field_errors import invalid_fields

FORM_BYTES = 2**20
"""Room for everything in the form but the file."""
MOST_PARTS = 1_000
LONGEST_NAME = 255
HOW_TO_UPLOAD = "Send multipart/form-data with the table in `file`, as in: curl -F file=@table.csv"
_OPTION_TYPES = {
    name: option.get("anyOf", [option])[0]["type"]
    for name, option in ReadOptions.model_json_schema()["properties"].items()
}


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str
    sha256: str
    fields: Mapping[str, list[str]]
    """The rest of the form."""


async def receive_upload(request: Request, folder: Path, limits: Limits) -> Upload:
    content_type, parameters = parse_options_header(request.headers.get("content-type"))
    if content_type != b"multipart/form-data" or not parameters.get(b"boundary"):
        raise Invalid("/file", f"The request has no file. {HOW_TO_UPLOAD}")
    chunks = bounded_stream(request, limits.max_upload_bytes + FORM_BYTES, _too_large(limits))
    path = folder / "upload"
    with path.open("wb") as file:
        form = _Form(file, limits)
        try:
            parser = form.parser(parameters[b"boundary"])
            async for chunk in chunks:
                await run_in_threadpool(parser.write, chunk)
        except FormParserError as error:
            raise Malformed("", f"The form cannot be read: {error}. {HOW_TO_UPLOAD}") from None
    return form.upload(path)


def read_options(fields: Mapping[str, list[str]], limits: Limits) -> ReadOptions:
    """The options in a form. An empty field, as a browser sends it, leaves its option unset."""
    options = {name: _option(name, values) for name, values in fields.items() if values != [""]}
    document = strict_json.parse(json.dumps(options).encode(), limits)
    try:
        return ReadOptions.model_validate(document)
    except ValidationError as error:
        raise invalid_fields(error.errors(), ReadOptions) from None


def _option(name: str, values: list[str]) -> Any:
    if _OPTION_TYPES.get(name) == "array":
        listed = _json_or_text(values[0])
        return listed if len(values) == 1 and isinstance(listed, list) else values
    if len(values) > 1:
        raise Invalid(pointer_to([name]), f"{name!r} is given {len(values)} times. Keep one.")
    return _json_or_text(values[0]) if _OPTION_TYPES.get(name) == "object" else values[0]


def _json_or_text(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


class _Form:
    """What the parser has seen so far."""

    def __init__(self, file: BinaryIO, limits: Limits) -> None:
        self.file, self.limits = file, limits
        self.digest = hashlib.sha256()
        self.file_name: str | None = None
        self.fields: list[tuple[str, bytearray]] = []
        self.field_bytes = 0
        self.header_name, self.header_value = bytearray(), bytearray()
        self.disposition = b""
        self.in_file = self.ended = False

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self.header_name.extend(
                    data[start:end]
                ),
                "on_header_value": lambda data, start, end: self.header_value.extend(
                    data[start:end]
                ),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": lambda data, start, end: self._write(data[start:end]),
                "on_end": self._end,
            },
        )

    def upload(self, path: Path) -> Upload:
        if not self.ended:
            raise Malformed("/file", "The form stops before its last boundary. Send it again.")
        if self.file_name is None:
            raise Invalid("/file", f"The form has no file. {HOW_TO_UPLOAD}")
        fields: dict[str, list[str]] = {}
        for name, value in self.fields:
            fields.setdefault(name, []).append(value.decode(errors="replace"))
        return Upload(path, self.file_name, self.digest.hexdigest(), fields)

    def _end_header(self) -> None:
        if self.header_name.lower() == b"content-disposition":
            self.disposition = bytes(self.header_value)
        self.header_name.clear()
        self.header_value.clear()

    def _begin_part(self) -> None:
        _, parameters = parse_options_header(self.disposition)
        self.disposition = b""
        name = parameters.get(b"name", b"").decode(errors="replace")
        self.in_file = name == "file"
        if self.in_file:
            self._begin_file(parameters.get(b"filename"))
        elif b"filename" in parameters and name not in ReadOptions.model_fields:
            raise Invalid("/file", f"The file came in the field {name[:80]!r}. {HOW_TO_UPLOAD}")
        elif len(self.fields) >= MOST_PARTS:
            raise TooLarge("", f"The form has over {MOST_PARTS:,} fields.")
        else:
            self.fields.append((name, bytearray()))

    def _begin_file(self, filename: bytes | None) -> None:
        if filename is None:
            raise Invalid("/file", f"`file` came as text, with no file name. {HOW_TO_UPLOAD}")
        if self.file_name is not None:
            raise Invalid("/file", "The form has two files. Upload each as its own dataset.")
        sent_name = filename.decode(errors="replace")
        strict_json.check_text(sent_name, "/file")
        # Windows paths split at either slash. The end is kept, since it names the format.
        self.file_name = PureWindowsPath(sent_name).name[-LONGEST_NAME:] or "table"

    def _write(self, data: bytes) -> None:
        if not self.in_file:
            self._write_field(data)
        elif self.file.tell() + len(data) > self.limits.max_upload_bytes:
            raise _too_large(self.limits)
        else:
            self.file.write(data)
            self.digest.update(data)

    def _write_field(self, data: bytes) -> None:
        self.field_bytes += len(data)
        if self.field_bytes > FORM_BYTES:
            raise TooLarge("", f"The reading options are over {FORM_BYTES:,} bytes.")
        self.fields[-1][1].extend(data)

    def _end(self) -> None:
        self.ended = True


def _too_large(limits: Limits) -> TooLarge:
    return TooLarge(
        "/file",
        f"The file is over {limits.max_upload_bytes:,} bytes (max_upload_bytes). "
        "Compress it, save it as Parquet, or leave out rows or columns.",
    )
