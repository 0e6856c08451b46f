"""The classes that a request may name. A request's text is looked up here and never imported."""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from typing import Any

from foldwise.contracts.problems import Invalid, suggest

ENTRY_POINT_GROUP = "foldwise.estimators"

_SCIKIT_LEARN = {
    "calibration": "CalibratedClassifierCV",
    "cluster": "FeatureAgglomeration KMeans MiniBatchKMeans",
    "compose": "ColumnTransformer TransformedTargetRegressor",
    "cross_decomposition": "PLSRegression",
    "decomposition": "FactorAnalysis FastICA KernelPCA NMF PCA TruncatedSVD",
    "discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "dummy": "DummyClassifier DummyRegressor",
    "ensemble": """AdaBoostClassifier AdaBoostRegressor BaggingClassifier BaggingRegressor
        ExtraTreesClassifier ExtraTreesRegressor GradientBoostingClassifier
        GradientBoostingRegressor HistGradientBoostingClassifier HistGradientBoostingRegressor
        RandomForestClassifier RandomForestRegressor StackingClassifier StackingRegressor
        VotingClassifier VotingRegressor""",
    "feature_selection": """GenericUnivariateSelect RFE RFECV SelectFdr SelectFpr SelectFromModel
        SelectFwe SelectKBest SelectPercentile SequentialFeatureSelector VarianceThreshold""",
    "gaussian_process": "GaussianProcessClassifier GaussianProcessRegressor",
    "impute": "KNNImputer MissingIndicator SimpleImputer",
    "kernel_approximation": "Nystroem RBFSampler",
    "kernel_ridge": "KernelRidge",
    "linear_model": """ARDRegression BayesianRidge ElasticNet ElasticNetCV GammaRegressor
        HuberRegressor Lars LarsCV Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC
        LinearRegression LogisticRegression LogisticRegressionCV OrthogonalMatchingPursuit
        Perceptron PoissonRegressor QuantileRegressor RANSACRegressor Ridge RidgeClassifier
        RidgeClassifierCV RidgeCV SGDClassifier SGDRegressor TheilSenRegressor TweedieRegressor""",
    "multiclass": "OneVsOneClassifier OneVsRestClassifier",
    "naive_bayes": "BernoulliNB CategoricalNB ComplementNB GaussianNB MultinomialNB",
    "neighbors": """KNeighborsClassifier KNeighborsRegressor NearestCentroid
        RadiusNeighborsClassifier RadiusNeighborsRegressor""",
    "neural_network": "MLPClassifier MLPRegressor",
    "pipeline": "FeatureUnion Pipeline",
    "preprocessing": """Binarizer KBinsDiscretizer MaxAbsScaler MinMaxScaler Normalizer
        OneHotEncoder OrdinalEncoder PolynomialFeatures PowerTransformer QuantileTransformer
        RobustScaler SplineTransformer StandardScaler TargetEncoder""",
    "random_projection": "GaussianRandomProjection SparseRandomProjection",
    "svm": "LinearSVC LinearSVR NuSVC NuSVR SVC SVR",
    "tree": "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier ExtraTreeRegressor",
}
_BUILT_IN = {
    name: f"sklearn.{module}" for module, names in _SCIKIT_LEARN.items() for name in names.split()
}
_EXTRAS = {
    "XGBClassifier": "xgboost",
    "XGBRegressor": "xgboost",
    "LGBMClassifier": "lightgbm",
    "LGBMRegressor": "lightgbm",
}


def names() -> list[str]:
    installed = [name for name, package in _EXTRAS.items() if find_spec(package)]
    return sorted({*_BUILT_IN, *installed, *_added()})


def estimator_class(name: str, pointer: str) -> Any:
    if name in _BUILT_IN:
        return getattr(import_module(_BUILT_IN[name]), name)
    if name in _EXTRAS and find_spec(_EXTRAS[name]):
        return getattr(import_module(_EXTRAS[name]), name)
    if name in _added():
        return _added()[name].load()
    if name in _EXTRAS:
        fix = f"Ask the operator to install foldwise[{_EXTRAS[name]}]."
    else:
        fix = suggest(name, names())
    raise Invalid(pointer, f"{name!r} is not in this service's catalog. {fix}")


@cache
def _added() -> dict[str, Any]:
    """The operator's own estimators, from the packages installed beside Foldwise."""
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}
