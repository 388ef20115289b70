"""The yodel command against a real server."""

import pty
import signal
import subprocess
import tty
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from harness import (CHAT_PORT, ECHO_TCP_PORT, ECHO_UDP_PORT, PATIENCE_S, Daemon, Lab, LineClient,
                     program, routed_lab, wait_until)
from harness.host import Argument

Start = Callable[..., Daemon]
Result = subprocess.CompletedProcess[str]
PIPE = subprocess.PIPE
SHORT_TIMEOUT = {"datagram.timeout": "2s"}


def chat_url(lab: Lab) -> str:
    return f"udp://{lab.ipv4}:{CHAT_PORT}"


def yodel(lab: Lab, *words: Argument, text: str = "") -> Result:
    return lab.client.run(program("yodel"), *words, input=text, check=False)


def publish(lab: Lab, text: str, *options: str) -> None:
    result = yodel(lab, "pub", chat_url(lab), "r", *options, text=text)
    assert (result.returncode, result.stderr) == (0, "")


class Running:
    """A yodel command in the room `r`, with its stderr in a file."""

    def __init__(self, lab: Lab, folder: Path, command: str, *options: Argument,
                 stdout: Any = PIPE) -> None:
        self._log = folder / f"{command}.log"
        with self._log.open("w") as log:
            self.process = lab.client.spawn(program("yodel"), command, chat_url(lab), "r", *options,
                                            stdin=PIPE, stdout=stdout, stderr=log)
        if command != "pub":
            self.wait_for("joined r at ")

    def notices(self) -> str:
        return self._log.read_text()

    def wait_for(self, text: str) -> None:
        wait_until(lambda: text in self.notices(), f"{text!r} on stderr")

    def type(self, text: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def read_line(self) -> bytes:
        assert self.process.stdout
        return bytes(self.process.stdout.readline())

    def finish(self, status: int = 0) -> bytes:
        """Ends its input, and gives the rest of its output."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.close()
        rest = self.process.stdout.read()
        assert self.process.wait(PATIENCE_S) == status, self.notices()
        return bytes(rest)


@pytest.fixture
def lab(start_daemon: Start) -> Lab:
    return start_daemon().lab


@pytest.mark.parametrize("options", [(), ("--no-ack",), ("--fec",)])
def test_lines_arrive_as_saved(lab: Lab, tmp_path: Path, options: tuple[str, ...]) -> None:
    sub = Running(lab, tmp_path, "sub", "--count", 4)
    publish(lab, "\ufeffone\r\n\n\x1b\0\udcff\nlast", *options)
    assert sub.finish() == b"one\n\n\x1b\0\xff\nlast\n"


def test_a_terminal_gets_escapes(lab: Lab, tmp_path: Path) -> None:
    ours, theirs = pty.openpty()
    with open(ours, "rb") as screen, open(theirs, "wb") as terminal:
        tty.setraw(theirs)
        Running(lab, tmp_path, "sub", stdout=terminal)
        publish(lab, "\x1b[2Jé\n")
        assert screen.readline().decode() == "\\x1b[2Jé\n"


def test_sub_starts_after_a_position_or_at_the_last_value(lab: Lab) -> None:
    publish(lab, "a\nb\n", "--last")
    publish(lab, "c\nd\n")
    sub = ("sub", chat_url(lab), "r", "--after")
    position, text = yodel(lab, *sub, "last", "--positions", "--count", 1).stdout.split("\t")
    assert text == "b\n"
    assert yodel(lab, *sub, position, "--count", 2).stdout == "c\nd\n"


def test_large_messages_are_named_at_both_ends(lab: Lab, tmp_path: Path) -> None:
    sub = Running(lab, tmp_path, "sub", "--count", 2)
    LineClient.connect(lab, room="r").send("x" * 5000)
    sub.wait_for("skipped a message of 5000 bytes")
    lines = ["a", "x" * 2000, "x" * 2000, "b", "x" * 200_000]
    result = yodel(lab, "pub", chat_url(lab), "r", text="\n".join(lines))
    assert result.returncode == 1
    assert "lines 2-3: refused" in result.stderr and "line 5: refused" in result.stderr
    assert "1169" in result.stderr
    assert sub.finish() == b"a\nb\n"


def test_a_stalled_reader_keeps_its_session(start_daemon: Start, tmp_path: Path) -> None:
    daemon = start_daemon(options=SHORT_TIMEOUT)
    text = "".join(f"{number:100}\n" for number in range(20_000))
    sub = Running(daemon.lab, tmp_path, "sub", "--count", 20_000)
    publish(daemon.lab, text)
    with pytest.raises(subprocess.TimeoutExpired):
        sub.process.wait(3)
    assert sub.finish().decode() == text
    assert "reconnecting" not in sub.notices()


def test_a_reader_past_the_backlog_is_told(start_daemon: Start, tmp_path: Path) -> None:
    daemon = start_daemon(options={"limits.backlog": "1M", "limits.message": "64K"})
    sub = Running(daemon.lab, tmp_path, "sub")
    publish(daemon.lab, ("x" * 999 + "\n") * 3000)
    sub.wait_for("connected again")
    daemon.lab.client.spawn("cat", stdin=sub.process.stdout, stdout=subprocess.DEVNULL)
    sub.wait_for("gap in r")


def test_sub_ends_with_its_reader(lab: Lab, tmp_path: Path) -> None:
    sub = Running(lab, tmp_path, "sub")
    assert sub.process.stdout
    sub.process.stdout.close()
    assert sub.process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize("end", [Daemon.stop, Daemon.kill])
def test_a_restart_is_a_gap(start_daemon: Start, tmp_path: Path,
                            end: Callable[[Daemon], None]) -> None:
    daemon = start_daemon()
    sub = Running(daemon.lab, tmp_path, "sub", "--count", 1)
    end(daemon)
    daemon.start()
    sub.wait_for("gap in r")
    publish(daemon.lab, "after\n")
    assert sub.finish() == b"after\n"


def test_an_outage_is_no_gap(tmp_path: Path) -> None:
    with routed_lab() as lab, Daemon(lab, options=SHORT_TIMEOUT) as daemon:
        sub = Running(lab, tmp_path, "sub", "--count", 3)
        local = LineClient(lab.server.connect((lab.ipv4, CHAT_PORT)))
        local.join("r")
        local.send("before")
        assert sub.read_line() == b"before\n"
        lab.set_loss(100)
        local.send("during")
        sub.wait_for("reconnecting")
        wait_until(lambda: daemon.stats()["closed_idle"], "the session to expire")
        lab.set_loss(0)
        sub.wait_for("resumed r")
        local.send("after")
        assert sub.finish() == b"during\nafter\n"
        assert "gap" not in sub.notices()


def test_a_session_follows_a_change_of_address(veth: Lab, tmp_path: Path) -> None:
    with Daemon(veth) as daemon:
        sub = Running(veth, tmp_path, "sub", "--count", 1)
        veth.client.ip(f"address del {veth.client_ipv4}/24 dev {veth.interface}",
                       f"address add 192.0.2.77/24 dev {veth.interface}")
        publish(veth, "moved\n")
        assert sub.finish() == b"moved\n"
        assert daemon.stats()["datagram_migrations"] == 1
        assert "reconnecting" not in sub.notices()


def test_an_unanswered_line_is_unknown_and_not_sent_again(start_daemon: Start,
                                                          tmp_path: Path) -> None:
    daemon = start_daemon()
    pub = Running(daemon.lab, tmp_path, "pub", "--wait", "60s")
    sub = Running(daemon.lab, tmp_path, "sub", "--count", 2)
    wait_until(lambda: daemon.stats()["datagram_sessions"] == 2, "pub to connect")
    daemon.kill()
    pub.type(b"lost\n")
    daemon.start()
    pub.wait_for("line 1: unknown")
    sub.wait_for("gap in r")
    pub.type(b"one\ntwo\n")
    pub.finish(status=1)
    assert sub.finish() == b"one\ntwo\n"


def test_an_interrupted_pub_fails(start_daemon: Start, tmp_path: Path) -> None:
    daemon = start_daemon()
    sub = Running(daemon.lab, tmp_path, "sub")
    pub = Running(daemon.lab, tmp_path, "pub")
    pub.type(b"one\n")
    assert sub.read_line() == b"one\n"
    pub.process.send_signal(signal.SIGINT)
    assert pub.process.wait(PATIENCE_S) == 1
    assert "nothing from line 2 on was sent" in pub.notices()


def test_chat_talks_with_a_line_client(lab: Lab, tmp_path: Path) -> None:
    chat = Running(lab, tmp_path, "chat", "--name", "ann")
    bob = LineClient.connect(lab, "bob", "r")
    bob.send("hi \x1b")
    assert [chat.read_line() for _ in range(3)] == [
        b"* ann is your name\n", b"* bob joined\n", b"bob: hi \\x1b\n"]
    chat.type(b"hello\n/who\n/quit\nunsent\n")
    assert chat.finish() == b"* ann is here\n* bob is here\n"
    assert bob.read_message() == "[r] ann: hello"


@pytest.mark.parametrize("url", [f"udp://localhost:{ECHO_UDP_PORT}", f"udp://[::1]:{ECHO_UDP_PORT}",
                                 f"tcp://127.0.0.1:{ECHO_TCP_PORT}"])
def test_ping(lab: Lab, url: str) -> None:
    result = yodel(lab, "ping", url, "--count", 3, "--interval", "1ms", "--wait", "30s")
    assert result.returncode == 0 and "3 sent, 0 lost; round trip" in result.stdout


def test_a_server_that_cannot_serve_is_an_error(start_daemon: Start) -> None:
    lab = start_daemon(options={"auth.anonymous": "none"}).lab
    for words, complaint in [
        (("sub", chat_url(lab), "r"), "auth.anonymous"),
        (("pub", "udp://127.0.0.1:9999", "r", "--wait", "1s"), "nothing is listening"),
        (("sub", f"udp://127.0.0.1:{ECHO_UDP_PORT}", "r", "--wait", "1s"), "does not answer"),
        (("ping", "udp://127.0.0.1:9999"), "nothing is listening"),
        (("ping", chat_url(lab), "--count", "1"), "no reply"),
    ]:
        result = yodel(lab, *words)
        assert result.returncode == 1 and complaint in result.stderr, result


@pytest.mark.parametrize("call, complaint", [
    ("", "Usage"),
    ("shout", "not a command"),
    ("sub udp://127.0.0.1:9002", "URL ROOM"),
    ("sub quic://127.0.0.1:9002 r", "does not speak quic://"),
    ("pub tcp://127.0.0.1:9002 r", "needs a udp://"),
    ("pub udp://127.0.0.1 r", "a host and a port"),
    ("pub udp://127.0.0.1:65536 r", "a host and a port"),
    ("sub udp://127.0.0.1:9002 r --after soon", "--after takes"),
    ("sub udp://127.0.0.1:9002 r --count 0", "--count takes"),
    ("pub udp://127.0.0.1:9002 r --positions", "yodel pub --help"),
])
def test_wrong_calls(loopback: Lab, call: str, complaint: str) -> None:
    result = yodel(loopback, *call.split())
    assert result.returncode == 2 and complaint in result.stderr
