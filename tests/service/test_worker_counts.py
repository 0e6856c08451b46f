import pytest

from tests.service.calls import run, upload
from tests.support.deployments import Distributed, Embedded
from tests.support.real_data import real_table

MODELS = [
    {"estimator": "GaussianNB"},
    {"estimator": "SGDClassifier", "steps": [{"estimator": "StandardScaler"}]},
]
DESIGNS = {
    "cross_validation": {"scheme": "kfold", "folds": 5, "repeats": 4},
    "bootstrap": {"scheme": "bootstrap", "rounds": 20},
    "decomposition": {"scheme": "disjoint", "repeats": 2},
}


def reports(deployment, workers, dataset):
    assert deployment.http.get("/readyz").json()["workers"] == workers
    request = {"dataset": dataset, "target": "species", "models": MODELS}
    for kind, resampling in DESIGNS.items():
        report = run(deployment.http, request, kind=kind, resampling=resampling)["report"]
        del report["provenance"]["seconds"], report["provenance"]["request"]["as_of"]
        yield report


def leaves(value):
    if not isinstance(value, dict | list):
        return [value]
    children = value.values() if isinstance(value, dict) else value
    return [leaf for child in children for leaf in leaves(child)]


def assert_four_workers_agree_with_one(deployment, add_three):
    dataset = upload(deployment.http, real_table("penguins.csv"))
    alone = list(reports(deployment, 1, dataset))
    add_three()
    assert leaves(list(reports(deployment, 4, dataset))) == [
        pytest.approx(leaf, rel=1e-9) if isinstance(leaf, float) else leaf for leaf in leaves(alone)
    ]


def test_one_embedded_worker_and_four_give_the_same_report(tmp_path):
    def restart_with_four():
        deployment.gateway.stop()
        deployment.workers = 4
        deployment.start()

    with Embedded(tmp_path, workers=1) as deployment:
        assert_four_workers_agree_with_one(deployment, restart_with_four)


def test_one_celery_worker_and_four_give_the_same_report(tmp_path, postgresql, redis):
    def start_three():
        deployment.workers = 3
        deployment.start_worker()

    with Distributed(tmp_path, postgresql, redis, workers=1) as deployment:
        assert_four_workers_agree_with_one(deployment, start_three)
