"""Run the data checks on a table, without fitting anything."""

from foldwise.contracts.limits import Limits
from foldwise.contracts.requests import REQUEST
from foldwise.engine import checks
from foldwise.engine.preparing import make_study
from tests.support.engine import table


def study_of(source, target="y", regression=False, test=None, **fields):
    model = {"estimator": "DummyRegressor" if regression else "DummyClassifier"}
    request = {"kind": "cross_validation", "dataset": "d", "target": target, "models": [model]}
    request |= fields | ({"test_dataset": "test"} if test else {})
    return make_study(REQUEST.validate_python(request), table(source), table(test), Limits())


def findings(source, *arguments, shuffled=True, **fields):
    """The message of each finding, by its code."""
    study = study_of(source, *arguments, **fields)
    return {each.code: each.message for each in checks.data_findings(study, shuffled)}


def named(matrix, prefix="x"):
    return {f"{prefix}{at}": column for at, column in enumerate(matrix.T)}


def take(columns, rows):
    return {name: values[rows] for name, values in columns.items()}
