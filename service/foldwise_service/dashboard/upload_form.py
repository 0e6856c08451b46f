"""The upload form. Its reading options are those of the API, with their descriptions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from foldwise.contracts.datasets import ReadOptions
from foldwise.contracts.problems import Problem
from foldwise_service.routes.common import without_null

EXAMPLES = {"drop_lines": "[42, 43]", "missing": '["NA", "-999"]', "types": '{"zip": "text"}'}


@dataclass(frozen=True)
class Option:
    name: str
    description: str
    choices: list[str]
    example: str


def _options() -> list[Option]:
    schemas = ReadOptions.model_json_schema()["properties"]
    plain = {name: without_null(schema) for name, schema in schemas.items()}
    return [
        Option(
            name,
            schema["description"],
            ["true", "false"] if schema["type"] == "boolean" else schema.get("enum", []),
            EXAMPLES.get(name, ""),
        )
        for name, schema in plain.items()
    ]


OPTIONS = _options()


@dataclass(frozen=True)
class UploadForm:
    typed: Mapping[str, str] = field(default_factory=dict)
    problem: Problem | None = None

    @property
    def pressing(self) -> list[Option]:
        """The options that the refusal names, and those already set."""
        named = {name for name, value in self.typed.items() if value}
        for error in self.problem.errors if self.problem else ():
            named.update(re.findall(r"`(\w+)", error.detail), error.pointer.split("/")[1:2])
        return [option for option in OPTIONS if option.name in named]

    @property
    def others(self) -> list[Option]:
        return [option for option in OPTIONS if option not in self.pressing]
