"""One face for every protocol's client, so that a table can try them all alike.

A carrier's operations give what the server said, as text, or raise Refusal. Those that its protocol
lacks are absent. `heard()` waits for the next message, and `ending()` for the server to close.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .closing import Closing
from .daemon import CHAT_PORT, HTTP_PORT, RESP_PORT
from .datagram_client import DatagramClient, Refused
from .datagram_session import Closed
from .http_client import Events, HttpClient
from .lab import Lab
from .line_client import LineClient
from .resp_client import Error, RespClient
from .websocket_client import JsonClient, WebSocketClient, WebSocketClosed


class Refusal(Exception):
    """Holds all that the server said."""


class Carrier(Closing):
    def __init__(self, lab: Lab, token: str) -> None:
        self.lab, self.token = lab, token
        self.held = ExitStack()

    def connect(self) -> None:
        """Presents the token, where that is a step of its own."""

    def close(self) -> None:
        self.held.close()


class Line(Carrier):
    def connect(self) -> None:
        self.client = self.held.enter_context(
            LineClient(self.lab.client.connect((self.lab.ipv4, CHAT_PORT))))
        if self.token:
            self.refresh(self.token)

    def _say(self, *lines: str) -> str:
        """An unknown command's error marks the end of the answers."""
        self.client.send(*lines, "/end")
        said = []
        while not (line := self.client.read_line()).startswith("! unknown command"):
            said.append(line)
        if any(line.startswith("! ") for line in said):
            raise Refusal(said)
        return str(said)

    def refresh(self, token: str) -> str:
        return self._say(f"/auth {token}")

    def join(self, room: str) -> str:
        return self._say(f"/join {room}")

    def publish(self, room: str, text: str) -> str:
        return self._say(f"/join {room}", text)

    def history(self, room: str) -> str:
        return self._say(f"/join {room}", "/history 10")

    def presence(self, room: str) -> str:
        return self._say(f"/who {room}")

    def rooms(self, room: str) -> str:
        return self._say("/rooms")

    def heard(self) -> str:
        return self.client.read_message()

    def ending(self) -> str:
        return self.client.read_until("! closing: ")


class Resp(Carrier):
    def connect(self) -> None:
        self.client = self.held.enter_context(
            RespClient(self.lab.client.connect((self.lab.ipv4, RESP_PORT))))
        if self.token:
            self.refresh(self.token)

    def _ask(self, *words: str) -> str:
        if isinstance(answer := self.client.ask(*words), Error):
            raise Refusal(answer)
        return str(answer)

    def refresh(self, token: str) -> str:
        return self._ask("AUTH", token)

    def join(self, room: str) -> str:
        return self._ask("SUBSCRIBE", room)

    def pattern(self, room: str) -> str:
        return self._ask("PSUBSCRIBE", f"{room}*")

    def publish(self, room: str, text: str) -> str:
        return self._ask("PUBLISH", room, text)

    def count(self, room: str) -> str:
        return self._ask("PUBSUB", "NUMSUB", room)

    def get(self, room: str) -> str:
        return self._ask("GET", room)

    def set(self, room: str, text: str) -> str:
        return self._ask("SET", room, text)

    def clear(self, room: str) -> str:
        return self._ask("DEL", room)

    def rooms(self, room: str) -> str:
        return self._ask("PUBSUB", "CHANNELS")

    def heard(self) -> str:
        return str(self.client.read())

    ending = heard


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except (Refused, Closed, WebSocketClosed) as error:
        raise Refusal(repr(error)) from error


class Datagram(Carrier):
    @_as_refusal()
    def connect(self) -> None:
        self.client = self.held.enter_context(DatagramClient.connect(self.lab, token=self.token))

    @_as_refusal()
    def refresh(self, token: str) -> str:
        return str(self.client.authenticate(token))

    @_as_refusal()
    def join(self, room: str) -> str:
        return str(self.client.join(room))

    @_as_refusal()
    def pattern(self, room: str) -> str:
        return str(self.client.join(f"{room}*", pattern=True))

    @_as_refusal()
    def publish(self, room: str, text: str) -> str:
        return str(self.client.publish(room, text))

    @_as_refusal()
    def history(self, room: str) -> str:
        self.client.join(room, after="last")
        return self.heard()

    @_as_refusal()
    def presence(self, room: str) -> str:
        return str(self.client.who(room))

    @_as_refusal()
    def get(self, room: str) -> str:
        return str(self.client.get_last(room))

    @_as_refusal()
    def set(self, room: str, text: str) -> str:
        return str(self.client.set_last(room, text))

    @_as_refusal()
    def clear(self, room: str) -> str:
        return str(self.client.clear_last(room))

    def heard(self) -> str:
        return str(self.client.read_message())

    def ending(self) -> str:
        return repr(self.client.wait_closed())


class Http(Carrier):
    def connect(self) -> None:
        self.client = HttpClient(self.lab)
        self.held.callback(self.client.close)

    def _ask(self, method: str, path: str, text: str = "") -> str:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        response = self.client.ask(method, f"/rooms/{path}", text.encode(), headers)
        said = f"{response.status} {response.headers} {response.read()!r}"
        if response.status >= 400:
            raise Refusal(said)
        return said

    def publish(self, room: str, text: str) -> str:
        return self._ask("POST", room, text)

    def history(self, room: str) -> str:
        return self._ask("GET", f"{room}/messages")

    def presence(self, room: str) -> str:
        return self._ask("GET", f"{room}/members")

    def get(self, room: str) -> str:
        return self._ask("GET", f"{room}/last")

    def set(self, room: str, text: str) -> str:
        return self._ask("PUT", f"{room}/last", text)

    def clear(self, room: str) -> str:
        return self._ask("DELETE", f"{room}/last")


class _InUrl(Carrier):
    """A room is a connection of its own, with the token in its query."""

    def open(self, target: str) -> None:
        raise NotImplementedError

    def heard(self) -> str:
        raise NotImplementedError

    def join(self, room: str, *query: str) -> str:
        self.open(f"/rooms/{room}?" + "&".join([*query, f"token={self.token}" * bool(self.token)]))
        return ""

    def history(self, room: str) -> str:
        self.join(room, "after=last")
        return self.heard()


class EventStream(_InUrl):
    def open(self, target: str) -> None:
        try:
            self.events = Events(self.lab, target)
        except AssertionError as error:
            raise Refusal(error) from error
        self.held.callback(self.events.close)

    def heard(self) -> str:
        return str(self.events.read())

    ending = heard


class RawWebSocket(_InUrl):
    def open(self, target: str) -> None:
        stream = self.held.enter_context(self.lab.client.connect((self.lab.ipv4, HTTP_PORT)))
        try:
            self.client = WebSocketClient(stream, target)
        except AssertionError as error:
            raise Refusal(error, stream.recv(4096)) from error

    @_as_refusal()
    def publish(self, room: str, text: str) -> str:
        """A close is its only answer, so it asks for one."""
        self.join(room)
        self.client.send(text)
        if (closed := self.client.hang_up()).code != 1000:
            raise closed
        return ""

    def heard(self) -> str:
        return str(self.client.read())

    def ending(self) -> str:
        return str(self.client.read_close())


class JsonWebSocket(Carrier):
    def connect(self) -> None:
        self.client = self.held.enter_context(JsonClient.connect(self.lab, "/ws"))
        if self.token:
            self.refresh(self.token)

    def _ask(self, kind: str, **fields: Any) -> str:
        self.client.send(json.dumps({"type": kind, "id": 1, **fields}))
        if (answer := self.client.read_event())["type"] != "ok":
            raise Refusal(answer)
        return str(answer)

    def refresh(self, token: str) -> str:
        return self._ask("auth", token=token)

    def join(self, room: str) -> str:
        return self._ask("join", room=room)

    def pattern(self, room: str) -> str:
        return self._ask("join", pattern=f"{room}*")

    def publish(self, room: str, text: str) -> str:
        return self._ask("publish", room=room, text=text)

    def history(self, room: str) -> str:
        return self._ask("join", room=room, history=10) + self.heard()

    def presence(self, room: str) -> str:
        return self._ask("members", room=room)

    def get(self, room: str) -> str:
        return self._ask("get", room=room)

    def set(self, room: str, text: str) -> str:
        return self._ask("publish", room=room, text=text, last=True)

    def clear(self, room: str) -> str:
        return self._ask("clear", room=room)

    def heard(self) -> str:
        return str(self.client.read_event())

    def ending(self) -> str:
        return f"{self.heard()} {self.client.read_close()}"


CARRIERS = (Line, Resp, Datagram, Http, EventStream, RawWebSocket, JsonWebSocket)
