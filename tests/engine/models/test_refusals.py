import numpy as np
import pytest

from foldwise.contracts.problems import Invalid
from tests.support.fitting import checked, make_data

COLUMNS = {"age": np.arange(6.0), "height": np.arange(6.0), "town": np.array(list("aabbcc"))}
DATA = make_data(COLUMNS, [0, 1, 2] * 2, ["-1", "+1", "7"])


def spec(name, /, **params):
    return {"estimator": name, "params": params}


def behind(*steps):
    return {"estimator": "SVC", "steps": list(steps)}


def grid(key, values, **model):
    return {"estimator": "SVC", "grid": {key: values}} | model


def columns(selection):
    return spec("ColumnTransformer", transformers=[["a", "passthrough", selection]])


SCALER = spec("StandardScaler")
REFUSALS = [
    (spec("LogisticRegresion"), "/estimator", "Did you mean 'LogisticRegression'?"),
    (spec("os.system"), "/estimator", "not in this service's catalog"),
    (spec("FunctionTransformer"), "/estimator", "not in this service's catalog"),
    (SCALER, "/estimator", "Put it in `steps`"),
    (behind(spec("Ridge")), "/steps/0/estimator", "not a transformer"),
    (behind(SCALER, spec("PCAA")), "/steps/1/estimator", "'PCA'"),
    (spec("SVC", gama=1), "/params/gama", "Did you mean 'gamma'?"),
    (spec("SVC", **{"a/b": 1}), "/params/a~1b", "no parameter"),
    (spec("SVC", C=-1), "/params/C", "C = -1, which must be a float in the range (0.0, inf]"),
    (spec("SVC", C=True), "/params/C", "must be a float"),
    (spec("MLPClassifier", hidden_layer_sizes=["9"]), "/params/hidden_layer_sizes", "a list"),
    (spec("SVC", C="nan"), "/params/C", "must be a float"),
    (spec("SVC", kernel="rfb"), "/params/kernel", "Did you mean 'rbf'?"),
    (spec("SVC", kernel="precomputed"), "/params/kernel", "cannot be computed"),
    (spec("SVC", verbose=True), "/params/verbose", "not yours to set"),
    (spec("KNeighborsClassifier", n_jobs=-1), "/params/n_jobs", "not yours to set"),
    (spec("KNeighborsClassifier", metric="precomputed"), "/params/metric", "cannot be computed"),
    (spec("KNeighborsClassifier", metric_params={"n_jobs": 9}), "/params/metric_params", "'VI'"),
    (spec("Pipeline", steps=[["a", spec("SVC")]], memory="x"), "/params/memory", "not yours"),
    (spec("TransformedTargetRegressor", func="eval"), "/params/func", "cannot carry code"),
    (behind(spec("SelectKBest", score_func="eval")), "/steps/0/params/score_func", "'f_classif'"),
    (
        behind(spec("RFE", estimator=spec("LinearSVC"), importance_getter="__class__")),
        "/steps/0/params/importance_getter",
        "'coef_'",
    ),
    (behind(spec("PolynomialFeatures", degree=[3, 2])), "/steps/0/params/degree", "whole"),
    (spec("LassoCV", cv=[[[0], [1]]]), "/params/cv", "a number of folds"),
    (spec("StackingClassifier", cv="prefit"), "/params/cv", "a number of folds"),
    (spec("RidgeCV", scoring="r22"), "/params/scoring", "Did you mean 'r2'?"),
    (spec("LogisticRegression", l1_ratio=1), "/params/l1_ratio", "saga"),
    (spec("LogisticRegression", solver="liblinear"), "/params/solver", "3 classes"),
    (spec("LinearSVC", penalty="l1", loss="hinge"), "/params/penalty", "not supported"),
    (spec("ExtraTreesClassifier", max_samples=0.5), "/params/max_samples", "bootstrap"),
    (spec("XGBClassifier", device="cuda"), "/params/device", "not yours to set"),
    (spec("XGBClassifier", max_depth=-2), "/params/max_depth", "must be an int"),
    (spec("LGBMClassifier", forcedsplits_filename="x"), "/params/forcedsplits_filename", "no par"),
    (spec("LGBMClassifier", machines="x"), "/params/machines", "no parameter"),
    (spec("LGBMClassifier", objective="binary num_threads=9"), "/params/objective", "among"),
    (spec("VotingClassifier"), "/params", "needs the parameter 'estimators'"),
    (spec("VotingClassifier", estimators=["SVC"]), "/params/estimators/0", "[name, estimator]"),
    (spec("VotingClassifier", estimators=[["a", "SVC"]]), "/params/estimators/0/1", '"estimator"'),
    (
        spec("VotingClassifier", estimators=[["a", spec("SVC")], ["a", spec("SVC")]]),
        "/params/estimators/1/0",
        "is taken",
    ),
    (
        spec("VotingClassifier", estimators=[["a", spec("SVC")]], voting="soft"),
        "/params/estimators/0/1/estimator",
        "probabilities",
    ),
    (spec("BaggingClassifier", estimator=spec("SVC", c=1)), "/params/estimator/params/c", "'C'"),
    (spec("BaggingClassifier", estimator=spec("SVR")), "/params/estimator/estimator", "classifier"),
    (spec("BaggingClassifier", estimator=spec("SVC") | {"x": 1}), "/params/estimator/x", "Unknown"),
    (grid("gama", [1]), "/grid/gama", "Did you mean 'gamma'?"),
    (grid("C", [1, -1]), "/grid/C/1", "C = -1"),
    (grid("C", []), "/grid/C", "no values"),
    (grid("C", [1, 2, 1]), "/grid/C/2", "listed twice"),
    (grid("C", list(range(1, 1002))), "/grid", "max_grid_points"),
    (grid("C", list(range(1, 1000)), steps=[SCALER] * 200), "", "max_request_bytes"),
    (grid("memory", ["x"]), "/grid/memory", "not yours to set"),
    (grid("svc__verbose", [1]), "/grid/svc__verbose", "not yours to set"),
    (grid("steps", [[]]), "/grid/steps", "no parameter"),
    (grid("svc", ["passthrough"]), "/estimator", "Nothing predicts"),
    (grid("svc", [spec("SVC"), spec("SVR")]), "/grid", "mixes"),
    (grid("with_std", [True], steps=[SCALER]), "/grid/with_std", "'standardscaler__with_std'"),
    (grid("class_weight", [None, {"8": 2}]), "/grid/class_weight/1/8", "no class"),
    (spec("SVC", class_weight={"7": -2}), "/params/class_weight/7", "0 or more"),
    (spec("DummyClassifier", strategy="constant", constant="x"), "/params/constant", "no class"),
    (behind(columns(["age", "hieght"])), "/steps/0/params/transformers/0/2/1", "'height'?"),
    (behind(columns([3])), "/steps/0/params/transformers/0/2/0", "from 0 to 2"),
    (behind(columns([True])), "/steps/0/params/transformers/0/2", "1 booleans for 3"),
    (behind(SCALER, columns(["age"])), "/steps/1/params/transformers", "first step"),
    (spec("DecisionTreeClassifier", monotonic_cst=[1, 0, 0]), "/params/monotonic_cst", "One-hot"),
    (behind(spec("PolynomialFeatures", degree=50)), "/steps/0/params/degree", "max_encoded_width"),
    (behind(spec("PolynomialFeatures", degree=10**18)), "/steps/0/params/degree", "25,000"),
    (behind(spec("RBFSampler", n_components=10**9)), "/steps/0/estimator", "max_encoded_width"),
]


@pytest.mark.parametrize(("model", "pointer", "words"), REFUSALS, ids=[r[1] for r in REFUSALS])
def test_a_refusal_points_at_the_fault_and_says_what_to_do(model, pointer, words):
    with pytest.raises(Invalid) as refusal:
        checked(model, DATA)
    assert refusal.value.pointer == f"/models/0{pointer}"
    assert words in refusal.value.detail


def test_a_text_column_with_too_many_values_is_named_unless_the_model_deals_with_it():
    rows = 30_000
    data = make_data({"id": np.arange(rows).astype(str), "x": np.zeros(rows)}, np.zeros(rows))
    with pytest.raises(Invalid, match="max_encoded_width: 'id' has 30,000 values"):
        checked(spec("Ridge"), data)
    step = spec("ColumnTransformer", transformers=[["a", spec("TargetEncoder"), ["id"]]])
    assert checked(spec("Ridge") | {"steps": [step]}, data)
