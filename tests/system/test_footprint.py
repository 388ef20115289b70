"""What the server costs: resident memory for idle members, and allocations while it works."""

import resource
import socket
from collections.abc import Callable

import pytest

from harness import (CHAT_PORT, ECHO_TCP_PORT, ECHO_UDP_PORT, MODES, Daemon, Lab, LineClient,
                     Unavailable, read_exactly)
from harness.allocations import Allocations
from harness.daemon import RESP_PORT
from harness.datagram_client import DatagramClient
from harness.resp_client import RespClient
from marks import in_modes

pytestmark = pytest.mark.unsanitized


def allow_descriptors(count: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < count:
        raise Unavailable(f"needs {count} descriptors, and the hard limit is {hard}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def add_idle_members(lab: Lab, count: int) -> None:
    streams = [lab.client.connect((lab.ipv4, CHAT_PORT)) for _ in range(count)]
    for stream in streams:
        stream.sendall(b"/join lobby\n")
    for stream in streams:
        LineClient(stream).read_until("* joined lobby")


def add_idle_subscribers(lab: Lab, count: int) -> None:
    clients = [RespClient(lab.client.connect((lab.ipv4, RESP_PORT))) for _ in range(count)]
    for client in clients:
        client.send("SUBSCRIBE", "lobby")
    assert all(client.read() == [b"subscribe", b"lobby", 1] for client in clients)


@pytest.mark.parametrize(("mode", "add_members"), [
    ("uring", add_idle_members), ("epoll", add_idle_members), ("uring", add_idle_subscribers)])
def test_ten_thousand_idle_members_cost_400_bytes_each(
        start_daemon: Callable[..., Daemon], mode: str,
        add_members: Callable[[Lab, int], None]) -> None:
    members, at_once = 10_000, 100
    allow_descriptors(members + 1000)
    daemon = start_daemon(mode)
    with_none, data = daemon.resident_bytes(), daemon.data_bytes()
    # A small room announces each join to all. In a burst, those notices touch memory by chance.
    for count in [1] * at_once + [at_once] * (members // at_once - 1):
        add_members(daemon.lab, count)
    each = (daemon.data_bytes() - data) / members
    print(f"{with_none} bytes with no member, and {each:.0f} for each")
    assert daemon.status()["connections"] == members
    assert with_none <= 32_000_000 and each <= 400


def exercise_echo(lab: Lab, size: int) -> None:
    for port, kind in ((ECHO_TCP_PORT, socket.SOCK_STREAM), (ECHO_UDP_PORT, socket.SOCK_DGRAM)):
        with lab.client.connect((lab.ipv4, port), kind) as client:
            client.sendall(bytes(size))
            assert read_exactly(client, size) == bytes(size)


def exercise_chat(lab: Lab, bob: DatagramClient, room: str) -> None:
    bob.join(room, skip_own=True)
    with LineClient.connect(lab, "ann", room) as ann:
        ann.send("ping")
        assert bob.read_message().data == b"ping"
        bob.publish(room, "pong")
        assert ann.read_message() == f"[{room}] bob: pong"
    bob.leave(room)


def exercise_resp(lab: Lab, room: str) -> None:
    with RespClient.connect(lab) as client:
        client.socket.sendall(f"SET {room} 1\r\nSSUBSCRIBE {room}\r\n".encode())
        assert client.read() == b"OK" and client.read()[0] == b"ssubscribe"


@in_modes(*MODES)
def test_workers_call_no_malloc_once_they_serve(veth: Lab, mode: str,
                                                allocations: Allocations) -> None:
    """Connections and rooms come and go meanwhile. Only a cookie may allocate, inside OpenSSL."""
    with Daemon(veth, mode, 2, wrapper=allocations.wrapper) as daemon, daemon.proving_mode():
        with DatagramClient.connect(veth, "bob") as bob:
            at_start = allocations.worker_malloc.count
            assert at_start > 0, "the workers' set-up should have been counted"
            for number in range(1, 300):
                exercise_echo(veth, number)
                exercise_chat(veth, bob, f"room-{number}")
                exercise_resp(veth, f"value-{number}")
            assert allocations.worker_malloc.count == at_start
        assert daemon.stats()["batches_crossed"] > 0
