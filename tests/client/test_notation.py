import pytest

from foldwise import ClientError
from foldwise.client.notation import fitted_models, logged_model


def test_steps_parameters_grids_and_a_name():
    text = (
        "my poly = PolynomialFeatures(degree=grid(1, 2)) | SVR(kernel=rbf, C=grid(1e-1), coef0=-1)"
    )
    assert fitted_models([text]) == [
        {
            "name": "my poly",
            "steps": [{"estimator": "PolynomialFeatures", "params": {}}],
            "estimator": "SVR",
            "params": {"kernel": "rbf", "coef0": -1},
            "grid": {"polynomialfeatures__degree": [1, 2], "C": [0.1]},
        }
    ]


def test_a_grid_inside_a_nested_estimator_is_keyed_by_its_path():
    [model] = fitted_models(["BaggingRegressor(estimator=Tree(max_depth=grid(2, None)))"])
    assert model["params"] == {"estimator": {"estimator": "Tree", "params": {}}}
    assert model["grid"] == {"estimator__max_depth": [2, None]}


def test_lists_labels_and_both_spellings_of_truth():
    [model] = fitted_models(["A(sizes=(8, 4), weights={-1: 2, +1: 1, no: 3}, b=true, c=False)"])
    weights = {"-1": 2, "+1": 1, "no": 3}
    assert model["params"] == {"sizes": [8, 4], "weights": weights, "b": True, "c": False}


def test_models_of_one_estimator_are_named_by_their_text():
    models = fitted_models(["Ridge", "Ridge(alpha=9)", "Lasso", "mine = Ridge"])
    assert [model.get("name") for model in models] == ["Ridge", "Ridge(alpha=9)", None, "mine"]


def test_json_is_taken_as_it_is():
    assert fitted_models(['{"estimator": "SVC"}']) == [{"estimator": "SVC"}]


@pytest.mark.parametrize(
    "text",
    ["", "Ridge(1)", "Ridge(alpha=", "Ridge(alpha=1+1)", "os.getcwd()", "A(b=[grid(1)])", "{x"],
)
def test_anything_else_is_refused_with_an_example(text):
    with pytest.raises(ClientError, match="Write it as in"):
        fitted_models([text])


def test_a_logged_model_is_a_column_or_a_call():
    assert logged_model("p(y=1)") == {"name": "p(y=1)", "prediction": "p(y=1)"}
    assert logged_model('v2 = logged(probabilities={1: "p(y=1)"}, threshold=0.3)') == {
        "name": "v2",
        "probabilities": {"1": "p(y=1)"},
        "threshold": 0.3,
    }
