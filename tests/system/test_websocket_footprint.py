"""What WebSockets cost: resident memory for idle members, and allocations while they talk."""

from collections.abc import Callable

import pytest

from harness import Daemon
from harness.allocations import Allocations
from harness.websocket_client import JsonClient, WebSocketClient
from test_footprint import allow_descriptors

pytestmark = pytest.mark.unsanitized


def test_ten_thousand_idle_raw_members_cost_400_bytes_each(
        start_daemon: Callable[..., Daemon]) -> None:
    members = 10_000
    allow_descriptors(members + 1000)
    daemon = start_daemon(options={"http.heartbeat": "1h"})  # these clients answer no ping
    with_none, data = daemon.resident_bytes(), daemon.data_bytes()
    for _ in range(members):
        WebSocketClient.connect(daemon.lab, "/rooms/lobby")
    each = (daemon.data_bytes() - data) / members
    print(f"{with_none} bytes with no member, and {each:.0f} for each")
    assert daemon.status()["connections"] == members
    assert with_none <= 32_000_000 and each <= 400


def test_handshakes_messages_and_json_call_no_malloc(start_daemon: Callable[..., Daemon],
                                                     allocations: Allocations) -> None:
    daemon = start_daemon(wrapper=allocations.wrapper)
    at_start = allocations.worker_malloc.count
    assert at_start > 0, "the worker's set-up should have been counted"
    ann = JsonClient.connect(daemon.lab, "/ws")
    bob = WebSocketClient.connect(daemon.lab, "/rooms/lobby")
    for size in range(1, 100_000, 2500):
        ann.ask("join", room="lobby", own=False, presence=True)
        ann.ask("publish", room="lobby", base64="////" * size, last=True)
        assert bob.read() == b"\xff" * 3 * size
        bob.send("é" * size)
        assert ann.read_event()["text"] == "é" * size
        ann.send('{"id": 1.5e3, "type": [{}]}')
        assert ann.read_event()["code"] == "bad_request"
        for kind in ("get", "members", "leave"):
            ann.ask(kind, room="lobby")
    assert allocations.worker_malloc.count == at_start
