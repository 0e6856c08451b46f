"""Learning curves: training and test scores against the number of training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from foldwise.contracts.details import Details
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import LearningCurveRequest
from foldwise.contracts.resampling import Forward, KFold, LeaveOneOut
from foldwise.engine.arrays import Array, Ints, random_stream
from foldwise.engine.comparisons import with_holm
from foldwise.engine.fits import Candidate, Split
from foldwise.engine.kinds.learning_curve.forecast import FURTHEST, forecast
from foldwise.engine.kinds.learning_curve.summary import describe
from foldwise.engine.resampled import scoring, steps
from foldwise.engine.resampled.held_out import Layout, layout_of, restore, sample_of
from foldwise.engine.resampled.sample import Sample
from foldwise.engine.results import Results
from foldwise.engine.rows import Piece
from foldwise.engine.splitting.choosing import choose_design
from foldwise.engine.splitting.designs import Design, Partition
from foldwise.engine.splitting.pool import Pool, pool_of, shuffled_ranks
from foldwise.engine.study import Partial, Plan, Round, Study

HALVINGS = 5
FEWEST_ROWS = 10
# With more rows than this, repeats add little but time.
LARGE_TABLE = 100_000
# The last five of these can each train on half the table.
FORWARD_FOLDS = 9


def plan(study: Study[LearningCurveRequest]) -> Plan:
    request = study.request
    design = _design(study)
    sizes = _sizes(study, design)
    design = _large_enough(design, sizes[-1])
    scoring.check(study, design)
    steps.check_kept(study, design, copies=len(sizes))
    ahead = sorted(set(request.forecast_sizes or [2 * sizes[-1]]))
    if ahead[-1] > FURTHEST * sizes[-1]:
        raise Invalid(
            "/forecast_sizes",
            f"A curve up to {sizes[-1]:,} rows says nothing of {ahead[-1]:,}. Forecasts reach "
            f"{FURTHEST} times the largest size at most.",
        )
    settled = {"resampling": design.scheme, "train_sizes": sizes, "forecast_sizes": ahead}
    study = replace(study, request=request.model_copy(update=settled))
    pool = pool_of(study.data)
    layout = cache(partial(layout_of, study.data, design))

    def splits(index: int) -> list[Split]:
        whole = design.partition(index)
        order = _order(
            pool.take(whole.counts[pool.rows] > 0), random_stream(request.seed, 8, index)
        )
        return [
            steps.split_of(_first(whole, order[:size]), (request.seed, index, size), True)
            for size in sizes
        ]

    def reduce(candidate: Candidate, rounds: Sequence[Round]) -> Partial:
        stacks: dict[str, Array] = {}
        for place, size in enumerate(sizes):
            fitted = [(each.splits[place], each.predictions[place]) for each in rounds]
            stacks |= steps.keep_with_training(study, candidate, fitted, str(size))
        return Partial(stacks=stacks)

    def rows(partials: Sequence[Partial]) -> Iterator[Piece]:
        for candidate, each in zip(study.candidates, partials, strict=True):
            for size in sizes:
                held_out = restore(layout(), each, str(size))
                yield from steps.rows_of(candidate, held_out, train_size=size)

    return Plan(
        study.request,
        lambda partials: _summarise(study, layout(), sizes, partials),
        rows,
        rounds=design.count,
        fits=design.count * len(sizes),
        splits=splits,
        reduce=reduce,
        outputs=study.outputs,
        findings=design.findings,
        shuffled=design.shuffled and study.data.times is None,
    )


def _design(study: Study[LearningCurveRequest]) -> Design:
    scheme, data = study.request.resampling, study.data
    if isinstance(scheme, LeaveOneOut) and data.groups is None:
        raise Invalid(
            "/resampling/scheme", "A curve gains nothing from leave-one-out. Use `kfold`."
        )
    if scheme is None and data.rows > LARGE_TABLE and data.times is None and not data.appended:
        scheme = KFold(scheme="kfold", repeats=1)
    if scheme is None and data.times is not None and not data.appended:
        scheme = Forward(scheme="forward", folds=int(np.clip(data.times.max(), 2, FORWARD_FOLDS)))
    return choose_design(study, scheme)


def _large_enough(design: Design, size: int) -> Design:
    """Without the first forward splits, which have too little past to draw this many rows from."""
    kept = np.flatnonzero(design.outline[1] >= size).tolist()
    if len(kept) == design.count:
        return design
    return replace(design, partition=lambda index: design.partition(kept[index]), folds=len(kept))


def _sizes(study: Study[LearningCurveRequest], design: Design) -> list[int]:
    available = np.sort(design.outline[1]).tolist()
    growing = isinstance(design.scheme, Forward)
    if asked := study.request.train_sizes:
        which, most = ("largest", available[-1]) if growing else ("smallest", available[0])
        if max(asked) > most:
            raise Invalid(
                f"/train_sizes/{asked.index(max(asked))}",
                f"{max(asked):,} rows are more than the {which} training set has: {most:,}.",
            )
        return sorted(set(asked))
    most = available[(len(available) - 1) // 2 if growing else 0]
    least = min(max(FEWEST_ROWS, 2 * len(study.data.target.classes)), most / 2)
    step = 1 if most / 2**HALVINGS >= least else 0.5
    sizes = most / 2 ** np.arange(0, HALVINGS + step, step)
    return sorted({max(round(size), 1) for size in sizes[sizes >= least]})


def _order(training: Pool, rng: np.random.Generator) -> Ints:
    """The training rows, so that each start of the list is a fair subset: the latest, in time."""
    keys = shuffled_ranks(training, rng) if training.times is None else -training.times
    return training.rows[np.argsort(keys, kind="stable")]


def _first(whole: Partition, rows: Ints) -> Partition:
    counts = np.zeros_like(whole.counts)
    counts[rows] = 1
    return Partition(counts, whole.test)


def _summarise(
    study: Study[LearningCurveRequest],
    layout: Layout,
    sizes: list[int],
    partials: Sequence[Partial],
) -> Results:
    results = Results()
    samples: dict[tuple[Candidate, str], list[Sample]] = {}
    for size in sizes:
        held_out = [restore(layout, each, str(size)) for each in partials]
        scored = scoring.assess(study, held_out, train_size=size)
        if size < sizes[-1]:
            scored = replace(scored, findings=[], details=Details(scores=scored.details.scores))
        results += scored
        for candidate, each, own in zip(study.candidates, partials, held_out, strict=True):
            scores = each.stacks[f"{size}.training_scores"]
            results += steps.training_results(study, candidate, scores, size)
            for metric in study.metrics_of(candidate):
                samples.setdefault((candidate, metric.name), []).append(sample_of(metric, own))
    for candidate in study.candidates:
        for metric in study.metrics_of(candidate):
            curve = samples[candidate, metric.name]
            results += forecast(study, candidate, metric, curve, results.estimates)
    details = Details(
        estimand="The score on new rows, averaged over training sets of each size.",
        splits=scoring.split_sizes(layout.design),
        baseline=steps.baseline_of_design(study, layout),
    )
    results += Results(details=details)
    summary = describe(study, results, samples)
    return replace(results, summary=summary, comparisons=with_holm(results.comparisons))
