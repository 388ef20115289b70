"""Datagram chat, alone and beside line chat, is the same in every mode and on two workers."""

import pytest

from harness import BYPASS_MODES, Daemon
from harness.cast import Cast
from harness.datagram_client import DatagramClient, Presence, Refused
from harness.datagram_session import Closed

EVERY_BYTE = bytes(range(256))


@pytest.mark.parametrize("family", ["ipv4", "ipv6"])
def test_any_bytes_reach_members_with_sender_and_position(cast: Cast, room: str,
                                                          family: str) -> None:
    ann, bob = cast.datagram("ann", family=family), cast.datagram("bob", room, family)
    server = cast.daemon.lab.server
    sent_before = server.udp_counters()["OutDatagrams"]
    messages = [b"", b"x", EVERY_BYTE, EVERY_BYTE * 2 + b"odd"]
    for data, position in zip(messages, ann.publish(room, *messages)):
        got = bob.read_message()
        assert (got.room, got.sender, got.position, got.data) == (room, "ann", position, data)
    kernel_sent = server.udp_counters()["OutDatagrams"] > sent_before
    assert kernel_sent == (cast.daemon.mode not in BYPASS_MODES)


def test_leaving_ends_delivery(cast: Cast, room: str) -> None:
    ann, bob = cast.datagram("ann"), cast.datagram("bob", room)
    bob.join(f"{room}.kept")
    bob.leave(room)
    ann.publish(room, "unheard")
    ann.publish(f"{room}.kept", "heard")
    assert bob.read_message().data == b"heard"
    with pytest.raises(Refused, match="not a member"):
        bob.leave(room)


def test_a_member_resumes_after_a_position(cast: Cast, room: str) -> None:
    ann, bob = cast.datagram("ann"), cast.datagram("bob")
    positions = ann.publish(room, "seen", "missed")
    assert not bob.join(room, after=positions[0]).gap
    ann.publish(room, "live")
    assert bob.read_data(2) == [b"missed", b"live"]


@pytest.mark.options({"datagram.timeout": "2s"})
def test_keep_alives_hold_a_session_and_silence_ends_it(daemon: Daemon) -> None:
    with Cast(daemon) as cast:
        ann = cast.datagram("ann")
        ann.join("lobby", presence=True)
        cast.datagram("bob", "lobby").session.vanish()
        assert [ann.read(), ann.read()] == [Presence("lobby", "bob", True),
                                            Presence("lobby", "bob", False)]
        assert ann.who("lobby") == ["ann"]
    assert daemon.stats()["closed_idle"] == 1


@pytest.mark.options({"auth.anonymous": None})
def test_by_default_a_stranger_may_not_use_rooms(daemon: Daemon) -> None:
    with pytest.raises((Refused, Closed), match="auth.anonymous"):
        with DatagramClient.connect(daemon.lab, "eve") as eve:
            eve.join("lobby")
    assert daemon.stats()["joins"] == 0


def test_a_line_reaches_a_datagram_member_and_the_reverse(cast: Cast, room: str) -> None:
    ann, bob = cast.line("ann", room), cast.datagram("bob", room)
    ann.send("typed\x1b")
    message = bob.read_message()
    assert (message.sender, message.data) == ("ann", b"typed\x1b")
    bob.publish(room, "sent\n* forged")
    assert ann.read_message() == rf"[{room}] bob: sent\n* forged"


def test_members_of_both_kinds_see_each_other_come_and_go(cast: Cast, room: str) -> None:
    ann, bob = cast.line("ann", room), cast.datagram("bob")
    bob.join(room, presence=True)
    assert ann.read_line() == f"* [{room}] bob joined"
    assert sorted(bob.who(room)) == ["ann", "bob"]
    ann.close()
    assert bob.read() == Presence(room, "ann", joined=False)


def test_a_line_too_long_for_a_datagram_becomes_a_notice(cast: Cast, room: str) -> None:
    ann, bob = cast.line("ann", room), cast.datagram("bob", room)
    ann.send("x" * 5000, "short")
    assert bob.read_message().too_large == 5000
    assert bob.read_message().data == b"short"


def test_members_of_both_kinds_see_racing_publishers_in_one_order(cast: Cast, room: str) -> None:
    rounds, burst = 100, 10
    line_members = [cast.line(room=room) for _ in range(2)]
    datagram_members = [cast.datagram(room=room) for _ in range(2)]
    ann, bob = cast.line("ann", room), cast.datagram("bob")
    bursts = [[f"{n}.{i}" for i in range(burst)] for n in range(rounds)]
    for texts in bursts:
        ann.send(*texts)
        bob.publish(room, *texts)

    total = range(2 * rounds * burst)
    heard = [[member.read_message() for _ in total] for member in line_members]
    for member in datagram_members:
        messages = [member.read_message() for _ in total]
        heard.append([f"[{room}] {got.sender}: {got.data.decode()}" for got in messages])
    assert all(lines == heard[0] for lines in heard)
    for prefix in (f"[{room}] ann: ", f"[{room}] bob: "):
        own = [line.removeprefix(prefix) for line in heard[0] if line.startswith(prefix)]
        assert own == [text for texts in bursts for text in texts]
