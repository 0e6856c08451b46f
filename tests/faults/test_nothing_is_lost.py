"""Every accepted job ends with the report of an undisturbed run, and nothing is left behind."""

import pytest

from tests.faults import faults
from tests.faults.trial import Trial, fragile_settings
from tests.support.deployments import Distributed, Embedded
from tests.support.servers import PostgreSQL

LONG = [pytest.mark.long, pytest.mark.timeout(1800)]


def endure(service, schedule):
    trial = Trial(service)
    for fault in trial.random.sample(schedule, len(schedule)):
        trial.suffer(fault)
    trial.check()
    print(f"{len(trial.accepted)} jobs came through {len(schedule)} faults.")


@pytest.mark.parametrize(
    "schedule",
    [
        pytest.param(faults.EMBEDDED, id="short"),
        pytest.param(faults.LONG_EMBEDDED, id="long", marks=LONG),
    ],
)
def test_embedded(tmp_path, schedule):
    with Embedded(tmp_path, **fragile_settings(tmp_path)) as service:
        endure(service, schedule)


@pytest.mark.parametrize(
    "schedule",
    [
        pytest.param(faults.DISTRIBUTED, id="short"),
        pytest.param(faults.LONG_DISTRIBUTED, id="long", marks=LONG),
    ],
)
def test_distributed(tmp_path, redis, schedule):
    with (
        PostgreSQL() as postgresql,
        Distributed(tmp_path, postgresql, redis, **fragile_settings(tmp_path)) as service,
    ):
        endure(service, schedule)
