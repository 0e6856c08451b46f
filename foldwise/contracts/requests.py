"""What a caller asks for: one request class for each kind of job."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag, TypeAdapter

from foldwise.contracts.base import Input, Name, Scalar, Task
from foldwise.contracts.models import LoggedModel, Model, RetrainedModel
from foldwise.contracts.resampling import Bootstrap, Folds, Retraining, Splitting
from foldwise.contracts.times import Time

IntervalMethod = Literal[
    "auto", "normal", "wilson", "clopper_pearson", "hoeffding", "delong", "delong_logit",
    "percentile", "basic", "standard_error", "bca", "studentized",
    "corrected_t", "conservative_z", "nested_cv",
]  # fmt: skip
ComparisonTest = Literal[
    "auto", "mcnemar", "mcnemar_mid_p", "mcnemar_chi2", "delong", "bootstrap", "permutation",
    "corrected_t", "5x2cv_t", "5x2cv_f", "bayesian",
]  # fmt: skip
TrainSizes = Annotated[
    list[Annotated[int, Field(ge=1, le=10**9)]], Field(min_length=1, max_length=50)
]


class IntervalOptions(Input):
    level: float = Field(default=0.95, ge=0.5, le=0.9999)
    method: IntervalMethod = "auto"
    resamples: int = Field(default=2000, ge=100, le=100_000)
    """For the methods that resample the test rows."""
    precision: float | None = Field(default=None, ge=1e-6, lt=1)
    """A wanted half-width for accuracy. The report says how many test rows guarantee it."""


class Compare(Input):
    baseline: Name | None = None
    """The model that the others are compared with. The first by default."""
    margins: dict[str, Annotated[float, Field(ge=0)]] = {}
    """By metric: how much worse, in its own units, still counts as `non_inferior`."""
    test: ComparisonTest = "auto"


class BaseRequest(Input):
    dataset: Name | None = None
    """The id of an uploaded table. Give this or `data`."""
    data: dict[str, list[Scalar | None]] | None = None
    """A small table, by column, that lives as long as the job."""
    target: Name
    task: Task | None = None
    labels: list[Scalar] | None = None
    """All the classes, if the table may lack some."""
    positive: Scalar | None = None
    group: Name | None = None
    """A column whose equal values mark rows that belong together."""
    time: list[Name] | Name | None = None
    """The columns that order the rows, most significant first."""
    metrics: list[Name] | None = Field(default=None, min_length=1)
    """The first one drives selection and the summary."""
    interval: IntervalOptions = IntervalOptions()
    compare: Compare = Compare()
    seed: int = Field(default=0, ge=0, lt=2**32)
    metadata: dict[Name, Annotated[str, Field(max_length=2000)] | bool | int | float] = Field(
        default={}, max_length=50
    )
    as_of: Time | None = None
    """The time that the result speaks of; now by default. UTC unless it has an offset."""
    webhook: Annotated[str, Field(max_length=2000)] | None = None
    """A URL to call when the job ends, on a host that the operator allows."""


class Sliced(Input):
    slices: list[Name] = []
    """Columns to break the results down by, each separately."""


class FittingRequest(BaseRequest):
    features: list[Name] | None = Field(default=None, min_length=1)
    """By default, every column that has no other role."""
    exclude: list[Name] = []
    fitter: Literal["auto", "sklearn"] = "auto"
    """`sklearn` fits every split from nothing, with scikit-learn itself."""


def _model_form(model: Any) -> str:
    retrained = "runs" in model if isinstance(model, dict) else isinstance(model, RetrainedModel)
    return "RetrainedModel" if retrained else "Model"


DecomposedModel = Annotated[
    Annotated[Model, Tag("Model")] | Annotated[RetrainedModel, Tag("RetrainedModel")],
    Discriminator(_model_form),
]


class DecompositionRequest(FittingRequest, Sliced):
    """Is the loss bias or variance?"""

    kind: Literal["decomposition"]
    models: list[DecomposedModel] = Field(min_length=1)
    resampling: Retraining | None = None
    test_dataset: Name | None = None
    train_sizes: TrainSizes | None = None
    truth: Name | None = None
    """A column with the noise-free target: for two classes, the probability of the positive."""
    noise: Literal["replicates", "neighbours"] | None = None
    """Without `truth`: estimate the noise from rows with equal, or with nearby, features."""


class CrossValidationRequest(FittingRequest, Sliced):
    """How will this procedure do on new rows?"""

    kind: Literal["cross_validation"]
    models: list[Model] = Field(min_length=1)
    resampling: Splitting | None = None
    test_dataset: Name | None = None
    train_scores: bool | None = None
    """Whether to score the training rows too. True by default, except in leave-one-out."""


class BootstrapRequest(FittingRequest):
    """How will this procedure do on new rows, judged by refitting on bootstrap samples?"""

    kind: Literal["bootstrap"]
    models: list[Model] = Field(min_length=1)
    resampling: Bootstrap | None = None


class PredictionsRequest(BaseRequest, Sliced):
    """How good are these logged predictions?"""

    kind: Literal["predictions"]
    models: list[LoggedModel] = Field(min_length=1)


class LearningCurveRequest(FittingRequest):
    """Will more data help?"""

    kind: Literal["learning_curve"]
    models: list[Model] = Field(min_length=1)
    resampling: Splitting | None = None
    test_dataset: Name | None = None
    train_sizes: TrainSizes | None = None
    forecast_sizes: TrainSizes | None = None
    """Sizes to forecast the score at. By default, twice the largest size."""
    goal: float | None = None
    """A wanted value of the first metric. The report says how many rows may reach it."""


class SelectionRequest(FittingRequest):
    """Which candidate is best, and what is its honest score?"""

    kind: Literal["selection"]
    models: list[Model] = Field(min_length=1)
    resampling: Splitting | None = None
    test_dataset: Name | None = None
    method: Literal["nested", "three_way", "bias_corrected"] | None = None
    """`nested` by default; `three_way` with one holdout split or a `test_dataset`."""
    inner_folds: Folds = 5
    rule: Literal["best", "one_standard_error"] = "best"
    simplest: Literal["first", "last"] | None = None
    """For `one_standard_error`: the end of the listed models and grid values that is simplest."""


class PermutationTestRequest(FittingRequest):
    """Is there any signal?"""

    kind: Literal["permutation_test"]
    models: list[Model] = Field(min_length=1)
    resampling: Splitting | None = None
    permutations: int = Field(default=999, ge=19, le=100_000)


AnyRequest = (
    DecompositionRequest
    | CrossValidationRequest
    | BootstrapRequest
    | PredictionsRequest
    | LearningCurveRequest
    | SelectionRequest
    | PermutationTestRequest
)
JobRequest = Annotated[AnyRequest, Field(discriminator="kind")]
REQUEST: TypeAdapter[AnyRequest] = TypeAdapter(JobRequest)
