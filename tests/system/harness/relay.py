"""A TCP relay on loopback that a test can break, in the ways that a network does."""

import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from .namespace import Namespace

_NO_LIMIT = 1 << 62


class Relay:
    """Passes connections from `port`, which it picks, to `server_port`. For a `with` block."""

    def __init__(self, namespace: Namespace, server_port: int) -> None:
        self.is_down = False  # it closes each new connection
        self.is_mute = False  # it swallows what the server sends
        self.allowances: Iterator[int] = iter(())  # bytes that each new connection may receive
        self._namespace = namespace
        self._server = ("127.0.0.1", server_port)
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()
        self._listener = namespace.socket()
        self._listener.settimeout(None)
        self._listener.bind(("127.0.0.1", 0))
        self._listener.listen()
        self.port: int = self._listener.getsockname()[1]
        self._acceptor = threading.Thread(target=self._accept_all, daemon=True)

    def __enter__(self) -> Self:
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        _shut(self._listener)
        self._acceptor.join()
        self.cut()

    def cut(self) -> None:
        """Ends every connection, and lets in no other until mend()."""
        with self._lock:
            self.is_down = True
            _shut(*self._sockets)
            self._sockets.clear()

    def mend(self) -> None:
        self.is_down = self.is_mute = False

    def _accept_all(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                with self._lock:
                    self._admit(client)

    def _admit(self, client: socket.socket) -> None:
        if self.is_down:
            client.close()
            return
        server = self._namespace.connect(self._server)
        self._sockets += client, server
        for source, sink, allowance in ((client, server, _NO_LIMIT),
                                        (server, client, next(self.allowances, _NO_LIMIT))):
            source.settimeout(None)
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pump, args=(source, sink, allowance, source is server),
                             daemon=True).start()

    def _pump(self, source: socket.socket, sink: socket.socket, allowance: int,
              is_from_server: bool) -> None:
        with suppress(OSError):
            while allowance and (chunk := source.recv(min(allowance, 1 << 16))):
                allowance -= len(chunk)
                if not (is_from_server and self.is_mute):
                    sink.sendall(chunk)
        if not self.is_mute:
            _shut(sink, how=socket.SHUT_WR)


def _shut(*sockets: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    for each in sockets:
        with suppress(OSError):
            each.shutdown(how)
