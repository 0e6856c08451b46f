"""What every report has beside its kind's results: provenance, and the fate of its fits."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

from foldwise.contracts.findings import Finding, warning
from foldwise.contracts.problems import Invalid
from foldwise.contracts.reports import Provenance
from foldwise.engine import models
from foldwise.engine.partials import Collected
from foldwise.engine.study import Study

LIBRARIES = ("foldwise", "scikit-learn", "numpy", "scipy", "numba")


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def check_some_fit_worked(collected: Mapping[int, Collected]) -> None:
    errors = _total(each.errors for each in collected.values())
    if errors and errors.total() == _total(each.fitters for each in collected.values()).total():
        raise Invalid("/models", f"All {errors.total():,} fits failed. {_commonest(errors)}")


def fit_findings(study: Study[Any], collected: Mapping[int, Collected]) -> list[Finding]:
    findings = []
    for model in study.request.models:
        own = [
            collected[index]
            for index, candidate in enumerate(study.candidates)
            if candidate.name == model.name
        ]
        fits = _total(each.fitters for each in own).total()
        if errors := _total(each.errors for each in own):
            message = (
                f"{errors.total():,} of {fits:,} fits of {model.name} failed and were left out."
            )
            findings.append(warning("failed_fits", f"{message} {_commonest(errors)}"))
        findings += _once_each(model.name, _total(each.findings for each in own), fits)
    return findings


def _once_each(name: str, tally: Counter[str], fits: int) -> list[Finding]:
    by_code: dict[str, Counter[Finding]] = {}
    for document, count in sorted(tally.items()):
        finding = Finding.model_validate_json(document)
        by_code.setdefault(finding.code, Counter())[finding] += count
    findings = []
    for alike in by_code.values():
        [(finding, _)] = alike.most_common(1)
        named = finding.message if name in finding.message else f"{name}: {finding.message}"
        share = "" if alike.total() >= fits else f" (In {alike.total():,} of {fits:,} fits.)"
        findings.append(finding.model_copy(update={"message": named + share}))
    return findings


def provenance(
    study: Study[Any], request: Any, collected: Mapping[int, Collected], seconds: float
) -> Provenance:
    fitters = _total(each.fitters for each in collected.values())
    preprocessing: dict[str, list[str]] = {}
    for candidate in study.trainable.values():
        added = preprocessing.get(candidate.name, []) + models.preprocessing(candidate.procedure)
        preprocessing[candidate.name] = list(dict.fromkeys(added))
    return Provenance(
        request=request.model_copy(update={"data": None}),
        dataset_sha256=study.table.sha256,
        test_dataset_sha256=study.test_table.sha256 if study.test_table else None,
        versions=versions(),
        fitter="+".join(sorted(fitters)) or None,
        preprocessing=preprocessing,
        rows_used=study.data.rows,
        rows_dropped=study.data.dropped,
        fits=fitters.total(),
        failed_fits=_total(each.errors for each in collected.values()).total(),
        seconds=round(seconds, 4),
    )


def _total(tallies: Iterable[Counter[str]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for tally in tallies:
        total.update(tally)
    return total


def _commonest(errors: Counter[str]) -> str:
    return max(sorted(errors), key=errors.__getitem__)
