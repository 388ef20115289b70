"""New connections go to the less loaded worker, and none is lost on the way."""

import socket
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from harness import CHAT_PORT, PATIENCE_S, Daemon, Lab, read_exactly, wait_until
from harness.certificates import Authority
from harness.daemon import RESP_PORT
from harness.tls_client import TlsSocket
from harness.workers import crowd_onto_worker, sessions_of_workers, worker_of
from marks import in_modes
from sockets_support import Start, assert_rests, frozen

pytestmark = pytest.mark.threads

RESP = ("127.0.0.1", RESP_PORT)
CROWD = 100


def connect_from(lab: Lab, port: int) -> socket.socket:
    """Closing it resets the connection, so that the port is free at once."""
    client = lab.client.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.bind(("127.0.0.1", port))
    client.connect(RESP)
    return client


def ports_that_hash_to_worker_0(daemon: Daemon) -> Iterator[int]:
    for port in range(20_000, 21_000):
        with closing(connect_from(daemon.lab, port)) as client:
            worker = worker_of(client)
        if worker == 0:
            yield port


def pings(client: socket.socket | TlsSocket) -> bool:
    client.sendall(b"PING\r\n")
    return client.recv(100) == b"+PONG\r\n"


def handed_over(daemon: Daemon) -> int:
    return daemon.stats()["connections_handed_over"]


@in_modes("uring", "epoll")
def test_a_storm_that_the_kernel_gives_to_one_worker_is_split(start_daemon: Start,
                                                              mode: str) -> None:
    daemon = start_daemon(mode, workers=2)
    ports = [port for port, _ in zip(ports_that_hash_to_worker_0(daemon), range(300))]
    wait_until(lambda: sessions_of_workers(daemon) == [0, 0], "the probes to be closed")
    assert_rests(daemon)
    before = handed_over(daemon)
    with frozen(daemon):
        clients = [connect_from(daemon.lab, port) for port in ports]
    assert all(map(pings, clients))
    assert sum(sessions_of_workers(daemon)) == len(ports)
    # Accepting is work too, so the split is not exact.
    assert len(ports) / 4 < min(sessions_of_workers(daemon))
    assert handed_over(daemon) - before > len(ports) / 8


@in_modes("uring", "epoll")
@pytest.mark.parametrize("kind", ["tls", "unix"])
def test_every_kind_of_listener_fills_the_emptier_worker(start_daemon: Start, mode: str, kind: str,
                                                         tmp_path: Path) -> None:
    authority = Authority(tmp_path)
    daemon = start_daemon(mode, workers=2, options={
        "listen.resp": f"tcp://127.0.0.1:{RESP_PORT} tls://127.0.0.1:9403 unix:@resp",
        **authority.issue().options()})
    crowd_onto_worker(daemon, 0, 2 * CROWD)
    context = authority.client_context()
    clients: list[socket.socket | TlsSocket] = [
        daemon.lab.client.connect("@resp") if kind == "unix" else
        TlsSocket(daemon.lab.client.connect(("127.0.0.1", 9403)), context).shake_hands()
        for _ in range(20)]
    assert all(map(pings, clients))
    assert sessions_of_workers(daemon) == [2 * CROWD, 20]


@contextmanager
def flooding_one_worker(daemon: Daemon) -> Iterator[int]:
    """Each command takes every stripe's lock, so the worker stays busy however slow the test is."""
    flooder = daemon.lab.client.connect(RESP)
    flooded = worker_of(flooder)
    flooder.settimeout(None)
    with ThreadPoolExecutor(1) as writer:
        writer.submit(flooder.sendall, b"PUBSUB CHANNELS\r\n" * 1_000_000)
        try:
            wait_until(lambda: daemon.worker_stats()[flooded]["worker_busy_ns"] > 400_000_000,
                       "the flood to be felt")
            yield flooded
        finally:
            flooder.shutdown(socket.SHUT_RDWR)


@in_modes("uring", "epoll")
def test_new_connections_avoid_a_worker_that_one_client_floods(start_daemon: Start,
                                                               mode: str) -> None:
    daemon = start_daemon(mode, workers=2, options={"server.poll": "busy"})
    with flooding_one_worker(daemon) as flooded:
        for _ in range(12):
            assert pings(daemon.lab.client.connect(RESP))
        workers = daemon.worker_stats()
    assert (workers[flooded]["sessions_opened"], workers[1 - flooded]["sessions_opened"]) == (1, 12)
    assert workers[1 - flooded]["worker_busy_ns"] < workers[flooded]["worker_busy_ns"] / 2


@in_modes("uring", "epoll")
def test_one_that_is_handed_over_at_the_limit_is_told_so(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode, workers=2, options={"limits.connections": 1})
    with flooding_one_worker(daemon):
        descriptors = daemon.descriptor_count()
        for _ in range(40):
            assert read_exactly(daemon.lab.client.connect(RESP), 15) == b"-ERR max number"
        assert handed_over(daemon) > 0 and daemon.stats()["sessions_refused"] == 40
        wait_until(lambda: daemon.descriptor_count() <= descriptors, "them to be closed")


@in_modes("uring", "epoll")
def test_a_stop_during_a_storm_leaves_nobody_hanging(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode, workers=2)
    crowd = crowd_onto_worker(daemon, 0, CROWD)
    with frozen(daemon):
        clients = [daemon.lab.client.connect(("127.0.0.1", CHAT_PORT)) for _ in range(300)]
        daemon.process.terminate()
    for client in crowd + clients:
        # One that came too late is reset, or closed before its greeting.
        with suppress(ConnectionResetError), client, client.makefile("rb") as heard:
            lines = heard.readlines()
            assert not lines or b"the server is stopping" in lines[-1]
    assert daemon.process.wait(PATIENCE_S) == 0
    daemon.stop()
