"""One metric, followed across jobs by the time that each speaks of."""

from functools import partial
from operator import attrgetter
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from foldwise.client.layout import slice_name
from foldwise.contracts.jobs import EstimatePage, JobEstimate
from foldwise.contracts.queries import EstimateQuery
from foldwise.engine.metrics import METRICS
from foldwise_service import jobs
from foldwise_service.dashboard.access import frame
from foldwise_service.dashboard.charts.shapes import PALETTE, Chart, Series, points
from foldwise_service.dashboard.charts.view import grouped, headline_quantity, line_name, name, only
from foldwise_service.dashboard.lists import filters, next_page, parsed
from foldwise_service.dashboard.rendering import render, with_charts
from foldwise_service.gateway import Caller

MOST_LINES = 6


async def follow(request: Request, caller: Caller) -> Response:
    query = await _completed(caller, filters(request, EstimateQuery, order="desc"))
    page = await _estimates(caller, query)
    context = frame(request) | {
        "query": query,
        "typed": request.query_params,
        "metrics": list(METRICS),
        "older": next_page(request, page.data[-1].id) if page.has_more else None,
    }
    return HTMLResponse(await with_charts(partial(_page, page.data, context)))


def chart_of(estimates: list[JobEstimate]) -> Chart:
    """A line for each candidate and slice; if there are many, for those with the most points."""
    lines = grouped(estimates, lambda each: (name(each), slice_name(each.slice)))
    longest = sorted(lines.values(), key=len, reverse=True)[:MOST_LINES]
    series = [
        Series(
            line_name(line[0]),
            shade,
            "line",
            points(*((e.as_of.timestamp(), e) for e in sorted(line, key=attrgetter("as_of")))),
        )
        for line, shade in zip(longest, PALETTE, strict=False)
    ]
    return Chart(
        f"{estimates[0].metric} over time",
        "Each point is a job, with its interval. Jobs that use one model name share a line: "
        "filter by metadata to keep them apart."
        + only(len(series), len(lines), "longest", "lines"),
        tuple(series),
        estimates[0].metric,
        "time",
        "as of (UTC)",
    )


def _page(estimates: list[JobEstimate], context: dict[str, Any]) -> str:
    final = _at_full_size(estimates)
    return render("trend.html", **context, estimates=final, chart=final and chart_of(final))


def _at_full_size(estimates: list[JobEstimate]) -> list[JobEstimate]:
    """A learning curve is one point in time: that of its largest training size."""
    by_job = grouped(estimates, lambda each: each.job)
    largest = {job: max(each.train_size or 0 for each in own) for job, own in by_job.items()}
    return [each for each in estimates if (each.train_size or 0) == largest[each.job]]


async def _completed(caller: Caller, query: EstimateQuery) -> EstimateQuery:
    """Without a metric or a quantity, those that lead the latest job's report."""
    if query.metric and query.quantity:
        return query
    latest = await _estimates(caller, query.model_copy(update={"starting_after": None}))
    own = sorted((e for e in latest.data if e.job == latest.data[0].job), key=lambda e: e.id)
    if not own:
        return query
    return query.model_copy(update={"metric": own[0].metric, "quantity": headline_quantity(own)})


async def _estimates(caller: Caller, query: EstimateQuery) -> EstimatePage:
    return await parsed(caller, EstimatePage, (await jobs.list_estimates(caller, query)).json())
