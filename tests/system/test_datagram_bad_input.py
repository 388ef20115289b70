"""Datagrams that are forged, replayed, cut short or of another version.

Each creates no state, draws no larger reply, and is counted by reason, in every mode.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from harness import CHAT_PORT, Daemon, DatagramClient, wait_until
from harness import datagram_wire as wire
from harness.datagram_wire import Frame, Packet, Type

ID = bytes(range(16))
PUBLISH = wire.request(Frame.TO, "lobby") + wire.frame(Frame.PUBLISH, "pay 100")
DROPS = "drop_datagram_"


def with_byte(datagram: bytes, offset: int, value: int) -> bytes:
    return datagram[:offset] + bytes([value]) + datagram[offset + 1:]


class Prober:
    """Sends single datagrams from an address of its own."""

    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self.socket = daemon.lab.client.connect((daemon.lab.ipv4, CHAT_PORT), socket.SOCK_DGRAM)

    def ask(self, datagram: bytes) -> Packet:
        self.socket.send(datagram)
        reply = self.socket.recv(1 << 16)
        assert len(reply) <= len(datagram)
        return Packet.from_server(reply)

    def fetch_cookie(self) -> tuple[bytes, bytes]:
        """Since its COOKIE must be the next reply, this shows that no other was drawn too."""
        nonce = os.urandom(16)
        cookie = self.ask(wire.hello(nonce))
        assert (cookie.type, cookie.id) == (Type.COOKIE, nonce)
        return cookie.body, nonce

    @contextmanager
    def dropping(self, reason: str, count: int = 1) -> Iterator[None]:
        before = self.daemon.stats()
        yield
        wait_until(lambda: self.daemon.stats()[DROPS + reason] >= before[DROPS + reason] + count,
                   DROPS + reason)
        self.fetch_cookie()
        changes = {name: value - before[name] for name, value in self.daemon.stats().items()
                   if value != before[name]
                   and name.startswith((DROPS, "sessions_opened", "messages_published"))}
        assert changes == {DROPS + reason: count}


@pytest.fixture
def prober(shared_daemon: Daemon) -> Prober:
    return Prober(shared_daemon)


UNANSWERED = {
    "foreign": [b"", b"GET / HTTP/1.1\r\nHost: example\r\n\r\n"],
    "truncated": [
        *(wire.hello(ID)[:size] for size in range(1, wire.HELLO_BYTES)),
        wire.connect(ID, ID)[:-1], wire.data(ID, 0, 0, PUBLISH)[:-1], wire.data(ID, 0, 0, b""),
        wire.ack(Type.PING, ID, 0)[:-1]],
    "malformed": [
        with_byte(wire.hello(ID), 2, 0x7F), with_byte(wire.hello(ID), 2, Type.WELCOME),
        Packet(Type.CONNECT, ID, ID + b"\x01\xff\xff" + bytes(256)).encode()],
    "reply": [with_byte(wire.data(ID, 0, 0, PUBLISH), 2, wire.FROM_SERVER | kind)
              for kind in (Type.VERSION, Type.COOKIE, Type.DATA, Type.RESET)],
    "version": [with_byte(with_byte(wire.hello(ID), 1, 2), 2, wire.FROM_SERVER)],
}


@pytest.mark.parametrize("reason", UNANSWERED)
def test_is_never_answered(prober: Prober, reason: str) -> None:
    with prober.dropping(reason, len(UNANSWERED[reason])):
        for datagram in UNANSWERED[reason]:
            prober.socket.send(datagram)


def test_another_version_is_told_ours(prober: Prober) -> None:
    with prober.dropping("version"):
        assert prober.ask(with_byte(wire.hello(ID), 1, 2)[:20]) == Packet(Type.VERSION, ID)


def test_an_unknown_id_is_reset_whichever_worker_it_names(prober: Prober) -> None:
    with prober.dropping("no_session", 256):
        for worker in range(256):
            forged = with_byte(ID, 0, worker)
            assert prober.ask(wire.data(forged, 0, 0, PUBLISH)) == Packet(Type.RESET, forged)


def test_a_cookie_with_any_byte_changed_opens_nothing(prober: Prober) -> None:
    cookie, nonce = prober.fetch_cookie()
    with prober.dropping("bad_cookie", len(cookie)):
        for offset, value in enumerate(cookie):
            forged = with_byte(cookie, offset, value ^ 1)
            assert prober.ask(wire.connect(forged, nonce)).type == Type.RESET


def test_a_cookie_is_no_good_from_another_address(prober: Prober) -> None:
    stolen = Prober(prober.daemon).fetch_cookie()
    with prober.dropping("bad_cookie"):
        assert prober.ask(wire.connect(*stolen)).type == Type.RESET


def test_a_replayed_session_is_not_run_again(prober: Prober) -> None:
    session, nonce = prober.fetch_cookie()
    connect, publish = wire.connect(session, nonce), wire.data(session, 0, 0, PUBLISH)
    welcome = prober.ask(connect)
    with prober.dropping("repeated"):
        assert prober.ask(connect) == welcome
    prober.socket.send(publish)
    assert Packet.from_server(prober.socket.recv(2048)).type == Type.DATA
    prober.socket.send(Packet(Type.CLOSE, session, bytes(5)).encode())
    while Packet.from_server(prober.socket.recv(2048)).type != Type.CLOSE:
        pass
    with prober.dropping("closed", 2):
        assert [prober.ask(connect).type, prober.ask(publish).type] == [Type.CLOSE, Type.CLOSE]


def test_a_known_id_from_another_address_takes_nothing_over(prober: Prober) -> None:
    with DatagramClient.connect(prober.daemon.lab) as owner:
        session = owner.session.id
        with prober.dropping("unproved"):
            challenge = prober.ask(wire.data(session, 0, 0, PUBLISH))
            assert challenge.type == Type.CHALLENGE
        elsewhere = Prober(prober.daemon)
        with elsewhere.dropping("bad_proof"):
            elsewhere.socket.send(Packet(Type.PROOF, session, challenge.body).encode())
        owner.join("still mine")
