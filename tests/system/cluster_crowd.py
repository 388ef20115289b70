"""Publishers and members in each protocol, which keep on in threads and remember everything."""

import json
import random
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness import Daemon, DatagramClient, Lab, LineClient
from harness.daemon import HTTP_PORT
from harness.datagram_client import Refused
from harness.datagram_wire import Position
from harness.http_client import Events, HttpClient
from harness.resp_client import Error, RespClient, encode
from harness.websocket_client import JsonClient

BURST_MAX = 6
BURSTS_MAX = 5000
PAUSE_S = 0.08


class Heard(NamedTuple):
    room: str
    text: str
    position: str = ""  # where the protocol has one


def text_of(position: Position) -> str:
    return f"{position.epoch:016x}-{position.sequence}"


def position_of(text: str) -> Position:
    epoch, sequence = text.split("-")
    return Position(int(epoch, 16), int(sequence))


def json_client(lab: Lab) -> JsonClient:
    return JsonClient(lab.client.connect((lab.ipv4, HTTP_PORT)))


class Actor(ABC):
    """Acts on one node at a time. Whatever ends that is kept in `ending`, for the test to judge."""

    def __init__(self, name: str, rooms: Sequence[str]) -> None:
        self.name, self.rooms = name, rooms
        self.nodes: list[Daemon] = []
        self.ending: Exception | None = None
        self._client: Any = None

    def start_on(self, node: Daemon) -> None:
        self.nodes.append(node)
        self._client = self._connect(node.lab)
        self._thread = threading.Thread(target=self._act_to_the_end, daemon=True)
        self._thread.start()

    def _act_to_the_end(self) -> None:
        try:
            self._act()
        except Exception as ending:
            self.ending = ending

    def is_acting(self) -> bool:
        return self._thread.is_alive()

    def notice_death(self) -> None:
        """Once its node has gone. No datagram says so, and the timeout is long."""
        if isinstance(self._client, DatagramClient):
            self._client.session.vanish()
            with self._client.session.changed:
                self._client.session.ending = EOFError("its node has gone")
                self._client.session.changed.notify_all()
        self._thread.join()
        self._client.close()
        self.ending = None

    @abstractmethod
    def _connect(self, lab: Lab) -> Any: ...

    @abstractmethod
    def _act(self) -> None: ...


@dataclass
class Publish:
    room: str
    text: str
    outcome: str = "unknown"  # or "stored", or "refused"
    detail: str = ""  # the position where the protocol gives one, or the refusal's words

    def settle(self, is_stored: object, detail: str = "") -> None:
        self.outcome, self.detail = "stored" if is_stored else "refused", detail


class Publisher(Actor):
    """Sends bursts to rooms at random, and never sends a message again."""

    def __init__(self, name: str, rooms: Sequence[str], seed: int) -> None:
        super().__init__(name, rooms)
        self.sent: list[Publish] = []
        self.stopping = threading.Event()
        self._random = random.Random(f"{seed} {name}")

    def count(self, outcome: str) -> int:
        return sum(publish.outcome == outcome for publish in self.sent)

    def _act(self) -> None:
        for _ in range(BURSTS_MAX):
            if self.stopping.wait(self._random.uniform(0, 2 * PAUSE_S)):
                return
            rooms = self._random.choices(self.rooms, k=self._random.randint(1, BURST_MAX))
            burst = [Publish(room, f"{self.name}/{number}")
                     for number, room in enumerate(rooms, len(self.sent))]
            self.sent += burst
            self._publish(burst)

    @abstractmethod
    def _publish(self, burst: list[Publish]) -> None: ...


class JsonPublisher(Publisher):
    def _connect(self, lab: Lab) -> JsonClient:
        return json_client(lab)

    def _publish(self, burst: list[Publish]) -> None:
        self._client.send(*(json.dumps({"type": "publish", "id": number, "room": publish.room,
                                        "text": publish.text})
                            for number, publish in enumerate(burst)))
        for number, publish in enumerate(burst):
            while (answer := self._client.read_event())["type"] == "heartbeat":
                pass
            assert answer["id"] == number, answer
            publish.settle(answer["type"] == "ok", answer.get("position") or answer["reason"])


class RespPublisher(Publisher):
    def _connect(self, lab: Lab) -> RespClient:
        return RespClient.connect(lab)

    def _publish(self, burst: list[Publish]) -> None:
        self._client.socket.sendall(b"".join(encode("PUBLISH", each.room, each.text)
                                             for each in burst))
        for publish in burst:
            answer = self._client.read()
            publish.settle(isinstance(answer, int),
                           answer.text.decode() if isinstance(answer, Error) else "")


class HttpPublisher(Publisher):
    """One request at a time, so it gives up on a burst at the first refusal."""

    def _connect(self, lab: Lab) -> HttpClient:
        return HttpClient(lab)

    def _publish(self, burst: list[Publish]) -> None:
        for publish in burst:
            answer = self._client.ask("POST", f"/rooms/{publish.room}", publish.text.encode())
            body = answer.read().decode()
            if answer.status != 200:
                return publish.settle(False, body)
            publish.settle(True, json.loads(body)["position"])


class DatagramPublisher(Publisher):
    """Like HttpPublisher."""

    def _connect(self, lab: Lab) -> DatagramClient:
        return DatagramClient.connect(lab)

    def _publish(self, burst: list[Publish]) -> None:
        for publish in burst:
            try:
                publish.settle(True, text_of(self._client.publish(publish.room, publish.text)[0]))
            except Refused as refusal:
                return publish.settle(False, refusal.text)


class Member(Actor):
    """A gap, or anything else that is not a message, ends it."""
    resumes = True

    def __init__(self, name: str, rooms: Sequence[str]) -> None:
        super().__init__(name, rooms)
        self.heard: list[Heard] = []
        self._positions: dict[str, str] = {}

    def _act(self) -> None:
        """The test says how long a silence may last."""
        if not isinstance(self._client, DatagramClient):
            self._client.socket.settimeout(None)
        while True:
            with suppress(TimeoutError):
                heard = self._hear()
                self._positions[heard.room] = heard.position
                self.heard.append(heard)

    @abstractmethod
    def _hear(self) -> Heard: ...


class JsonMember(Member):
    def _connect(self, lab: Lab) -> JsonClient:
        client = json_client(lab)
        for room in self.rooms:
            joined = client.ask("join", room=room, after=self._positions.get(room))
            self._positions.setdefault(room, joined["position"])
        return client

    def _hear(self) -> Heard:
        while (event := self._client.read_event())["type"] == "heartbeat":
            pass
        assert event["type"] == "message", event
        return Heard(event["room"], event["text"], event["position"])


class DatagramMember(Member):
    def _connect(self, lab: Lab) -> DatagramClient:
        client = DatagramClient.connect(lab)
        for room in self.rooms:
            after = self._positions.get(room)
            joined = client.join(room, position_of(after) if after else None)
            assert not joined.gap
            self._positions.setdefault(room, text_of(joined.position))
        return client

    def _hear(self) -> Heard:
        message = self._client.read_message()
        return Heard(message.room, message.data.decode(), text_of(message.position))


class EventsMember(Member):
    """Of one room."""

    def _connect(self, lab: Lab) -> Events:
        [room] = self.rooms
        events = Events(lab, f"/rooms/{room}", self._positions.get(room, ""))
        if room not in self._positions:
            events.read_block()
            self._positions[room] = events.last_id
        return events

    def _hear(self) -> Heard:
        kind, data = self._client.read()
        assert kind == "message", data
        return Heard(self.rooms[0], data.decode(), self._client.last_id)


class PatternMember(Member):
    """Of all the rooms that `pattern` matches, which are `rooms`."""
    resumes = False

    def __init__(self, name: str, rooms: Sequence[str], pattern: str) -> None:
        super().__init__(name, rooms)
        self._pattern = pattern

    def _connect(self, lab: Lab) -> RespClient:
        client = RespClient.connect(lab)
        assert client.ask("PSUBSCRIBE", self._pattern)[0] == b"psubscribe"
        return client

    def _hear(self) -> Heard:
        _, _, room, data = self._client.read()
        return Heard(room.decode(), data.decode())


class LineMember(Member):
    """Of one room."""
    resumes = False

    def _connect(self, lab: Lab) -> LineClient:
        return LineClient.connect(lab, room=self.rooms[0])

    def _hear(self) -> Heard:
        line = self._client.read_message()
        assert line.startswith(f"[{self.rooms[0]}] "), line
        return Heard(self.rooms[0], line.rpartition(": ")[2])
