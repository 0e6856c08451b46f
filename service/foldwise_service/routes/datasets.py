"""Routes for datasets."""

from typing import Any

from fastapi import APIRouter, Request, Response

from foldwise.contracts.datasets import Dataset, ReadOptions
from foldwise.contracts.jobs import DatasetPage
from foldwise.contracts.queries import DatasetQuery
from foldwise_service import datasets
from foldwise_service.queries import parse_query
from foldwise_service.routes.common import (
    IDEMPOTENCY_KEY,
    JsonText,
    caller_of,
    described,
    idempotency_key,
    without_null,
)
from foldwise_service.scratch import scratch_folder
from foldwise_service.uploads import receive_upload

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


def _upload_form() -> dict[str, Any]:
    options = ReadOptions.model_json_schema()["properties"]
    file = {"type": "string", "format": "binary", "description": "The table."}
    schema = {
        "type": "object",
        "required": ["file"],
        "properties": {"file": file} | {name: without_null(one) for name, one in options.items()},
        "additionalProperties": False,
    }
    encoding = {"types": {"contentType": "application/json"}}
    return {"multipart/form-data": {"schema": schema, "encoding": encoding}}


@router.post(
    "",
    status_code=201,
    response_model=Dataset,
    openapi_extra=described(IDEMPOTENCY_KEY, body=_upload_form(), problems=(400, 413, 422)),
)
async def upload_dataset(request: Request) -> Response:
    """Upload a table. Each option settles a decision that is otherwise made from the file."""
    caller = await caller_of(request)
    caller.check_may_write()
    key, gateway = idempotency_key(request), caller.gateway
    with scratch_folder(gateway.scratch) as folder:
        upload = await receive_upload(request, folder, gateway.limits)
        dataset_id = await datasets.create_dataset(caller, upload, key)
    location = {"Location": f"/v1/datasets/{dataset_id}"}
    return JsonText(await datasets.dataset_json(caller, dataset_id), 201, location)


@router.get("", response_model=DatasetPage, openapi_extra=described(query=DatasetQuery))
async def list_datasets(request: Request) -> Response:
    """List the project's datasets, newest first."""
    caller = await caller_of(request)
    query = parse_query(request.query_params, DatasetQuery)
    return JsonText((await datasets.list_datasets(caller, query)).json())


@router.get("/{id}", response_model=Dataset, openapi_extra=described(problems=(404,)))
async def get_dataset(id: str, request: Request) -> Response:
    """Show a dataset's columns, and how its file was read."""
    caller = await caller_of(request)
    return JsonText(await datasets.dataset_json(caller, id))


@router.delete("/{id}", status_code=204, openapi_extra=described(problems=(404, 409)))
async def delete_dataset(id: str, request: Request) -> Response:
    """Delete a dataset, unless an unfinished job needs it. Finished jobs keep their reports."""
    caller = await caller_of(request)
    await datasets.delete_dataset(caller, id)
    return Response(status_code=204)
