"""Which test compares two fitted models, and which requested methods a study cannot use."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import isfinite
from typing import Any

from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import BaseRequest
from foldwise.engine.fixed import paired
from foldwise.engine.fixed.estimation import TOO_LARGE
from foldwise.engine.fixed.paired import Outcome, Pair
from foldwise.engine.fixed.requested import METHODS, Method, is_binary_auc
from foldwise.engine.study import Study

TESTS: dict[str, Method[Pair, Outcome]] = {
    **{
        name: Method(partial(paired.mcnemar, name), paired.has_shared_trials, True)
        for name in ("mcnemar", "mcnemar_mid_p", "mcnemar_chi2")
    },
    "delong": Method(paired.delong, is_binary_auc, needs_independent_rows=True),
    "bootstrap": Method(paired.bootstrap),
    "permutation": Method(paired.permutation),
}


def check(study: Study[BaseRequest]) -> None:
    """Refuse an interval method or a test that the rows' design, or every metric, rules out."""
    _check_choice(study, study.request.interval.method, METHODS, "/interval/method")
    _check_choice(study, study.request.compare.test, TESTS, "/compare/test")


def outcome_of(pair: Pair, name: str) -> Outcome:
    """Its limits hold the difference, and stay within what two scores can differ by."""
    outcome = _by_test(pair, name)
    if outcome.limits is None:
        return outcome
    if not isfinite(outcome.limits[1] - outcome.limits[0]):
        return Outcome(outcome.test, reason=TOO_LARGE)
    lowest, highest = pair.model.metric.limits(pair.model.target)
    low = max(min(outcome.limits[0], pair.difference), lowest - highest)
    high = min(max(outcome.limits[1], pair.difference), highest - lowest)
    return replace(outcome, limits=(low, high))


def _by_test(pair: Pair, name: str) -> Outcome:
    case = pair.model
    if case.unit_count < 2:
        return Outcome("none", reason=case.alone)
    if name == "auto":
        return paired.default(pair)
    if TESTS[name].suits(case.metric, case.target):
        return TESTS[name].run(pair)
    why = f"The {name} test does not suit {case.metric.name}, so this is the default test."
    return replace(paired.default(pair), reason=why)


def _check_choice(
    study: Study[BaseRequest], name: str, methods: Mapping[str, Method[Any, Any]], pointer: str
) -> None:
    data = study.data
    related = "group" if data.groups is not None else "time" if data.times is not None else None
    usable = ["auto"] + [
        choice
        for choice, method in methods.items()
        if not (related and method.needs_independent_rows)
        and any(method.suits(metric, data.target) for metric in study.metrics)
    ]
    if name in usable:
        return
    if name not in methods:
        why = "is for several splits, and this job scores fitted models on one set of test rows"
    elif related and methods[name].needs_independent_rows:
        why = f"assumes independent rows, and `{related}` says that they are not"
    else:
        why = f"does not suit {' or '.join(metric.name for metric in study.metrics)} on this target"
    raise Invalid(pointer, f"`{name}` {why}. Use one of {', '.join(usable)}.")
