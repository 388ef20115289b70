"""What an operator sees of rooms and sessions, and does to them."""

import json
import os
import random
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pytest

from harness import Daemon, Lab, LineClient, loopback_lab, read_to_end, wait_until
from harness.cast import Cast
from harness.http_client import Events, HttpClient
from harness.resp_client import RespClient, encode
from harness.websocket_client import JsonClient, WebSocketClient

pytestmark = pytest.mark.threads

KICKED = "an operator ended this session"


@pytest.fixture(scope="module")
def shared_daemon() -> Iterator[Daemon]:
    with loopback_lab() as lab, Daemon(lab, workers=2) as daemon:
        yield daemon


@pytest.fixture
def cast(shared_daemon: Daemon) -> Iterator[Cast]:
    with Cast(shared_daemon) as made:
        yield made


class Everyone:
    """A member of one room on each protocol."""

    def __init__(self, cast: Cast, room: str) -> None:
        lab = cast.daemon.lab
        self.line, self.datagram = cast.line("ada", room), cast.datagram("bob", room)
        self.resp = cast.resp(room)
        self.raw = cast.place(lambda: WebSocketClient.connect(lab, f"/rooms/{room}"))
        self.events = cast.place(lambda: Events(lab, f"/rooms/{room}"))
        self.json = cast.place(lambda: JsonClient.connect(lab, "/ws"))
        self.json.ask("join", room=room)


def call(daemon: Daemon, method: str, **params: Any) -> Any:
    with daemon.lab.server.connect(daemon.control) as client, client.makefile("rb") as lines:
        client.sendall(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method,
                                   "params": params}).encode() + b"\n")
        return json.loads(lines.readline())


def history(lab: Lab, room: bytes) -> list[dict[str, Any]]:
    with closing(HttpClient(lab)) as web:
        answer = web.ask("GET", f"/rooms/{quote(room, safe='')}/messages")
        return list(json.load(answer)["messages"])


def test_a_publish_reaches_every_protocol_and_history(cast: Cast) -> None:
    daemon, members, text = cast.daemon, Everyone(cast, "news"), r'é "C:\new"'
    receipt = daemon.ask("publish", "news", text)
    assert receipt["receivers"] == 6
    assert members.line.read_message() == f"[news] operator: {text}"
    assert members.datagram.read_message().data == members.resp.read_message() == text.encode()
    assert members.raw.read() == text and members.events.read() == ("message", text.encode())
    for message in (members.json.read_event(), *history(daemon.lab, b"news")):
        assert (message["text"], message["sender"], message["position"]) == (
            text, "operator", receipt["position"])
    shown = daemon.ctl("publish", "--escaped", "news", "--", r"-\x00\xff\\").stdout
    assert members.resp.read_message() == b"-\x00\xff\\"
    assert daemon.ask("room", "news")["position"] in shown.split()


def test_a_kick_gives_its_reason_in_every_protocol(cast: Cast) -> None:
    daemon, members, bystander = cast.daemon, Everyone(cast, "brawl"), cast.line()
    for session in daemon.ask("sessions", "--room", "brawl")["sessions"]:
        assert session["name"] in daemon.ctl("kick", session["id"]).stdout
    assert members.line.read_message() == f"! closing: {KICKED}"
    assert read_to_end(members.resp.socket) == f"-ERR closing: {KICKED}\r\n".encode()
    closed, frame = members.datagram.wait_closed(), members.raw.read_close()
    assert (closed.reason, closed.try_again, closed.text) == (12, False, KICKED)
    assert (frame.code, frame.reason) == (1008, KICKED)
    kind, data = members.events.read()
    assert (kind, json.loads(data)) == ("close", {"reason": KICKED, "retry": False})
    event = members.json.read_event()
    assert (event["type"], event["code"], event["retry"]) == ("close", "kicked", False)
    assert daemon.stats()["closed_kicked"] == 6 and bystander.join("brawl")


def test_sessions_and_a_room_are_described(cast: Cast) -> None:
    daemon, line, datagram = cast.daemon, cast.line("ada", "den"), cast.datagram("日本", "den")
    datagram.set_last("den", "x" * 1024)
    first, second = daemon.ask("sessions", "--room", "den")["sessions"]
    port = line.socket.getsockname()[1]
    assert first | {"worker": 0, "service": "chat", "transport": "tcp", "name": "ada", "rooms": 1,
                    "address": f"127.0.0.1:{port}", "state": "open", "vouched": False} == first
    assert second | {"worker": 1, "transport": "udp", "name": "日本"} == second
    heading, *rows = daemon.ctl("sessions", "--room=den").stdout.splitlines()
    assert sorted(row[heading.index("NAME"):] for row in rows) == ["ada", "日本"]
    assert all(row[heading.index("ADDRESS"):].startswith("127.0.0.1:") for row in rows)
    room = daemon.ask("room", "den")
    assert room | {"members": 2, "history": 1, "last_value_bytes": 1024, "delivery": "all"} == room
    assert [member["id"] for member in room["first_members"]] == [first["id"], second["id"]]
    assert re.search(r"^ +2 +1 +1K +\S+ +den$", daemon.ctl("rooms").stdout, re.M)
    assert "1 of 100 messages, each for 10m" in daemon.ctl("room", "den").stdout


def test_a_backlog_shows_who_does_not_read(cast: Cast) -> None:
    daemon, publisher = cast.daemon, cast.resp()
    cast.resp("slow").socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)

    def has_backlog() -> bool:
        publisher.ask("PUBLISH", "slow", b"x" * 500_000)
        return bool(daemon.ask("sessions", "--room", "slow")["sessions"][0]["backlog_bytes"])

    wait_until(has_backlog, "a backlog")


def test_any_name_stays_text_and_comes_back(cast: Cast) -> None:
    daemon, resp, generator = cast.daemon, cast.resp(), random.Random(1)
    names = [b"\x1b[2J\n", rb"\n", b"\n", b" a ", b"\0", b"\\\xff", "\u202eé\x9b".encode(),
             b"\xff" * 256, *(generator.randbytes(12) for _ in range(10))]
    before = {room["name"] for room in daemon.ask("rooms")["rooms"]}
    for name in names:
        resp.ask("PUBLISH", name, "first")
    spellings = {room["name"] for room in daemon.ask("rooms")["rooms"]} - before
    heading, *rows = daemon.ctl("rooms").stdout.splitlines()
    assert all(row.isprintable() for row in rows)
    assert spellings <= {row[heading.index("NAME"):] for row in rows}
    for spelling in spellings:
        daemon.ctl("publish", "--", spelling, "second")
    for name in names:
        assert [message["text"] for message in history(daemon.lab, name)] == ["first", "second"]
    assert daemon.ask("room", os.fsdecode(b"\\\\\xff"))["name"] == r"\\\xff"


@pytest.mark.parametrize("words, status, message", [
    (["room", "absent"], 1, "no room 'absent'"),
    (["room", ""], 2, "1 to 256 bytes, not 0"),
    (["room", "x" * 257], 2, "1 to 256 bytes, not 257"),
    (["room", r"a\q"], 2, "write a backslash itself as"),
    (["publish", "r", "--escaped", r"\x4"], 2, "write a backslash itself as"),
    (["publish", "r", "x" * 70000], 1, "within 64K"),
    (["kick", "ada"], 2, "not a session's id"),
    (["kick", "0"], 1, "no session 0"),
    (["kick", "999999"], 1, "no session 999999"),
], ids=lambda value: str(value)[:20])
def test_a_mistake_is_named(shared_daemon: Daemon, words: list[str], status: int,
                            message: str) -> None:
    result = shared_daemon.ctl(*words, check=False)
    assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


def test_pages_make_one_whole_list(start_daemon: Callable[..., Daemon], loopback: Lab) -> None:
    daemon, names = start_daemon(workers=2), [f"r{number}" for number in range(5000)]
    assert daemon.ask("rooms") == {"rooms": []} and daemon.ctl("sessions").stdout == "no sessions\n"
    with ExitStack() as clients:
        for _ in range(600):
            clients.enter_context(LineClient.connect(loopback))
        resp = clients.enter_context(RespClient.connect(loopback))
        resp.socket.sendall(b"".join(encode("PUBLISH", name, "x") for name in names))
        assert [resp.read() for _ in names] == [0] * len(names)
        ids = [session["id"] for session in daemon.ask("sessions")["sessions"]]
        assert len(ids) == len(set(ids)) == 601
        assert sorted(room["name"] for room in daemon.ask("rooms")["rooms"]) == sorted(names)
        shown = [row.split()[-1] for row in daemon.ctl("rooms").stdout.splitlines()]
        assert sorted(name for name in shown if name != "NAME") == sorted(names)
    cursor = call(daemon, "rooms")["result"]["next"]
    for method in ("rooms", "sessions"):
        assert call(daemon, method, cursor="7")["error"]["code"] == -32602
        past_the_end = f"{cursor.partition('-')[0]}-{2**64 - 1}"
        assert call(daemon, method, cursor=past_the_end)["result"] == {method: [], "next": None}
    daemon.stop()
    assert "start it again" in call(daemon.start(), "rooms", cursor=cursor)["error"]["message"]


def test_clients_are_served_while_a_listing_hangs(cast: Cast) -> None:
    daemon, members = cast.daemon, [cast.line(room="calm") for _ in range(2)]
    with daemon.lab.server.connect(daemon.control) as hanging:
        hanging.settimeout(0.3)
        with pytest.raises(TimeoutError):
            for _ in range(100_000):
                hanging.sendall(b'{"jsonrpc": "2.0", "id": 1, "method": "sessions"}\n')
        daemon.ctl("publish", "calm", "still here")
        assert [member.read_message() for member in members] == ["[calm] operator: still here"] * 2


def test_config_is_what_is_in_force_and_can_be_started_from(loopback: Lab, tmp_path: Path) -> None:
    file = tmp_path / "yodel.conf"
    rooms = "[room z.*]\nmessages = 5\n[room ' a;b']\ndelivery = latest\n[room t[ab]]\nage = 1m\n"
    file.write_text(f"[limits]\nbacklog = 64K\nidle = 1m\n[history]\nage = 2m\n{rooms}")
    options = {"server.control": f"{tmp_path}/a#b"}
    with Daemon(loopback, options=options, arguments=["-c", file]) as daemon:
        file.write_text(file.read_text().replace("idle = 1m", "idle = 3m").replace("2m", "4m"))
        daemon.ctl("reload")
        daemon.ctl("filter", "deny", "192.0.2.0/24", "2001:db8::/32")
        daemon.ctl("filter", "rate", "5000")
        daemon.ctl("log", "debug")
        config = daemon.ask("config")
        file.write_text(daemon.ctl("config").stdout)
    assert (config["limits"]["idle"], config["history"]["age"]) == ("3m", "2m")
    assert (config["limits"]["message"], config["log"]["level"]) == ("64K", "debug")
    assert config["filter"] == {"deny": "192.0.2.0/24 2001:db8::/32", "allow": "", "rate": "5000"}
    assert [room["glob"] for room in config["room"]] == ["z.*", " a;b", "t[ab]"]
    again = Daemon(loopback, options=options)
    again.command[1:] = ["-c", file]
    with again:
        assert again.ask("config") == config


def test_config_hides_secrets(start_daemon: Callable[..., Daemon], tmp_path: Path) -> None:
    keys = tmp_path / "keys"
    keys.write_text("hush" * 10)
    keys.chmod(0o600)
    daemon = start_daemon(options={
        "auth.key_file": str(keys),
        "dpdk.eal": "--vdev=net_memif0,secret=hush,id=1 --vfio-vf-token  hush --no-huge"})
    for result in (daemon.ctl("config"), daemon.ctl("config", "--json")):
        assert "hush" not in result.stdout + result.stderr and "dpdk.eal" in result.stderr
        assert "secret=<hidden>,id=1 --vfio-vf-token <hidden> --no-huge" in result.stdout
