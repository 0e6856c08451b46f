"""The compose file as Compose reads it, with its commands run as local processes."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.support.deployments import Command, environment, run_command
from tests.support.servers import eventually, free_port, program
from tests.support.workloads import folds, run, upload

FILE = Path(__file__).parents[2] / "docker-compose.yml"


def compose_command():
    """A Docker client may come without its Compose plugin."""
    docker = shutil.which("docker")
    if (
        docker
        and not subprocess.run([docker, "compose", "version"], capture_output=True).returncode
    ):
        return [docker, "compose"]
    return [program("docker-compose")]


def compose_config(variables):
    ours = {name: value for name, value in environment({}).items() if name != "POSTGRES_PASSWORD"}
    return subprocess.run(
        [*compose_command(), "--file", "-", "config", "--format", "json"],
        input=FILE.read_text(),
        env=ours | variables,
        # Away from the checkout, whose .env may hold a real deployment's settings.
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def services():
    config = compose_config({"POSTGRES_PASSWORD": "p@ss/word"})
    assert config.returncode == 0, config.stderr
    return json.loads(config.stdout)["services"]


def test_there_is_no_built_in_password():
    config = compose_config({})
    assert config.returncode != 0
    assert "Set POSTGRES_PASSWORD" in config.stderr


def test_only_the_gateway_is_published_and_all_that_stay_up_are_watched(services):
    assert [name for name, service in services.items() if "ports" in service] == ["gateway"]
    for name in services.keys() - {"migrate"}:
        assert services[name]["restart"] == "unless-stopped"
        assert services[name]["healthcheck"]["test"]


def test_its_commands_and_environment_run_a_job(services, tmp_path, postgresql, redis):
    port = free_port()
    local = {
        "postgresql://foldwise@postgres:5432/foldwise": postgresql.new_database(),
        "redis://redis:6379/0": redis.url,
        "/data/blobs": str(tmp_path / "blobs"),
        "0.0.0.0": "127.0.0.1",
    }

    def here(word):
        return local.get(word) or word.replace("8000", str(port))

    def command(name):
        return [here(word) for word in services[name]["command"]]

    def settings(name):
        variables = services[name]["environment"].items()
        return {key: here(value) for key, value in variables} | {"home": tmp_path / name}

    def healthy(name):
        _, _, *arguments = map(here, services[name]["healthcheck"]["test"])
        check = [sys.executable, *arguments]
        return (
            subprocess.run(check, env=environment(settings(name)), capture_output=True).returncode
            == 0
        )

    assert run_command(command("migrate"), settings("migrate")).returncode == 0
    assert not healthy("worker")
    with ExitStack() as stack:
        started = [
            Command(command(name), settings(name), tmp_path / "log")
            for name in ("gateway", "worker")
        ]
        for each in started:
            stack.callback(each.kill)
        key = run_command(["keys", "create", "--project", "p"], settings("gateway")).stdout.strip()
        assert all(each.first_line for each in started)
        eventually(lambda: healthy("gateway") and healthy("worker"))

        http = stack.enter_context(
            httpx.Client(base_url=started[0].url, timeout=90, trust_env=False)
        )
        assert http.get("/v1/jobs").status_code == 401
        http.headers["Authorization"] = f"Bearer {key}"
        run(http, folds(upload(http, 30_000)))
        assert any((tmp_path / "blobs").iterdir())
        assert [each.stop() for each in started] == [0, 0]
