"""The client: one method for each kind of job."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from foldwise.client import options as fields
from foldwise.client.estimators import Models, declare_all
from foldwise.client.options import Source
from foldwise.client.report import Report
from foldwise.client.resources import Resources
from foldwise.contracts.datasets import Dataset


class Client(Resources):
    """A connection to a Foldwise service.

    Each analysis takes a table (a path, a pandas, polars or Arrow table, a dict of columns, or an
    uploaded dataset), runs one job and returns its report. `models` is a list, or a dict by name,
    of scikit-learn objects, class names or declarative models.
    """

    def decompose(
        self, table: Source, *, target: str, models: Models, **options: Unpack[fields.Decomposition]
    ) -> Report:
        """Is the loss bias or variance?"""
        return self._analyse("decomposition", table, target, models, options)

    def cross_validate(
        self,
        table: Source,
        *,
        target: str,
        models: Models,
        **options: Unpack[fields.CrossValidation],
    ) -> Report:
        """How will each model do on new rows?"""
        return self._analyse("cross_validation", table, target, models, options)

    def bootstrap(
        self, table: Source, *, target: str, models: Models, **options: Unpack[fields.Fitting]
    ) -> Report:
        """How will each model do on new rows, judged by refitting on bootstrap samples?"""
        return self._analyse("bootstrap", table, target, models, options)

    def score(
        self, table: Source, *, target: str, models: Models, **options: Unpack[fields.Predictions]
    ) -> Report:
        """How good are these logged predictions? A model is a column's name, or a dict of them."""
        return self._analyse("predictions", table, target, models, options)

    def learning_curve(
        self, table: Source, *, target: str, models: Models, **options: Unpack[fields.LearningCurve]
    ) -> Report:
        """Will more data help?"""
        return self._analyse("learning_curve", table, target, models, options)

    def select(
        self, table: Source, *, target: str, models: Models, **options: Unpack[fields.Selection]
    ) -> Report:
        """Which candidate is best, and what is its honest score?"""
        return self._analyse("selection", table, target, models, options)

    def permutation_test(
        self,
        table: Source,
        *,
        target: str,
        models: Models,
        **options: Unpack[fields.PermutationTest],
    ) -> Report:
        """Is there any signal?"""
        return self._analyse("permutation_test", table, target, models, options)

    def _analyse(
        self, kind: str, table: Source, target: str, models: Models, options: Mapping[str, Any]
    ) -> Report:
        declared = declare_all(models, "prediction" if kind == "predictions" else "estimator")
        request = {"kind": kind, "target": target, "models": declared, **options}
        request["dataset"] = self._dataset_id(table)
        if options.get("test_dataset") is not None:
            request["test_dataset"] = self._dataset_id(options["test_dataset"])
        return self.run(request)

    def _dataset_id(self, source: Source) -> str:
        if isinstance(source, Dataset):
            return source.id
        if isinstance(source, str) and is_dataset_id(source):
            return source
        return self.upload(source, reuse=True).id


def is_dataset_id(text: str) -> bool:
    return text.startswith("ds_") and text.isidentifier() and not Path(text).is_file()
