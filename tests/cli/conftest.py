import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

from foldwise.cli import app
from tests.client.support import environment_of
from tests.support.real_data import real_table


@pytest.fixture
def foldwise(embedded):
    """The command, in this process, against the shared service."""
    runner = CliRunner(env=environment_of(embedded))
    return lambda *arguments: runner.invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="session")
def predictions(tmp_path_factory):
    """Penguins' sex, as told by weight alone (`old`) and by a far better model (`new`)."""
    birds = pd.read_csv(real_table("penguins.csv")).dropna().sample(frac=1, random_state=0)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    features = birds.filter(regex="_mm|_g")
    birds["p_male"] = cross_val_predict(model, features, birds.sex, method="predict_proba")[:, 1]
    labels = {True: "male", False: "female"}
    birds["old"] = birds.body_mass_g.gt(4200).map(labels)
    birds["new"] = birds.p_male.gt(0.5).map(labels)
    birds["nearly_new"] = birds.p_male.gt(0.45).map(labels)
    path = tmp_path_factory.mktemp("logged") / "predictions.csv"
    birds.to_csv(path, index=False)
    return path
