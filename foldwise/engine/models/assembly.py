"""A model made to suit the table: its own steps, and default ones wherever it has none."""

from collections.abc import Sequence
from typing import Any

from sklearn.impute import SimpleImputer

from foldwise.engine.data import Data, Feature
from foldwise.engine.fits import Procedure
from foldwise.engine.models import inputs
from foldwise.engine.models.building import Built
from foldwise.engine.models.columns import bind_columns, refuse_lost_columns
from foldwise.engine.models.encoding import DefaultEncoder, levels_of
from foldwise.engine.models.labels import bind_labels
from foldwise.engine.models.nesting import NAMED_LISTS, chain, joined, name_of, walk
from foldwise.engine.models.width import encoded_width

# Dense columns get scikit-learn's exact solvers. Past both of these they cost too much memory.
_SPARSE_ABOVE_LEVELS = 256
_SPARSE_ABOVE_CELLS = 2**24


def assemble(
    built: Built, data: Data, widest: int = 2**31, seen: Sequence[int] | None = None
) -> Procedure:
    """It uses `built` up. `seen` lists the classes of the training set, if that lacks some."""
    classes = data.target.classes
    if classes:
        bind_labels(built, classes, range(len(classes)) if seen is None else seen)
    assembler = _Assembler(built, data.rows)
    steps = assembler.complete(chain(built.estimator), data.features, after=[])
    imputed = [feature for feature in data.features if feature.name in assembler.imputed]
    encoded = [feature for feature in data.features if feature.name in assembler.encoded]
    width = encoded_width(built, steps, data.features, widest)
    return Procedure(steps, assembler.reads_text, imputed, encoded, width)


class _Assembler:
    def __init__(self, built: Built, rows: int) -> None:
        self.built = built
        self.rows = rows
        self.reads_text = False
        self.imputed: set[str] = set()
        self.encoded: set[str] = set()

    def complete(self, own: list[Any], features: Sequence[Feature], after: list[Any]) -> list[Any]:
        """The steps `own`, which get `features` as they are and whose output goes to `after`."""
        text = [feature for feature in features if feature.levels is not None]
        if own:
            bind_columns(self.built, own[0], features)
        if own and _routes_columns(own[0], features):
            self._refuse_lost_columns(own[1:], shifted=False)
            self._complete_within(own[0], features, own[1:] + after)
            return own
        # Passing through a ColumnTransformer loses the column types that boosters split on.
        text_taken = bool(text) and inputs.takes_text(own + after, features)
        text_taken &= bool(own) or any(name_of(step) in inputs.ENCODERS for step in after)
        shifted = bool(text) and not text_taken
        self._refuse_lost_columns(own, shifted)
        refusing = inputs.first_to_refuse_gaps(own + after)
        if text_taken:
            self.reads_text = True
            return self._impute_before(own, refusing, features)
        return self._encode_first(own, features, after, refusing is not None)

    def _complete_within(self, router: Any, features: Sequence[Feature], after: list[Any]) -> None:
        def completed(part: Any, chosen: Sequence[Feature]) -> Any:
            return part if part == "drop" else joined(self.complete(chain(part), chosen, after))

        if name_of(router) == "ColumnTransformer":
            used = {index for _, _, columns in router.transformers for index in columns}
            rest = [feature for index, feature in enumerate(features) if index not in used]
            router.remainder = completed(router.remainder, rest)
            router.transformers = [
                (name, completed(part, [features[index] for index in columns]), columns)
                for name, part, columns in router.transformers
            ]
            return
        for key, value in list(vars(router).items()):
            if key in NAMED_LISTS:
                setattr(router, key, [(name, completed(part, features)) for name, part in value])
            elif key in ("estimator", "regressor"):
                setattr(router, key, completed(value, features))

    def _encode_first(
        self, own: list[Any], features: Sequence[Feature], after: list[Any], refused: bool
    ) -> list[Any]:
        text = [feature for feature in features if feature.levels is not None]
        gappy = [feature for feature in features if feature.has_gaps and feature.levels is None]
        levels = sum(map(levels_of, text))
        compress = levels > _SPARSE_ABOVE_LEVELS and levels * self.rows > _SPARSE_ABOVE_CELLS
        compress = compress and inputs.takes_sparse(own + after)
        # Estimators that take gaps do so only in a dense matrix.
        impute = bool(gappy) and (refused or (compress and not _has_imputer(own + after)))
        if not text and not impute:
            return own
        self.encoded.update(feature.name for feature in text)
        self.imputed.update(feature.name for feature in gappy if impute)
        return [DefaultEncoder(features, impute, compress), *own]

    def _impute_before(
        self, own: list[Any], refusing: int | None, features: Sequence[Feature]
    ) -> list[Any]:
        """The model encodes its own text, so gaps can only be filled once that is done."""
        gappy = [feature.name for feature in features if feature.has_gaps]
        if refusing is None or not gappy:
            return own
        self.imputed.update(gappy)
        return [*own[:refusing], SimpleImputer(), *own[refusing:]]

    def _refuse_lost_columns(self, steps: list[Any], shifted: bool) -> None:
        for step in steps:
            for part in walk(step):
                refuse_lost_columns(self.built, part, shifted)


def _routes_columns(step: Any, features: Sequence[Feature]) -> bool:
    """Whether different parts of this step need different things done to the columns."""
    if name_of(step) == "ColumnTransformer":
        return True
    has_text = any(feature.levels is not None for feature in features)
    return any(
        (has_text and inputs.takes_text(steps, features)) or _routes_columns(steps[0], features)
        for steps in map(chain, inputs.members(step))
        if steps
    )


def _has_imputer(steps: list[Any]) -> bool:
    return any(name_of(step) == "SimpleImputer" for step in steps)
