"""The packets and frames of docs/datagram-protocol.md, sharing no code with the server."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple, Self

MAGIC, VERSION, FROM_SERVER = 0xD9, 1, 0x80
HELLO_BYTES, CONNECT_BYTES, DATA_HEAD_BYTES = 64, 256, 28
WINDOW = 256
PATTERN, SKIP_OWN, LAST_VALUE = 0x01, 0x02, 0x04


class Type(IntEnum):
    VERSION, HELLO, COOKIE, CONNECT, WELCOME, DATA, ACK, PING = range(8)
    LOOSE, PARITY, CHALLENGE, PROOF, CLOSE, RESET = range(8, 14)


class Frame(IntEnum):
    TO, PUBLISH, JOIN, LEAVE, WHO, GET_LAST, CLEAR_LAST, AUTH = range(0x01, 0x09)
    REFUSED, PUBLISHED, JOINED, LEFT, DONE = range(0x40, 0x45)
    FROM, MESSAGE, TOO_LARGE, PRESENCE, MEMBER, EVICTED = range(0x80, 0x86)


class Position(NamedTuple):
    epoch: int
    sequence: int

    def plus(self, count: int) -> "Position":
        return Position(self.epoch, self.sequence + count)


class Packet(NamedTuple):
    type: int
    id: bytes
    body: bytes = b""
    group: int = 0

    def encode(self) -> bytes:
        return bytes([MAGIC, VERSION, self.type, self.group]) + self.id + self.body

    @classmethod
    def from_server(cls, datagram: bytes) -> Self:
        magic, version, kind, group, session = struct.unpack_from("!BBBB16s", datagram)
        assert (magic, version, kind & FROM_SERVER) == (MAGIC, VERSION, FROM_SERVER), datagram
        return cls(kind & ~FROM_SERVER, session, datagram[20:], group)


class Reader:
    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, count: int) -> bytes:
        assert count <= len(self.rest), "cut short"
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def number(self, width: int) -> int:
        return int.from_bytes(self.take(width))

    def string(self) -> bytes:
        return self.take(self.number(2))

    def text(self) -> str:
        return self.string().decode(errors="surrogateescape")

    def position(self) -> Position:
        return Position(self.number(8), self.number(8))

    def frames(self) -> Iterator[tuple[int, "Reader"]]:
        while self.rest:
            yield self.number(1), Reader(self.string())


def string(value: str | bytes) -> bytes:
    data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    return len(data).to_bytes(2) + data


def frame(kind: int, body: str | bytes) -> bytes:
    return bytes([kind]) + string(body)


def request(kind: int, room: str, flags: int = 0, rest: bytes = b"") -> bytes:
    return frame(kind, bytes([flags]) + string(room) + rest)


def hello(nonce: bytes) -> bytes:
    return Packet(Type.HELLO, nonce).encode().ljust(HELLO_BYTES, b"\0")


def connect(session: bytes, nonce: bytes, name: str = "", datagram_size: int = 0,
            parity_group: int = 0, token: str = "") -> bytes:
    body = nonce
    if name:
        body += frame(1, name)
    if datagram_size:
        body += frame(2, datagram_size.to_bytes(2))
    if parity_group:
        body += frame(3, parity_group.to_bytes(1))
    if token:
        body += frame(4, token)
    return Packet(Type.CONNECT, session, body).encode().ljust(CONNECT_BYTES, b"\0")


def data(session: bytes, sequence: int, ack: int, frames: bytes, group: int = 0) -> bytes:
    return Packet(Type.DATA, session, struct.pack("!II", sequence, ack) + frames, group).encode()


def ack(kind: Type, session: bytes, first_missing: int, bitmap: int = 0) -> bytes:
    length = max(4, (bitmap.bit_length() + 7) // 8)
    body = first_missing.to_bytes(4) + bitmap.to_bytes(length, "little")
    return Packet(kind, session, body).encode()
