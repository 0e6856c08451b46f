"""The target: whether it holds numbers or classes, which classes, and which is positive."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.contracts.base import Scalar, Task
from foldwise.contracts.datasets import Column
from foldwise.contracts.findings import Finding, info, warning
from foldwise.contracts.limits import Limits
from foldwise.contracts.models import Model
from foldwise.contracts.problems import Invalid, suggest
from foldwise.contracts.requests import AnyRequest
from foldwise.engine import columns, models
from foldwise.engine.arrays import Mask
from foldwise.engine.columns import label_index, label_key, text_of
from foldwise.engine.outcomes import Target
from foldwise.engine.prose import listed
from foldwise.engine.roles import runs_of
from foldwise.engine.table import Table

# Negative, then positive: the pairs of labels that say which is which.
CONVENTIONS = (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"))
FEW_VALUES = 20
# The variance of a squared error is a fourth power, which must not overflow.
LARGEST_TARGET = 1e60


@dataclass(frozen=True, eq=False)
class TargetColumn:
    target: Target
    """For the rows that have one."""
    present: Mask
    """Over the rows of all the tables, end to end."""
    findings: list[Finding]


def read_target(request: AnyRequest, tables: Sequence[Table], limits: Limits) -> TargetColumn:
    column = tables[0].column(request.target, "/target")
    if column.distinct == 0:
        raise Invalid("/target", f"Every value of {column.name!r} is missing.")
    task, findings = _task(request, tables[0], column)
    if task == "regression":
        return _read_numbers(request, tables, findings)
    return _read_classes(request, tables, limits)


def _task(request: AnyRequest, table: Table, column: Column) -> tuple[Task, list[Finding]]:
    task = request.task
    for index, model in enumerate(request.models):
        if isinstance(model, Model):
            own = models.task_of(model, f"/models/{index}")
            if task not in (None, own):
                raise Invalid(
                    f"/models/{index}/estimator",
                    f"{model.estimator} is for {own}, but this job is {task}. "
                    "All the models of a job, and `task`, must agree.",
                )
            task = own
    return (task, []) if task else _task_of_logged(request, table, column)


def _task_of_logged(
    request: AnyRequest, table: Table, column: Column
) -> tuple[Task, list[Finding]]:
    ranked = any(run.probabilities or getattr(run, "score", None) for _, run in runs_of(request))
    named = request.labels is not None or request.positive is not None
    if ranked or named or column.type == "text" or column.distinct == 2:
        return "classification", []
    if column.distinct > FEW_VALUES:
        return "regression", []
    values = _distinct_numbers(table, column)
    if set(values) <= {0, 1}:
        return "classification", []
    if not all(value.is_integer() for value in values):
        return "regression", []
    message = (
        f"{column.name!r} has only {len(values)} whole values and was scored as a number. "
        "If they are classes, set `task` to `classification`."
    )
    return "regression", [warning("few_target_values", message)]


def _distinct_numbers(table: Table, column: Column) -> list[float]:
    values = np.unique(columns.numbers(table, column))
    return [float(value) for value in values[~np.isnan(values)]]


def _read_numbers(
    request: AnyRequest, tables: Sequence[Table], findings: list[Finding]
) -> TargetColumn:
    column = tables[0].column(request.target, "/target")
    if column.type != "number":
        raise Invalid(
            "/target",
            f"Regression needs numbers, but {column.name!r} holds {column.type}. "
            "Use a classifier, or another target.",
        )
    for field in ("labels", "positive"):
        if getattr(request, field) is not None:
            raise Invalid(f"/{field}", f"`{field}` is for classes, and this job is regression.")
    values = np.concatenate(
        [columns.numbers(table, table.column(column.name, "/target")) for table in tables]
    )
    present = ~np.isnan(values)
    if (largest := np.abs(values[present]).max()) > LARGEST_TARGET:
        raise Invalid(
            "/target",
            f"{column.name!r} reaches {largest:g}, and squared errors overflow past "
            f"{LARGEST_TARGET:g}. Rescale it or, if that value marks a gap, list it in `missing`.",
        )
    return TargetColumn(Target(values[present]), present, findings)


def _read_classes(request: AnyRequest, tables: Sequence[Table], limits: Limits) -> TargetColumn:
    parts = [_labels_in(table, request.target, "/target", limits) for table in tables]
    tested = [name for part in parts[1:] for name in part.names]
    if request.labels is None:
        _check_same_vocabulary(tested, parts[0].names, "/test_dataset", "The test dataset")
    seen = _with_labels(parts[0].names, tested)
    classes, findings = _all_classes(request, tables[0], seen, limits)
    # The -1 at the end of each lookup keeps a gap, whose code is -1, a gap.
    lookups = [[*(label_index(classes, name) for name in part.names), -1] for part in parts]
    codes = np.concatenate(
        [
            np.array(lookup, np.int32)[part.codes]
            for lookup, part in zip(lookups, parts, strict=True)
        ]
    )
    present = codes >= 0
    counts = np.bincount(codes[present], minlength=len(classes))
    positive, chosen = _positive(request, classes, counts.tolist())
    return TargetColumn(Target(codes[present], classes, positive), present, findings + chosen)


def _labels_in(table: Table, name: str, pointer: str, limits: Limits) -> columns.Categories:
    column = table.column(name, pointer)
    fix = "If it holds amounts, use regression; if probabilities, name it in `probabilities`."
    if column.distinct > limits.max_classes:
        raise Invalid(
            pointer,
            f"{column.name!r} has {column.distinct:,} distinct values, and the limit max_classes "
            f"is {limits.max_classes:,}. {fix}",
        )
    many_numbers = column.type == "number" and column.distinct > FEW_VALUES
    if many_numbers and not all(value.is_integer() for value in _distinct_numbers(table, column)):
        raise Invalid(pointer, f"{column.name!r} holds fractions, which are not classes. {fix}")
    labels = columns.categories(table, column)
    spellings: dict[str, str] = {}
    for label in labels.names:
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            raise Invalid(
                pointer,
                f"{column.name!r} has the labels {other!r} and {label!r}, which differ only in "
                "letter case. Spell them alike if they are one class, or rename one.",
            )
    return labels


def _with_labels(classes: Sequence[str], labels: Sequence[Scalar]) -> list[str]:
    joined = list(classes)
    for label in labels:
        if label_index(joined, label) is None:
            joined.append(text_of(label))
    return joined


def _all_classes(
    request: AnyRequest, table: Table, seen: list[str], limits: Limits
) -> tuple[tuple[str, ...], list[Finding]]:
    findings = []
    if request.labels is not None:
        classes = _declared(seen, request.labels, limits)
    else:
        classes = _with_labels(seen, _logged_labels(request, table, seen, limits))
        if len(seen) > 1 and (extra := classes[len(seen) :]):
            message = f"No row has the class {listed(extra)}, which a model predicts."
            findings.append(warning("unseen_label", message))
    if len(seen) == 1 and any(isinstance(model, Model) for model in request.models):
        raise Invalid("/target", f"Every row has the class {seen[0]!r}, so nothing can be learnt.")
    if len(classes) == 1:
        classes = _with_other_class(classes[0], request.positive)
    numeric = table.column(request.target, "/target").type == "number"
    if numeric and all(isinstance(label_key(name), float) for name in classes):
        return tuple(sorted(classes, key=float)), findings
    return tuple(sorted(classes)), findings


def _declared(seen: list[str], labels: list[Scalar], limits: Limits) -> list[str]:
    if len(labels) > limits.max_classes:
        raise Invalid("/labels", f"The limit max_classes is {limits.max_classes:,}.")
    declared = [text_of(label) for label in labels]
    if lacking := [name for name in seen if label_index(declared, name) is None]:
        raise Invalid("/labels", f"The target has {listed(lacking)}. List every class in `labels`.")
    return _with_labels(seen, labels)


def _logged_labels(request: AnyRequest, table: Table, seen: list[str], limits: Limits) -> list[str]:
    labels: list[str] = []
    for pointer, run in runs_of(request):
        named = list(run.probabilities or {})
        _check_same_vocabulary(named, seen, f"{pointer}/probabilities")
        labels += named
        if run.prediction:
            predicted = _labels_in(table, run.prediction, f"{pointer}/prediction", limits).names
            _check_same_vocabulary(predicted, seen, f"{pointer}/prediction")
            labels += predicted
    return labels


def _check_same_vocabulary(
    labels: Sequence[str], seen: Sequence[str], pointer: str, holder: str = "This model"
) -> None:
    """Labels coded 0/1 for a yes/no target would otherwise all count as wrong."""
    unknown = [label for label in labels if label_index(seen, label) is None]
    if unknown and len(seen) > 1 and (len(unknown) == len(labels) or len(seen) == 2 == len(labels)):
        raise Invalid(
            pointer,
            f"{holder} has {listed(unknown)}, but the target has {listed(seen)}. Spell the classes "
            "alike, list them all in `labels`, or use regression if they are amounts.",
        )


def _with_other_class(only: str, positive: Scalar | None) -> list[str]:
    """A batch of predictions may hold one class of two."""
    if positive is not None and label_index([only], positive) is None:
        return [only, text_of(positive)]
    for pair in CONVENTIONS:
        if label_key(only) in map(label_key, pair):
            return _with_labels([only], pair)
    raise Invalid("/labels", f"The table has only the class {only!r}. List them all in `labels`.")


def _positive(
    request: AnyRequest, classes: tuple[str, ...], counts: list[int]
) -> tuple[int | None, list[Finding]]:
    if len(classes) > 2:
        if request.positive is not None:
            raise Invalid(
                "/positive",
                f"`positive` is for two classes, and there are {len(classes)}: {listed(classes)}.",
            )
        return None, []
    usual = _conventional_positive(classes)
    rarer = int(counts[1] <= counts[0])
    if request.positive is not None:
        if (positive := label_index(classes, request.positive)) is None:
            given = text_of(request.positive)
            raise Invalid("/positive", f"{given!r} is not a class. {suggest(given, classes)}")
    elif usual is None and request.kind == "predictions":
        raise Invalid(
            "/positive",
            f"The labels do not say which class is positive. Set `positive` to {classes[0]!r} or "
            f"{classes[1]!r}.",
        )
    else:
        positive = rarer if usual is None else usual
    if usual is not None or positive != rarer or request.kind == "predictions":
        return positive, []
    message = f"The positive class is {classes[rarer]!r}, the rarer of the two."
    return positive, [info("positive_class", message)]


def _conventional_positive(classes: tuple[str, ...]) -> int | None:
    for negative, positive in CONVENTIONS:
        if (
            label_index(classes, negative) is not None
            and label_index(classes, positive) is not None
        ):
            return label_index(classes, positive)
    return None
