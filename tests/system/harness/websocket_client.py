"""Blocking WebSocket clients that show every frame, as docs/websocket.md describes them."""

import json
import socket
from typing import Any, Self

from .closing import Closing
from .daemon import HTTP_PORT
from .lab import Lab
from .streams import read_exactly

TEXT, BINARY, CLOSE, PING, PONG = 0x1, 0x2, 0x8, 0x9, 0xA

_MASK = b"\x11\x5a\x93\xe7"


def client_frame(opcode: int, payload: bytes) -> bytes:
    size = len(payload)
    if size < 126:
        length = bytes([0x80 | size])
    elif size < 1 << 16:
        length = b"\xfe" + size.to_bytes(2)
    else:
        length = b"\xff" + size.to_bytes(8)
    masked = int.from_bytes(payload) ^ int.from_bytes((_MASK * (size // 4 + 1))[:size])
    return bytes([0x80 | opcode]) + length + _MASK + masked.to_bytes(size)


class WebSocketClosed(Exception):
    def __init__(self, payload: bytes) -> None:
        self.code, self.reason = int.from_bytes(payload[:2]), payload[2:].decode()
        super().__init__(self.code, self.reason)


class WebSocketClient(Closing):
    """Takes over a connected socket, and makes the handshake. Text is str, and binary is bytes."""

    def __init__(self, stream: socket.socket, target: str) -> None:
        self.socket = stream
        stream.sendall(f"GET {target} HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\n"
                       "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                       "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode())
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            coming = stream.recv(1024, socket.MSG_PEEK)
            end = (head + coming).find(b"\r\n\r\n")
            head += read_exactly(stream, max(len(coming), 1) if end < 0 else end + 4 - len(head))
        assert head.startswith(b"HTTP/1.1 101 "), head

    @classmethod
    def connect(cls, lab: Lab, target: str) -> Self:
        return cls(lab.client.connect((lab.ipv4, HTTP_PORT)), target)

    def close(self) -> None:
        self.socket.close()

    def send(self, *messages: str | bytes) -> None:
        self.socket.sendall(b"".join(
            client_frame(TEXT, message.encode()) if isinstance(message, str)
            else client_frame(BINARY, message) for message in messages))

    def read_frame(self) -> tuple[int, bytes]:
        first, size = read_exactly(self.socket, 2)
        assert first & 0xF0 == 0x80 and size < 128, "not a final frame with no mask"
        if size >= 126:
            size = int.from_bytes(read_exactly(self.socket, 2 if size == 126 else 8))
        return first & 0x0F, read_exactly(self.socket, size)

    def read(self) -> str | bytes:
        """The next message. Answers pings, and raises WebSocketClosed at a close frame."""
        while (frame := self.read_frame())[0] == PING:
            self.socket.sendall(client_frame(PONG, frame[1]))
        opcode, payload = frame
        if opcode == CLOSE:
            raise WebSocketClosed(payload)
        return payload.decode() if opcode == TEXT else payload

    def read_close(self) -> WebSocketClosed:
        """The next frame must be a close."""
        opcode, payload = self.read_frame()
        assert opcode == CLOSE, payload
        return WebSocketClosed(payload)

    def hang_up(self) -> WebSocketClosed:
        self.socket.sendall(client_frame(CLOSE, (1000).to_bytes(2)))
        return self.read_close()


class JsonClient(WebSocketClient):
    """A client of /ws. Events that come while it waits for an answer are kept for read_event()."""

    def __init__(self, stream: socket.socket, target: str = "/ws") -> None:
        super().__init__(stream, target)
        self.hello = json.loads(self.read())
        self._events: list[dict[str, Any]] = []
        self._last_id = 0

    def ask(self, kind: str, **fields: Any) -> dict[str, Any]:
        """Makes a request, and returns its ok."""
        self._last_id += 1
        self.send(json.dumps({"type": kind, "id": self._last_id, **fields}))
        while (answer := json.loads(self.read())).get("id") != self._last_id:
            self._events.append(answer)
        assert answer["type"] == "ok", answer
        return dict(answer)

    def read_event(self) -> dict[str, Any]:
        return self._events.pop(0) if self._events else dict(json.loads(self.read()))
