"""Stands between a node and nats-server, to see and to lose what the stream republishes."""

import socket
import threading
from contextlib import suppress
from typing import BinaryIO

from .closing import Closing
from .nats import NatsServer

# A record that holds this is not passed on live. It can still be fetched.
LOST = "lost"


def _read_operation(source: BinaryIO) -> tuple[list[bytes], bytes]:
    line = source.readline()
    words = line.split()
    has_body = words[:1] in ([b"MSG"], [b"HMSG"])
    return words, line + (source.read(int(words[-1]) + 2) if has_body else b"")


class NatsTap(Closing):
    """Serves one connection at a time, at `url`."""

    def __init__(self, server: NatsServer) -> None:
        self.live: list[bytes] = []  # each republished record, with its subject and headers
        self.lost = 0
        self._server = server
        self._listener = server.host.socket()
        self._listener.settimeout(None)
        self._listener.bind((server.address, 0))
        self._listener.listen()
        self.url = f"nats://{server.address}:{self._listener.getsockname()[1]}"
        self._sockets = [self._listener]
        self._open = threading.Event()
        self._open.set()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def cut(self) -> None:
        """Breaks the connection, and takes no other until mend()."""
        self._open.clear()
        self._shut(self._sockets[1:])

    def mend(self) -> None:
        self._open.set()

    def close(self) -> None:
        self._shut(self._sockets)
        self._thread.join()
        self._listener.close()

    @staticmethod
    def _shut(sockets: list[socket.socket]) -> None:
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _serve(self) -> None:
        with suppress(OSError):
            while True:
                with self._listener.accept()[0] as node:
                    if self._open.is_set():
                        self._join(node)

    def _join(self, node: socket.socket) -> None:
        with self._server.host.connect((self._server.address, self._server.port)) as server:
            self._sockets[1:] = [node, server]
            for each in (node, server):
                each.settimeout(None)
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            upward = threading.Thread(target=self._pass_up, args=(node, server), daemon=True)
            upward.start()
            self._pass_down(server, node)
            self._shut([node, server])
            upward.join()

    def _pass_up(self, node: socket.socket, server: socket.socket) -> None:
        with suppress(OSError):
            while chunk := node.recv(65536):
                server.sendall(chunk)
        self._shut([server])

    def _pass_down(self, server: socket.socket, node: socket.socket) -> None:
        with suppress(OSError), server.makefile("rb") as source:
            while (operation := _read_operation(source))[0]:
                words, whole = operation
                if words[0] == b"HMSG" and words[1].startswith(b"yodel.live."):
                    if LOST.encode() in whole:
                        self.lost += 1
                        continue
                    self.live.append(whole)
                node.sendall(whole)
