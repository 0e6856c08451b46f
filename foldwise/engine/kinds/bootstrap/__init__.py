"""How will this procedure do on new rows? Refit it on bootstrap samples, and score every row."""

from functools import partial

import numpy as np

from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import BootstrapRequest
from foldwise.contracts.resampling import Bootstrap
from foldwise.engine.fits import Split
from foldwise.engine.kinds.bootstrap import report, tally
from foldwise.engine.splitting.pool import bootstrap_sampler, pool_of
from foldwise.engine.study import Plan, Study


def plan(study: Study[BootstrapRequest]) -> Plan:
    request, pool = study.request, pool_of(study.data)
    scheme = request.resampling or Bootstrap(scheme="bootstrap")
    _check_request(request, scheme)
    _check_interval(study)
    if pool.units < 2:
        raise Invalid(
            "/dataset" if pool.groups is None else "/group",
            f"The bootstrap needs at least 2 {pool.unit_name}, and there is 1.",
        )
    sample = bootstrap_sampler(pool, request.seed, scheme.rounds, scheme.balanced)

    def splits(index: int) -> list[Split]:
        counts = sample(index - 1) if index else np.ones(len(pool.rows), np.uint8)
        return [Split(counts, pool.rows, (request.seed, index))]

    return Plan(
        request.model_copy(update={"resampling": scheme}),
        summarise=partial(report.results_of, study, scheme.rounds, pool.units),
        rows=partial(report.rows_of, study),
        rounds=scheme.rounds + 1,
        fits=scheme.rounds + 1,
        splits=splits,
        reduce=partial(tally.reduce, study),
        outputs=study.outputs,
    )


def _check_request(request: BootstrapRequest, scheme: Bootstrap) -> None:
    if request.time:
        raise Invalid(
            "/time",
            "The bootstrap shuffles the rows, so it would train on rows later than those it tests. "
            "Use `cross_validation` with `time`, or leave `time` out if order is no matter.",
        )
    if scheme.test_fraction is not None:
        raise Invalid(
            "/resampling/test_fraction",
            "Each round is tested on the rows that it did not draw. Leave `test_fraction` out.",
        )
    if request.compare.test != "auto":
        raise Invalid(
            "/compare/test",
            f"`{request.compare.test}` does not suit bootstrap samples. Use `auto`, or a "
            "`cross_validation` job.",
        )


def _check_interval(study: Study[BootstrapRequest]) -> None:
    method = study.request.interval.method
    if method not in report.ESTIMANDS:
        raise Invalid(
            "/interval/method",
            f"`{method}` assumes one fitted model or disjoint test folds, and bootstrap rounds "
            "refit on overlapping samples. Use `auto` or `standard_error`.",
        )
    if method == "standard_error" and not any(
        tally.by_row(each).row_values for each in study.metrics
    ):
        raise Invalid(
            "/interval/method",
            f"`standard_error` needs a loss for each row, which {study.metrics[0].name} lacks. Use "
            "`auto`, or a metric such as accuracy or brier.",
        )
