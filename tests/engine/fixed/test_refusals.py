"""What a predictions job refuses at submission, and what it lets through."""

import pytest

from foldwise.contracts.problems import Invalid
from tests.support.engine import evaluate, find, prepare

COLUMNS = {
    "y": ["no", "yes", "no", "yes"],
    "kind": ["x", "y", "z", "x"],
    "amount": [1.5, 2.5, 3.5, 4.5],
    "p": [0.1, 0.8, 0.4, 0.6],
    "third": [0.33] * 4,
    "guess": ["no", "yes", None, "yes"],
    "site": [1, 1, 2, 2],
}
MODEL = {"probabilities": {"yes": "p"}}


def request(model=MODEL, **fields):
    return {"kind": "predictions", "target": "y", "models": [model], **fields}


@pytest.mark.parametrize(
    ("job", "pointer", "words"),
    [
        (request({"score": "kind"}), "/models/0/score", "holds text"),
        (request({"score": "amont"}), "/models/0/score", "Did you mean 'amount'?"),
        (request({"probabilities": {"yes": "amount"}}), "/models/0/probabilities/yes", "1.5"),
        (request({"probabilities": {"yes": "p", "no": "p"}}), "/models/0/probabilities", "sum"),
        (request({"probabilities": {"x": "p"}}, target="kind"), "/models/0/probabilities", "'y'"),
        (request({"score": "p"}, target="kind"), "/models/0/score", "two classes"),
        (
            request({"prediction": "p", "score": "p"}, target="amount", task="regression"),
            "/models/0/score",
            "regression",
        ),
        (request(interval={"method": "corrected_t"}), "/interval/method", "several splits"),
        (request(interval={"method": "wilson"}, group="site"), "/interval/method", "`group`"),
        (request(interval={"method": "delong"}, time="site"), "/interval/method", "`time`"),
        (request(interval={"method": "delong"}, metrics=["f1"]), "/interval/method", "suit f1"),
        (request(compare={"test": "5x2cv_t"}), "/compare/test", "several splits"),
        (request(compare={"test": "mcnemar"}, group="site"), "/compare/test", "independent"),
    ],
)
def test_the_error_names_the_field_and_the_fault(job, pointer, words):
    with pytest.raises(Invalid) as raised:
        prepare(job, COLUMNS)
    assert raised.value.pointer == pointer
    assert words in raised.value.detail


def test_a_predicted_label_must_be_among_the_listed_ones():
    with pytest.raises(Invalid, match="'x'"):
        prepare(request({"prediction": "kind"}, labels=["no", "yes"]), COLUMNS)


def test_probabilities_that_were_rounded_are_accepted():
    model = {"probabilities": dict.fromkeys("xyz", "third")}
    assert find(evaluate(request(model, target="kind"), COLUMNS), metric="roc_auc").value == 0.5


def test_other_spellings_of_a_label_match():
    columns = {"y": [-1, 1, 1, -1], "guess": [-1.0, 1.0, -1.0, -1.0], "p": [0.9, 0.1, 0.6, 0.7]}
    model = {"prediction": "guess", "probabilities": {"-1.0": "p"}}
    report = evaluate(request(model), columns)
    assert [each.value for each in report.estimates] == [0.75, 0.75, 1]
