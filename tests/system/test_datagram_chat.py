"""Chat on datagrams, through a client that was written from docs/datagram-protocol.md."""

import itertools
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from harness import CHAT_PORT, Daemon, DatagramClient, Lab, LineClient, routed_lab, wait_until
from harness.datagram_client import Message, Presence, Refused
from harness.datagram_session import Closed, closed_by
from harness.datagram_wire import Packet, Position, Type

Connect = Callable[..., DatagramClient]

CLOSED_IDLE, CLOSED_SLOW, CLOSED_STOPPING, CLOSED_DENIED = 1, 2, 5, 7
REFUSED_TOO_LARGE = 8


@pytest.fixture
def server(request: pytest.FixtureRequest, start_daemon: Callable[..., Daemon]) -> Daemon:
    marker = request.node.get_closest_marker("options")
    return start_daemon(workers=2, options=marker.args[0] if marker else {})


@pytest.fixture
def connect(server: Daemon) -> Iterator[Connect]:
    with ExitStack() as clients:
        def connect(*args: Any, **terms: Any) -> DatagramClient:
            return clients.enter_context(DatagramClient.connect(server.lab, *args, **terms))
        yield connect


def numbered(count: int, size: int = 0) -> list[bytes]:
    return [(b"%d" % number).ljust(size, b".") for number in range(count)]


def test_a_message_has_its_sender_its_position_and_any_bytes(connect: Connect) -> None:
    ann, bob = connect("ann", "lobby"), connect("bob")
    messages = [b"", bytes(range(256)), bytes(bob.session.message_max)]
    positions = bob.publish("lobby", *messages)
    assert [ann.read() for _ in messages] == [
        Message("lobby", "bob", "", position, data) for position, data in zip(positions, messages)]
    assert bob.session.message_max == 1169


def test_resume_replays_what_was_missed_and_runs_into_live_messages(connect: Connect) -> None:
    publisher, member = connect(), connect()
    seen, *_ = publisher.publish("news", "seen", "missed", "missed too")
    joined = member.join("news", after=seen)
    publisher.publish("news", "live")
    assert (joined.gap, joined.position) == (False, seen)
    assert member.read_data(3) == [b"missed", b"missed too", b"live"]


@pytest.mark.options({"history.messages": 2})
@pytest.mark.parametrize("epoch_shift", [0, 1], ids=["expired", "another life"])
def test_resume_that_cannot_be_whole_is_a_gap(connect: Connect, epoch_shift: int) -> None:
    client = connect()
    positions = [client.publish("news", message)[0] for message in numbered(5)]
    last_seen = positions[-2 if epoch_shift else 0]
    joined = client.join("news", after=Position(last_seen.epoch ^ epoch_shift, last_seen.sequence))
    client.publish("news", "live")
    assert (joined.gap, joined.position) == (True, positions[-1])
    assert client.read_data(1) == [b"live"]


def test_last_value_is_kept_read_replayed_and_cleared(connect: Connect) -> None:
    publisher, member = connect("feed"), connect()
    assert member.get_last("price") is None
    position = publisher.set_last("price", "100")
    publisher.publish("price", "+1")
    assert member.get_last("price") == Message("price", "feed", "", position, b"100")
    member.join("price", after="last")
    assert member.read_data(2) == [b"100", b"+1"]
    assert [member.clear_last("price"), member.clear_last("price")] == [True, False]


def test_last_value_ends_with_its_lifetime(connect: Connect) -> None:
    client = connect()
    client.set_last("lasting", "x", lifetime_ms=2**64 - 1)
    client.set_last("brief", "x", lifetime_ms=50)
    wait_until(lambda: client.get_last("brief") is None, "the value to expire")
    assert client.get_last("lasting")


def test_latest_comes_while_the_link_awaits_a_repair(connect: Connect) -> None:
    publisher, member = connect(), connect(room="log")
    assert member.join("state", delivery="latest").delivery == "latest"
    member.session.loses = lambda packet: packet.type == Type.DATA
    publisher.publish("log", "held up")
    publisher.publish("state", *numbered(100))
    assert member.read_data(1) == [b"99"]
    member.session.loses = lambda packet: False
    assert member.read_data(1) == [b"held up"]


def test_latest_converges_when_every_loose_packet_is_lost(connect: Connect) -> None:
    publisher, member = connect(), connect()
    member.join("state", delivery="latest")
    member.session.loses = lambda packet: packet.type == Type.LOOSE
    publisher.publish("state", "old", "new")
    assert member.read_data(1) == [b"new"]


def test_loose_publish_reaches_the_room_and_gets_no_answer(connect: Connect) -> None:
    client = connect(room="game")
    client.publish_loosely("game", "x=1")
    loose = client.read_message()
    assert loose.data == b"x=1"
    assert client.publish("game", "x=2") == [loose.position.plus(1)]


def test_presence_is_told_to_those_who_ask(connect: Connect) -> None:
    quiet, watcher = connect("quiet", "lobby"), connect("watcher")
    assert watcher.join("lobby", presence=True).members == 2
    guest = connect("guest", "lobby")
    assert watcher.who("lobby") == ["quiet", "watcher", "guest"]
    guest.close()
    assert [watcher.read(), watcher.read()] == [Presence("lobby", "guest", True),
                                                Presence("lobby", "guest", False)]
    watcher.publish("lobby", "no notice came before this")
    assert quiet.read_message().sender == "watcher"


def test_a_pattern_hears_matching_rooms_until_it_is_left(connect: Connect) -> None:
    client = connect(room="end")
    client.join("news.*", pattern=True)
    for room in ("news.a", "sport.a", "news.b"):
        client.publish(room, "x")
    client.leave("news.*", pattern=True)
    client.publish("news.c", "x")
    client.publish("end", "x")
    heard = [client.read_message() for _ in range(3)]
    assert [(message.room, message.pattern) for message in heard] == [
        ("news.a", "news.*"), ("news.b", "news.*"), ("end", "")]


def test_a_member_can_skip_its_own_messages(connect: Connect) -> None:
    ann, bob = connect("ann"), connect("bob")
    ann.join("lobby", skip_own=True)
    ann.publish("lobby", "mine")
    bob.publish("lobby", "his")
    assert ann.read_data(1) == [b"his"]


def test_a_message_too_large_is_refused_with_the_limit(connect: Connect) -> None:
    client = connect(room="lobby")
    with pytest.raises(Refused, match="1170 bytes.*limit is 1169.*datagram.size") as refusal:
        client.publish("lobby", "before", bytes(1170), "after")
    assert refusal.value.code == REFUSED_TOO_LARGE
    assert client.read_data(2) == [b"before", b"after"]


def test_a_member_gets_a_notice_in_place_of_a_message_too_large(server: Daemon,
                                                                connect: Connect) -> None:
    usual, narrow = connect(room="lobby"), connect(room="lobby", datagram_size=640)
    with LineClient.connect(server.lab, room="lobby") as lines:
        lines.send("x" * 70_000, "x" * 1000, "end")
        for member, sizes in ((usual, [70_000, 0, 0]), (narrow, [70_000, 1000, 0])):
            messages = [member.read_message() for _ in sizes]
            assert [message.too_large for message in messages] == sizes
            assert (messages[2].data, messages[2].position) == (b"end",
                                                                messages[0].position.plus(2))
    assert server.stats()["datagram_too_large_notices"] == 3


def test_a_publish_is_stored_once_however_often_it_is_retried(server: Daemon,
                                                              connect: Connect) -> None:
    publisher, member = connect(), connect(room="orders")
    enough = server.stats()["drop_datagram_repeated"] + 3
    publisher.session.loses = lambda packet: server.stats()["drop_datagram_repeated"] < enough
    publisher.publish("orders", "buy")
    publisher.publish("orders", "end")
    assert member.read_data(2) == [b"buy", b"end"]
    assert server.stats()["messages_published"] == 2


def test_a_lost_last_packet_is_repaired(server: Daemon, connect: Connect) -> None:
    publisher, member = connect(), connect(room="lobby")
    copies = itertools.count(1)
    member.session.loses = lambda packet: b"the last" in packet.body and next(copies) <= 3
    publisher.publish("lobby", "the last")
    assert member.read_data(1) == [b"the last"]
    assert server.stats()["datagram_probes"] >= 3


def test_parity_from_the_server_is_the_xor_of_its_group(connect: Connect) -> None:
    publisher, member = connect(), connect(parity_group=4)
    packets: list[Packet] = []

    def record(packet: Packet) -> bool:
        packets.append(packet)
        return False

    member.session.loses = record
    seen, *_ = publisher.publish("lobby", *(os.urandom(size) for size in range(600, 1100, 50)))
    member.join("lobby", after=seen)  # a replay is one burst, so its groups fill
    parity = wait_until(lambda: next(
        (packet for packet in packets if packet.type == Type.PARITY and packet.group > 1), None))
    first = int.from_bytes(parity.body[:4])
    group = [packet.body[8:] for packet in packets if packet.type == Type.DATA and packet.group
             and int.from_bytes(packet.body[:4]) == first + packet.group - 1]
    lengths, total = int.from_bytes(parity.body[4:6]), int.from_bytes(parity.body[6:], "little")
    for frames in group:
        lengths ^= len(frames)
        total ^= int.from_bytes(frames, "little")
    assert (len(group), lengths, total) == (parity.group, 0, 0)


def test_messages_cross_a_lossy_network_whole_and_in_order() -> None:
    messages = numbered(3000, size=64)
    with (routed_lab(loss_percent=10) as lab, Daemon(lab) as server,
          DatagramClient.connect(lab, room="feed") as member,
          DatagramClient.connect(lab) as publisher):
        publisher.publish("feed", *messages)
        assert member.read_data(len(messages)) == messages
        drops, stats = lab.router_counters(), server.stats()
    assert drops["dropped_to_server"] > 0 and drops["dropped_to_client"] > 0
    assert stats["datagram_repairs"] > 0
    assert stats["messages_published"] == len(messages)


def test_a_session_survives_changes_of_address(server: Daemon, connect: Connect) -> None:
    publisher, member = connect(), connect(room="lobby")
    for moves, host in enumerate((server.lab.ipv4, server.lab.ipv6) * 4, 1):
        member.session.move(server.lab.client.connect((host, CHAT_PORT), socket.SOCK_DGRAM))
        wait_until(lambda: server.stats()["datagram_migrations"] == moves, "the move")
        publisher.publish("lobby", host)
        assert member.read_data(1) == [host.encode()]
    assert server.stats()["datagram_sessions"] == 2


@pytest.mark.options({"datagram.timeout": "2s"})
def test_silence_ends_a_session_and_keep_alives_do_not(server: Daemon, connect: Connect) -> None:
    watcher = connect("watcher")
    silent = connect("silent", "lobby")
    watcher.join("lobby", presence=True)
    silent.session.vanish()
    assert watcher.read() == Presence("lobby", "silent", False)
    time.sleep(watcher.session.timeout_s / 2)
    assert watcher.who("lobby") == ["watcher"]
    assert server.stats()["closed_idle"] == 1
    while (packet := Packet.from_server(silent.session.socket.recv(2048))).type != Type.CLOSE:
        pass
    assert closed_by(packet) == Closed(CLOSED_IDLE, True, "silent for too long")


@pytest.mark.options({"limits.backlog": "1M", "limits.message": "64K"})
def test_a_member_that_never_acknowledges_is_cut_off_alone(server: Daemon,
                                                           connect: Connect) -> None:
    publisher, healthy, deaf = connect(), connect(room="feed"), connect(room="feed")
    deaf.session.loses = lambda packet: packet.type == Type.DATA
    messages = numbered(100, size=1000)
    for _ in range(15):
        publisher.publish("feed", *messages)
        assert healthy.read_data(len(messages)) == messages
    closed = deaf.wait_closed()
    assert (closed.reason, closed.try_again) == (CLOSED_SLOW, True)
    assert server.stats()["closed_slow"] == 1


def test_a_stopping_server_says_so(server: Daemon, connect: Connect) -> None:
    client = connect(room="lobby")
    server.stop()
    assert client.wait_closed() == Closed(CLOSED_STOPPING, True, "the server is stopping")


@pytest.mark.options({"datagram.timeout": "2s"})
def test_a_restarted_server_resets_old_sessions(server: Daemon, connect: Connect) -> None:
    client = connect(room="lobby")
    server.kill()
    server.start()
    assert client.wait_closed().reason is None


def test_a_stranger_is_refused_by_default_and_keeps_no_session(veth: Lab) -> None:
    with Daemon(veth, options={"auth.anonymous": None}) as server:
        with pytest.raises(Closed, match="auth.anonymous") as refusal:
            DatagramClient.connect(veth)
        assert (refusal.value.reason, refusal.value.try_again) == (CLOSED_DENIED, False)
        assert server.stats()["sessions_opened"] == 0
