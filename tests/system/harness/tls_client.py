"""A TLS client that passes for a plain socket, and lets a test reach the wire beneath."""

import socket
import ssl
from contextlib import suppress
from threading import Lock
from typing import Any

_CHUNK = 1 << 16


class TlsSocket(socket.socket):
    """Takes over a connected socket. One thread may send while another receives.

    shutdown() sends a close_notify, and an end without one raises ssl.SSLEOFError.
    """

    def __init__(self, plain: socket.socket, context: ssl.SSLContext, host: str = "localhost",
                 session: ssl.SSLSession | None = None) -> None:
        timeout = plain.gettimeout()
        super().__init__(fileno=plain.detach())
        self.settimeout(timeout)
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._opened = bytearray()
        self._has_ended = False
        self._lock = Lock()
        self.tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host,
                                    session=session)

    def step(self) -> bool:
        """Takes the handshake as far as it goes with what has been read. True once it is over."""
        with suppress(ssl.SSLWantReadError):
            self.tls.do_handshake()
            return True
        return False

    def shake_hands(self, flush: bool = True) -> "TlsSocket":
        """Without `flush`, its last flight waits to go with the first data."""
        while not self.step():
            self.flush()
            self._feed(super().recv(_CHUNK))
        if flush:
            self.flush()
        return self

    def seal(self, data: bytes = b"") -> bytes:
        """All that is due on the wire, with `data` at its end, for send_raw()."""
        with self._lock:
            if data:
                self.tls.write(data)
            return self._outgoing.read()

    def send_raw(self, wire: bytes) -> None:
        if wire:
            super().sendall(wire)

    def flush(self) -> None:
        self.send_raw(self.seal())

    def sendall(self, data: Any, flags: int = 0) -> None:
        self.send_raw(self.seal(data))

    def send(self, data: Any, flags: int = 0) -> int:
        self.sendall(data)
        return len(data)

    def recv(self, size: int, flags: int = 0) -> bytes:
        self._open()
        while not self._opened and not self._has_ended:
            self._feed(super().recv(_CHUNK))
            self._open()
        data = bytes(self._opened[:size])
        if not flags & socket.MSG_PEEK:
            del self._opened[:size]
        return data

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        data = self.recv(nbytes or len(buffer))
        buffer[:len(data)] = data
        return len(data)

    def shutdown(self, how: int) -> None:
        with self._lock, suppress(ssl.SSLWantReadError):
            self._open_locked()  # OpenSSL takes data that it meets while closing for an error
            self.tls.unwrap()
        self.flush()

    def hang_up(self) -> None:
        """Sends TCP's FIN, with no close_notify."""
        super().shutdown(socket.SHUT_WR)

    def _feed(self, wire: bytes) -> None:
        with self._lock:
            if wire:
                self._incoming.write(wire)
            else:
                self._incoming.write_eof()

    def _open(self) -> None:
        with self._lock:
            self._open_locked()

    def _open_locked(self) -> None:
        try:
            while data := self.tls.read(_CHUNK):
                self._opened += data
            self._has_ended = True
        except ssl.SSLZeroReturnError:
            self._has_ended = True
        except ssl.SSLWantReadError:
            pass
