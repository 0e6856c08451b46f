"""The fitter for any model: repeat rows by their counts, and call scikit-learn."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold

from foldwise.contracts.findings import Finding
from foldwise.engine.arrays import Array, Ints
from foldwise.engine.data import Data
from foldwise.engine.fits import Candidate, Fit, Split
from foldwise.engine.fitting import inner_splits, notices, reading
from foldwise.engine.fitting.predictions import is_finite
from foldwise.engine.models.assembly import Procedure, assemble
from foldwise.engine.models.encoding import as_frame
from foldwise.engine.models.nesting import name_of, walk
from foldwise.engine.outcomes import Outputs, Prediction

NAME = "sklearn"


class General:
    """Fits one candidate. Rows reach it in table order, so a user can reproduce every number."""

    def __init__(self, data: Data, candidate: Candidate) -> None:
        self.data = data
        self.candidate = candidate

    @cached_property
    def procedure(self) -> Procedure:
        return assemble(self.candidate, self.data)

    def fit_predict(self, split: Split, outputs: Outputs) -> Fit:
        findings: list[Finding] = []
        # Parameters were checked at submission, and checking again costs as much as a small fit.
        with notices.catching() as caught, config_context(skip_parameter_validation=True):
            try:
                prediction = self._predict(split, outputs & self.candidate.outputs, findings)
            except MemoryError:
                raise
            except Exception as error:
                return Fit(None, NAME, f"{type(error).__name__}: {notices.first_lines(error)}")
        findings += notices.findings_from(caught, self.candidate.name, self.procedure.steps)
        if not is_finite(prediction):
            return Fit(None, NAME, "The model predicted NaN or infinity.", tuple(findings))
        return Fit(prediction, NAME, None, tuple(findings))

    def _predict(self, split: Split, outputs: Outputs, findings: list[Finding]) -> Prediction:
        target = self.data.target
        train = np.repeat(np.arange(len(split.counts)), split.counts)
        labels = target.values[train if split.label_order is None else split.label_order[train]]
        if not target.classes:
            final, rows = self._fit(self.procedure, train, labels, split, findings)
            return reading.read_numbers(final, rows, outputs)
        seen, procedure = np.flatnonzero(np.bincount(labels)), self.procedure
        if len(seen) == 1 and getattr(procedure.steps[-1], "strategy", None) != "constant":
            findings.append(notices.one_class(self.candidate.name))
            size = len(split.predict)
            return reading.only_class(procedure.steps[-1], size, outputs, int(seen[0]), target)
        if len(seen) < len(target.classes):
            # Boosters insist on classes numbered without holes.
            labels = np.searchsorted(seen, labels)
            procedure = assemble(self.candidate, self.data, seen=seen.tolist())
        final, rows = self._fit(procedure, train, labels, split, findings)
        return reading.read_classes(final, rows, outputs, seen, target)

    def _fit(
        self,
        procedure: Procedure,
        train: Ints,
        labels: Array,
        split: Split,
        findings: list[Finding],
    ) -> tuple[Any, Any]:
        """The fitted last estimator, and the rows to predict as its steps transform them."""
        steps = [clone(step) for step in procedure.steps]
        findings += inner_splits.protect(steps, self.data, train, labels)
        _seed(steps, split, classify=bool(self.data.target.classes))
        *transformers, final = steps
        rows = self._take(train)
        for step in transformers:
            rows = step.fit_transform(rows, labels)
        final.fit(rows, labels)
        rows = self._take(split.predict)
        for step in transformers:
            rows = step.transform(rows)
        return final, rows

    def _take(self, rows: Ints) -> Any:
        matrix = self.data.matrix.take(rows, axis=0)
        return as_frame(matrix, self.data.features) if self.procedure.reads_text else matrix


def _seed(steps: Sequence[Any], split: Split, classify: bool) -> None:
    """The last estimator gets the split's seed, and each other part one of its own after that."""
    parts = [part for step in reversed(steps) for part in walk(step)]
    for offset, part in enumerate(parts):
        if getattr(part, "random_state", 0) is None:
            part.random_state = split.seed + offset
        elif name_of(part) == "TargetEncoder" and _shuffles_unseeded(part):
            folds = StratifiedKFold if classify else KFold
            part.cv = folds(part.cv, shuffle=True, random_state=split.seed + offset)
        elif getattr(getattr(part, "score_func", None), "__name__", "").startswith("mutual_info"):
            part.score_func = partial(part.score_func, random_state=split.seed + offset)


def _shuffles_unseeded(encoder: Any) -> bool:
    seedless = encoder.random_state == "deprecated" and encoder.shuffle is not False
    return seedless and isinstance(encoder.cv, int)
