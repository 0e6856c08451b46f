"""Read a query string into its model. A misspelt filter is refused, not passed over."""

import re
from typing import Any, TypeVar, get_origin

from pydantic import BaseModel, ValidationError
from starlette.datastructures import QueryParams

from foldwise.contracts.problems import Invalid, pointer_to
from foldwise_service.field_errors import invalid_fields

Query = TypeVar("Query", bound=BaseModel)

_METADATA = re.compile(r"metadata\[(.*)\]", re.DOTALL)


def parse_query(parameters: QueryParams, model: type[Query]) -> Query:
    document: dict[str, Any] = {}
    for name in parameters:
        values, field = parameters.getlist(name), model.model_fields.get(name)
        if field and get_origin(field.annotation) is list:
            document[name] = values
        elif len(values) > 1:
            raise Invalid(pointer_to([name]), f"{name!r} is given {len(values)} times. Keep one.")
        elif tag := _METADATA.fullmatch(name):
            document.setdefault("metadata", {})[tag[1]] = values[0]
        elif name == "metadata":
            raise Invalid("/metadata", "Write a metadata filter as metadata[key]=value.")
        else:
            document[name] = values[0]
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise invalid_fields(error.errors(), model) from None
