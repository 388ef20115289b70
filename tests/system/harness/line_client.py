"""A client of the line chat, as docs/chat.md describes it."""

import socket
from typing import Self

from .closing import Closing
from .daemon import CHAT_PORT
from .lab import Lab


class LineClient(Closing):
    """Takes over a connected socket, and reads the greeting. Lines come without their ends."""

    def __init__(self, stream: socket.socket) -> None:
        self.socket = stream
        self._unread = bytearray()
        self.greeting = self.read_line()
        assert self.greeting.startswith("* "), self.greeting

    @classmethod
    def connect(cls, lab: Lab, nick: str = "", room: str = "", host: str = "") -> Self:
        client = cls(lab.client.connect((host or lab.ipv4, CHAT_PORT)))
        if nick:
            client.send(f"/nick {nick}")
            client.read_until(nick)
        if room:
            client.join(room)
        return client

    def close(self) -> None:
        self.socket.close()

    def send(self, *lines: str | bytes) -> None:
        self.socket.sendall(b"".join(
            (line.encode() if isinstance(line, str) else line) + b"\n" for line in lines))

    def ask(self, line: str | bytes) -> str:
        """Sends a line and returns the very next one."""
        self.send(line)
        return self.read_line()

    def join(self, room: str) -> str:
        self.send(f"/join {room}")
        return self.read_until(f"* joined {room}")

    def read_line(self) -> str:
        """Raises EOFError at the end of the connection."""
        while (end := self._unread.find(b"\n")) < 0:
            chunk = self.socket.recv(1 << 18)
            if not chunk:
                raise EOFError(f"the connection ended with {bytes(self._unread)!r} unread")
            self._unread += chunk
        line = self._unread[:end].decode()
        del self._unread[:end + 1]
        return line

    def read_until(self, text: str) -> str:
        """The next line that contains `text`. Only notices may come before it."""
        while text not in (line := self.read_line()):
            assert line.startswith("* "), f"expected {text!r} but got {line!r}"
        return line

    def read_message(self) -> str:
        """The next line that is not a notice: a message, or an error."""
        while (line := self.read_line()).startswith("* "):
            pass
        return line
