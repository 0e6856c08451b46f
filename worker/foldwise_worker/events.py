"""What a child tells its supervisor, as JSON lines on a pipe."""

import json
import os
from typing import Any, Literal

Event = Literal["started", "claimed", "finished", "exited"]


def tell(pipe: int, event: Event, **fields: Any) -> None:
    os.write(pipe, json.dumps({"event": event, **fields}).encode() + b"\n")


class Listener:
    def __init__(self, pipe: int) -> None:
        os.set_blocking(pipe, False)
        self._pipe = pipe
        self._partial = b""
        self.closed = False

    def news(self) -> list[dict[str, Any]]:
        """The events since the last call. Never waits."""
        while not self.closed:
            try:
                received = os.read(self._pipe, 2**16)
            except BlockingIOError:
                break
            self._partial += received
            if not received:
                self.closed = True
                os.close(self._pipe)
        *lines, self._partial = self._partial.split(b"\n")
        return [json.loads(line) for line in lines]
