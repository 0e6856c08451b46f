"""Is there any signal? The whole cross-validation is run again on shuffled labels.

The null hypothesis is that labels are independent of features (Ojala and Garriga, 2010).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from foldwise.contracts.details import Details
from foldwise.contracts.estimates import Estimate
from foldwise.contracts.problems import Invalid
from foldwise.contracts.requests import PermutationTestRequest
from foldwise.contracts.resampling import Holdout, KFold
from foldwise.engine.arrays import Floats, Ints, defined, random_stream
from foldwise.engine.data import Data
from foldwise.engine.fits import Candidate, Split
from foldwise.engine.metrics import Metric
from foldwise.engine.prose import number, with_interval
from foldwise.engine.resampled import scoring, steps
from foldwise.engine.resampled.held_out import (
    Layout,
    held_out_of,
    keep,
    layout_of,
    restore,
    sample_of,
)
from foldwise.engine.results import Results
from foldwise.engine.splitting.choosing import choose_design, design_for
from foldwise.engine.splitting.designs import Design, Partition
from foldwise.engine.splitting.pool import pool_of
from foldwise.engine.study import Partial, Plan, Round, Study
from foldwise.engine.summaries import best_estimate, title, undefined_score

DEFAULT_FOLDS = 5

Layouts = Callable[[int], tuple[Layout, Ints | None]]


def plan(study: Study[PermutationTestRequest]) -> Plan:
    """Round 0 has the true labels, and each later round one permutation of them."""
    request = study.request
    _check(study)
    folds = max(min(DEFAULT_FOLDS, pool_of(study.data).units), 2)
    design = choose_design(study, request.resampling or KFold(scheme="kfold", folds=folds))
    scoring.check(study, design)
    steps.check_kept(study, design)
    # A batch's rounds are asked for once for their splits, and again by each candidate.
    remembered = max(2**22 // (study.data.rows * design.repeats), 1)
    layouts = lru_cache(remembered)(partial(_permuted, study, design, _shuffler(study.data)))

    def splits(index: int) -> list[Split]:
        layout, order = layouts(index)
        partitions = map(layout.design.partition, range(design.count))
        return [
            Split(each.counts, each.test, (request.seed, split + index * design.count), order)
            for split, each in enumerate(partitions)
        ]

    return Plan(
        request.model_copy(update={"resampling": design.scheme}),
        lambda partials: _summarise(study, layouts(0)[0], partials),
        partial(steps.rows_of_all, study, lambda: layouts(0)[0]),
        rounds=1 + request.permutations,
        fits=(1 + request.permutations) * design.count,
        splits=splits,
        reduce=partial(_reduce, study, layouts),
        outputs=study.outputs,
        findings=design.findings,
    )


def _check(study: Study[PermutationTestRequest]) -> None:
    if study.data.times is not None:
        raise Invalid(
            "/time",
            "A permutation test shuffles the labels, which rows ordered in time do not allow. "
            "Compare the model with a dummy in a forward `cross_validation`.",
        )
    for index, metric in enumerate(study.metrics):
        if not metric.direction:
            raise Invalid(f"/metrics/{index}", f"{metric.name} has no better or worse to test.")


def _shuffler(data: Data) -> Callable[[np.random.Generator], Ints]:
    """Labels move among groups if each group has just one, and otherwise within groups."""
    groups = data.groups
    if groups is None:
        return lambda rng: rng.permutation(data.rows)
    firsts = np.unique(groups, return_index=True)[1]
    if np.array_equal(data.target.values, data.target.values[firsts][groups]):
        return lambda rng: rng.permutation(firsts)[groups]
    places = np.argsort(np.argsort(groups, kind="stable"))
    return lambda rng: np.lexsort((rng.random(data.rows), groups))[places]


def _permuted(
    study: Study[PermutationTestRequest],
    design: Design,
    shuffler: Callable[[np.random.Generator], Ints],
    index: int,
) -> tuple[Layout, Ints | None]:
    if index == 0:
        return layout_of(study.data, design), None
    order = shuffler(random_stream(study.request.seed, 7, index))
    data = replace(study.data, target=study.data.target.take(order))
    if not data.target.classes or not isinstance(design.scheme, KFold | Holdout):
        return layout_of(data, design), order
    if data.groups is None:
        return layout_of(data, _following(design, order)), order
    return layout_of(data, design_for(pool_of(data), design.scheme, study.request.seed)), order


def _following(design: Design, order: Ints) -> Design:
    """Each label takes its place in the splits with it, which keeps them stratified.

    That is the same as shuffling the features, so the test stays exact.
    """
    moved_to = np.empty_like(order)
    moved_to[order] = np.arange(len(order))

    def partition(index: int) -> Partition:
        counts = np.ones(len(order), np.uint8)
        counts[moved_to[design.outline[0][index]]] = 0
        return Partition(counts, np.flatnonzero(counts == 0))

    return replace(design, partition=partition)


def _reduce(
    study: Study[PermutationTestRequest],
    layouts: Layouts,
    candidate: Candidate,
    rounds: Sequence[Round],
) -> Partial:
    scores = []
    for each in rounds:
        held_out = held_out_of(layouts(each.index)[0], each.predictions)
        scores.append([sample_of(metric, held_out).value for metric in study.metrics_of(candidate)])
    observed = keep(rounds[0].predictions) if rounds[0].index == 0 else {}
    return Partial(stacks=observed | {"scores": np.array(scores)})


def p_value(observed: float, permuted: Floats) -> float:
    """Both are higher for better. The true labels count as one of the permutations."""
    permuted = permuted[np.isfinite(permuted)]
    if not np.isfinite(observed) or not len(permuted):
        return np.nan
    as_good = np.count_nonzero(permuted >= observed - 1e-10 * abs(observed))
    return float((1 + as_good) / (1 + len(permuted)))


def _summarise(
    study: Study[PermutationTestRequest], layout: Layout, partials: Sequence[Partial]
) -> Results:
    train_size = scoring.mean_train_size(layout.design)
    results = scoring.assess(study, [restore(layout, each) for each in partials])
    gains: dict[str, list[Floats]] = {metric.name: [] for metric in study.metrics}
    for candidate, each in zip(study.candidates, partials, strict=True):
        for metric, scores in zip(
            study.metrics_of(candidate), each.stacks["scores"].T, strict=True
        ):
            results += _against_chance(study, candidate, metric, scores, train_size)
            gains[metric.name].append(metric.direction * scores)
    details = Details(
        estimand=steps.estimand_of(layout.design, train_size),
        splits=scoring.split_sizes(layout.design),
        baseline=steps.baseline_of_design(study, layout),
    )
    return results + Results(_describe(study, results, gains), details=details)


def _against_chance(
    study: Study[PermutationTestRequest],
    candidate: Candidate,
    metric: Metric,
    scores: Floats,
    train_size: int,
) -> Results:
    permuted = scores[1:][np.isfinite(scores[1:])]
    lost = len(scores) - 1 - len(permuted)
    reason = f"{lost} permutations had no score and were left out." if lost else None
    shared = {**candidate.identity, "metric": metric.name, "train_size": train_size}
    chance = Estimate(**shared, quantity="permuted", value=None, reason=reason)
    if len(permuted):
        tail = (1 - study.request.interval.level) / 2
        low, high = np.quantile(permuted, [tail, 1 - tail]).tolist()
        mean = float(permuted.mean())
        spread = {"low": min(low, mean), "high": max(high, mean), "method": "permutation_range"}
        if low == high:
            chance = chance.model_copy(update={"reason": "The permutations score alike."})
        chance = chance.model_copy(update={"value": mean} | (spread if low < high else {}))
    p = defined(p_value(metric.direction * scores[0], metric.direction * permuted))
    reason = reason or ("The true labels gave no score." if p is None else None)
    significance = Estimate(
        **shared, quantity="p_value", value=p, method="permutation", reason=reason
    )
    listed = scoring.listed(
        candidate, metric, scores[1:], quantity="permuted", train_size=train_size
    )
    return Results(estimates=[chance, significance], details=Details(scores=[listed]))


def _describe(
    study: Study[PermutationTestRequest], results: Results, gains: dict[str, list[Floats]]
) -> str:
    best = best_estimate(study, results.estimates, "test")
    if best is None:
        return undefined_score(study, results)
    # The best candidate is held against the best on each permutation, which allows for picking it.
    tops = np.fmax.reduce(gains[best.metric])
    p = p_value(tops[0], tops[1:])
    picked = ", allowing for having picked the best" if len(study.candidates) > 1 else ""
    score = f"{title(best)} has {best.metric} {with_interval(best)}"
    if np.isnan(p):
        return f"{score}. No permutation gave a score, so there is no test."
    evidence = f"p = {number(p)} from {study.request.permutations:,} shuffles of the labels{picked}"
    if p <= round(1 - study.request.interval.level, 12):
        return (
            f"There is signal: {score}, with {evidence}. That shows some link between features "
            "and target, and not that the model is good enough to use."
        )
    return (
        f"No signal is shown: {score}, with {evidence}. That does not prove there is none: try "
        "more rows, other features or another model."
    )
