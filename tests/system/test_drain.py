"""`yodelctl drain`, as members, new clients and a load balancer see it."""

import json
import socket
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import pytest

from harness import (CHAT_PORT, ECHO_TCP_PORT, ECHO_UDP_PORT, Daemon, DatagramClient, Lab,
                     LineClient, program, read_to_end, wait_until)
from harness.certificates import Authority
from harness.daemon import RESP_PORT
from harness.datagram_session import Closed
from harness.http_client import Events, HttpClient
from harness.resp_client import RespClient
from harness.websocket_client import JsonClient, WebSocketClient
from marks import in_modes
from tls_support import CHAT, HTTP, Server, serving

ADMIN_PORT = 9081
WITH_ADMIN = {"listen.admin": f"tcp://127.0.0.1:{ADMIN_PORT}"}
REASON = "the server is draining; try again"
SHUTDOWN = 5  # of a datagram CLOSE


def health(lab: Lab) -> list[int]:
    with closing(HttpClient(lab)) as web, closing(HttpClient(lab, ADMIN_PORT)) as admin:
        return [client.ask("GET", "/healthz").status for client in (web, admin)]


def first_words(lab: Lab, port: int) -> str:
    return read_to_end(lab.client.connect((lab.ipv4, port))).decode()


@pytest.mark.threads
@in_modes("uring", "epoll")
def test_new_clients_are_refused_until_a_cancel(start_daemon: Callable[..., Daemon],
                                                mode: str) -> None:
    daemon = start_daemon(mode, 2, {**WITH_ADMIN, "server.drain_time": "10h"})
    lab = daemon.lab
    line, datagram = LineClient.connect(lab, "al", "r"), DatagramClient.connect(lab, room="r")
    assert daemon.ask("drain")["drain"]["sessions_left"] == 2
    assert health(lab) == [503, 503]
    assert first_words(lab, CHAT_PORT) == f"! closing: {REASON}\n"
    assert first_words(lab, RESP_PORT).endswith(f"{REASON}\r\n")
    assert first_words(lab, ECHO_TCP_PORT) == ""
    answer = HttpClient(lab).ask("POST", "/rooms/r", b"late")
    assert (answer.status, answer.read().decode()) == (503, f"{REASON}\n")
    with pytest.raises(Closed) as refusal:
        DatagramClient.connect(lab)
    assert refusal.value == Closed(SHUTDOWN, True, REASON)

    line.send("still here")
    assert datagram.read_message().data == b"still here"
    with lab.client.connect((lab.ipv4, ECHO_UDP_PORT), socket.SOCK_DGRAM) as echo:
        echo.send(b"no session")
        assert echo.recv(16) == b"no session"
    assert "DRAINING     2 sessions left, to go within 3" in daemon.ctl("status").stdout
    assert daemon.stats()["refused_draining"] >= 6

    assert daemon.ask("drain", "--cancel") == {"drain": None}
    assert health(lab) == [200, 200] and daemon.status()["drain"] is None
    DatagramClient.connect(lab).publish("r", "back")
    assert line.read_message().endswith(": back")
    LineClient.connect(lab).close()
    line.close()


@pytest.mark.threads
@in_modes("uring", "epoll")
def test_every_member_is_let_go(start_daemon: Callable[..., Daemon], mode: str) -> None:
    daemon = start_daemon(mode, 2, WITH_ADMIN)
    lab = daemon.lab
    line, datagram = LineClient.connect(lab, room="r"), DatagramClient.connect(lab, room="r")
    raw, ws = WebSocketClient.connect(lab, "/rooms/r"), JsonClient.connect(lab, "/ws")
    events, resp = Events(lab, "/rooms/r"), RespClient.connect(lab)
    scraper = HttpClient(lab, ADMIN_PORT)
    resp.subscribe("r")
    assert scraper.ask("GET", "/healthz").read() == b"ok"
    daemon.ctl("drain", "--over", "300ms")

    assert line.read_message() == f"! closing: {REASON}"
    assert datagram.wait_closed() == Closed(SHUTDOWN, True, REASON)
    assert json.loads(events.read()[1]) == {"reason": REASON, "retry": True}
    assert ws.read_event()["retry"] is True
    for client in (raw, ws):
        closed = client.read_close()
        assert (closed.code, closed.reason) == (1001, REASON)
    assert read_to_end(resp.socket) == b""
    for member in (line, raw, ws, resp):
        member.close()
    events.close()
    wait_until(lambda: bool(daemon.status()["drain"] == {"sessions_left": 0, "seconds_left": 0}))
    assert "DRAINED" in daemon.ctl("drain").stdout
    assert daemon.stats()["closed_drained"] == 6
    assert scraper.ask("GET", "/healthz").read().decode() == f"{REASON}\n"
    scraper.close()


def test_secure_clients_do_not_hang(start_daemon: Callable[..., Daemon], tmp_path: Path) -> None:
    authority = Authority(tmp_path)
    chat = f"tls://127.0.0.1:{CHAT} dtls://127.0.0.1:{CHAT}"
    server = Server(start_daemon(options=serving(authority.issue(), listen__chat=chat)), authority)
    member = LineClient(server.connect(CHAT))
    server.daemon.ctl("drain", "--over", "0")
    assert member.read_message() == f"! closing: {REASON}"
    assert first_words(server.lab, CHAT) == ""
    probe = server.connect(HTTP)
    probe.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
    assert probe.recv(1024).startswith(b"HTTP/1.1 503 ")
    late = server.lab.client.run(program("yodel"), "pub", "--ca", authority.root,
                                 f"dtls://127.0.0.1:{CHAT}", "r", input="x\n", check=False)
    assert late.returncode == 1 and REASON in late.stderr


def test_a_wrong_call_starts_nothing(start_daemon: Callable[..., Daemon]) -> None:
    daemon = start_daemon()
    for words, cause in ((["--over", "soon"], "--over: 'soon' is not a time from 0"),
                         (["--over", "1s", "--cancel"], "not both")):
        result = daemon.ctl("drain", *words, check=False)
        assert result.returncode == 2 and cause in result.stderr
    assert daemon.status()["drain"] is None
