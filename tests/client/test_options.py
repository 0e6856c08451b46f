"""The typed keywords and the command's options keep up with the API's fields."""

import dataclasses

import pytest

from foldwise.cli.options import Reading
from foldwise.client import options
from foldwise.contracts import queries, requests
from foldwise.contracts.datasets import ReadOptions

SET_BY_THE_CLIENT = {"kind", "dataset", "data", "target", "models", "starting_after"}


@pytest.mark.parametrize(
    ("keywords", "contract"),
    [
        (options.Decomposition, requests.DecompositionRequest),
        (options.CrossValidation, requests.CrossValidationRequest),
        (options.Fitting, requests.BootstrapRequest),
        (options.Predictions, requests.PredictionsRequest),
        (options.LearningCurve, requests.LearningCurveRequest),
        (options.Selection, requests.SelectionRequest),
        (options.PermutationTest, requests.PermutationTestRequest),
        (options.Reading, ReadOptions),
        (options.JobFilters, queries.JobQuery),
        (options.EstimateFilters, queries.EstimateQuery),
    ],
)
def test_keywords_are_the_contracts_fields(keywords, contract):
    assert set(keywords.__annotations__) <= set(contract.model_fields)
    assert set(contract.model_fields) - set(keywords.__annotations__) <= SET_BY_THE_CLIENT


def test_the_command_has_every_reading_option():
    assert {field.name for field in dataclasses.fields(Reading)} == set(ReadOptions.model_fields)
