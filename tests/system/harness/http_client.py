"""Clients of the http service, as docs/http.md describes it."""

import base64
import http.client
import json
import socket

from .daemon import HTTP_PORT
from .lab import Lab


class HttpClient(http.client.HTTPConnection):
    def __init__(self, lab: Lab, port: int = HTTP_PORT) -> None:
        super().__init__(lab.ipv4, port)
        self.sock = lab.client.connect((lab.ipv4, port))
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.auto_open = False  # a new socket would be outside the lab

    def ask(self, method: str, path: str, body: bytes | None = None,
            headers: dict[str, str] | None = None) -> http.client.HTTPResponse:
        self.request(method, path, body, headers or {})
        return self.getresponse()

    def publish(self, path: str, message: bytes, headers: dict[str, str] | None = None) -> str:
        return str(json.load(self.ask("POST", path, message, headers))["position"])


class Events:
    """Reads an event stream as a browser does."""

    def __init__(self, lab: Lab, path: str, last_id: str = "", port: int = HTTP_PORT) -> None:
        headers = {"Accept": "text/event-stream", **({"Last-Event-ID": last_id} if last_id else {})}
        self._client = HttpClient(lab, port)
        self.socket = self._client.sock
        self.response = self._client.ask("GET", path, headers=headers)
        assert self.response.status == 200, self.response.read()
        self.last_id = ""

    def read_block(self) -> tuple[str, list[bytes]]:
        kind, data = "message", []
        while (line := self.response.readline()) != b"\n":
            assert line, "the stream ended"
            name, _, value = line[:-1].partition(b": ")
            if name == b"id":
                self.last_id = value.decode()
            elif name == b"event":
                kind = value.decode()
            elif name == b"data":
                data.append(value)
        return kind, data

    def read(self) -> tuple[str, bytes]:
        while not (block := self.read_block())[1]:
            pass
        kind, data = block[0], b"\n".join(block[1])
        return ("message", base64.b64decode(data)) if kind == "base64" else (kind, data)

    def close(self) -> None:
        self.response.close()
        self.socket.close()
