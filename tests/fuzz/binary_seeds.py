"""First inputs for the binary formats. script.h has the actions, and docs/ the formats."""

from ipaddress import ip_address
from struct import pack

DATA, FRAME, LOOSE, PACKET, RAW, ACK, WAIT, HANDSHAKE, OWN = range(9)
JOIN, LEAVE, PAUSE, PUBLISH, WHO, GET_LAST, CLEAR_LAST, SET_TOKEN = range(8)


def sized(body: bytes, width: int = 2) -> bytes:
    return len(body).to_bytes(width, "big") + body


def step(action: int, body: bytes = b"") -> bytes:
    """Frames and options have this form too."""
    return bytes([action]) + sized(body)


def frame(kind: int, body: bytes = b"") -> bytes:
    return step(FRAME, bytes([kind]) + body)


def about(flags: int, room: bytes = b"r") -> bytes:
    return bytes([flags]) + sized(room)


def packet(kind: int, rest: bytes, group: int = 0) -> bytes:
    return step(PACKET, bytes([0xd9, 1, kind, group]) + rest)


def call(kind: int, room: int = 0, flags: int = 0) -> bytes:
    return step(OWN, bytes([kind, room, flags, 0, 0]) + b"hi")


def position(sequence: int) -> bytes:
    return pack(">QQ", 1000, sequence)


def join(flags: int, room: bytes, delivery: int, after: int) -> bytes:
    return frame(3, about(flags, room) + bytes([delivery, 2, after]) + position(0))


def welcome(parity: int) -> bytes:
    return step(HANDSHAKE, pack(">HBII", 1200, parity, 1000, 30000) + sized(b"ann"))


def joined(flags: int = 0, room: bytes = b"r") -> bytes:
    return frame(0x42, about(flags, room) + pack(">BI", 1, 1) + position(0))


def origin(flags: int, pattern: bytes = b"") -> bytes:
    return step(0x80, about(flags) + sized(b"bob") + sized(pattern) + position(1))


SAY = step(1, about(0)) + step(2, b"hi")
HEAR = origin(0) + step(0x81, b"hi")
DONE = frame(0x44, pack(">I", 1))

DATAGRAM = [
    join(0, b"r", 1, 1) + step(DATA, SAY) + frame(5, about(0)) + step(ACK) + frame(4, about(0)),
    join(1, b"*", 2, 0) + step(LOOSE, SAY) + step(WAIT, b"\x05") + packet(7, bytes(8)),
    frame(1, about(4) + pack(">Q", 500)) + frame(2, b"v") + frame(6, about(0))
    + join(0, b"r", 0, 2) + frame(7, about(0)) + frame(8, b"a.b.c") + packet(12, bytes(5)),
    step(HANDSHAKE, b"n" * 16 + step(1, b"ann") + step(2, pack(">H", 640)) + step(3, b"\x02"))
    + join(0, b"r", 1, 0) + packet(5, pack(">II", 2, 0) + SAY, group=2)
    + packet(9, pack(">IH", 1, 0) + bytes(len(SAY)), group=2) + step(WAIT, b"\xff"),
    step(OWN, b"\x01\x01\0") + step(ACK) + step(OWN, b"\x01\x01\x01") + step(DATA, SAY)
    + step(RAW, b"\xd9\x02\x01" + bytes(61)),
    *(join(flags, b"r", delivery, 0) + step(ACK) + step(OWN, bytes(3) + (b"x" * 900 + b"\n") * 2)
      + step(OWN, bytes(3) + b"hi\n") * 4 + packet(6, pack(">I", 1) + b"\xfe" + bytes(3))
      + step(WAIT, b"\x05") for flags, delivery in ((0, 1), (2, 2))),
]

CLIENT = [
    welcome(0) + call(JOIN, flags=4) + joined() + step(DATA, HEAR) + frame(0x82, pack(">I", 9999))
    + frame(0x83, about(2) + sized(b"bob")) + call(LEAVE) + frame(0x43),
    welcome(2) + call(PUBLISH) + frame(0x41, pack(">I", 1) + position(1)) + call(WHO)
    + frame(0x84, about(0, b"bob")) + DONE + call(GET_LAST)
    + step(DATA, origin(2) + step(0x81, b"v")) + DONE + call(CLEAR_LAST)
    + frame(0x40, pack(">IH", 1, 3) + sized(b"no")),
    welcome(0) + call(JOIN, 2, 1) + joined(1, b"*") + step(LOOSE, origin(0, b"*") + step(0x81))
    + call(SET_TOKEN) + frame(0x85, about(1, b"*")) + DONE,
    call(JOIN) + welcome(0) + joined() + call(PUBLISH) + packet(0x8c, b"\x01\0\x05" + sized(b"bye"))
    + step(WAIT, b"\x0a") + welcome(0) + joined(2) + packet(0x8d, b"") + step(WAIT, b"\xff"),
    welcome(2) + call(PAUSE, flags=1) + packet(0x85, pack(">II", 1, 0) + HEAR, group=2)
    + packet(0x89, pack(">IH", 0, 0) + bytes(len(HEAR)), group=2) + call(PAUSE)
    + packet(0x8a, bytes(8)) + packet(0x87, bytes(8)),
]


def addresses(*texts: str) -> bytes:
    return b"".join(ip_address(text).packed for text in texts)


def ethernet(kind: int, payload: bytes) -> bytes:
    return bytes.fromhex("020000000001 020000000002") + pack(">H", kind) + payload


def ipv6(protocol: int, payload: bytes) -> bytes:
    head = pack(">IHBB", 6 << 28, len(payload), protocol, 255)
    return ethernet(0x86dd, head + addresses("2001:db8::2", "2001:db8::1") + payload)


UDP = pack(">HHHH", 40000, 9001, 28, 0) + bytes(20)
IPV4 = pack(">BBHIBBH", 0x45, 0, 48, 0, 64, 17, 0) + addresses("192.0.2.2", "192.0.2.1") + UDP
FRAMES = [
    ethernet(0x800, IPV4), ethernet(0x8100, pack(">HH", 0, 0x800) + IPV4), ipv6(17, UDP),
    ipv6(60, b"\x2c" + bytes(7) + b"\x11" + bytes(7) + UDP),
    ipv6(58, b"\x87" + bytes(7) + addresses("2001:db8::1") + b"\x01\x01\x02" + bytes(5)),
    ethernet(0x806, pack(">HHBBH", 1, 0x800, 6, 4, 1) + b"\x02" + bytes(5)
             + addresses("192.0.2.2") + bytes(6) + addresses("192.0.2.1")),
]


def record(*counts: int) -> bytes:
    batches = (pack(">BQI", 1, 7, count) + sized(b"ann", 1) + sized(b"") + sized(b"hi", 4) * count
               for count in counts)
    return pack(">BcQI", 1, b"r", 2, sum(counts)) + sized(b"r") + sized(b"x") + b"".join(batches)


def entry(number: int = 0, text: bytes = b"") -> bytes:
    return pack(">QB", number, 0) + sized(text, 4)


def presence(kind: int, number: int, *items: tuple[int, int, bytes]) -> bytes:
    body = b"".join(pack(">BQ", item, name) + fields for item, name, fields in items)
    return step(0, pack(">BBQQ", 1, kind, 9, number) + body)


MEETING = presence(1, 0) + presence(
    3, 1, (2, 0, entry()), (6, 1, entry(0, b"r")), (3, 0, entry()), (4, 0, entry()),
    (8, 1, entry(5, b"eve")), (5, 0, entry()))
PRESENCE = [
    MEETING + presence(4, 2, (9, 1, entry(5, b"eve")), (7, 1, entry(0, b"r"))) + presence(2, 0),
    MEETING + presence(4, 5, (1, 0, entry()), (10, 2, entry(9, b"r")), (11, 3, entry(0, b"*")))
    + step(1),
    *(MEETING + step(question)
      + presence(4, 2, *((12, poll, entry(1, entry(5, b"eve"))) for poll in range(1, 6)))
      for question in (2, 3, 4)),
]


def saved_batch(sequence: int) -> bytes:
    return sized(b"r") + sized(b"ann") + pack(">BQQ", 0, sequence, 999 * 10**9) + sized(b"hi", 4)


SNAPSHOT = b"yodel-rooms\n\0\x01" + b"".join(bytes([kind]) + sized(body, 4) for kind, body in [
    (1, sized(b"r") + position(2)), (2, b"\xff" * 8 + saved_batch(1)), (3, saved_batch(1)),
    (3, saved_batch(2)), (0, b"")])


def dtls_record(kind: int, epoch: int, body: bytes) -> bytes:
    return pack(">BHH6x", kind, 0xfefd, epoch) + sized(body)


DTLS = [dtls_record(22, 0, b"\x01" + bytes(11) + b"\xfe\xfd" + bytes(32)),
        dtls_record(23, 1, bytes(24)) * 2, dtls_record(21, 0, b"\x02\x0a")]

SEEDS = {
    "datagram": DATAGRAM,
    "client": CLIENT,
    "frame": [flags + each for flags in (b"\x03", b"\x18") for each in FRAMES],
    "record": [record(2, 1), b"\x01" + position(1) + bytes(8) + record(1),
               b'{"seq":5,"duplicate":true}', b'{"success":true}',
               b'{"error":{"err_code":10077,"description":"maximum bytes exceeded"}}'],
    "presence": PRESENCE,
    "snapshot": [SNAPSHOT],
    "dtls": DTLS,
}
