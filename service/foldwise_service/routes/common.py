"""What the routes share: the caller, headers, and the pieces of their OpenAPI description.

Routes read their own bodies and query strings, so that they can stream and limit them, and they
answer with JSON that is already serialised. What FastAPI would infer is therefore declared.
"""

from typing import Any

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from foldwise.contracts.problems import Invalid
from foldwise.store.keys import ticket_of
from foldwise_service.gateway import Caller, authenticate, gateway_of

LONGEST_IDEMPOTENCY_KEY = 255

IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "The same key and body give the same job or dataset, so a retry is safe.",
    "schema": {"type": "string", "minLength": 1, "maxLength": LONGEST_IDEMPOTENCY_KEY},
}
PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": "`wait=N` holds the reply until the job ends, for up to N seconds (60 at most).",
    "schema": {"type": "string"},
}


class JsonText(Response):
    media_type = "application/json"


async def caller_of(request: Request) -> Caller:
    """Called plainly, since FastAPI's dependency injection would slow every poll."""
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    ticket = ticket_of(secret.strip()) if scheme.lower() == "bearer" else ""
    return await authenticate(gateway_of(request), ticket)


def idempotency_key(request: Request) -> str | None:
    key = request.headers.get("idempotency-key")
    if key is not None and not 1 <= len(key) <= LONGEST_IDEMPOTENCY_KEY:
        raise Invalid(
            "/Idempotency-Key",
            f"The key has {len(key)} characters. Use 1 to {LONGEST_IDEMPOTENCY_KEY}, as in a UUID.",
        )
    return key


def described(
    *headers: dict[str, Any],
    query: type[BaseModel] | None = None,
    body: dict[str, Any] | None = None,
    problems: tuple[int, ...] = (),
) -> dict[str, Any]:
    """An operation's `openapi_extra`. `problems` are those beyond what any route can answer."""
    statuses = {401, 403, 503, *problems, *([422] if query else [])}
    extra: dict[str, Any] = {
        "security": [{"apiKey": []}],
        "parameters": [*(_query_parameters(query) if query else []), *headers],
        "x-problems": sorted(statuses),
    }
    return extra | ({"requestBody": {"required": True, "content": body}} if body else {})


def without_null(schema: dict[str, Any]) -> dict[str, Any]:
    """Query strings and forms have no null: an option is just left out."""
    plain = {name: value for name, value in schema.items() if name != "anyOf" and value is not None}
    return plain | (schema["anyOf"][0] if "anyOf" in schema else {})


def _query_parameters(query: type[BaseModel]) -> list[dict[str, Any]]:
    parameters = []
    for name, field in query.model_json_schema()["properties"].items():
        schema = without_null(field)
        parameter = {"name": name, "in": "query", "schema": schema}
        if "description" in schema:
            parameter["description"] = schema.pop("description")
        if schema["type"] == "object":
            parameter |= {"style": "deepObject", "explode": True}
        parameters.append(parameter)
    return parameters
