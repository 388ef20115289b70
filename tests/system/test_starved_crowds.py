"""Crowds that say nothing, dribble, or connect and drop, under a cap on memory."""

import itertools
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pytest

from harness import CHAT_PORT, ECHO_TCP_PORT, Daemon, Lab, wait_until
from harness.certificates import Authority
from harness.daemon import HTTP_PORT, RESP_PORT
from harness.traffic import Conversation
from marks import in_modes
from sockets_support import assert_echoes, assert_rests, await_count
from test_footprint import allow_descriptors
from tls_support import ECHO as TLS_PORT
from tls_support import PROXIED_ECHO, Server

pytestmark = pytest.mark.unsanitized

CROWD = 15_000
MEMORY_CAP = 512 << 20
# The start of something that must arrive whole. Any number of "x" may follow.
BEGINNINGS = {
    RESP_PORT: b"*1\r\n$100000\r\n",
    HTTP_PORT: b"GET /",
    TLS_PORT: b"\x16\x03\x01\x3f\x00",
    PROXIED_ECHO: b"\r\n\r\n\x00\r\nQUIT\n\x21\x11\x01\xf0",
}


@pytest.fixture
def file(tmp_path: Path) -> Path:
    (path := tmp_path / "yodel.ini").write_text("[limits]\nrequest_time = 1h\n")
    return path


@pytest.fixture
def server(loopback: Lab, mode: str, file: Path) -> Iterator[Server]:
    authority = Authority(file.parent)
    urls = (f"tcp://127.0.0.1:{ECHO_TCP_PORT} tls://127.0.0.1:{TLS_PORT} "
            f"tcp://127.0.0.1:{PROXIED_ECHO}?proxy=yes")
    options = {"listen.echo": urls, **authority.issue().options()}
    with Daemon(loopback, mode, 2, options, arguments=["-c", file]) as daemon:
        daemon.cap_memory(MEMORY_CAP)
        yield Server(daemon, authority)


def assert_serves(server: Server) -> None:
    conversation = Conversation(server.lab)
    conversation.exchange()
    conversation.close()
    with server.connect() as client:
        assert_echoes(client)


def await_release(daemon: Daemon, descriptors: int) -> None:
    wait_until(lambda: daemon.connections() == 0, "every session to end", 60)
    wait_until(lambda: daemon.descriptor_count() <= descriptors, "descriptors to be closed")
    assert daemon.status()["memory"]["buffers"]["used_bytes"] == 0
    assert_rests(daemon)


def gather(server: Server, beginnings: dict[int, bytes], size: int) -> list[socket.socket]:
    allow_descriptors(size + 1000)
    crowd = []
    for port in itertools.islice(itertools.cycle(beginnings), size):
        crowd.append(server.lab.client.connect(("127.0.0.1", port)))
        crowd[-1].sendall(beginnings[port])
    await_count(server.daemon, "sessions_opened", size)
    return crowd


@pytest.mark.parametrize("size", [60, pytest.param(CROWD, marks=pytest.mark.lengthy)])
@in_modes("uring", "epoll")
def test_a_silent_crowd_costs_no_time_and_is_closed(server: Server, file: Path, size: int) -> None:
    daemon = server.daemon
    descriptors, resident = daemon.descriptor_count(), daemon.resident_bytes()
    crowd = gather(server, dict.fromkeys([ECHO_TCP_PORT, CHAT_PORT, *BEGINNINGS], b""), size)
    assert_rests(daemon)
    print(f"{(daemon.resident_bytes() - resident) / size:.0f} bytes each")
    assert_serves(server)
    file.write_text("[limits]\nrequest_time = 1s\nidle = 1s\n")
    daemon.ask("reload")
    wait_until(lambda: server.counted("closed_idle") + server.counted("closed_stalled") >= size,
               "the crowd to be closed")
    for client in crowd:
        client.close()
    await_release(daemon, descriptors)


@pytest.mark.lengthy
@in_modes("uring", "epoll")
def test_a_crowd_gains_no_time_by_dribbling(server: Server, file: Path) -> None:
    def dribble() -> bool:
        for client in crowd:
            with suppress(ConnectionError):
                client.send(b"x")
        return server.counted("closed_stalled") >= CROWD

    daemon = server.daemon
    descriptors, resident = daemon.descriptor_count(), daemon.resident_bytes()
    crowd = gather(server, BEGINNINGS, CROWD)
    for _ in range(3):
        assert not dribble()
    assert_rests(daemon)
    print(f"{(daemon.resident_bytes() - resident) / CROWD:.0f} bytes each")
    assert_serves(server)
    file.write_text("[limits]\nrequest_time = 5s\n")
    daemon.ask("reload")
    wait_until(dribble, "the crowd to be closed", 60)
    await_release(daemon, descriptors)
    assert server.counted("closed_stalled") == CROWD


@pytest.mark.parametrize("count", [1200, pytest.param(30_000, marks=pytest.mark.lengthy)])
@in_modes("uring", "epoll")
def test_clients_that_connect_and_drop_leave_nothing(server: Server, count: int) -> None:
    """With a FIN or a reset, and having sent nothing or a beginning."""
    daemon = server.daemon
    descriptors = daemon.descriptor_count()
    beginnings = {ECHO_TCP_PORT: bytes(5000), CHAT_PORT: b"/join lobby\nhal", **BEGINNINGS}
    ways = itertools.cycle(itertools.product(beginnings, (False, True), (False, True)))
    for port, speaks, resets in itertools.islice(ways, count):
        with server.lab.client.connect(("127.0.0.1", port)) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
            client.sendall(beginnings[port] * speaks)
    await_count(daemon, "sessions_closed", count // 2)
    await_release(daemon, descriptors)
    assert server.counted("closed_error") > 0
    assert_serves(server)
