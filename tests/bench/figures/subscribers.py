"""Members that do nothing once they have joined. They stay until their server goes."""

import socket
import ssl
from collections.abc import Sequence

from harness import read_exactly

from .model import RunFailed, Server

# Few enough for an accept queue, and for Yodel's limits.session_rooms.
CONNECTIONS_AT_ONCE, NAMES_AT_ONCE = 100, 1000


def _strings(*words: str) -> bytes:
    return "".join(f"${len(word)}\r\n{word}\r\n" for word in words).encode()


def _command(*words: str) -> bytes:
    return b"*%d\r\n" % len(words) + _strings(*words)


def _expect(member: socket.socket, expected: bytes) -> None:
    if (answer := read_exactly(member, len(expected))) != expected:
        raise RunFailed(f"expected {expected[:100]!r}, and the server said {answer[:100]!r}")


def _confirmations(command: str, names: Sequence[str]) -> bytes:
    return b"".join(b"*3\r\n%s:%d\r\n" % (_strings(command.lower(), name), number)
                    for number, name in enumerate(names, 1))


def _connect(server: Server, service: str, request: bytes,
             tls: ssl.SSLContext | None = None) -> socket.socket:
    member = server.members.enter_context(server.lab.client.connect(server.address(service)))
    if tls:  # on a copy, since the network keeps the first open
        member = tls.wrap_socket(member.dup())
    member.sendall(request)
    return member


def join_all(server: Server, command: str, names: Sequence[str]) -> None:
    for first in range(0, len(names), NAMES_AT_ONCE):
        some = names[first:first + NAMES_AT_ONCE]
        _expect(_connect(server, "resp", _command(command, *some)), _confirmations(command, some))


def add_stalled(server: Server, room: str) -> None:
    member = _connect(server, "resp", _command("SUBSCRIBE", room))
    _expect(member, _confirmations("SUBSCRIBE", [room]))


def _await_line(member: socket.socket, awaited: bytes) -> None:
    with member.makefile("rb") as lines:
        if awaited not in lines:
            raise RunFailed("the server closed an idle member's connection")


def _trusting_anybody() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def add_idle(server: Server, service: str, members: int, over_tls: bool = False) -> None:
    """Adds them all to one room."""
    request, last_line = {
        "resp": (_command("SUBSCRIBE", "lobby"), b":1\r\n"),
        "nats": (b'CONNECT {"verbose":false}\r\nSUB lobby 1\r\nPING\r\n', b"PONG\r\n"),
    }[service]
    tls = _trusting_anybody() if over_tls else None
    for first in range(0, members, CONNECTIONS_AT_ONCE):
        at_once = min(CONNECTIONS_AT_ONCE, members - first)
        for member in [_connect(server, service, request, tls) for _ in range(at_once)]:
            _await_line(member, last_line)
            if tls:
                member.close()  # only the copy


def count(server: Server, room: str) -> int:
    with _connect(server, "resp", _command("PUBSUB", "NUMSUB", room)) as asker:
        _expect(asker, b"*2\r\n" + _strings(room) + b":")
        with asker.makefile("rb") as lines:
            return int(lines.readline())
