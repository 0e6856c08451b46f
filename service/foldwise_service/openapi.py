"""The OpenAPI document. `python -m foldwise_service.openapi` prints it."""

import json
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi.openapi.utils import get_openapi
from pydantic.alias_generators import to_camel

from foldwise_service.errors import PROBLEM_JSON
from foldwise_service.routes import ROUTES

Json = dict[str, Any]

DESCRIPTION = (
    "How good a model is, how sure that figure is, and why the model errs. "
    "Upload a table, submit a job, and poll it for the report."
)
API_KEY = {
    "type": "http",
    "scheme": "bearer",
    "description": "From `foldwise keys create`. `foldwise serve` needs none until a key exists.",
}
PROBLEMS = {
    400: ("Malformed", "The body is not JSON, or not a whole multipart form."),
    401: ("Unauthorized", "The API key is missing, unknown or revoked."),
    403: ("Forbidden", "The key is read-only, or a keyless service was called from elsewhere."),
    404: ("NotFound", "The project has nothing with this id."),
    409: ("Conflict", "The job has not succeeded, or an unfinished job needs the dataset."),
    413: ("TooLarge", "The body is past a limit, which `detail` names."),
    422: ("Invalid", "`errors` names each field at fault, what was received and the fix."),
    429: ("TooManyJobs", "The project has its limit of unfinished jobs. See `Retry-After`."),
    503: ("Unavailable", "The database or the storage does not answer. See `Retry-After`."),
}


@cache
def document() -> Json:
    api = get_openapi(
        title="Foldwise", version=version("foldwise"), description=DESCRIPTION, routes=ROUTES
    )
    for path in api["paths"].values():
        for operation in path.values():
            _finish_operation(operation)
    components = api["components"]
    components["schemas"] = _finished_schemas(components["schemas"])
    components["securitySchemes"] = {"apiKey": API_KEY}
    components["responses"] = {name: _problem(meaning) for name, meaning in PROBLEMS.values()}
    return api


def _finish_operation(operation: Json) -> None:
    operation["operationId"] = to_camel(operation["summary"].lower().replace(" ", "_"))
    operation["summary"] = operation["summary"].capitalize()
    replies = operation["responses"]
    replies.pop("422", None)  # FastAPI's own shape, which is never sent.
    for status in operation.pop("x-problems", []):
        replies[str(status)] = {"$ref": f"#/components/responses/{PROBLEMS[status][0]}"}
    for parameter in operation.get("parameters", []):
        parameter["schema"].pop("title", None)


def _problem(meaning: str) -> Json:
    schema = {"$ref": "#/components/schemas/Problem"}
    return {"description": meaning, "content": {PROBLEM_JSON: {"schema": schema}}}


def _finished_schemas(schemas: Json) -> Json:
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    unions: Json = {}
    for schema in schemas.values():
        for name, field in schema.get("properties", {}).items():
            field.pop("title", None)  # Generators would make a type of each.
            _describe_default(field)
            if name == "request":
                unions["JobRequest"] = {
                    part: field.pop(part) for part in ("oneOf", "discriminator")
                }
                field["$ref"] = "#/components/schemas/JobRequest"
    return dict(sorted((schemas | unions).items()))


def _describe_default(field: Json) -> None:
    """Generators for TypeScript make a field with a `default` required, even in a request."""
    default = field.pop("default", None)
    if isinstance(default, str | int | float):
        stated = f"Default: `{json.dumps(default)}`."
        field["description"] = f"{field.get('description', '')} {stated}".strip()


if __name__ == "__main__":
    print(json.dumps(document(), indent=2))
