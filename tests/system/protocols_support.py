"""A member and a publisher on every protocol."""

import json
from collections.abc import Callable
from typing import NamedTuple

from harness.cast import Cast
from harness.http_client import Events, HttpClient
from harness.resp_client import RespClient
from harness.websocket_client import JsonClient, WebSocketClient

ROUNDS, BURST = 12, 4


class Heard(NamedTuple):
    text: str
    position: str = ""  # for the protocols that spell one out


Member = Callable[[], Heard]
Publisher = Callable[[str], object]


def http_client(cast: Cast) -> HttpClient:
    def connect() -> HttpClient:
        client = HttpClient(cast.daemon.lab)
        assert client.ask("GET", "/healthz").read() == b"ok"
        return client

    return cast.place(connect)


def resp_client(cast: Cast, version: int) -> RespClient:
    client = cast.resp()
    assert isinstance(client.ask("HELLO", version), dict if version == 3 else list)
    return client


def raw_client(cast: Cast, room: str) -> WebSocketClient:
    return cast.place(lambda: WebSocketClient.connect(cast.daemon.lab, f"/rooms/{room}"))


def json_client(cast: Cast) -> JsonClient:
    return cast.place(lambda: JsonClient.connect(cast.daemon.lab, "/ws"))


def line_member(cast: Cast, room: str) -> Member:
    client = cast.line(room=room)
    return lambda: Heard(client.read_message().partition(": ")[2])


def datagram_member(cast: Cast, room: str) -> Member:
    client = cast.datagram(room=room)
    return lambda: Heard(client.read_message().data.decode())


def resp_member(cast: Cast, room: str, version: int) -> Member:
    client = resp_client(cast, version)
    client.subscribe(room)
    return lambda: Heard(client.read_message().decode())


def raw_member(cast: Cast, room: str) -> Member:
    client = raw_client(cast, room)
    return lambda: Heard(str(client.read()))


def json_member(cast: Cast, room: str) -> Member:
    client = json_client(cast)
    client.ask("join", room=room)

    def read() -> Heard:
        event = client.read_event()
        return Heard(event["text"], event["position"])

    return read


def event_member(cast: Cast, room: str) -> Member:
    stream = cast.place(lambda: Events(cast.daemon.lab, f"/rooms/{room}"))
    return lambda: Heard(stream.read()[1].decode(), stream.last_id)


MEMBERS: dict[str, Callable[[Cast, str], Member]] = {
    "line": line_member,
    "datagram": datagram_member,
    "resp2": lambda cast, room: resp_member(cast, room, 2),
    "resp3": lambda cast, room: resp_member(cast, room, 3),
    "raw": raw_member,
    "json": json_member,
    "events": event_member,
}


def publishers_on_every_protocol(cast: Cast, room: str) -> dict[str, Publisher]:
    """Only the last two wait for an answer, so the others race them and each other."""
    line, raw, ws = cast.line(room=room), raw_client(cast, room), json_client(cast)
    resp2, resp3 = resp_client(cast, 2), resp_client(cast, 3)
    datagram, web = cast.datagram(), http_client(cast)
    return {
        "line": line.send,
        "raw": raw.send,
        "json": lambda text: ws.send(json.dumps({"type": "publish", "room": room, "text": text})),
        "resp2": lambda text: resp2.send("PUBLISH", room, text),
        "resp3": lambda text: resp3.send("PUBLISH", room, text),
        "datagram": lambda text: datagram.publish(room, text),
        "http": lambda text: web.publish(f"/rooms/{room}", text.encode()),
    }


def check_one_order(speaking: Cast, listening: Cast, room: str) -> None:
    members = {(protocol, worker): join(listening, room) for protocol, join in MEMBERS.items()
               for worker in range(listening.daemon.workers)}
    publishers = publishers_on_every_protocol(speaking, room)
    sent = {name: [f'{name} {number} "é\U0001f3d4"' for number in range(ROUNDS * BURST)]
            for name in publishers}
    for start in range(0, ROUNDS * BURST, BURST):
        for name, publish in publishers.items():
            for text in sent[name][start:start + BURST]:
                publish(text)

    total = len(publishers) * ROUNDS * BURST
    heard = {member: [read() for _ in range(total)] for member, read in members.items()}
    order = [message.text for message in heard["json", 0]]
    for member, messages in heard.items():
        assert [message.text for message in messages] == order, member
    for name, texts in sent.items():
        assert [text for text in order if text.startswith(f"{name} ")] == texts
    assert heard["events", 0] == heard["json", 0]
