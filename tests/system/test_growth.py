"""Instructions and memory grow no faster than the work.

Each load runs at a small size, at a usual one, and at ten times that. Only differences between
runs are compared, so fixed costs hide nothing. docs/limits.md has the figures.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path

import pytest

from harness import Daemon, Lab, LineClient, loopback_lab
from harness.daemon import HTTP_PORT, Options
from harness.http_client import Events, HttpClient
from harness.resp_client import RespClient, Word, encode
from harness.websocket_client import JsonClient, WebSocketClient
from test_footprint import allow_descriptors

pytestmark = [pytest.mark.lengthy, pytest.mark.unsanitized, pytest.mark.timeout(600)]

# How much dearer a unit of work may become. Memory comes in blocks and tables that double.
TOLERANCES = {"instructions": 1.1, "peak_bytes": 2}
OPTIONS: Options = {"server.spin": 0, "log.level": "warning", "http.heartbeat": "1h",
                    "limits.message": "4M", "limits.session_rooms": 100_000, "history.messages": 1}


def ask_all(client: RespClient, commands: list[tuple[Word, ...]]) -> list[object]:
    replies: list[object] = []
    for start in range(0, len(commands), 100):
        some = commands[start:start + 100]
        client.socket.sendall(b"".join(encode(*command) for command in some))
        replies += [client.read() for _ in some]
    return replies


def json_member(lab: Lab, room: str) -> JsonClient:
    client = JsonClient(lab.client.connect((lab.ipv4, HTTP_PORT)))
    client.ask("join", room=room)
    return client


class Audience:
    """A member of one room for each protocol on streams."""

    def __init__(self, lab: Lab) -> None:
        self.line = LineClient.connect(lab, room="r")
        self.resp = RespClient.connect(lab)
        self.resp.subscribe("r")
        self.raw = WebSocketClient.connect(lab, "/rooms/r")
        self.json = json_member(lab, "r")
        self.events = Events(lab, "/rooms/r")

    def hear(self, text: str) -> None:
        assert self.line.read_message().endswith(f": {text}")
        assert self.resp.read_message() == text.encode()
        assert self.raw.read() == text
        assert self.json.read_event()["text"] == text
        assert self.events.read() == ("message", text.encode())


def connections(lab: Lab, count: int) -> None:
    audiences = [Audience(lab) for _ in range(count // 5)]
    publisher = RespClient.connect(lab)
    for text in "abc":
        assert publisher.ask("PUBLISH", "r", text) == count
        for audience in audiences:
            audience.hear(text)


def rooms(lab: Lab, count: int) -> None:
    member, publisher = RespClient.connect(lab), RespClient.connect(lab)
    names = [f"room.{number:06}" for number in range(count)]
    ask_all(member, [("SUBSCRIBE", name) for name in names])
    assert len(publisher.ask("PUBSUB", "CHANNELS")) == count
    assert ask_all(publisher, [("SET", name, "x") for name in names]) == [b"OK"] * count
    assert all(member.read_message() == b"x" for _ in names)
    ask_all(member, [("UNSUBSCRIBE", name) for name in names[::2]])


def patterns(lab: Lab, count: int) -> None:
    member, publisher = RespClient.connect(lab), RespClient.connect(lab)
    for number in range(count):
        member.ask("PSUBSCRIBE", f"user.{number:06}.*")
        assert publisher.ask("PUBLISH", f"user.{number:06}.inbox", "x") == 1
        assert member.read_message() == b"x"


def message(lab: Lab, size: int) -> None:
    text, audience = "x" * size, Audience(lab)
    line, resp, http = LineClient.connect(lab, room="r"), RespClient.connect(lab), HttpClient(lab)
    line.send(text)
    audience.hear(text)
    line.close()
    resp.ask("PUBLISH", "r", text)
    audience.hear(text)
    http.publish("/rooms/r", text.encode())
    audience.hear(text)
    JsonClient(lab.client.connect((lab.ipv4, HTTP_PORT))).ask("publish", room="r", text=text)
    audience.hear(text)
    WebSocketClient.connect(lab, "/rooms/r").send(text)
    audience.hear(text)
    assert json.load(http.ask("GET", "/rooms/r/messages"))["messages"][0]["text"] == text


Load = Callable[[Lab, int], None]


def count_instructions(load: Load, size: int, folder: Path) -> int:
    """On epoll, which Valgrind can follow. The sweep's work depends on how long a run takes."""
    callgrind = ["valgrind", "-q", "--tool=callgrind", "--separate-threads=yes", "--vgdb=no",
                 "--toggle-collect=sweep_step*", "--collect-atstart=yes",
                 f"--callgrind-out-file={folder}/{size}"]
    with loopback_lab() as lab:
        # Input comes in small pieces, so a codec that looks at one twice pays for it.
        lab.server.ip("link set lo mtu 1500")
        lab.server.sysctl("net.ipv4.tcp_rmem", "16384 16384 16384")
        with Daemon(lab, "epoll", options=OPTIONS, wrapper=callgrind):
            load(lab, size)
    _main, *others = sorted(folder.glob(f"{size}-*"))
    return sum(int(re.findall(r"^totals: (\d+)", file.read_text(), re.M)[0]) for file in others)


def peak_resident_bytes(load: Load, size: int) -> int:
    """Without the pages of files, which vary from run to run. VmHWM can lag behind Rss."""
    with loopback_lab() as lab, Daemon(lab, options=OPTIONS) as daemon:
        load(lab, size)
        text = "".join(lab.server.read_text(f"/proc/{daemon.pid}/{file}")
                       for file in ("status", "smaps_rollup"))
    kib = {name: int(value) for name, value in re.findall(r"(\w+):\s+(\d+) kB", text)}
    return (kib["Anonymous"] + max(kib["VmHWM"] - kib["Rss"], 0)) * 1024


# All the messages are over 128 KiB: a frame takes one pass below that size, and two above it.
@pytest.mark.parametrize(("load", "small", "usual"), [
    (connections, 200, 1000), (rooms, 1000, 5000), (patterns, 200, 1000),
    (message, 140_000, 300_000)])
def test_costs_grow_no_faster_than_the_work(load: Load, small: int, usual: int,
                                            tmp_path: Path) -> None:
    allow_descriptors(11_000)
    sizes = (small, usual, 10 * usual)
    costs = {"instructions": [count_instructions(load, size, tmp_path) for size in sizes],
             "peak_bytes": [peak_resident_bytes(load, size) for size in sizes]}
    for name, (least, middle, most) in costs.items():
        before, after = (middle - least) / (usual - small), (most - middle) / (9 * usual)
        print(f"\n{load.__name__} {sizes}, {name}: {least}, {middle}, {most}; "
              f"for each more, {before:.1f} and then {after:.1f}")
        assert 0 < after <= TOLERANCES[name] * before
