"""A member of the room on each protocol. Each gives a function that waits for the next text."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from subprocess import PIPE

from harness import CHAT_PORT, DatagramClient, LineClient, program
from harness.daemon import HTTP_PORT, RESP_PORT
from harness.http_client import Events
from harness.resp_client import RespClient
from harness.websocket_client import JsonClient, WebSocketClient

from .site import ROOM, Site

Listen = Callable[[], str]
Member = Callable[[Site], AbstractContextManager[Listen]]


@contextmanager
def _line(site: Site, is_secure: bool) -> Iterator[Listen]:
    with LineClient(site.stream(CHAT_PORT, is_secure)) as client:
        client.join(ROOM)
        yield lambda: client.read_message().partition(": ")[2]


@contextmanager
def _resp(site: Site) -> Iterator[Listen]:
    with RespClient(site.stream(RESP_PORT, is_secure=True)) as client:
        client.subscribe(ROOM)
        yield lambda: client.read_message().decode()


@contextmanager
def _resp_pattern(site: Site) -> Iterator[Listen]:
    with RespClient(site.stream(RESP_PORT, is_secure=False)) as client:
        assert client.ask("PSUBSCRIBE", f"{ROOM}*")[0] == b"psubscribe"
        yield lambda: client.read_message().decode()


@contextmanager
def _raw(site: Site) -> Iterator[Listen]:
    with WebSocketClient(site.stream(HTTP_PORT, is_secure=False), f"/rooms/{ROOM}") as client:
        yield lambda: str(client.read())


@contextmanager
def _json(site: Site) -> Iterator[Listen]:
    with JsonClient(site.stream(HTTP_PORT, is_secure=True)) as client:
        client.ask("join", room=ROOM)
        yield lambda: str(client.read_event()["text"])


@contextmanager
def _events(site: Site) -> Iterator[Listen]:
    with closing(Events(site.lab, f"/rooms/{ROOM}")) as stream:
        yield lambda: stream.read()[1].decode()


@contextmanager
def _datagram(site: Site) -> Iterator[Listen]:
    with DatagramClient(site.flow(CHAT_PORT)) as client:
        client.join(ROOM)
        yield lambda: client.read_message().data.decode()


@contextmanager
def _dtls(site: Site) -> Iterator[Listen]:
    with site.lab.client.spawn(program("yodel"), "sub", *site.dtls_target(CHAT_PORT), ROOM,
                               "--wait", "30s", stdout=PIPE, stderr=PIPE, encoding="utf-8") as sub:
        try:
            assert sub.stdout and sub.stderr
            read_line = sub.stdout.readline
            assert f"joined {ROOM}" in (said := sub.stderr.readline()), said
            yield lambda: str(read_line().removesuffix("\n"))
        finally:
            sub.terminate()


MEMBERS: dict[str, Member] = {
    "lines": partial(_line, is_secure=False),
    "lines on TLS": partial(_line, is_secure=True),
    "RESP pattern": _resp_pattern,
    "RESP on TLS": _resp,
    "raw WebSocket": _raw,
    "JSON WebSocket on TLS": _json,
    "event stream": _events,
    "datagrams": _datagram,
    "DTLS": _dtls,
}
