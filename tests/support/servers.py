"""Throwaway Redis, PostgreSQL and S3 servers on free loopback ports."""

import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest
import redis


def eventually(condition, seconds=60, every=0.02):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s: {condition}"
        time.sleep(every)
    return value


_RESERVATIONS = []


def free_port():
    """One that stays free while its server starts or restarts.

    It lies below those that the kernel hands out, and a UDP socket on the same number keeps other
    test processes from choosing it.
    """
    for port in random.SystemRandom().sample(range(20_000, 32_000), 100):
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            reservation.close()
        else:
            _RESERVATIONS.append(reservation)
            return port
    pytest.fail("no loopback port is free")


def program(name):
    # Debian keeps PostgreSQL's programs off the PATH.
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := shutil.which(name) or (debian and str(debian[-1])):
        return found
    required = os.environ.get("FOLDWISE_REQUIRE_SERVERS") == "1"
    return (pytest.fail if required else pytest.skip)(f"{name} is not installed")


class Server:
    stop_signal = signal.SIGKILL

    def __init__(self):
        self.port = free_port()
        self.process = None
        self.folder = Path(tempfile.mkdtemp(prefix="foldwise-test-"))
        self.account = {}

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, cwd=self.folder, **self.account
            )
        eventually(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    def restart(self):
        self.stop()
        self.start()


class Redis(Server):
    """Keeps nothing on disk, so a restart loses all its data."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [
            program("redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--save",
            "",
        ]

    def answers(self):
        with suppress(redis.RedisError), redis.Redis.from_url(self.url, retry=None) as client:
            return client.ping()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class PostgreSQL(Server):
    # An immediate shutdown, which the next start recovers from as from a crash.
    stop_signal = signal.SIGQUIT

    def command(self):
        data = self.folder / "data"
        if not data.exists():
            self._initialise(data)
        options = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=300"]
        flags = [word for option in options for word in ("-c", option)]
        return [program("postgres"), "-D", str(data), "-p", str(self.port), *flags]

    def _initialise(self, data):
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        options = [
            "--username=foldwise",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run(
            [program("initdb"), *options, str(data)],
            check=True,
            stdout=subprocess.DEVNULL,
            cwd=self.folder,
            **self.account,
        )

    def url_of(self, database):
        return f"postgresql://foldwise@127.0.0.1:{self.port}/{database}"

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url_of("postgres")):
            return True

    def new_database(self):
        """Returns its URL."""
        return self.url_of(self._create("DATABASE"))

    def new_schema(self):
        """The URL of an empty schema, which is much quicker to make and remove."""
        return f"{self.url_of('postgres')}?options=-csearch_path%3D{self._create('SCHEMA')}"

    def _create(self, kind):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url_of("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE {kind} {name}")
        return name


class S3(Server):
    BUCKET = "foldwise"

    @property
    def endpoint(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def environment(self):
        return {
            "FOLDWISE_STORAGE_URL": f"s3://{self.BUCKET}/blobs",
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def command(self):
        return [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self.port)]

    def answers(self):
        with suppress(httpx.TransportError):
            return self._request("PUT").is_success

    def count_objects(self):
        return self._request("GET").text.count("<Key>")

    def _request(self, method):
        signed = "AWS4-HMAC-SHA256 Credential=test/20200101/us-east-1/s3/aws4_request"
        url = f"{self.endpoint}/{self.BUCKET}"
        return httpx.request(
            method, url, headers={"Authorization": signed}, trust_env=False, timeout=60
        )


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
