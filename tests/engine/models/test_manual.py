import json

from tests.support.awkward import real
from tests.support.fitting import every_third, fits
from tests.support.manual import blocks


def test_each_model_in_the_manual_fits_the_penguins():
    examples = [json.loads(b.code) for b in blocks("docs/models.md") if b.language == "json"]
    assert len(examples) == 3
    for model in examples:
        data = real("penguins.csv", "year" if model["estimator"] == "Ridge" else "species")
        assert {fit.error for [fit] in fits(model, data, [every_third(data.rows)])} == {None}
