"""A worker's heap has nothing to give. Each client is served or told, and none is left waiting."""

import http.client
import itertools
import resource
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pytest

from harness import Daemon, Lab, program, wait_until
from harness.allocations import Allocations
from harness.carriers import CARRIERS, Carrier, Datagram, RawWebSocket, Refusal, Resp
from harness.datagram_session import Closed
from harness.resp_client import Error, RespClient
from harness.websocket_client import WebSocketClosed
from marks import in_modes, once_or_for_good
from sockets_support import Start, assert_echoes, assert_rests, echo_client

pytestmark = pytest.mark.unsanitized

# A client asserts on its greeting, in place of which a refusal may come.
ENDINGS = (Refusal, Closed, WebSocketClosed, EOFError, ConnectionError, http.client.HTTPException,
           AssertionError)
REFUSAL_COUNTERS = ("closed_memory", "refused_limit", "sessions_refused")


@pytest.fixture
def metered(loopback: Lab, allocations: Allocations) -> Iterator[Daemon]:
    daemon = Daemon(loopback, options={"datagram.timeout": "4s"}, wrapper=allocations.wrapper)
    daemon.command[daemon.command.index(program("yodeld"))] = program("tests/yodeld-metered")
    with daemon:
        yield daemon


def refusals(daemon: Daemon) -> int:
    stats = daemon.call("stats")["result"]
    return sum(stats[name] for name in REFUSAL_COUNTERS)


def converse(lab: Lab, kind: type[Carrier], room: str) -> bool:
    """Tries all that a protocol offers. Returns whether all was served."""
    text = "x" * (600 if kind is Datagram else 40_000)
    with suppress(*ENDINGS), kind(lab, "") as carrier, Resp(lab, "") as other:
        client: Any = carrier
        client.connect()
        other.connect()
        # A raw WebSocket's only receipt is its goodbye, which is lost uncounted.
        for operation in ("set", "publish"):
            if hasattr(client, operation) and kind is not RawWebSocket:
                getattr(client, operation)(f"{room}-own", text)
        for operation in ("get", "presence", "rooms", "clear"):
            if hasattr(client, operation):
                getattr(client, operation)(f"{room}-own")
        if hasattr(client, "join"):
            client.join(room)
            if hasattr(client, "pattern"):
                client.pattern(f"{room}-other")
            if kind is RawWebSocket:
                client.client.send(text)
            other.publish(room, text)
            return text in client.heard()
        return True
    return False


@once_or_for_good
@pytest.mark.parametrize("kind", CARRIERS)
def test_each_allocation_of_a_conversation_fails_in_turn(
        metered: Daemon, allocations: Allocations, kind: type[Carrier], failures: int) -> None:
    rooms = map(str, itertools.count())
    counted = 0
    for was_served in allocations.worker_malloc.sweep(
            lambda: converse(metered.lab, kind, next(rooms)), failures):
        before, counted = counted, refusals(metered)
        assert was_served or counted > before, "a refusal was not counted"
    assert counted and converse(metered.lab, kind, "afterwards")
    wait_until(lambda: metered.connections() == 0, "every session to be released")
    assert metered.status()["memory"]["buffers"]["used_bytes"] == 0


@in_modes("uring", "epoll")
def test_a_daemon_at_its_limit_on_address_space(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode, options={"history.last_memory": "1G", "history.messages": 0})
    old = echo_client(daemon)
    assert_echoes(old)
    limits = resource.prlimit(daemon.pid, resource.RLIMIT_AS)
    daemon.cap_memory(32 << 20)
    with suppress(EOFError, ConnectionError), RespClient.connect(daemon.lab) as client:
        for number in range(10_000):
            if isinstance(answer := client.ask("SET", number, bytes(10_000)), Error):
                assert b"memory" in answer.text
                break
    assert refusals(daemon) > 0
    assert_rests(daemon)
    assert_echoes(old)
    resource.prlimit(daemon.pid, resource.RLIMIT_AS, limits)
    assert RespClient.connect(daemon.lab).ask("SET", "more", bytes(500_000)) == b"OK"
