"""A gateway with no worker, so its jobs stay queued. It runs in a thread, and so starts at once."""

import threading

import uvicorn

from foldwise_migrations import migrate
from foldwise_service.app import create_app
from tests.support.deployments import Deployment
from tests.support.servers import eventually


class IdleGateway(Deployment):
    def __init__(self, folder, **settings):
        super().__init__(folder, 0, {"log_level": "warning"} | settings)

    def start(self):
        migrate(self.store.database)
        if not self.store.settings.allow_keyless:
            self.key = self.create_key("tests")
        self.app = create_app(self.store.settings)
        config = uvicorn.Config(self.app, port=self.port, log_config=None, proxy_headers=False)
        self.server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self.server.run, daemon=True)
        self._thread.start()
        eventually(lambda: self.server.started, every=0.005)

    def __exit__(self, *_):
        self.server.should_exit = True
        self._thread.join(10)
        self.app.state.gateway.store.database.engine.dispose()
        super().__exit__()
