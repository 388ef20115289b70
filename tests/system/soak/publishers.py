"""A publisher on each protocol. Each gives a function that returns once texts are acknowledged."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from harness import CHAT_PORT, DatagramClient, LineClient, program
from harness.daemon import HTTP_PORT, RESP_PORT
from harness.http_client import HttpClient
from harness.resp_client import RespClient, encode
from harness.websocket_client import CLOSE, PING, PONG, JsonClient, WebSocketClient, client_frame

from .site import ROOM, Site

Publish = Callable[[list[str]], object]
Publisher = Callable[[Site], AbstractContextManager[Publish]]


@contextmanager
def _line(site: Site) -> Iterator[Publish]:
    """Lines have no receipts, but a refusal would come before the next answer."""
    def publish(texts: list[str]) -> None:
        client.send(*texts, "/who")
        while not (line := client.read_line()).startswith("* members of"):
            assert not line.startswith("! "), line

    with LineClient(site.stream(CHAT_PORT, is_secure=False)) as client:
        client.join(ROOM)
        yield publish


@contextmanager
def _resp(site: Site) -> Iterator[Publish]:
    def publish(texts: list[str]) -> None:
        client.socket.sendall(b"".join(encode("PUBLISH", ROOM, text) for text in texts))
        for _ in texts:
            assert isinstance(answer := client.read(), int), answer

    with RespClient(site.stream(RESP_PORT, is_secure=False)) as client:
        yield publish


@contextmanager
def _raw(site: Site) -> Iterator[Publish]:
    """A refusal would close it before the pong."""
    def publish(texts: list[str]) -> None:
        client.send(*texts)
        client.socket.sendall(client_frame(PING, b""))
        while (frame := client.read_frame())[0] != PONG:
            assert frame[0] != CLOSE, frame

    with WebSocketClient(site.stream(HTTP_PORT, is_secure=True), f"/rooms/{ROOM}") as client:
        yield publish


@contextmanager
def _json(site: Site) -> Iterator[Publish]:
    def publish(texts: list[str]) -> None:
        client.send(*(json.dumps({"type": "publish", "id": number, "room": ROOM, "text": text})
                      for number, text in enumerate(texts)))
        for _ in texts:
            assert (answer := client.read_event())["type"] == "ok", answer

    with JsonClient(site.stream(HTTP_PORT, is_secure=False)) as client:
        yield publish


@contextmanager
def _http(site: Site) -> Iterator[Publish]:
    with closing(HttpClient(site.lab)) as client:
        yield lambda texts: [client.publish(f"/rooms/{ROOM}", text.encode()) for text in texts]


@contextmanager
def _datagram(site: Site) -> Iterator[Publish]:
    with DatagramClient(site.flow(CHAT_PORT)) as client:
        yield lambda texts: client.publish(ROOM, *texts)


@contextmanager
def _dtls(site: Site) -> Iterator[Publish]:
    yield lambda texts: site.lab.client.run(
        program("yodel"), "pub", *site.dtls_target(CHAT_PORT), ROOM, "--wait", "30s",
        input="".join(f"{text}\n" for text in texts))


PUBLISHERS: dict[str, Publisher] = {
    "lines": _line,
    "RESP": _resp,
    "raw WebSocket on TLS": _raw,
    "JSON WebSocket": _json,
    "HTTP": _http,
    "datagrams": _datagram,
    "DTLS": _dtls,
}
