"""The parameters of XGBoost and LightGBM that a request may set.

Both libraries accept any keyword, and some name files, devices or other machines. So only these
pass, and no free text does: LightGBM reads a value with a space in it as further parameters.
"""

from numbers import Integral, Real
from typing import Any

from sklearn.utils._param_validation import Interval, StrOptions

_COUNT = Interval(Integral, 0, None, closed="left")
_POSITIVE_COUNT = Interval(Integral, 1, None, closed="left")
_AMOUNT = Interval(Real, 0, None, closed="left")
_POSITIVE = Interval(Real, 0, None, closed="neither")
_SHARE = Interval(Real, 0, 1, closed="right")


def _one_of(options: str) -> Any:
    return StrOptions(set(options.split()))


_BOTH: dict[str, Any] = {
    "colsample_bytree": [_SHARE],
    "learning_rate": [_POSITIVE],
    "max_bin": [Interval(Integral, 2, None, closed="left")],
    "max_delta_step": [_AMOUNT],
    "min_child_weight": [_AMOUNT],
    "n_estimators": [_POSITIVE_COUNT],
    "random_state": ["random_state"],
    "reg_alpha": [_AMOUNT],
    "reg_lambda": [_AMOUNT],
    "subsample": [_SHARE],
}
_XGBOOST = _BOTH | {
    "base_score": [Real],
    "booster": [_one_of("gbtree dart")],
    "colsample_bylevel": [_SHARE],
    "colsample_bynode": [_SHARE],
    "enable_categorical": ["boolean"],
    "eval_metric": [_one_of("auc aucpr error logloss mae mape merror mlogloss rmse rmsle")],
    "gamma": [_AMOUNT],
    "grow_policy": [_one_of("depthwise lossguide")],
    "max_cat_threshold": [_POSITIVE_COUNT],
    "max_cat_to_onehot": [_POSITIVE_COUNT],
    "max_depth": [_COUNT],
    "max_leaves": [_COUNT],
    "num_parallel_tree": [_POSITIVE_COUNT],
    "tree_method": [_one_of("auto exact approx hist")],
}
_LIGHTGBM = _BOTH | {
    "boosting_type": [_one_of("gbdt dart rf")],
    "cat_l2": [_AMOUNT],
    "cat_smooth": [_AMOUNT],
    "extra_trees": ["boolean"],
    "linear_tree": ["boolean"],
    "max_depth": [Integral],
    "min_child_samples": [_COUNT],
    "min_split_gain": [_AMOUNT],
    "num_leaves": [Interval(Integral, 2, 131_072, closed="both")],
    "path_smooth": [_AMOUNT],
    "subsample_for_bin": [_POSITIVE_COUNT],
    "subsample_freq": [_COUNT],
}
_XGBOOST_LOSSES = """count:poisson reg:absoluteerror reg:gamma reg:logistic reg:pseudohubererror
    reg:squarederror reg:squaredlogerror reg:tweedie"""
_LIGHTGBM_LOSSES = "fair gamma huber l1 l2 mape poisson quantile regression regression_l1 tweedie"
_BY_CLASS: dict[str, dict[str, Any]] = {
    "XGBClassifier": _XGBOOST
    | {"objective": [_one_of("binary:logistic multi:softprob")], "scale_pos_weight": [_POSITIVE]},
    "XGBRegressor": _XGBOOST | {"objective": [_one_of(_XGBOOST_LOSSES)]},
    "LGBMClassifier": _LIGHTGBM
    | {
        "class_weight": [dict, _one_of("balanced")],
        "is_unbalance": ["boolean"],
        "objective": [_one_of("binary multiclass")],
        "scale_pos_weight": [_POSITIVE],
    },
    "LGBMRegressor": _LIGHTGBM | {"alpha": [_POSITIVE], "objective": [_one_of(_LIGHTGBM_LOSSES)]},
}

CONSTRAINTS = {
    name: {parameter: [*allowed, None] for parameter, allowed in parameters.items()}
    for name, parameters in _BY_CLASS.items()
}

_QUIET_XGBOOST = {"n_jobs": 1, "verbosity": 0}
# Left to itself LightGBM picks a layout by timing both, and the two round differently.
_QUIET_LIGHTGBM = {"n_jobs": 1, "verbosity": -1, "deterministic": True, "force_col_wise": True}
FIXED: dict[str, dict[str, Any]] = {
    name: dict(_QUIET_XGBOOST if name.startswith("XGB") else _QUIET_LIGHTGBM) for name in _BY_CLASS
}
