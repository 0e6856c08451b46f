"""Starting and stopping the gateway and the workers, together or apart."""

import gc
import ipaddress
import signal
import socket
import threading
import time
from collections.abc import Callable

from foldwise.contracts.problems import FoldwiseError, Unavailable
from foldwise.store import keys
from foldwise.store.handle import Store, open_store
from foldwise.store.logs import configure_logging
from foldwise.store.outages import log_outage
from foldwise.store.settings import Settings, read_settings
from foldwise_migrations import make_ready, migrate
from foldwise_worker import duties, reconciler
from foldwise_worker.machine import usable_cores
from foldwise_worker.nursery import Nursery
from foldwise_worker.supervisor import Supervisor

# Longer than load balancers keep an idle connection, so that they never reuse a closed one.
_KEEP_ALIVE_SECONDS = 75
_DATABASE_RETRY_SECONDS = 2
_WORKERS_FAILED = "The worker processes could not start. Their error is above."


def serve(host: str, port: int, nursery: Nursery, workers: int | None) -> None:
    family, address = _resolve(host, port)
    on_loopback = ipaddress.ip_address(address[0]).is_loopback
    store = _open(allow_keyless=on_loopback)
    migrate(store.database)
    with store.database.read() as connection:
        if not on_loopback and not keys.any_key(connection):
            raise FoldwiseError(
                f"Other machines can reach {host}, and no API key exists. "
                "Run `foldwise keys create --project NAME` first, or leave out --host."
            )
    listener = _listen(family, address)
    with Supervisor(store, nursery, workers or usable_cores()) as supervisor:
        _run_gateway(store.settings, listener, supervisor.wait_until_warm, supervisor.drain)
        _drain(supervisor)
    store.database.checkpoint()
    if supervisor.failed:
        raise FoldwiseError(_WORKERS_FAILED)


def api(host: str, port: int) -> None:
    store = _open_without_migrating()
    # A gateway caches tables too, and its machine may have no worker to clear them out.
    duties.every(1, lambda: reconciler.evict_deleted_tables(store), until=threading.Event())
    _run_gateway(store.settings, _listen(*_resolve(host, port)), lambda: True, lambda: None)


def work(nursery: Nursery, workers: int | None) -> None:
    with Supervisor(_open_without_migrating(), nursery, workers or usable_cores()) as supervisor:
        _on_stop_signal(lambda: _drain(supervisor))
        if supervisor.wait_until_warm():
            print("Foldwise workers are ready", flush=True)
        supervisor.wait_until_ended()
    if supervisor.failed:
        raise FoldwiseError(_WORKERS_FAILED)


def _drain(supervisor: Supervisor) -> None:
    """A second Ctrl-C does not wait for a long fit."""
    supervisor.drain()
    signal.signal(signal.SIGINT, lambda *_: supervisor.abandon())


def _open(allow_keyless: bool) -> Store:
    settings = read_settings().model_copy(update={"allow_keyless": allow_keyless})
    configure_logging(settings)
    return open_store(settings)


def _open_without_migrating() -> Store:
    """Waits for the database, since nothing may be served from a schema that was not checked."""
    store = _open(allow_keyless=False)
    while True:
        try:
            make_ready(store.database)
            return store
        except Unavailable as error:
            log_outage(error)
            time.sleep(_DATABASE_RETRY_SECONDS)


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, tuple[str, int]]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except OSError as error:
        raise FoldwiseError(f"--host {host!r} is not an address: {error.strerror}.") from None
    family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return family, (str(address[0]), port)


def _listen(family: socket.AddressFamily, address: tuple[str, int]) -> socket.socket:
    try:
        listener = socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        raise FoldwiseError(f"{error.strerror}. Choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _on_stop_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop())


def _run_gateway(
    settings: Settings,
    listener: socket.socket,
    wait_for_workers: Callable[[], bool],
    on_stop: Callable[[], None],
) -> None:
    # Loading makes many objects and no garbage, so collecting meanwhile only slows the start.
    gc.disable()
    import uvicorn

    from foldwise_service.app import create_app, stop_waiting

    def announce() -> None:
        if wait_for_workers():
            print(f"Foldwise is ready at {_url(listener)}", flush=True)
        else:
            server.should_exit = True

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            # Spares requests the pause of collecting over every loaded module.
            gc.freeze()
            gc.enable()
            threading.Thread(target=announce, daemon=True).start()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            on_stop()
            stop_waiting(app)
            await super().shutdown(sockets)

    app = create_app(settings)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=not settings.allow_keyless,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=max(1, round(settings.drain_seconds)),
    )
    server = Server(config)
    # Uvicorn raises the signal again once it has stopped, and the workers may still be draining.
    _on_stop_signal(lambda: setattr(server, "should_exit", True))
    server.run([listener])


def _url(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
