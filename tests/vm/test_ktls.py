"""kTLS, proved by the guest's /proc/net/tls_stat. The clients are outside, on OpenSSL."""

import random
import socket
import ssl
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from harness import Daemon, read_exactly, read_to_end, wait_until
from harness.certificates import Authority
from harness.tls_client import TlsSocket
from tls_support import ECHO, ENGINES, HTTP, TLS_1_2, TLS_1_3, assert_echoes

from .guest import VIRTIO, Guest
from .support import NicDaemon

FILE = random.Random(1).randbytes(1_500_001)
CHACHA = "ECDHE+CHACHA20"  # the cheapest to emulate
each_version = pytest.mark.parametrize("version", [TLS_1_2, TLS_1_3], ids=["1.2", "1.3"])


@dataclass
class Server:
    guest: Guest
    daemon: Daemon
    authority: Authority

    def connect(self, version: ssl.TLSVersion, port: int = ECHO) -> TlsSocket:
        context = self.authority.client_context(version=version)
        context.set_ciphers(CHACHA)
        plain = self.daemon.lab.client.connect((self.daemon.lab.ipv4, port))
        plain.settimeout(self.guest.patience_s)
        return TlsSocket(plain, context).shake_hands()

    def s_client(self, *options: str) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        return self.daemon.lab.client.spawn(
            "openssl", "s_client", "-connect", f"{self.daemon.lab.ipv4}:{ECHO}", "-quiet",
            "-no_ign_eof", "-CAfile", self.authority.root, *options,
            stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)

    def counters(self) -> dict[str, int]:
        words = self.guest.read_text("/proc/net/tls_stat").split()
        return self.daemon.stats() | dict(zip(words[::2], map(int, words[1::2])))

    @contextmanager
    def counting(self, sends: int, receives: int, **others: int) -> Iterator[None]:
        """The kernel and the daemon must agree on how many directions were handed over."""
        expected = {"TlsTxSw": sends, "ktls_send_offloads": sends, "TlsRxSw": receives,
                    "ktls_receive_offloads": receives, "ktls_fallbacks": 0, "tls_errors": 0,
                    "ktls_rekey_closes": 0, "TlsDecryptError": 0, **others}
        before = self.counters()
        yield
        after = self.counters()
        assert {name: after[name] - before[name] for name in expected} == expected


@pytest.fixture(scope="module", params=ENGINES)
def server(request: pytest.FixtureRequest, session_guest: Guest,
           tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    authority, root = Authority(tmp_path_factory.mktemp("keys")), tmp_path_factory.mktemp("root")
    (root / "file").write_bytes(FILE)
    host = session_guest.lab(VIRTIO).ipv4
    options = {**authority.issue().options(), "tls.ktls": "on", "http.root": str(root),
               "listen.echo": f"tls://{host}:{ECHO}", "listen.http": f"tls://{host}:{HTTP}",
               "bypass.interface": None, "dpdk.device": None, "server.poll": "sleep"}
    with NicDaemon(session_guest, VIRTIO, request.param, options=options) as daemon:
        yield Server(session_guest, daemon, authority)


def say(client: subprocess.Popen[bytes], line: bytes) -> bytes:
    """Returns the echo, or nothing if the connection has ended."""
    assert client.stdin and client.stdout
    client.stdin.write(line)
    return client.stdout.readline()


def update_key(client: subprocess.Popen[bytes], command: bytes) -> None:
    """k changes the client's key, and K asks for the server's to change too."""
    assert client.stdin and client.stderr
    client.stdin.write(command + b"\n")
    assert b"KEYUPDATE\n" in client.stderr


@pytest.mark.parametrize("version, option, cipher", [
    ("-tls1_2", "-cipher", "ECDHE-ECDSA-AES128-GCM-SHA256"),
    ("-tls1_2", "-cipher", "ECDHE-ECDSA-AES256-GCM-SHA384"),
    ("-tls1_2", "-cipher", "ECDHE-ECDSA-CHACHA20-POLY1305"),
    ("-tls1_3", "-ciphersuites", "TLS_AES_128_GCM_SHA256"),
    ("-tls1_3", "-ciphersuites", "TLS_AES_256_GCM_SHA384"),
    ("-tls1_3", "-ciphersuites", "TLS_CHACHA20_POLY1305_SHA256"),
])
def test_each_cipher_is_offloaded(server: Server, version: str, option: str, cipher: str) -> None:
    with server.counting(sends=1, receives=int(version == "-tls1_2")):
        client = server.s_client(version, option, cipher)
        for line in (b"one\n", b"two\n", b"three\n"):
            assert say(client, line) == line


def test_a_long_echo_arrives_whole(server: Server) -> None:
    megabytes = 100 if server.daemon.mode == "uring" else 3
    data = random.Random(2).randbytes(megabytes * 1_000_000)
    client = server.connect(TLS_1_2)

    def send() -> None:
        for start in range(0, len(data), 100_000):
            client.sendall(data[start:start + 100_000])
        client.shutdown(socket.SHUT_WR)

    for _ in range(2):
        assert_echoes(client)
    with server.counting(0, 0, tls_records_in=0, tls_records_out=0), ThreadPoolExecutor() as pool:
        sending = pool.submit(send)
        is_whole = read_to_end(client) == data
        sending.result()
        assert is_whole


@each_version
def test_a_file_is_spliced_to_a_late_reader(server: Server, version: ssl.TLSVersion) -> None:
    """It asks for a close, so the close_notify has to wait its turn in a full socket."""
    with server.counting(1, int(version == TLS_1_2), file_bytes_out=len(FILE)):
        before = server.counters()
        client = server.connect(version, HTTP)
        client.sendall(b"GET /file HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        wait_until(lambda: server.counters()["file_bytes_out"] > before["file_bytes_out"],
                   "the file to begin", server.guest.patience_s)
        is_whole = read_to_end(client).partition(b"\r\n\r\n")[2] == FILE
        assert is_whole
    assert server.counters()["tls_records_out"] - before["tls_records_out"] <= 1  # the head


@each_version
def test_close_notify_goes_both_ways(server: Server, version: ssl.TLSVersion) -> None:
    with server.counting(1, int(version == TLS_1_2), tls_truncations=0):
        client = server.connect(version)
        for _ in range(2):
            assert_echoes(client)
        client.tls.write(b"last words")
        client.shutdown(socket.SHUT_WR)  # in the same segment
        assert read_to_end(client) == b"last words"


def test_a_bare_fin_is_counted(server: Server) -> None:
    with server.counting(1, 1, tls_truncations=1):
        client = server.connect(TLS_1_2)
        assert_echoes(client)
        client.hang_up()
        assert read_to_end(client) == b""


def test_a_record_may_come_in_pieces(server: Server) -> None:
    with server.counting(1, 1):
        client = server.connect(TLS_1_2)
        wire = client.seal(b"first") + client.seal(b"second")
        client.send_raw(wire[:-3])
        assert read_exactly(client, 5) == b"first"
        client.send_raw(wire[-3:])
        assert read_exactly(client, 6) == b"second"
        for _ in range(2):
            assert_echoes(client)


def test_a_damaged_record_ends_the_connection(server: Server) -> None:
    with server.counting(1, 1, tls_errors=1, TlsDecryptError=1):
        client = server.connect(TLS_1_2)
        for _ in range(2):
            assert_echoes(client)
        wire = client.seal(b"damaged")
        client.send_raw(wire[:-1] + bytes([wire[-1] ^ 1]))
        with pytest.raises((ssl.SSLError, ConnectionResetError)):
            client.recv(100)


def test_a_key_update_carries_on_or_closes_cleanly(server: Server) -> None:
    with server.counting(1, 0, ktls_rekey_closes=1):
        client = server.s_client("-tls1_3")
        for line in (b"one\n", b"two\n", b"three\n"):
            assert say(client, line) == line
            update_key(client, b"k")
            assert say(client, line) == line
        update_key(client, b"K")
        assert say(client, b"too late\n") == b""
        assert client.wait() == 0  # without a close_notify it fails


def test_a_client_that_limits_records_is_served_from_user_space(server: Server) -> None:
    with server.counting(0, 0, ktls_fallbacks=1):
        client = server.s_client("-tls1_3", "-maxfraglen", "512")
        line = b"x" * 2000 + b"\n"
        assert say(client, line) == line
        update_key(client, b"K")
        assert say(client, line) == line
