"""A client of Redis's protocol, in either version, that can also show the very bytes."""

import socket
from typing import Any, NamedTuple, Self

from .closing import Closing
from .daemon import RESP_PORT
from .lab import Lab

Word = bytes | str | int


class Error(NamedTuple):
    """An error reply, as a value."""
    text: bytes


def encode(*words: Word) -> bytes:
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(p), p) for p in parts)


class RespClient(Closing):
    """Takes over a connected socket. Strings come as bytes, and all but maps as lists."""

    def __init__(self, stream: socket.socket) -> None:
        self.socket = stream
        self._file = stream.makefile("rb")
        self._raw = bytearray()

    @classmethod
    def connect(cls, lab: Lab, host: str = "", port: int = RESP_PORT) -> Self:
        """Returns once a worker has accepted it."""
        client = cls(lab.client.connect((host or lab.ipv4, port)))
        assert client.ask("PING") == b"PONG"
        return client

    def close(self) -> None:
        self._file.close()
        self.socket.close()

    def send(self, *words: Word) -> None:
        self.socket.sendall(encode(*words))

    def ask(self, *words: Word) -> Any:
        """Sends a command and returns the very next value."""
        self.send(*words)
        return self.read()

    def subscribe(self, channel: Word) -> None:
        assert self.ask("SUBSCRIBE", channel)[0] == b"subscribe"

    def read_message(self) -> bytes:
        """The payload of the next value, which must be a message."""
        value = self.read()
        assert value[0] in (b"message", b"pmessage", b"smessage"), value
        return bytes(value[-1])

    def read(self) -> Any:
        """Raises EOFError at the end of the connection."""
        return self.read_with_bytes()[0]

    def read_with_bytes(self) -> tuple[Any, bytes]:
        self._raw.clear()
        return self._read_value(), bytes(self._raw)

    def _take(self, chunk: bytes) -> bytes:
        self._raw += chunk
        if not chunk.endswith(b"\r\n"):
            raise EOFError(f"the connection ended after {bytes(self._raw[:200])!r}")
        return chunk[:-2]

    def _read_value(self) -> Any:
        line = self._take(self._file.readline())
        mark, rest = line[:1], line[1:]
        if mark in b"+-":
            return rest if mark == b"+" else Error(rest)
        if line in (b"_", b"$-1", b"*-1"):
            return None
        if mark == b":":
            return int(rest)
        if mark in b"$=":
            return self._take(self._file.read(int(rest) + 2))
        if mark == b"%":
            return {self._read_value(): self._read_value() for _ in range(int(rest))}
        assert mark in b"*>~", line
        return [self._read_value() for _ in range(int(rest))]
