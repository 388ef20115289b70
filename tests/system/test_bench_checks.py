"""yodel-bench against servers that are wrong on purpose, in each protocol that it speaks."""

import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest

from bench_support import MOCK, SIZE, Report, listen, outcome_of, report_of, start_bench
from harness import Lab, read_exactly

COUNT = 8

# What a mock sends in place of a list of messages.
Fault = Callable[[list[bytes]], list[bytes]]

FAULTS: dict[str, tuple[Fault, dict[str, int]]] = {
    "none": (lambda sent: sent, {}),
    "corrupt": (lambda sent: [sent[0][:-1] + b"?", *sent[1:]], {"corrupt": 1, "lost": 1}),
    "loses-one": (lambda sent: sent[:3] + sent[4:], {"lost": 1}),
    "repeats": (lambda sent: [sent[0], *sent], {"misordered": 1}),
    "swaps": (lambda sent: [sent[1], sent[0], *sent[2:]], {"lost": 1, "misordered": 1}),
}


def unmasked(frame: bytes) -> bytes:
    return bytes(byte ^ frame[2 + at % 4] for at, byte in enumerate(frame[6:]))


@dataclass(frozen=True)
class Dialect:
    """One protocol's bytes, for the room `r`. Each pair is the publisher's and the member's."""
    call: str
    greeting_ends: tuple[bytes, bytes] = (b"", b"")
    welcomes: tuple[bytes, bytes] = (b"", b"")
    sent: bytes = b"%s"
    received: bytes = b"%s"
    is_masked: bool = False

    def read_message(self, publisher: socket.socket) -> bytes:
        heading, trailer = self.sent.split(b"%s")
        frame = read_exactly(publisher, len(heading + trailer) + SIZE + 4 * self.is_masked)
        assert frame.startswith(heading) and frame.endswith(trailer)
        return unmasked(frame) if self.is_masked else frame[len(heading):][:SIZE]


UPGRADED = b"HTTP/1.1 101 OK\r\nsec-websocket-accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n"


def websocket(workload: str) -> Dialect:
    return Dialect(f"{workload} ws", (b"\r\n\r\n",) * 2, (UPGRADED,) * 2, b"\x81\xc0%s",
                   b"\x81\x40%s", is_masked=True)


DIALECTS = {
    "tcp-echo": Dialect("echo tcp"),
    "ring-echo": Dialect("echo --uring tcp"),
    "ws-echo": websocket("echo"),
    "ws": websocket("fanout"),
    "lines": Dialect("fanout tcp", (b"/join r\n",) * 2, (b"* joined r\n",) * 2, b"%s\n",
                     b"[r] bench: %s\n"),
    "resp": Dialect("fanout redis", (b"PING\r\n", b"$1\r\nr\r\n"),
                    (b"+PONG\r\n", b"*3\r\n$9\r\nsubscribe\r\n$1\r\nr\r\n:1\r\n"),
                    b"*3\r\n$7\r\nPUBLISH\r\n$1\r\nr\r\n$64\r\n%s\r\n",
                    b"*3\r\n$7\r\nmessage\r\n$1\r\nr\r\n$64\r\n%s\r\n"),
    "nats": Dialect("fanout nats", (b"PING\r\n", b"SUB r 1\r\nPING\r\n"),
                    (b"INFO {}\r\nPONG\r\n",) * 2, b"PUB r 64\r\n%s\r\n", b"MSG r 1 64\r\n%s\r\n"),
}
in_each_dialect = pytest.mark.parametrize("dialect", DIALECTS.values(), ids=list(DIALECTS))
with_each_fault = pytest.mark.parametrize("fault, found", FAULTS.values(), ids=list(FAULTS))


@dataclass(frozen=True)
class Scene:
    """A run that has sent all its messages to a mock, which has yet to pass any on."""
    bench: subprocess.Popen[bytes]
    member: socket.socket
    sent: list[bytes]


def start_against_mock(lab: Lab, call: str, timeout: str) -> subprocess.Popen[bytes]:
    return start_bench(lab, f"{call}://{MOCK[0]}:{MOCK[1]} --room r --timeout {timeout} "
                            f"--count {COUNT} --window {COUNT}")


def welcome(listener: socket.socket, dialect: Dialect, role: int) -> socket.socket:
    client, greeting = listener.accept()[0], b""
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    while not greeting.endswith(dialect.greeting_ends[role]):
        greeting += read_exactly(client, 1)
    client.sendall(dialect.welcomes[role])
    return client


@contextmanager
def staged(lab: Lab, dialect: Dialect, timeout: str = "20s") -> Iterator[Scene]:
    listener = listen(lab)
    bench = start_against_mock(lab, dialect.call, timeout)
    with welcome(listener, dialect, 0) as publisher:
        is_echo = dialect.call.startswith("echo")
        with publisher if is_echo else welcome(listener, dialect, 1) as member:
            yield Scene(bench, member, [dialect.read_message(publisher) for _ in range(COUNT)])


def assert_finds(report: Report, faults: dict[str, int]) -> None:
    assert {key: report[key] for key in ("lost", "corrupt", "misordered") if report[key]} == faults
    assert report["ok"] == (not faults)


@in_each_dialect
@with_each_fault
def test_a_faulty_stream(loopback: Lab, dialect: Dialect, fault: Fault,
                         found: dict[str, int]) -> None:
    with staged(loopback, dialect) as scene:
        scene.member.sendall(b"".join(dialect.received % each for each in fault(scene.sent)))
        assert_finds(report_of(scene.bench), found)


@in_each_dialect
def test_a_stream_that_comes_a_byte_at_a_time(loopback: Lab, dialect: Dialect) -> None:
    with staged(loopback, dialect) as scene:
        for byte in b"".join(dialect.received % each for each in scene.sent):
            scene.member.sendall(bytes([byte]))
        assert_finds(report_of(scene.bench), {})


def test_a_last_message_that_never_comes(loopback: Lab) -> None:
    with staged(loopback, DIALECTS["tcp-echo"], timeout="2s") as scene:
        scene.member.sendall(b"".join(scene.sent[:-1]))
        assert_finds(report_of(scene.bench), {"lost": 1})


def test_each_member_is_held_to_account(loopback: Lab) -> None:
    listener, lines = listen(loopback), DIALECTS["lines"]
    bench = start_against_mock(loopback, f"-c 3 {lines.call}", "2s")
    with ExitStack() as clients:
        publisher, *members = (clients.enter_context(welcome(listener, lines, role))
                               for role in (0, 1, 1, 1))
        frames = [lines.received % lines.read_message(publisher) for _ in range(COUNT)]
        for member, missing in zip(members, (5, 0, 2)):
            member.sendall(b"".join(frames[:COUNT - missing]))
        assert_finds(report_of(bench), {"lost": 7})


def test_echoes_that_go_to_the_wrong_connection(loopback: Lab) -> None:
    listener = listen(loopback)
    bench = start_against_mock(loopback, "-c 2 echo tcp", "2s")
    with listener.accept()[0] as one, listener.accept()[0] as other:
        for source, sink in (one, other), (other, one):
            sink.sendall(read_exactly(source, SIZE * COUNT // 2))
        assert_finds(report_of(bench), {"corrupt": COUNT, "lost": COUNT})


@pytest.mark.parametrize("name, ping, pong_len, read_pong, pong", [
    ("ws", b"\x89\x02hi", 8, lambda frame: frame[:2] + unmasked(frame), b"\x8a\x82hi"),
    ("nats", b"PING\r\n", 6, bytes, b"PONG\r\n"),
])
def test_a_ping_among_the_messages(loopback: Lab, name: str, ping: bytes, pong_len: int,
                                   read_pong: Callable[[bytes], bytes], pong: bytes) -> None:
    with staged(loopback, DIALECTS[name]) as scene:
        frames = [DIALECTS[name].received % each for each in scene.sent]
        scene.member.sendall(b"".join([*frames[:3], ping, *frames[3:-1]]))
        assert read_pong(read_exactly(scene.member, pong_len)) == pong
        scene.member.sendall(frames[-1])
        assert_finds(report_of(scene.bench), {})


@pytest.mark.parametrize("name, said, complaint", [
    ("lines", b"! too slow\x1b[2J\n", "the server said: ! too slow"),
    ("resp", b"-ERR no\r\n", "the server said: -ERR no"),
    ("resp", b"*3\r\n$7\r\nmessage\r\n$1\r\nq\r\n", "the server said"),
    ("nats", b"-ERR 'Slow Consumer'\r\n", "Slow Consumer"),
    ("ws", b"\x88\x06\x03\xf0slow", "code 1008 slow"),
    ("ws", b"\x81\x02hi", "not one whole text message"),
])
def test_anything_else_ends_the_run(loopback: Lab, name: str, said: bytes, complaint: str) -> None:
    with staged(loopback, DIALECTS[name]) as scene:
        scene.member.sendall(said)
        report, stderr = outcome_of(scene.bench)
        assert not report["ok"] and complaint in stderr and "\x1b" not in stderr


@with_each_fault
def test_a_faulty_udp_echo(loopback: Lab, fault: Fault, found: dict[str, int]) -> None:
    mock = loopback.server.socket(kind=socket.SOCK_DGRAM)
    mock.bind(MOCK)
    bench = start_against_mock(loopback, "echo udp", "2s")
    sent = [mock.recvfrom(SIZE) for _ in range(COUNT)]
    for reply in fault([message for message, _ in sent]):
        mock.sendto(reply, sent[0][1])
    promises_no_order = fault is FAULTS["swaps"][0]
    assert_finds(report_of(bench), {} if promises_no_order else found)
