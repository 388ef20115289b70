"""Chat clients placed on chosen workers, so that a test of two workers does cross between them."""

import itertools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Protocol, Self, TypeVar

from .daemon import Daemon
from .datagram_client import DatagramClient
from .line_client import LineClient
from .resp_client import RespClient


class Closable(Protocol):
    def close(self) -> None: ...


Client = TypeVar("Client", bound=Closable)

# The kernel picks a worker by a hash of the client's port, so each try is a toss of a coin.
_TRIES = 64


class Cast:
    """Each client goes to the worker after that of the one before. Closes them all at its end."""

    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self._turns = itertools.cycle(range(daemon.workers))
        self._clients = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clients.close()

    def line(self, name: str = "", room: str = "", family: str = "ipv4") -> LineClient:
        lab = self.daemon.lab
        client = self.place(lambda: LineClient.connect(lab, name, host=getattr(lab, family)))
        if room:
            client.join(room)
        return client

    def datagram(self, name: str = "", room: str = "", family: str = "ipv4") -> DatagramClient:
        lab = self.daemon.lab
        client = self.place(lambda: DatagramClient.connect(lab, name, host=getattr(lab, family)))
        if room:
            client.join(room)
        return client

    def resp(self, room: str = "") -> RespClient:
        client = self.place(lambda: RespClient.connect(self.daemon.lab))
        if room:
            client.subscribe(room)
        return client

    def place(self, connect: Callable[[], Client]) -> Client:
        """`connect` must not return before a worker has answered it."""
        worker = next(self._turns)
        before = self._sessions_opened(worker)
        for _ in range(_TRIES):
            client = connect()
            if self._sessions_opened(worker) > before:
                self._clients.callback(client.close)
                return client
            client.close()
        raise AssertionError(f"none of {_TRIES} clients reached worker {worker}")

    def _sessions_opened(self, worker: int) -> int:
        return self.daemon.worker_stats()[worker]["sessions_opened"]
