"""Clients that come and go. Each function is one visit, and checks what it gets."""

import os
import random
import socket
import struct
import time
import uuid
from contextlib import closing, suppress

from harness import (CHAT_PORT, ECHO_TCP_PORT, ECHO_UDP_PORT, DatagramClient, LineClient, program,
                     read_exactly, wait_until)
from harness.daemon import ADMIN_PORT, HTTP_PORT, RESP_PORT
from harness.http_client import HttpClient
from harness.websocket_client import JsonClient

from .ledger import Ledger, Stay
from .members import Member
from .site import ROOM, Site


def _get(site: Site, port: int, path: str) -> bytes:
    with closing(HttpClient(site.lab, port)) as client:
        return client.ask("GET", path).read()


def visit(site: Site, ledger: Ledger, name: str, member: Member) -> None:
    with member(site) as listen:
        stay = ledger.begin_stay(f"a visitor by {name}")
        for _ in range(random.randint(1, 60)):
            stay.hear(listen())


class Resumer:
    """Joins after its last position, each time on a new connection."""

    def __init__(self, site: Site, ledger: Ledger) -> None:
        self._site, self._ledger = site, ledger
        self._position: str | None = None
        self._stay: Stay | None = None

    def visit(self) -> None:
        with JsonClient(self._site.stream(HTTP_PORT, is_secure=False)) as client:
            client.ask("join", room=ROOM, after=self._position)
            stay = self._stay or self._ledger.begin_stay("a resumer")
            for _ in range(100):
                event = client.read_event()
                self._position = event["position"]
                if event["type"] == "gap":
                    stay = self._ledger.begin_stay("a resumer that was told of a gap")
                else:
                    stay.hear(event["text"])
            self._stay = stay


def stall(site: Site, ledger: Ledger) -> None:
    """Reads nothing until it is cut off. Then it must get an unbroken run, and the reason."""
    with LineClient(site.stream(CHAT_PORT, is_secure=False)) as client:
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 15)
        client.ask("/nick sleeper")
        client.join(ROOM)
        stay = ledger.begin_stay("a member that stalled")
        while b"sleeper" in _get(site, HTTP_PORT, f"/rooms/{ROOM}/members"):
            assert ledger.issued - stay.owed_from < 10_000, "a stalled member was not cut off"
            time.sleep(1)
        while (line := client.read_message()).startswith("["):
            stay.hear(line.partition(": ")[2])
        assert "limits.backlog" in line, line


def use_a_new_room(site: Site) -> None:
    """The room, its pattern and its last value are left to expire."""
    room = uuid.uuid4().hex
    with JsonClient(site.stream(HTTP_PORT, is_secure=False)) as client:
        client.ask("join", pattern=f"{room}*")
        client.ask("publish", room=room, text=room, last=True, lifetime_ms=5000)
        assert client.read_event()["text"] == room


def drop(site: Site) -> None:
    """Resets a connection in the middle of a request, and abandons a session."""
    port, start = random.choice([(CHAT_PORT, b"/join "), (RESP_PORT, b"*3\r\n$7\r\nPUB"),
                                 (HTTP_PORT, b"POST /rooms/"), (ECHO_TCP_PORT, bytes(3000))])
    with site.stream(port, is_secure=random.random() < 0.5) as stream:
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        stream.sendall(start)
    with site.flow(CHAT_PORT) as flow:
        DatagramClient(flow).session.vanish()


def echo_stream(site: Site) -> None:
    sent = os.urandom(random.randint(1, 20_000))
    with site.stream(ECHO_TCP_PORT, is_secure=random.random() < 0.5) as stream:
        stream.sendall(sent)
        assert read_exactly(stream, len(sent)) == sent


def echo_datagram(site: Site) -> None:
    sent = os.urandom(random.randint(1, 1400))

    def is_echoed() -> bool:
        flow.send(sent)
        with suppress(TimeoutError):
            assert flow.recv(2000) == sent
            return True
        return False

    with site.flow(ECHO_UDP_PORT) as flow:
        flow.settimeout(0.2)
        wait_until(is_echoed, "an echo")


def echo_dtls(site: Site) -> None:
    """A ping that the router drops is a failure to the command, so it has further tries."""
    command = [program("yodel"), "ping", *site.dtls_target(ECHO_UDP_PORT), "--count", "1"]
    wait_until(lambda: site.lab.client.run(*command, check=False).returncode == 0, "a DTLS echo")


def scrape(site: Site) -> None:
    assert b"messages_published" in _get(site, ADMIN_PORT, "/metrics")
