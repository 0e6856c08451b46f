"""Upload a dataset, see how it was read, and start a job on it."""

from functools import partial

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response

from foldwise.contracts.datasets import Dataset
from foldwise.contracts.jobs import ListedJob
from foldwise.contracts.problems import Invalid, InvalidFields, Problem, TooManyJobs
from foldwise.contracts.queries import JobQuery
from foldwise_service import datasets, submission
from foldwise_service.dashboard import job_form
from foldwise_service.dashboard.access import go_to, read_form, show
from foldwise_service.dashboard.lists import RECENT, job_list, parsed
from foldwise_service.dashboard.prefill import form_like
from foldwise_service.dashboard.upload_form import UploadForm
from foldwise_service.gateway import Caller
from foldwise_service.jobs import find_job
from foldwise_service.scratch import scratch_folder
from foldwise_service.uploads import receive_upload


async def upload(request: Request, caller: Caller) -> Response:
    typed: dict[str, str] = {}
    try:
        with scratch_folder(caller.gateway.scratch) as folder:
            received = await receive_upload(request, folder, caller.gateway.limits)
            typed = {name: values[0] for name, values in received.fields.items()}
            return go_to(f"/datasets/{await datasets.create_dataset(caller, received)}")
    except (Invalid, InvalidFields) as error:
        form = UploadForm(typed, error.problem())
        return await show(request, "upload_refused.html", error.status, upload=form)


async def show_dataset(request: Request, caller: Caller) -> Response:
    dataset = await _dataset(request, caller)
    jobs = await job_list(caller, JobQuery(dataset=dataset.id, limit=RECENT))
    return await show(request, "dataset.html", dataset=dataset, jobs=jobs)


async def delete_dataset(request: Request, caller: Caller) -> Response:
    await datasets.delete_dataset(caller, request.path_params["id"])
    return go_to("/datasets")


async def new_job(request: Request, caller: Caller) -> Response:
    """`?like=JOB` fills the form in from that job."""
    dataset = await _dataset(request, caller)
    caller.check_may_write()
    form = QueryParams()
    if earlier := request.query_params.get("like"):
        job = await parsed(caller, ListedJob, (await find_job(caller, earlier)).listed)
        form = await caller.gateway.run(partial(form_like, job.request, dataset))
    return await _form_page(request, caller, dataset, form, None)


async def start_job(request: Request, caller: Caller) -> Response:
    dataset, form = await _dataset(request, caller), await read_form(request)
    try:
        body = await caller.gateway.run(
            partial(job_form.request_body, form, dataset, caller.gateway.limits)
        )
        job = await submission.submit(caller, body)
    except (Invalid, InvalidFields, TooManyJobs) as error:
        return await _form_page(request, caller, dataset, form, error.problem())
    return go_to(f"/jobs/{job.id}")


async def _dataset(request: Request, caller: Caller) -> Dataset:
    document = await datasets.dataset_json(caller, request.path_params["id"])
    return await parsed(caller, Dataset, document)


async def _form_page(
    request: Request, caller: Caller, dataset: Dataset, form: QueryParams, problem: Problem | None
) -> Response:
    return await show(
        request,
        "new_job.html",
        problem.status if problem else 200,
        dataset=dataset,
        form=form,
        fitted=job_form.rows_of(form, job_form.FITTED),
        logged=job_form.rows_of(form, job_form.LOGGED),
        errors=job_form.errors_by_field(form, problem),
        catalog=await caller.gateway.run(partial(job_form.choices, caller.gateway.limits)),
        scalers=job_form.SCALERS,
        kinds_with=job_form.KINDS_WITH,
    )
