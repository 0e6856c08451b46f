"""What all requests, and all replies, have in common."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Name = Annotated[str, Field(min_length=1, max_length=500)]
Params = dict[str, Any]
Scalar = str | bool | int | float
Task = Literal["classification", "regression"]


class Input(BaseModel):
    """Part of a request. A misspelt field is refused, since ignoring it would change the answer."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class Output(BaseModel):
    """Part of a reply. Unknown fields are passed over, so a client can read a newer server."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )
