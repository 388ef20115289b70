"""Connections behave alike on every engine, however their clients misbehave."""

import resource
import socket
import struct
from contextlib import suppress

import pytest

from harness import CHAT_PORT, LineClient, read_exactly, read_to_end, wait_until
from sockets_support import (Start, assert_echoes, assert_rests, assert_streams, await_count,
                             echo_client, frozen, noise, send_until_stalled, served_clients)

ENGINES = {"uring": ("uring", "no"), "sqpoll": ("uring", "yes"), "epoll": ("epoll", "no")}


@pytest.fixture(params=ENGINES)
def start(request: pytest.FixtureRequest, start_daemon: Start) -> Start:
    """Starts a daemon on each engine in turn, given its further options."""
    mode, sqpoll = ENGINES[request.param]
    return lambda options=(): start_daemon(mode, options=dict(options) | {"uring.sqpoll": sqpoll})


def is_served(client: socket.socket) -> bool:
    with suppress(ConnectionError):
        client.sendall(b"?")
        return client.recv(1) == b"?"
    return False


def test_a_stream_stays_whole_through_short_sends(start: Start) -> None:
    daemon = start()
    client, payload = echo_client(daemon), noise(32 << 20)
    sent = send_until_stalled(client, payload)
    await_count(daemon, "stream_short_sends")
    assert read_exactly(client, sent) == payload[:sent]
    assert_streams(client, payload)


@pytest.mark.unsanitized
def test_a_client_that_never_reads_is_paused(start: Start) -> None:
    daemon = start({"uring.buffers": 64})
    client, payload = echo_client(daemon), noise(64 << 20)
    resident = daemon.resident_bytes()
    sent = send_until_stalled(client, payload)
    assert sent < len(payload)
    await_count(daemon, "echo_pauses")
    assert_rests(daemon)
    assert daemon.resident_bytes() - resident < 8 << 20
    assert_echoes(echo_client(daemon))
    client.shutdown(socket.SHUT_WR)
    assert read_to_end(client) == payload[:sent]


def test_waiting_on_a_half_closed_client_costs_nothing(start: Start) -> None:
    daemon = start({"listen.echo": "unix:@echo"})
    client, payload = daemon.lab.client.connect("@echo"), noise(8 << 20)
    sent = send_until_stalled(client, payload)
    client.shutdown(socket.SHUT_WR)
    await_count(daemon, "stream_short_sends")
    assert_rests(daemon)
    assert daemon.stats()["stream_short_sends"] < 100
    assert read_to_end(client) == payload[:sent]


def test_a_paused_client_that_resets_is_released(start: Start) -> None:
    daemon = start()
    with echo_client(daemon) as client:
        send_until_stalled(client, noise(32 << 20))
    await_count(daemon, "sessions_closed")
    assert daemon.stats()["closed_error"] == 1


def test_a_reset_that_comes_with_the_last_bytes_ends_the_session(start: Start) -> None:
    """The bytes draw no reply, whose failure would have shown the reset."""
    daemon = start()
    client = LineClient.connect(daemon.lab, room="quiet")
    assert_rests(daemon)
    with frozen(daemon):
        client.send("goodbye")
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
    await_count(daemon, "sessions_closed")
    assert daemon.stats()["messages_published"] == 1


def test_a_client_that_writes_and_leaves_is_heard_out(start: Start) -> None:
    daemon = start({"listen.chat": "unix:@chat"})
    member = LineClient(daemon.lab.client.connect("@chat"))
    member.join("room")
    lines = [f"line {number}" for number in range(5000)]
    with frozen(daemon), daemon.lab.client.connect("@chat") as hasty:
        hasty.sendall("\n".join(["/nick hasty", "/join room", *lines, ""]).encode())
    for line in lines:
        assert member.read_message() == f"[room] hasty: {line}"


def test_what_a_client_that_left_never_got_is_not_counted_as_sent(start: Start) -> None:
    daemon = start({"listen.echo": "unix:@echo"})
    with frozen(daemon), daemon.lab.client.connect("@echo") as hasty:
        hasty.sendall(bytes(1000))
    await_count(daemon, "sessions_closed")
    stats = daemon.stats()
    assert (stats["stream_bytes_in"], stats["stream_bytes_out"]) == (1000, 0)


def test_a_slow_member_can_read_why_long_after_it_was_cut_off(start: Start) -> None:
    daemon = start({"limits.backlog": "256K", "limits.message": "4K"})
    slow = LineClient.connect(daemon.lab, room="room")
    publisher = LineClient.connect(daemon.lab, "loud", "room")
    for _ in range(200):
        publisher.send(*["x" * 1000] * 100)
        if daemon.stats()["closed_slow"]:
            break
    await_count(daemon, "sessions_closed")
    while (line := slow.read_message()).startswith("[room]"):
        assert line == "[room] loud: " + "x" * 1000
    assert line.startswith("! ") and "slow" in line


def test_a_silent_connection_is_closed(start: Start) -> None:
    daemon = start({"limits.idle": "1s"})
    assert read_to_end(echo_client(daemon)) == b""
    assert daemon.stats()["closed_idle"] == 1


def test_clients_are_refused_at_the_limit(start: Start) -> None:
    daemon = start({"limits.connections": 10})
    clients = served_clients(daemon, 10)
    assert not is_served(echo_client(daemon))
    assert daemon.stats()["sessions_refused"] == 1
    clients.pop().close()
    await_count(daemon, "sessions_closed")
    assert is_served(echo_client(daemon)) and all(map(is_served, clients))


def test_clients_are_refused_when_descriptors_run_low(start: Start) -> None:
    daemon = start()
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (100, 100))
    with frozen(daemon):
        clients = [echo_client(daemon) for _ in range(300)]
    served = list(filter(is_served, clients))
    assert 0 < len(served) < 100
    assert daemon.stats()["refused_descriptors"] == len(clients) - len(served)
    assert_rests(daemon)
    served.pop().close()
    wait_until(lambda: is_served(echo_client(daemon)), "a new client to be served")
    assert all(map(is_served, served))


def test_a_listener_rests_while_there_is_no_descriptor_at_all(start: Start) -> None:
    daemon = start({"listen.echo": "unix:@echo"})
    old = daemon.lab.client.connect("@echo")
    assert_echoes(old)
    _, hard = limits = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (8, hard))
    # An accept that io_uring has already queued goes by the old limit, and takes the first.
    _, new = [daemon.lab.client.connect("@echo") for _ in range(2)]
    assert_rests(daemon)
    assert_echoes(old)
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, limits)
    assert_echoes(new)
    assert daemon.stats()["accept_pauses"] > 0


def test_output_in_many_pieces_keeps_its_order(start: Start) -> None:
    """Messages that alternate between two rooms are a vector each, more than one send takes."""
    daemon = start()
    publisher, *members = [LineClient.connect(daemon.lab, f"n{n}", "even") for n in range(50)]
    for member in members:
        member.join("odd")
    messages = [(("even", "odd")[n % 2], f"{n:0300}") for n in range(300)]
    with frozen(daemon):
        publisher.send(*(f"/join {room}\n{text}\n/leave {room}" for room, text in messages))
    for member in members:
        for room, text in messages:
            assert member.read_message() == f"[{room}] n0: {text}"


@pytest.mark.unsanitized
def test_an_idle_daemon_costs_little(start: Start) -> None:
    daemon = start()
    assert_echoes(echo_client(daemon))
    assert_rests(daemon)
    assert daemon.resident_bytes() < 32 << 20


@pytest.mark.unsanitized
def test_an_idle_member_costs_little(start: Start) -> None:
    def resident_after_joins(hundreds: int) -> int:
        for _ in range(hundreds):
            clients = [daemon.lab.client.connect((daemon.lab.ipv4, CHAT_PORT)) for _ in range(100)]
            for client in clients:
                client.sendall(b"/join room\n")
            for client in clients:
                LineClient(client).read_until("* joined")
        return daemon.resident_bytes()

    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    daemon = start()
    before = resident_after_joins(5)
    assert (resident_after_joins(30) - before) / 3000 <= 400
    assert_rests(daemon)


def test_a_stop_ends_every_connection(start: Start) -> None:
    daemon = start()
    idle, stalled = served_clients(daemon, 2)
    send_until_stalled(stalled, noise(32 << 20))
    daemon.stop()
    assert read_to_end(idle) == b""
    with pytest.raises(ConnectionRefusedError):
        echo_client(daemon)
