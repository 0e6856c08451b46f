"""Cross-validation: how a procedure does on rows that it was not fitted on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from foldwise.contracts.details import Details
from foldwise.contracts.requests import CrossValidationRequest
from foldwise.contracts.resampling import Holdout, KFold, LeaveOneOut
from foldwise.engine.fits import Candidate, Split
from foldwise.engine.kinds.cross_validation import conservative_z, nested_cv
from foldwise.engine.kinds.cross_validation.extra import ExtraRounds, with_extra_rounds
from foldwise.engine.kinds.cross_validation.notes import twin_findings, vc_guarantees
from foldwise.engine.outcomes import Outputs
from foldwise.engine.resampled import scoring, steps
from foldwise.engine.resampled.differences import FIVE_BY_TWO
from foldwise.engine.resampled.held_out import Layout, keep, layout_of, restore
from foldwise.engine.results import Results
from foldwise.engine.splitting.choosing import choose_design
from foldwise.engine.splitting.designs import Scheme
from foldwise.engine.study import Partial, Plan, Round, Study
from foldwise.engine.summaries import describe_scores

REFITTING_METHODS = {"conservative_z": conservative_z.extra, "nested_cv": nested_cv.extra}


def plan(study: Study[CrossValidationRequest]) -> Plan:
    request = study.request
    design = choose_design(study, request.resampling or _scheme_implied(study))
    scoring.check(study, design, own_methods=list(REFITTING_METHODS))
    steps.check_kept(study, design)
    with_training = request.train_scores
    if with_training is None:
        with_training = not isinstance(design.scheme, LeaveOneOut)
    request = request.model_copy(
        update={"resampling": design.scheme, "train_scores": with_training}
    )
    study = replace(study, request=request)
    layout = cache(partial(layout_of, study.data, design))

    def splits(index: int) -> list[Split]:
        return [steps.split_of(design.partition(index), (request.seed, index), with_training)]

    extra: ExtraRounds | None = None
    if request.interval.method in REFITTING_METHODS:
        extra = REFITTING_METHODS[request.interval.method](study, design)
    basic = Plan(
        request,
        lambda partials: _summarise(study, layout(), partials, extra),
        partial(steps.rows_of_all, study, layout),
        rounds=design.count,
        fits=design.count,
        splits=splits,
        reduce=partial(_reduce, study),
        outputs=study.outputs | Outputs.PROBABILITIES,
        findings=design.findings,
        shuffled=design.shuffled and study.data.times is None,
    )
    return with_extra_rounds(basic, extra) if extra else basic


def _scheme_implied(study: Study[CrossValidationRequest]) -> Scheme | None:
    """Some methods and tests are defined on splits of their own."""
    request = study.request
    if study.data.appended or study.data.times is not None:
        return None
    if request.interval.method == "conservative_z":
        repeats = 10 if study.data.rows <= conservative_z.SMALL_TABLE else 5
        return Holdout(scheme="holdout", repeats=repeats)
    if request.interval.method == "nested_cv":
        return KFold(scheme="kfold", folds=5, repeats=25)
    if request.compare.test in FIVE_BY_TWO:
        return KFold(scheme="kfold", folds=2, repeats=5)
    return None


def _reduce(
    study: Study[CrossValidationRequest], candidate: Candidate, rounds: Sequence[Round]
) -> Partial:
    if not study.request.train_scores:
        return Partial(stacks=keep([each.predictions[0] for each in rounds]))
    fitted = [(each.splits[0], each.predictions[0]) for each in rounds]
    return Partial(stacks=steps.keep_with_training(study, candidate, fitted))


def _summarise(
    study: Study[CrossValidationRequest],
    layout: Layout,
    partials: Sequence[Partial],
    extra: ExtraRounds | None,
) -> Results:
    design = layout.design
    train_size = scoring.mean_train_size(design)
    held_out = [restore(layout, each) for each in partials]
    results = scoring.assess(study, held_out)
    if extra:
        results = extra.rebound(results, held_out, partials)
    if study.request.train_scores:
        for candidate, each in zip(study.candidates, partials, strict=True):
            scores = each.stacks["test.training_scores"]
            results += steps.training_results(study, candidate, scores, train_size)
    details = Details(
        estimand=extra.estimand if extra else steps.estimand_of(design, train_size),
        splits=scoring.split_sizes(design),
        baseline=steps.baseline_of_design(study, layout),
        guarantees=vc_guarantees(study, results.estimates),
    )
    results += Results(findings=twin_findings(study, held_out[0]), details=details)
    summary = describe_scores(
        study,
        results,
        "test",
        lambda index, metric: steps.paired_with_guess(study, held_out[index], metric),
    )
    return replace(results, summary=summary)
