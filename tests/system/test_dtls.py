"""dtls:// listeners, with openssl s_client and the yodel command."""

import random
import select
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO

import pytest

from harness import CHAT_PORT, Daemon, Lab, program, routed_lab, veth_lab, wait_until
from harness.certificates import Authority
from harness.daemon import ECHO_UDP_PORT
from marks import in_modes
from test_footprint import allow_descriptors

ECHO, CHAT = f"dtls://127.0.0.1:{ECHO_UDP_PORT}", f"dtls://127.0.0.1:{CHAT_PORT}"
LINES = [b"message %d %s\n" % (number, b"x" * (number % 200)) for number in range(6000)]
SERVER_HELLO, HELLO_VERIFY_REQUEST = 2, 3
RECORD_HEAD = 13

Start = Callable[..., Daemon]


@pytest.fixture(scope="module")
def ca(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    return Authority(tmp_path_factory.mktemp("dtls"))


@pytest.fixture
def start(start_daemon: Start, ca: Authority) -> Start:
    options = {"listen.echo": ECHO, "listen.chat": CHAT, **ca.issue().options()}
    return lambda more={}: start_daemon(workers=2, options={**options, **more})


def yodel(daemon: Daemon, *words: str | Path, text: str = "") -> subprocess.CompletedProcess[str]:
    return daemon.lab.client.run(program("yodel"), *words, input=text, check=False)


def ping(daemon: Daemon, *flags: str | Path) -> subprocess.CompletedProcess[str]:
    return yodel(daemon, "ping", ECHO, "--count", "1", "--wait", "10s", *flags)


def await_count(daemon: Daemon, counter: str, count: int = 1) -> None:
    wait_until(lambda: daemon.stats()[counter] >= count, counter)


def s_client(daemon: Daemon, ca: Authority, *flags: str) -> subprocess.Popen[bytes]:
    return daemon.lab.client.spawn(
        "openssl", "s_client", "-dtls", "-quiet", "-verify_return_error", "-CAfile", ca.root,
        "-connect", f"{daemon.lab.ipv4}:{ECHO_UDP_PORT}", *flags, stdin=PIPE, stdout=PIPE,
        stderr=DEVNULL, bufsize=0)


def assert_echoes(client: subprocess.Popen[bytes], line: bytes = b"hello\n") -> None:
    assert client.stdin and client.stdout
    client.stdin.write(line)
    assert client.stdout.readline() == line


def client_hello(cookie: bytes = b"", nonce: int = 0) -> bytes:
    """Offers only ECDHE-ECDSA-AES128-GCM-SHA256, ECDSA with SHA-256, and P-256."""
    body = (b"\xfe\xfd" + bytes([nonce] * 32) + bytes([0, len(cookie)]) + cookie
            + bytes.fromhex("0002c02b 0100 0010 000d000400020403 000a000400020017"))
    size, number = len(body).to_bytes(3), int(bool(cookie))
    message = b"\x01" + size + number.to_bytes(2) + bytes(3) + size + body
    return b"\x16\xfe\xfd" + number.to_bytes(8) + len(message).to_bytes(2) + message


def fetch_cookie(client: socket.socket) -> bytes:
    client.send(client_hello())
    reply = client.recv(2048)
    assert reply[RECORD_HEAD] == HELLO_VERIFY_REQUEST and len(reply) < len(client_hello())
    return reply[RECORD_HEAD + 15:]


def connect(daemon: Daemon) -> socket.socket:
    return daemon.lab.client.connect(("127.0.0.1", ECHO_UDP_PORT), socket.SOCK_DGRAM)


def test_a_client_that_restarts_on_its_port_is_echoed_again(start: Start, ca: Authority) -> None:
    daemon = start()
    for cipher in ("AESGCM", "CHACHA20"):
        client = s_client(daemon, ca, "-bind", "127.0.0.1:40000", "-cipher", cipher)
        assert_echoes(client)
        client.kill()
        client.wait()
    stats = daemon.stats()
    assert (stats["dtls_handshakes"], stats["dtls_replaced"], stats["echo_datagrams"]) == (2, 1, 2)


def test_nothing_is_kept_or_amplified_before_the_cookie(start: Start) -> None:
    daemon = start()
    with connect(daemon) as client, connect(daemon) as other:
        cookie = fetch_cookie(client)
        for sender, hello in ((other, client_hello(cookie)), (client, client_hello(cookie, 1)),
                              (client, client_hello(bytes(len(cookie))))):
            sender.send(hello)
            reply = sender.recv(2048)
            assert reply[RECORD_HEAD] == HELLO_VERIFY_REQUEST and len(reply) < len(hello)
        assert daemon.status()["connections"] == 0
        client.send(client_hello(cookie))
        assert client.recv(2048)[RECORD_HEAD] == SERVER_HELLO
        assert daemon.status()["connections"] == 1


def test_a_hello_cannot_take_back_its_cookie(start: Start) -> None:
    """Its first fragment passes the gate, and then it comes whole, with no cookie."""
    daemon = start()
    with connect(daemon) as client:
        fragment, whole = bytearray(client_hello(fetch_cookie(client))), bytearray(client_hello())
        fragment[RECORD_HEAD + 3] += 1  # the message's length
        whole[RECORD_HEAD - 3], whole[RECORD_HEAD + 5] = 2, 1  # the record's number, and its own
        client.send(fragment)
        client.send(whole)
        await_count(daemon, "dtls_handshakes_failed")
    assert daemon.stats()["dtls_cookies"] == 1 and daemon.status()["connections"] == 0


def test_a_handshake_is_repeated_and_then_timed_out(start: Start) -> None:
    daemon = start({"limits.request_time": "1s", "datagram.size": 700})
    with connect(daemon) as client:
        client.send(client_hello(fetch_cookie(client)))
        hellos = 0
        while hellos < 2:
            datagram = client.recv(2048)
            assert len(datagram) <= 700
            hellos += datagram[RECORD_HEAD] == SERVER_HELLO
        await_count(daemon, "dtls_handshakes_timed_out")
    assert daemon.status()["connections"] == 0


def forged_records(chance: random.Random) -> list[bytes]:
    """Of each kind: alone, behind another, and inside one of another version."""
    def record(kind: int, epoch: int, body: bytes, minor: int = 0xfd) -> bytes:
        return (bytes([kind, 0xfe, minor, 0, epoch]) + chance.randbytes(6)
                + len(body).to_bytes(2) + body)

    short = record(23, 1, b"no")
    return [record(23, 1, bytes(30)) + short, record(23, 1, short * 2, minor=0xff)] + [
        record(kind, epoch, chance.randbytes(size))
        for kind in (20, 21, 22, 23) for epoch in (0, 1, 2) for size in (0, 2, 20, 100)]


def test_garbage_from_its_own_address_does_not_end_an_association(start: Start,
                                                                  ca: Authority) -> None:
    daemon, forged = start(), forged_records(random.Random(1))
    with daemon.lab.client.socket(kind=socket.SOCK_DGRAM) as relay, connect(daemon) as server:
        relay.bind(("127.0.0.1", 40001))
        client = daemon.lab.client.spawn(
            program("yodel"), "ping", "dtls://127.0.0.1:40001", "--ca", ca.root, "--count", "3",
            "--interval", "1ms", "--wait", "10s", stdout=DEVNULL)
        garbage = [b"plain text\n", b"\x17\xfe\xfd", client_hello()[:40], *forged]
        address, deadline = ("", 0), time.monotonic() + 30
        while client.poll() is None and time.monotonic() < deadline:
            for ready in select.select([relay, server], [], [], 0.05)[0]:
                if ready is server:
                    reply = server.recv(2048)
                    for each in [*forged, reply] if reply[0] == 23 else [reply]:
                        relay.sendto(each, address)
                    continue
                datagram, address = relay.recvfrom(2048)
                for each in [*garbage, datagram, datagram] if datagram[0] == 23 else [datagram]:
                    server.send(each)
    stats = daemon.stats()
    assert (client.poll(), stats["echo_datagrams"]) == (0, 3)
    assert stats["drop_dtls_foreign"] >= 9 and stats["drop_dtls_unreadable"] >= 100


@pytest.mark.lengthy
def test_a_worker_has_1024_handshakes_under_way(start_daemon: Start, ca: Authority) -> None:
    allow_descriptors(2000)
    daemon = start_daemon(options={"listen.echo": ECHO, "limits.request_time": "1h",
                                   **ca.issue().options()})

    def turned_away() -> int:
        stats = daemon.stats()
        return stats["drop_dtls_busy"] + stats["dtls_handshakes_timed_out"]

    for _ in range(1024):
        client = connect(daemon)
        client.send(client_hello(fetch_cookie(client)))
        assert client.recv(2048)[RECORD_HEAD] == SERVER_HELLO
    assert turned_away() == 0
    client = connect(daemon)
    client.send(client_hello(fetch_cookie(client)))
    assert wait_until(turned_away) == 1


def test_associations_are_limited_and_expire(start: Start, ca: Authority) -> None:
    daemon = start({"limits.connections": 1, "datagram.timeout": "2s"})
    first = s_client(daemon, ca)
    assert_echoes(first)
    assert ping(daemon, "--ca", ca.root).returncode == 0
    assert first.wait(10) == 0
    stats = daemon.stats()
    assert stats["dtls_expired"] == 1 and stats["sessions_refused"] > 0


@pytest.mark.root
def test_associations_count_against_their_source(veth: Lab, ca: Authority) -> None:
    url = f"dtls://{veth.ipv4}:{ECHO_UDP_PORT}"
    with Daemon(veth, options={"listen.echo": url, "limits.source_connections": 1,
                               **ca.issue().options()}) as daemon:
        assert yodel(daemon, "ping", url, "--insecure", "--count", "1", "--wait", "9s").stdout
        assert_echoes(s_client(daemon, ca))
        assert "no handshake" in yodel(daemon, "ping", url, "--insecure", "--wait", "300ms").stderr


def test_the_server_is_verified(start: Start, ca: Authority, tmp_path: Path) -> None:
    daemon, stranger = start(), Authority(tmp_path, "stranger")
    cases: list[tuple[list[str | Path], str]] = [
        (["--ca", ca.root], ""),
        (["--ca", ca.root, "--server-name", "localhost"], ""),
        (["--insecure"], ""),
        (["--ca", ca.root, "--server-name", "other.test"], "is not for other.test"),
        (["--ca", ca.root, "--server-name", "127.0.0.2"], "is not for 127.0.0.2"),
        (["--ca", stranger.root], "is not trusted: unable to get local issuer"),
        ([], "is not trusted"),
        (["--ca", tmp_path / "absent"], "absent: No such file"),
    ]
    for flags, cause in cases:
        for result in (ping(daemon, *flags),
                       yodel(daemon, "pub", CHAT, "r", "--wait", "1h", *flags, text="x\n")):
            assert bool(result.returncode) == bool(cause) and cause in result.stderr
    assert daemon.stats()["messages_published"] == 3
    assert "use dtls://" in yodel(daemon, "sub", "udp://127.0.0.1:9", "r", "--ca", ca.root).stderr


def test_a_client_certificate_can_be_required(start: Start, ca: Authority, tmp_path: Path) -> None:
    daemon = start({"tls.client_ca": str(ca.root)})
    publish = ("pub", CHAT, "r", "--wait", "1h", "--ca", str(ca.root))
    known, unknown = ca.issue("client"), Authority(tmp_path, "stranger").issue()
    attempts: list[list[str | Path]] = [[], ["--cert", unknown.cert, "--key", unknown.key]]
    for flags in attempts:
        assert "refused the handshake" in yodel(daemon, *publish, *flags, text="x\n").stderr
    assert not yodel(daemon, *publish, "--cert", known.cert, "--key", known.key, text="x\n").stderr
    assert daemon.stats()["messages_published"] == 1


def test_a_reload_brings_a_new_certificate(start: Start, ca: Authority) -> None:
    old, new = ca.issue("old"), ca.issue("new", ["new.test"])
    daemon = start(old.options())
    client = s_client(daemon, ca)
    assert_echoes(client)
    assert ping(daemon, "--ca", ca.root, "--server-name", "new.test").returncode == 1
    shutil.copy(new.cert, old.cert)
    shutil.copy(new.key, old.key)
    daemon.ctl("reload")
    assert ping(daemon, "--ca", ca.root, "--server-name", "new.test").returncode == 0
    assert_echoes(client)


def test_a_record_fits_datagram_size(start: Start) -> None:
    daemon = start({"listen.chat": f"{CHAT} udp://127.0.0.1:9003"})
    plain, secure = (
        int(yodel(daemon, "pub", *target, "r", text="x" * 2000 + "\n").stderr.split()[-1])
        for target in (["udp://127.0.0.1:9003"], [CHAT, "--insecure"]))
    assert plain - secure == 37


def serve_chat(lab: Lab, ca: Authority, mode: str = "uring") -> Daemon:
    return Daemon(lab, mode, workers=2, options={
        "listen.chat": f"dtls://{lab.ipv4}:{CHAT_PORT}", "history.messages": len(LINES),
        **ca.issue("remote", [lab.ipv4]).options()})


def subscribe(daemon: Daemon, ca: Authority, output: Path) -> subprocess.Popen[bytes]:
    with output.open("w") as sink:
        sub = daemon.lab.client.spawn(
            program("yodel"), "sub", f"dtls://{daemon.lab.ipv4}:{CHAT_PORT}", "feed", "--ca",
            ca.root, "--wait", "30s", "--count", len(LINES), stdout=sink, stderr=PIPE)
    assert sub.stderr and b"joined feed" in sub.stderr.readline()
    return sub


@contextmanager
def publishing(daemon: Daemon, ca: Authority) -> Iterator[IO[bytes]]:
    pub = daemon.lab.client.spawn(program("yodel"), "pub", f"dtls://{daemon.lab.ipv4}:{CHAT_PORT}",
                                  "feed", "--ca", ca.root, "--wait", "30s", stdin=PIPE)
    assert pub.stdin
    with pub.stdin:
        yield pub.stdin
    assert pub.wait() == 0


def assert_all_came(sub: subprocess.Popen[bytes], output: Path) -> None:
    assert sub.wait() == 0 and output.read_bytes().splitlines(keepends=True) == LINES


@in_modes("uring", "xdp", "dpdk")
def test_chat_through_loss(mode: str, ca: Authority, tmp_path: Path) -> None:
    with (routed_lab(loss_percent=10, queues=2) as lab, serve_chat(lab, ca, mode) as daemon,
          daemon.proving_mode()):
        sub = subscribe(daemon, ca, tmp_path / "out")
        with publishing(daemon, ca) as publisher:
            publisher.write(b"".join(LINES))
        assert_all_came(sub, tmp_path / "out")
        assert daemon.stats()["datagram_repairs"] > 10


@pytest.mark.root
@pytest.mark.dpdk
def test_associations_outlive_switches(ca: Authority, tmp_path: Path) -> None:
    modes = ("xdp", "dpdk", "uring", "dpdk", "xdp", "uring")
    share, drip = len(LINES) // len(modes), 20
    with (routed_lab(loss_percent=10, queues=2) as lab, serve_chat(lab, ca) as daemon,
          ThreadPoolExecutor() as pool):
        sub = subscribe(daemon, ca, tmp_path / "out")
        with publishing(daemon, ca) as publisher:
            await_count(daemon, "datagram_sessions", 2)
            handshakes = daemon.stats()["dtls_handshakes"]
            for turn, mode in enumerate(modes):
                switch = pool.submit(daemon.switch, mode)
                for first in range(turn * share, (turn + 1) * share, drip):
                    publisher.write(b"".join(LINES[first:first + drip]))
                    publisher.flush()
                    time.sleep(0.004)
                switch.result()
        assert_all_came(sub, tmp_path / "out")
        assert daemon.stats()["dtls_handshakes"] == handshakes
        assert lab.server.udp_arrivals() > 10 and daemon.status()["bypass"]["steered"] > 10


@pytest.mark.root
def test_datagrams_that_land_on_another_worker_are_handed_over(ca: Authority) -> None:
    """With one queue, a bypass brings everything to one worker, while sockets spread it."""
    with veth_lab(queues=1) as lab, Daemon(lab, workers=2, options={
            "listen.echo": f"dtls://{lab.ipv4}:{ECHO_UDP_PORT}",
            **ca.issue().options()}) as daemon:
        clients: list[subprocess.Popen[bytes]] = []
        while not all(each["dtls_handshakes"] for each in daemon.worker_stats()):
            assert len(clients) < 40
            clients.append(s_client(daemon, ca))
            assert_echoes(clients[-1])
        daemon.switch("xdp")
        with daemon.proving_mode():
            for client in clients:
                assert_echoes(client)
        assert daemon.stats()["datagrams_handed_over"] > 0


def test_a_client_whose_address_changes_resumes(veth: Lab, ca: Authority, tmp_path: Path) -> None:
    with serve_chat(veth, ca) as daemon:
        sub = subscribe(daemon, ca, tmp_path / "out")
        moved = veth.client_ipv4.rpartition(".")[0] + ".77"
        veth.client.ip(f"address delete {veth.client_ipv4}/24 dev {veth.interface}",
                       f"address add {moved}/24 dev {veth.interface}")
        with publishing(daemon, ca) as publisher:
            publisher.write(b"".join(LINES))
        assert_all_came(sub, tmp_path / "out")
        assert sub.stderr and b"does not know the session; reconnecting" in sub.stderr.read()
