"""The one place where models are fitted: a shard's rounds go in, and partials come out."""

from collections.abc import Iterator, Sequence
from itertools import islice

from foldwise.engine.fits import Candidate, Fit, Fitter, Split
from foldwise.engine.outcomes import Outputs, Prediction, Target, at_threshold
from foldwise.engine.partials import Collected
from foldwise.engine.study import Plan, Round

# Training counts and predicted values that one batch may hold, in bytes.
BATCH_BYTES = 112 * 2**20
MEMBERS_AS_A_RULE = 100

Batch = dict[int, Sequence[Split]]


def batches(plan: Plan, rounds: range, fitter: Fitter, width: int) -> Iterator[Batch]:
    """Whole rounds, as many as the fitter wants and memory allows. `width` is values per row."""
    if Outputs.MEMBERS in plan.outputs:
        width *= MEMBERS_AS_A_RULE
    batch: Batch = {}
    splits = size = 0
    for index in rounds:
        batch[index] = plan.splits(index)
        for split in batch[index]:
            splits += 1
            size += split.counts.nbytes + 8 * len(split.predict) * (width + 1)
        if splits >= fitter.batch_size or size >= BATCH_BYTES:
            yield batch
            batch, splits, size = {}, 0, 0
    if batch:
        yield batch


def run_batch(
    plan: Plan,
    batch: Batch,
    fitter: Fitter,
    target: Target,
    candidates: Sequence[tuple[Candidate, Collected]],
) -> None:
    outputs = plan.outputs
    if any(candidate.model.threshold is not None for candidate, _ in candidates):
        outputs |= Outputs.SCORES | Outputs.PROBABILITIES
    fits = fitter.fit_predict([split for splits in batch.values() for split in splits], outputs)
    for (candidate, collected), own in zip(candidates, fits, strict=True):
        predictions = (_prediction(fit, candidate, target) for fit in own)
        rounds = [
            Round(index, splits, list(islice(predictions, len(splits))))
            for index, splits in batch.items()
        ]
        collected.tally(own)
        collected.add(plan.reduce(candidate, rounds))


def _prediction(fit: Fit, candidate: Candidate, target: Target) -> Prediction | None:
    threshold = candidate.model.threshold
    if fit.prediction is None or threshold is None:
        return fit.prediction
    return at_threshold(fit.prediction, target, threshold)
