"""Which broker Celery really talks to."""

import subprocess

import pytest
from kombu.exceptions import OperationalError
from redis import Redis as RedisClient

from foldwise.store.settings import Settings
from foldwise.store.wakeups import QUEUE, TASK, celery_app
from tests.support.servers import Redis, free_port, program


class SecureRedis(Redis):
    """Also listens with TLS, under a certificate that it signed itself."""

    def command(self):
        self.tls_port, self.certificate = free_port(), self.folder / "certificate"
        making = (
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key "
            "-out certificate -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run([program("openssl"), *making.split()], cwd=self.folder, check=True)
        tls = "--tls-cert-file certificate --tls-key-file key --tls-auth-clients no --tls-port"
        return [*super().command(), *tls.split(), str(self.tls_port)]


def wake(url):
    with celery_app(Settings(broker_url=url), socket_seconds=5) as app:
        app.send_task(TASK)


def waiting(server, database=0):
    with RedisClient("127.0.0.1", server.port, database) as client:
        return client.llen(QUEUE)


def test_another_applications_celery_settings_are_not_followed(redis, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{redis.port}/1")
    wake(redis.url)
    assert (waiting(redis), waiting(redis, database=1)) == (1, 0)


def test_a_brokers_certificate_is_checked():
    with SecureRedis() as server:
        url = f"rediss://127.0.0.1:{server.tls_port}"
        with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            wake(url)
        # Another database, as kombu would reuse the first connection.
        wake(f"{url}/1?ssl_ca_certs={server.certificate}")
        assert (waiting(server), waiting(server, database=1)) == (0, 1)
