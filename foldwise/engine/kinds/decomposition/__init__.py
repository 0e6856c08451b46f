"""Is the loss bias or variance? Retrain on many training sets, and see how predictions differ."""

from collections.abc import Sequence
from functools import partial

from foldwise.contracts.models import RetrainedModel
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import DecompositionRequest
from foldwise.engine.kinds.decomposition import report, runs, tally
from foldwise.engine.kinds.decomposition.losses import DECOMPOSABLE
from foldwise.engine.kinds.decomposition.retraining import retraining_for
from foldwise.engine.kinds.decomposition.scope import Part, Scope, read_truth
from foldwise.engine.kinds.decomposition.tally import Decomposition
from foldwise.engine.outcomes import Outputs
from foldwise.engine.study import Partial, Plan, Study


def plan(study: Study[DecompositionRequest]) -> Plan:
    request = study.request
    _check_request(request)
    elsewhere = any(isinstance(model, RetrainedModel) for model in request.models)
    retraining = (
        runs.retrained_elsewhere(study) if elsewhere else retraining_for(request, study.data)
    )
    scope = Scope(study, retraining, read_truth(study))
    _check_inference(scope)
    logged = [runs.read_runs(study, index) for index in range(len(request.models)) if elsewhere]

    def decompositions(partials: Sequence[Partial]) -> dict[Part, Decomposition]:
        return {
            part: runs.decompose_runs(scope, logged[index], part.metric.name)
            if elsewhere
            else tally.decomposition_of(scope, partials[index], part)
            for index, candidate in enumerate(study.candidates)
            for part in scope.parts_of(candidate)
        }

    return Plan(
        request.model_copy(update={"resampling": retraining.scheme}),
        summarise=lambda partials: report.results_of(scope, decompositions(partials)),
        rows=lambda partials: report.rows_of(scope, decompositions(partials)),
        rounds=retraining.rounds,
        fits=retraining.fits,
        splits=retraining.splits,
        reduce=partial(tally.reduce, scope),
        outputs=_outputs(study),
        findings=retraining.findings,
        shuffled=not elsewhere,
    )


def _outputs(study: Study[DecompositionRequest]) -> Outputs:
    """An ensemble predicts its members' mean, which is their centre for squared distances alone."""
    squared = any(metric.name in ("mse", "brier") for metric in study.metrics)
    ensembles = any(Outputs.MEMBERS in candidate.outputs for candidate in study.candidates)
    return study.outputs | Outputs.MEMBERS if squared and ensembles else study.outputs


def _check_request(request: DecompositionRequest) -> None:
    if request.time:
        raise Invalid(
            "/time",
            "A decomposition shuffles the rows, so it would train on rows later than those it "
            "tests. Use `cross_validation` with `time`, or leave `time` out if order is no matter.",
        )
    for index, name in enumerate(request.metrics or []):
        if name not in DECOMPOSABLE:
            choices = "mse" if request.task == "regression" else "error_rate, brier or log_loss"
            raise Invalid(
                f"/metrics/{index}", f"{name} does not split into bias and variance. Use {choices}."
            )
    if request.noise and request.truth:
        raise Invalid("/noise", "`truth` already gives the noise. Leave `noise` out.")
    if request.noise and request.group:
        raise Invalid(
            "/noise",
            "Rows of one group share part of their noise, so their differences would understate "
            "it. Leave `noise` out, or give `truth`.",
        )


def _check_inference(scope: Scope) -> None:
    request, by_folds = scope.study.request, scope.retraining.kind == "folds"
    advice = "Use `auto` or `corrected_t`." if by_folds else "Use `auto`."
    method = request.interval.method
    if method != "auto" and not (by_folds and method == "corrected_t"):
        raise Invalid(
            "/interval/method",
            f"`{method}` does not allow for both the training and the test rows of this "
            f"decomposition. {advice}",
        )
    test = request.compare.test
    if test not in ("auto", "bayesian") and not (by_folds and test == "corrected_t"):
        raise Invalid(
            "/compare/test", f"`{test}` does not suit the splits of this decomposition. {advice}"
        )
