from tests.service.calls import run, upload
from tests.support.deployments import Distributed, Embedded
from tests.support.real_data import real_table
from tests.support.workloads import assert_same

MODELS = [
    {"estimator": "GaussianNB"},
    {"estimator": "SGDClassifier", "steps": [{"estimator": "StandardScaler"}]},
]
DESIGNS = {
    "cross_validation": {"scheme": "kfold", "folds": 5, "repeats": 4},
    "bootstrap": {"scheme": "bootstrap", "rounds": 20},
    "decomposition": {"scheme": "disjoint", "repeats": 2},
}


def reports(http, workers):
    assert http.get("/readyz").json()["workers"] == workers
    request = {
        "dataset": upload(http, real_table("penguins.csv")),
        "target": "species",
        "models": MODELS,
    }
    found = [
        run(http, request, kind=kind, resampling=splits)["report"]
        for kind, splits in DESIGNS.items()
    ]
    for report in found:
        del report["provenance"]["request"]["dataset"]
    return found


def test_one_embedded_worker_and_four_give_the_same_report(keyed_embedded, tmp_path):
    alone = reports(keyed_embedded.client(keyed_embedded.create_key("alone")), 1)
    with Embedded(tmp_path, workers=4) as deployment:
        assert_same(reports(deployment.http, 4), alone)


def test_one_celery_worker_and_four_give_the_same_report(tmp_path, postgresql, redis):
    with Distributed(tmp_path, postgresql, redis, workers=1) as deployment:
        alone = reports(deployment.http, 1)
        deployment.workers = 3
        deployment.start_worker()
        assert_same(reports(deployment.http, 4), alone)
