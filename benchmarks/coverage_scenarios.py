"""The scenarios of the coverage study. One that a default fails stays in the list."""

from dataclasses import dataclass, replace
from typing import Any

from benchmarks.coverage_populations import LEARNERS, POPULATIONS, Learner, Population

CLASS_METRICS = (
    "accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc",
    "roc_auc", "average_precision", "log_loss", "brier",
)  # fmt: skip
MAIN_CLASS_METRICS = ("accuracy", "f1", "roc_auc", "brier")
NUMBER_METRICS = ("rmse", "mae", "r2")


@dataclass(frozen=True)
class Design:
    request: dict[str, Any]
    class_metrics: tuple[str, ...] = CLASS_METRICS
    number_metrics: tuple[str, ...] = NUMBER_METRICS
    widest: float = 1.5
    """The target for the median width, as a multiple of the ideal one."""

    def asking(self, **fields: Any) -> "Design":
        return replace(self, request=self.request | fields)


def _split_by(**resampling: Any) -> dict[str, Any]:
    request = {"kind": "cross_validation", "train_scores": False}
    return request | ({"resampling": resampling} if resampling else {})


DESIGNS = {
    "predictions": Design({"kind": "predictions"}),
    "calibration": Design({"kind": "predictions"}, ("calibration_slope", "calibration_intercept")),
    "holdout": Design(_split_by(scheme="holdout")),
    "k-fold": Design(_split_by()),
    "one k-fold": Design(_split_by(scheme="kfold", folds=10)),
    "repeated holdout": Design(_split_by(scheme="holdout", repeats=25)),
    "leave-one-out": Design(_split_by(scheme="leave_one_out")),
    "forward": Design(_split_by(scheme="forward")),
    "nested selection": Design({"kind": "selection"}, ("accuracy", "brier")),
    "learning curve": Design({"kind": "learning_curve"}, ("accuracy", "roc_auc"), ("rmse",)),
    "bootstrap": Design({"kind": "bootstrap"}, MAIN_CLASS_METRICS, widest=2.5),
    "decomposition": Design(
        {"kind": "decomposition", "truth": "signal"}, ("error_rate", "brier"), ("mse",), 2.5
    ),
}
DESIGNS |= {
    "disjoint decomposition": DESIGNS["decomposition"].asking(
        resampling={"scheme": "disjoint", "train_size": 40}
    ),
    "bootstrap decomposition": DESIGNS["decomposition"].asking(resampling={"scheme": "bootstrap"}),
    **{
        f"sliced {name}": DESIGNS[name].asking(slices=["part"])
        for name in ("predictions", "k-fold", "decomposition")
    },
}


@dataclass(frozen=True)
class Scenario:
    design_name: str
    population_name: str
    rows: int
    learner_name: str
    draws: int = 400
    rival: Learner | None = None
    """In a null scenario: another learner that is exactly as good on the `tied` metrics."""
    rival_name: str = ""
    tied: tuple[str, ...] = ()
    test_rows: int = 0
    """In a `test_dataset`."""

    @property
    def name(self) -> str:
        learners = " v ".join(filter(None, [self.learner_name, self.rival_name]))
        rows = f"{self.rows} + {self.test_rows}" if self.test_rows else self.rows
        return f"{self.design_name}, {self.population_name}, {rows}, {learners}"

    @property
    def design(self) -> Design:
        return DESIGNS[self.design_name]

    @property
    def logged(self) -> bool:
        return self.design.request["kind"] == "predictions"

    @property
    def population(self) -> Population:
        return POPULATIONS[self.population_name]

    @property
    def learners(self) -> list[Learner]:
        return [LEARNERS[self.learner_name], *([self.rival] if self.rival else [])]

    @property
    def metrics(self) -> tuple[str, ...]:
        classes, design = self.population.classes, self.design
        return self.tied or (design.class_metrics if classes else design.number_metrics)

    @property
    def least_coverage(self) -> float:
        return 0.85 if self.population_name == "skewed" and self.rows < 100 else 0.90


INTERVALS = [
    Scenario("predictions", "balanced", 30, "linear"),
    Scenario("predictions", "balanced", 1000, "pruned-tree"),
    Scenario("predictions", "rare", 200, "linear"),
    Scenario("predictions", "rare", 5000, "neighbours", 200),
    Scenario("predictions", "near-perfect", 100, "linear"),
    Scenario("predictions", "grouped-classes", 150, "linear"),
    Scenario("predictions", "normal", 30, "linear"),
    Scenario("predictions", "skewed", 30, "linear"),
    Scenario("predictions", "skewed", 300, "neighbours"),
    Scenario("predictions", "grouped", 100, "linear"),
    Scenario("predictions", "one-class-groups", 60, "linear"),
    Scenario("calibration", "balanced", 30, "linear"),
    Scenario("calibration", "balanced", 300, "linear"),
    Scenario("calibration", "rare", 200, "linear"),
    Scenario("calibration", "near-perfect", 300, "linear"),
    Scenario("holdout", "balanced", 150, "linear"),
    Scenario("holdout", "rare", 1000, "linear", 200),
    Scenario("holdout", "skewed", 500, "linear"),
    Scenario("k-fold", "balanced", 30, "linear"),
    Scenario("k-fold", "balanced", 200, "neighbours"),
    Scenario("k-fold", "balanced", 300, "tree"),
    Scenario("k-fold", "rare", 200, "linear"),
    Scenario("k-fold", "rare", 1000, "pruned-tree", 200),
    Scenario("k-fold", "near-perfect", 100, "linear"),
    Scenario("k-fold", "grouped-classes", 200, "linear"),
    Scenario("k-fold", "normal", 30, "linear"),
    Scenario("k-fold", "normal", 100, "tree"),
    Scenario("k-fold", "skewed", 50, "linear"),
    Scenario("k-fold", "skewed", 300, "neighbours"),
    Scenario("k-fold", "skewed", 5000, "linear", 200),
    Scenario("k-fold", "grouped", 80, "linear"),
    Scenario("k-fold", "grouped", 300, "pruned-tree"),
    Scenario("one k-fold", "rare", 5000, "linear", 200),
    Scenario("one k-fold", "normal", 2000, "pruned-tree", 200),
    Scenario("repeated holdout", "balanced", 100, "pruned-tree"),
    Scenario("repeated holdout", "rare", 400, "linear"),
    Scenario("repeated holdout", "skewed", 100, "linear"),
    Scenario("leave-one-out", "balanced", 60, "linear"),
    Scenario("leave-one-out", "balanced", 100, "tree"),
    Scenario("leave-one-out", "normal", 100, "pruned-tree"),
    Scenario("leave-one-out", "normal", 100, "neighbours"),
    Scenario("leave-one-out", "skewed", 50, "linear"),
    Scenario("leave-one-out", "grouped", 120, "linear"),
    Scenario("forward", "serial", 120, "linear"),
    Scenario("forward", "serial", 600, "pruned-tree"),
    Scenario("forward", "serial-classes", 300, "linear"),
    Scenario("nested selection", "balanced", 80, "tuned-neighbours", 100),
    Scenario("nested selection", "skewed", 60, "tuned-ridge", 200),
    Scenario("nested selection", "normal", 150, "tuned-tree", 100),
    Scenario("learning curve", "balanced", 150, "linear", 100),
    Scenario("learning curve", "normal", 200, "pruned-tree", 200),
    Scenario("bootstrap", "balanced", 60, "tree", 200),
    Scenario("bootstrap", "rare", 300, "linear", 100),
    Scenario("bootstrap", "skewed", 50, "linear", 200),
    Scenario("bootstrap", "normal", 150, "neighbours", 200),
    Scenario("decomposition", "normal", 100, "linear", 200),
    Scenario("decomposition", "skewed", 60, "neighbours", 200),
    Scenario("decomposition", "normal", 1000, "tree", 200),
    Scenario("decomposition", "grouped", 300, "linear", 200),
    Scenario("decomposition", "balanced", 200, "pruned-tree", 200),
    Scenario("decomposition", "rare", 500, "linear", 200),
    Scenario("decomposition", "normal", 100, "linear", 200, test_rows=2000),
    Scenario("decomposition", "normal", 400, "linear", 200, test_rows=40),
    Scenario("decomposition", "normal", 200, "stiff", 200, test_rows=2000),
    Scenario("disjoint decomposition", "normal", 200, "neighbours", 200, test_rows=1000),
    Scenario("bootstrap decomposition", "normal", 100, "stiff", 200, test_rows=1000),
    Scenario("bootstrap decomposition", "skewed", 100, "pruned-tree", 200),
    Scenario("decomposition", "normal", 100, "tree", 200, test_rows=2000),
    Scenario("decomposition", "skewed", 60, "neighbours", 200, test_rows=1000),
    Scenario("decomposition", "skewed", 200, "pruned-tree", 200, test_rows=100),
    Scenario("decomposition", "grouped", 200, "linear", 200, test_rows=1000),
    Scenario("decomposition", "balanced", 100, "pruned-tree", 200, test_rows=2000),
    Scenario("decomposition", "rare", 400, "linear", 200, test_rows=2000),
    Scenario("predictions", "three-classes", 30, "linear"),
    Scenario("predictions", "three-classes", 500, "pruned-tree"),
    Scenario("predictions", "five-classes", 100, "linear"),
    Scenario("predictions", "five-classes", 1000, "neighbours"),
    Scenario("k-fold", "three-classes", 60, "neighbours", 200),
    Scenario("k-fold", "five-classes", 300, "linear", 200),
    Scenario("decomposition", "three-classes", 200, "pruned-tree", 200),
    Scenario("sliced predictions", "balanced", 200, "linear"),
    Scenario("sliced predictions", "skewed", 200, "linear"),
    Scenario("sliced predictions", "grouped", 300, "linear"),
    Scenario("sliced k-fold", "balanced", 200, "linear", 200),
    Scenario("sliced k-fold", "skewed", 200, "neighbours", 200),
    Scenario("sliced decomposition", "normal", 200, "linear", 200),
]


def _null(
    design: str, population: str, rows: int, pair: str, *tied: str, draws: int = 400
) -> Scenario:
    first, second = pair.split(" v ")
    return Scenario(design, population, rows, first, draws, LEARNERS[second], second, tied)


def _matched(
    design: str, population: str, rows: int, learner: str, metric: str, **penalty: float
) -> Scenario:
    """Against a linear model whose penalty was solved for, so that the true scores are equal."""
    rival = replace(LEARNERS["linear"], params=penalty)
    return Scenario(design, population, rows, learner, 400, rival, "shrunken", (metric,))


MIRRORED = "first-feature v second-feature"
NULLS = [
    _null("predictions", "balanced", 50, MIRRORED, "accuracy", "roc_auc", draws=2000),
    _null(
        "predictions", "rare", 400, MIRRORED, "roc_auc", "average_precision", "brier", draws=2000
    ),
    _null("predictions", "skewed", 400, MIRRORED, "rmse", "mae", draws=2000),
    _null("predictions", "grouped-classes", 400, MIRRORED, "accuracy", "f1", "roc_auc", draws=2000),
    _null("k-fold", "no-signal", 100, "linear v neighbours", "accuracy", "roc_auc"),
    _null("one k-fold", "no-signal", 300, "linear v pruned-tree", "accuracy", "roc_auc"),
    _null("repeated holdout", "no-signal", 100, "neighbours v tree", "accuracy"),
    _null("leave-one-out", "no-signal", 60, "linear v pruned-tree", "accuracy"),
    _null("bootstrap", "no-signal", 60, "linear v tree", "accuracy", draws=100),
    _null("decomposition", "no-signal", 100, "linear v tree", "error_rate", draws=200),
    _matched("k-fold", "skewed", 100, "neighbours", "rmse", alpha=61.8),
    _matched("k-fold", "normal", 50, "linear", "rmse", alpha=3.99),
    _matched("k-fold", "grouped", 150, "pruned-tree", "rmse", alpha=199.3),
    _matched("forward", "serial", 300, "neighbours", "rmse", alpha=69.5),
]
SCENARIOS = INTERVALS + NULLS
BY_NAME = {scenario.name: scenario for scenario in SCENARIOS}
