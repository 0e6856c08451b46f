"""Real deployments for tests: the `foldwise` commands as processes, with servers of their own.

`embedded`, `distributed` and `service` (each in turn) are shared by the whole session. A test
that needs other settings, or breaks something, makes its own:

    with Embedded(tmp_path, max_rows=10) as service: ...
    with Distributed(tmp_path, postgresql, redis, lease_seconds=2) as service: ...
"""

import json
import os
import select
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cached_property

import httpx
import psutil
import pytest

from foldwise.store import keys
from foldwise.store.handle import open_store
from foldwise.store.settings import Settings
from foldwise_migrations import migrate
from tests.support.servers import PostgreSQL, Redis, eventually, free_port

# The first start after an install compiles the kernels.
START_SECONDS = 240


def environment(settings):
    """Ours, without any Foldwise or AWS setting of the person who runs the tests."""
    # Without bytecode, each of dozens of processes would compile Foldwise anew.
    dropped = ("FOLDWISE_", "AWS_", "PYTHONDONTWRITEBYTECODE")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return inherited | {
        name if name.isupper() else f"FOLDWISE_{name.upper()}": str(value)
        for name, value in settings.items()
    }


def store_for(settings):
    """The test's own handle on the store that these settings describe."""
    defaults = {
        name: field.get_default(call_default_factory=True)
        for name, field in Settings.model_fields.items()
    }
    given = {name: value for name, value in settings.items() if name in defaults}
    return open_store(Settings(**defaults | given | {"broker_url": None}))


class Command:
    """A running `foldwise` command."""

    def __init__(self, arguments, settings, log):
        self.log = log
        with log.open("ab") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "foldwise", *map(str, arguments)],
                env=environment(settings),
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )

    @cached_property
    def first_line(self):
        """Waits for the line that says it is ready."""
        if not select.select([self.process.stdout], [], [], START_SECONDS)[0]:
            self.kill()
        line = self.process.stdout.readline()
        assert "ready" in line, self.log.read_text()[-5000:]
        return line.strip()

    @property
    def url(self):
        return self.first_line.split()[-1]

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def children(self):
        """The processes that run shards."""
        own = psutil.Process(self.process.pid).children()
        return [process for process in self.descendants() if process not in own]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Returns the exit status."""
        self.process.send_signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(60)
        self.kill()
        return self.process.returncode


class Deployment:
    """Has `url`, `key` (None if it needs none), `http` (a client that uses both) and `store`."""

    key = None

    def __init__(self, folder, workers, settings):
        self.folder = folder
        self.workers = workers
        self.settings = {"home": folder / "home"} | settings
        self.log = folder / "service.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.store = store_for(self.settings)
        self._commands = []

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        self.http = self.client(self.key)
        return self

    def __exit__(self, *_):
        for command in self._commands:
            command.kill()
            command.process.stdout.close()
        self.store.database.engine.dispose()

    def launch(self, *arguments, **settings):
        """Does not wait until the command is ready. It is killed with the deployment."""
        command = Command(arguments, self.settings | settings, self.log)
        self._commands.append(command)
        return command

    def run(self, *arguments, **settings):
        return run_command(arguments, self.settings | settings)

    def create_key(self, project, read_only=False):
        """From then on, an embedded service asks every caller for a key."""
        with self.store.database.write() as connection:
            return keys.create_key(connection, project, read_only)

    def client(self, key, url=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=url or self.url, headers=headers, timeout=90, trust_env=False)

    def events(self, event, **fields):
        """The log's entries of this event that have these fields."""
        lines = [line for line in self.log.read_text().split("\n")[:-1] if f'"{event}"' in line]
        wanted = ({"event": event} | fields).items()
        return [entry for entry in map(json.loads, lines) if wanted <= entry.items()]

    def wait_for_event(self, event, **fields):
        return eventually(lambda: self.events(event, **fields))[-1]


def run_command(arguments, settings):
    return subprocess.run(
        [sys.executable, "-m", "foldwise", *map(str, arguments)],
        env=environment(settings),
        capture_output=True,
        text=True,
        timeout=START_SECONDS,
    )


class Embedded(Deployment):
    def __init__(self, folder, workers=2, **settings):
        super().__init__(folder, workers, settings)

    def start(self):
        self.gateway = self.launch("serve", "--port", self.port, "--workers", self.workers)
        self.worker = self.gateway
        assert self.gateway.url == self.url


class Distributed(Deployment):
    def __init__(self, folder, postgresql, redis, workers=2, **settings):
        self.postgresql, self.redis = postgresql, redis
        servers = {
            "database_url": postgresql.new_database(),
            "broker_url": redis.url,
            "storage_url": str(folder / "blobs"),
        }
        super().__init__(folder, workers, servers | settings)

    def start(self):
        migrate(self.store.database)
        self.key = self.create_key("tests")
        self.gateway = self.launch_gateway(self.port)
        if self.workers:
            self.start_worker()
        assert self.gateway.url == self.url

    def launch_gateway(self, port=0):
        """A further gateway, whose `url` waits until it is ready."""
        return self.launch("api", "--port", port)

    def start_worker(self, **settings):
        self.worker = self.launch("worker", "--workers", self.workers or 1, **settings)
        assert self.worker.first_line
        return self.worker


@pytest.fixture(scope="session")
def postgresql():
    """Shared: each deployment makes its own database in it."""
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with Embedded(tmp_path_factory.mktemp("embedded")) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def distributed(tmp_path_factory, postgresql):
    folder = tmp_path_factory.mktemp("distributed")
    with Redis() as broker, Distributed(folder, postgresql, broker) as deployment:
        yield deployment


@pytest.fixture(scope="session", params=["embedded", "distributed"])
def service(request):
    return request.getfixturevalue(request.param)
