"""Models retrained elsewhere, decomposed from the predictions of their runs."""

import numpy as np

from foldwise.contracts.findings import Finding, warning
from foldwise.contracts.models import RetrainedModel
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import DecompositionRequest
from foldwise.engine.kinds.decomposition.losses import mean_of, total
from foldwise.engine.kinds.decomposition.retraining import BOOTSTRAP_CAVEAT, Retraining
from foldwise.engine.kinds.decomposition.scope import Scope
from foldwise.engine.kinds.decomposition.tally import Decomposition, cell_terms, decompose
from foldwise.engine.logged import read_prediction
from foldwise.engine.outcomes import Prediction, at_threshold
from foldwise.engine.study import Study

SAME_DATA_CAVEAT = warning(
    "variance_understated",
    "Runs that were trained on the same rows differ only by the algorithm's own randomness. The "
    "variance that is due to the training rows is counted as bias.",
)
CAVEATS: dict[str, Finding] = {"bootstrap": BOOTSTRAP_CAVEAT, "same_data": SAME_DATA_CAVEAT}


def retrained_elsewhere(study: Study[DecompositionRequest]) -> Retraining:
    request = study.request
    models = [model for model in request.models if isinstance(model, RetrainedModel)]
    if len(models) < len(request.models):
        raise Invalid(
            "/models",
            "Some models have `runs` and others are to be fitted, so their terms would describe "
            "different training sets. Submit them as two jobs.",
        )
    for field in ("resampling", "train_sizes", "test_dataset", "noise"):
        if getattr(request, field) is not None:
            raise Invalid(
                f"/{field}",
                f"`{field}` is for models that Foldwise fits, and these have `runs`. Leave it out.",
            )
    used = {model.trained_on for model in models}
    findings = tuple(caveat for trained_on, caveat in CAVEATS.items() if trained_on in used)
    return Retraining("runs", np.arange(study.data.rows), findings=findings)


def read_runs(study: Study[DecompositionRequest], index: int) -> list[Prediction]:
    model = study.request.models[index]
    assert isinstance(model, RetrainedModel)
    runs = [
        read_prediction(study, run, f"/models/{index}/runs/{number}")
        for number, run in enumerate(model.runs)
    ]
    if model.threshold is None:
        return runs
    if study.data.target.positive is None or any(run.probabilities is None for run in runs):
        raise Invalid(
            f"/models/{index}/threshold",
            f"The threshold {model.threshold} needs two classes, and `probabilities` in every run.",
        )
    return [at_threshold(run, study.data.target, model.threshold) for run in runs]


def decompose_runs(scope: Scope, runs: list[Prediction], metric: str) -> Decomposition:
    """The jackknife's pseudo-values over the runs take the place of the terms of each round."""
    loss, count = scope.all_tested.losses[metric], len(runs)
    sums = total(map(loss.of_fit, runs))
    left_out = []
    for moments in map(loss.of_fit, runs if count > 2 else []):
        others = mean_of({name: sums[name] - moments[name] for name in sums}, count - 1)
        left_out.append(
            cell_terms(scope.all_tested, loss, others, loss.variance(others, count - 1))
        )
    names = left_out[0] if left_out else {}
    by_round = {name: (1 - count) * np.array([each[name] for each in left_out]) for name in names}
    return decompose(scope, loss, mean_of(sums, count), count, by_round)
