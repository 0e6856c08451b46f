"""Selection: which candidate is best, and a score for that choice that did not see it made."""

from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import SelectionRequest
from foldwise.contracts.resampling import Holdout
from foldwise.engine.kinds.selection import bias_corrected, nested
from foldwise.engine.resampled import scoring, steps
from foldwise.engine.splitting.choosing import choose_design
from foldwise.engine.study import Plan, Study


def plan(study: Study[SelectionRequest]) -> Plan:
    request = study.request
    _check_rule(study)
    scheme = request.resampling
    if scheme is None and request.method == "three_way" and not study.data.appended:
        scheme = Holdout(scheme="holdout")
    design = choose_design(study, scheme)
    method = request.method or ("three_way" if design.count == 1 else "nested")
    if method == "three_way" and design.count > 1:
        raise Invalid(
            "/method",
            f"`three_way` tests once, and this resampling has {design.count} splits. Use one "
            "`holdout` split, or `nested`.",
        )
    scoring.check(study, design)
    steps.check_kept(study, design)
    settled = request.model_copy(update={"resampling": design.scheme, "method": method})
    planner = bias_corrected.plan if method == "bias_corrected" else nested.plan
    return planner(study.with_request(settled), design)


def _check_rule(study: Study[SelectionRequest]) -> None:
    request = study.request
    if not study.metrics[0].direction:
        raise Invalid(
            "/metrics/0",
            f"The first metric picks the winner, and {study.metrics[0].name} has no better side.",
        )
    if request.rule == "one_standard_error" and request.simplest is None:
        raise Invalid(
            "/simplest",
            "The one-standard-error rule picks the simplest good candidate. List models and grid "
            "values in order of complexity, and set `simplest` to `first` or `last`.",
        )
    if request.rule == "one_standard_error" and request.method == "bias_corrected":
        raise Invalid("/rule", "`bias_corrected` corrects for picking the best. Use `nested`.")
