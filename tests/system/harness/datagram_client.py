"""A client of chat on datagrams, written from docs/datagram-protocol.md.

    with DatagramClient.connect(lab, "ann", "lobby") as ann:
        ann.publish("lobby", b"hello")
        assert ann.read_message().data == b"hello"
"""

import socket
import struct
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from . import datagram_wire as wire
from .closing import Closing
from .daemon import CHAT_PORT
from .datagram_session import Closed, DatagramSession
from .datagram_wire import Frame, Position, Reader
from .lab import Lab
from .waiting import PATIENCE_S

_DELIVERIES = ("room", "all", "latest")
_NOWHERE = Position(0, 0)


@dataclass
class Refused(Exception):
    code: int
    text: str


class Message(NamedTuple):
    room: str
    sender: str
    pattern: str
    position: Position
    data: bytes = b""
    too_large: int = 0  # the size of the message that this notice stands for
    vouched: bool = False


class Presence(NamedTuple):
    room: str
    name: str
    joined: bool


class Evicted(NamedTuple):
    room: str
    is_pattern: bool


class Joined(NamedTuple):
    delivery: str
    members: int
    position: Position
    gap: bool


class _Source:
    """The last FROM."""

    def __init__(self, body: Reader) -> None:
        flags = body.number(1)
        self.vouched, self.is_answer = bool(flags & 0x01), bool(flags & 0x02)
        self.about = body.text(), body.text(), body.text()
        self.position = body.position()

    def message(self, kind: int, body: Reader) -> Message:
        position, self.position = self.position, self.position.plus(1)
        if kind == Frame.TOO_LARGE:
            return Message(*self.about, position, too_large=body.number(4), vouched=self.vouched)
        return Message(*self.about, position, body.rest, vouched=self.vouched)


class DatagramClient(Closing):
    """Takes over a connected UDP socket. One thread may make requests while another reads.

    A request waits for its answer, and raises Refused. Any call raises Closed once the session is
    over and what came before has been read.
    """

    def __init__(self, udp: socket.socket, name: str = "", datagram_size: int = 0,
                 parity_group: int = 0, token: str = "") -> None:
        self.events: deque[Message | Presence | Evicted] = deque()
        self._answers: deque[Any] = deque()
        self._details: list[Any] = []  # what comes before a DONE
        self._sources: dict[bool, _Source] = {}  # for loose packets, and for the link
        self._latest: dict[str, Position] = {}  # the last position in each room with that delivery
        self.session = DatagramSession(udp, self._take_frames, name, datagram_size, parity_group,
                                       token)

    @classmethod
    def connect(cls, lab: Lab, name: str = "", room: str = "", host: str = "",
                **terms: Any) -> Self:
        udp = lab.client.connect((host or lab.ipv4, CHAT_PORT), socket.SOCK_DGRAM)
        client = cls(udp, name, **terms)
        if room:
            client.join(room)
        return client

    def close(self) -> None:
        self.session.close()

    def join(self, room: str, after: Position | Literal["last"] | None = None,
             delivery: str = "room", presence: bool = False, skip_own: bool = False,
             pattern: bool = False) -> Joined:
        start, position = (1, after) if isinstance(after, Position) else (2 * bool(after), _NOWHERE)
        options = struct.pack("!BBBQQ", _DELIVERIES.index(delivery), 2 * presence, start, *position)
        flags = wire.PATTERN * pattern | wire.SKIP_OWN * skip_own
        return Joined(*self.ask(wire.request(Frame.JOIN, room, flags, options)))

    def leave(self, room: str, pattern: bool = False) -> None:
        self.ask(wire.request(Frame.LEAVE, room, wire.PATTERN * pattern))
        if not pattern:
            self._latest.pop(room, None)

    def publish(self, room: str, *messages: str | bytes) -> list[Position]:
        return self._publish(wire.request(Frame.TO, room), *messages)

    def publish_loosely(self, room: str, message: str | bytes) -> None:
        self.session.send_loose(wire.request(Frame.TO, room) + wire.frame(Frame.PUBLISH, message))

    def set_last(self, room: str, value: str | bytes, lifetime_ms: int = 0) -> Position:
        to = wire.request(Frame.TO, room, wire.LAST_VALUE, lifetime_ms.to_bytes(8))
        return self._publish(to, value)[0]

    def get_last(self, room: str) -> Message | None:
        found, messages = self.ask(wire.request(Frame.GET_LAST, room))
        assert len(messages) == found
        return messages[0] if found else None

    def clear_last(self, room: str) -> bool:
        return bool(self.ask(wire.request(Frame.CLEAR_LAST, room))[0])

    def who(self, room: str) -> list[str]:
        return [name for name, _ in self.members(room)]

    def members(self, room: str) -> list[tuple[str, bool]]:
        """Each name, and whether a token vouched for it."""
        total, members = self.ask(wire.request(Frame.WHO, room))
        assert len(members) == min(total, 1000)
        return list(members)

    def authenticate(self, token: str) -> int:
        """Returns the seconds that the token has left, or 0 if it never ends."""
        return int(self.ask(wire.frame(Frame.AUTH, token))[0])

    def ask(self, request: bytes) -> Any:
        self.session.send([request])
        return self._take_answers(1)[0]

    def read(self) -> Message | Presence | Evicted:
        self._wait(lambda: self.events, "a message or a notice")
        return self.events.popleft()

    def read_message(self) -> Message:
        message = self.read()
        assert isinstance(message, Message), message
        return message

    def read_data(self, count: int) -> list[bytes]:
        return [self.read_message().data for _ in range(count)]

    def wait_closed(self) -> Closed:
        self._wait(lambda: isinstance(self.session.ending, Closed), "the session to end")
        assert isinstance(self.session.ending, Closed)
        return self.session.ending

    def _wait(self, condition: Callable[[], object], what: str) -> None:
        with self.session.changed:
            self.session.changed.wait_for(lambda: condition() or self.session.ending, PATIENCE_S)
            if not condition():
                raise self.session.ending or TimeoutError(f"waited {PATIENCE_S:g} s for {what}")

    def _publish(self, to: bytes, *messages: str | bytes) -> list[Position]:
        self.session.send([to, *(wire.frame(Frame.PUBLISH, message) for message in messages)])
        return self._take_answers(len(messages))

    def _take_answers(self, count: int) -> list[Any]:
        answers = []
        for _ in range(count):
            if not self._answers:
                self._wait(lambda: self._answers, "an answer")
            answers.append(self._answers.popleft())
        for answer in answers:
            if isinstance(answer, Refused):
                raise answer
        return answers

    def _take_frames(self, frames: Reader, is_loose: bool) -> None:
        for kind, body in frames.frames():
            if kind == Frame.FROM:
                self._sources[is_loose] = _Source(body)
            elif kind in (Frame.MESSAGE, Frame.TOO_LARGE):
                source = self._sources[is_loose]
                message = source.message(kind, body)
                if source.is_answer:
                    self._details.append(message)
                elif self._is_news(message, is_loose):
                    self.events.append(message)
            elif kind == Frame.PRESENCE:
                joined = bool(body.number(1) & 0x02)
                self.events.append(Presence(body.text(), body.text(), joined))
            elif kind == Frame.EVICTED:
                is_pattern = bool(body.number(1) & wire.PATTERN)
                self.events.append(Evicted(body.text(), is_pattern))
            elif kind == Frame.MEMBER:
                self._details.append((body.text(), bool(body.number(1) & 0x01)))
            else:
                self._answers.extend(self._read_answers(kind, body))

    def _is_news(self, message: Message, is_loose: bool) -> bool:
        last = self._latest.get(message.room)
        if message.pattern or last is None:
            return not is_loose
        if message.position.epoch != last.epoch or message.position <= last:
            return False
        self._latest[message.room] = message.position
        return True

    def _read_answers(self, kind: int, body: Reader) -> list[Any]:
        if kind == Frame.PUBLISHED:
            count, first = body.number(4), body.position()
            return [first.plus(index) for index in range(count)]
        if kind == Frame.REFUSED:
            return body.number(4) * [Refused(body.number(2), body.text())]
        if kind == Frame.JOINED:
            flags, room, delivery = body.number(1), body.text(), _DELIVERIES[body.number(1)]
            joined = Joined(delivery, body.number(4), body.position(), bool(flags & 0x02))
            if delivery == "latest":
                self._latest[room] = Position(joined.position.epoch, 0)
            return [joined]
        if kind == Frame.DONE:
            details, self._details = self._details, []
            return [(body.number(4), details)]
        return [None] if kind == Frame.LEFT else []
