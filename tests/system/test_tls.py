"""TLS on both engines, with real clients."""

import select
import signal
import socket
import ssl
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import Daemon, LineClient, loopback_lab, read_exactly, read_to_end, wait_until
from harness.certificates import Authority
from sockets_support import frozen, noise
from tls_support import (CHAT, ECHO, ENGINES, HTTP, PROXIED_ECHO, RESP, TLS_1_2, TLS_1_3, Server,
                         assert_echoes, serving)

FILE = noise(3_000_001)

both_versions = pytest.mark.parametrize("version", [TLS_1_2, TLS_1_3], ids=["1.2", "1.3"])


@pytest.fixture(scope="module", params=ENGINES)
def module_server(request: pytest.FixtureRequest,
                  tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """Its certificate comes from an intermediate, which no client has."""
    folder, root = tmp_path_factory.mktemp("tls"), tmp_path_factory.mktemp("root")
    authority = Authority(folder, "intermediate", Authority(folder))
    (root / "file").write_bytes(FILE)
    options = serving(authority.issue(), http__root=str(root), limits__backlog="1M",
                      limits__request_time="10m")
    with loopback_lab() as lab, Daemon(lab, request.param, 1, options) as daemon:
        yield Server(daemon, authority)


@pytest.fixture
def server(module_server: Server) -> Server:
    wait_until(lambda: not module_server.daemon.status()["connections"], "earlier clients to go")
    module_server.mark()
    return module_server


def s_client(server: Server, *options: str) -> subprocess.Popen[bytes]:
    return server.lab.client.spawn(
        "openssl", "s_client", "-connect", f"127.0.0.1:{ECHO}", "-CAfile", server.authority.root,
        "-verify_return_error", "-verify_hostname", "localhost", "-brief", *options,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)


def type_into(client: subprocess.Popen[bytes], line: bytes, answer: bytes) -> None:
    """s_client answers its own commands, which are single letters, on stderr."""
    assert client.stdin and client.stdout and client.stderr
    client.stdin.write(line + b"\n")
    lines = client.stderr if len(line) == 1 else client.stdout
    assert answer + b"\n" in iter(lines.readline, b"")


def test_s_client_echoes_across_key_updates(server: Server) -> None:
    client = s_client(server, "-tls1_3", "-msg", "-msgfile", str(server.daemon.folder / "trace"))
    for command in (b"k", b"K", b"K"):
        type_into(client, command, b"KEYUPDATE")
        type_into(client, b"still here", b"still here")
    client.communicate()
    assert client.returncode == 0
    updates = [line[:3] for line in (server.daemon.folder / "trace").read_text().splitlines()
               if line.endswith("KeyUpdate")]
    assert updates == [">>>", ">>>", "<<<", ">>>", "<<<"]
    assert (server.counted("tls_control_records"), server.counted("tls_errors")) == (3, 0)


def test_renegotiation_is_refused(server: Server) -> None:
    client = s_client(server, "-tls1_2")
    type_into(client, b"hello", b"hello")
    type_into(client, b"R", b"RENEGOTIATING")
    assert client.stderr and b"no renegotiation" in client.stderr.read()
    assert (server.counted("tls_handshakes"), server.counted("tls_errors")) == (1, 1)


@pytest.mark.parametrize("offer", [("-tls1_1", "-cipher", "ALL@SECLEVEL=0"),
                                   ("-tls1_2", "-cipher", "ECDHE-ECDSA-AES128-SHA256")])
def test_old_versions_and_ciphers_get_an_alert(server: Server, offer: tuple[str, ...]) -> None:
    client = s_client(server, *offer)
    assert b"alert" in client.communicate()[1] and client.returncode != 0
    assert server.counted("tls_handshake_failures") == 1


def test_curl_gets_files_whole_on_one_connection(server: Server, tmp_path: Path) -> None:
    url = f"https://localhost:{HTTP}"
    server.lab.client.run("curl", "--fail", "--cacert", server.authority.root,
                          f"{url}/file", "-o", tmp_path / "first", f"{url}/healthz",
                          "-o", tmp_path / "health", f"{url}/file", "-o", tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes() == FILE
    assert (tmp_path / "health").read_text() == "ok"
    assert server.counted("tls_handshakes") == 1


def test_a_download_waits_for_its_reader_and_survives_one_who_leaves(server: Server) -> None:
    with server.connect(HTTP) as patient, server.connect(HTTP) as leaver:
        for client in (patient, leaver):
            client.sendall(b"GET /file HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        wait_until(lambda: server.counted("stream_short_sends") >= 2, "the sockets to fill")
        assert server.counted("file_bytes_out") < len(FILE)
        leaver.close()
        assert read_to_end(patient).partition(b"\r\n\r\n")[2] == FILE
    wait_until(lambda: not server.daemon.status()["connections"], "both to end")


def test_redis_cli_publishes_to_a_member(server: Server) -> None:
    with LineClient(server.connect(CHAT)) as member:
        member.join("news")
        said = server.lab.client.run("redis-cli", "--tls", "--cacert", server.authority.root,
                                     "-p", str(RESP), "publish", "news", "hello")
        assert said.stdout == "1\n"
        assert member.read_message().endswith(": hello")


def test_alpn_names_the_service_and_refuses_others(server: Server) -> None:
    context = server.authority.client_context()
    context.set_alpn_protocols(["h2", "resp", "yodel-chat", "http/1.1", "yodel-echo"])
    for port, name in {HTTP: "http/1.1", RESP: "resp", CHAT: "yodel-chat",
                       ECHO: "yodel-echo"}.items():
        with server.connect(port, context) as client:
            assert client.tls.selected_alpn_protocol() == name
    context.set_alpn_protocols(["h2", "http/1.1"])
    with server.dial(ECHO, context) as browser, pytest.raises(ssl.SSLError, match="application"):
        browser.shake_hands()


def test_the_proxy_header_comes_first_in_plain_text(server: Server) -> None:
    with server.dial(PROXIED_ECHO) as client:
        client.step()
        client.send_raw(b"PROXY TCP4 192.0.2.7 192.0.2.1 5000 443\r\n" + client.seal())
        assert_echoes(client.shake_hands())


def test_plain_text_ends_only_that_attempt(server: Server) -> None:
    with server.connect() as bystander:
        for port, text in ((HTTP, b"GET / HTTP/1.1\r\n\r\n"), (RESP, b"PING\r\n"), (CHAT, b"\n")):
            with server.lab.client.connect(("127.0.0.1", port)) as stranger:
                stranger.sendall(text)
                assert read_to_end(stranger) == b""
        assert_echoes(bystander)
    assert server.counted("tls_not_tls") == 3


@both_versions
def test_a_damaged_record_gets_an_alert(server: Server, version: ssl.TLSVersion) -> None:
    with server.connect(context=server.authority.client_context(version=version)) as client:
        assert_echoes(client)
        record = client.seal(b"hello")
        client.send_raw(record[:-1] + bytes([record[-1] ^ 1]))
        with pytest.raises(ssl.SSLError, match="BAD_RECORD_MAC"):
            client.recv(100)
    assert server.counted("tls_errors") == 1


def test_data_and_an_end_that_come_with_the_handshake_are_served(server: Server) -> None:
    with server.dial().shake_hands(flush=False) as client:
        with frozen(server.daemon):
            client.sendall(noise(40_000))
            client.hang_up()
        assert read_to_end(client) == noise(40_000)


def test_only_a_close_notify_vouches_for_an_unended_line(server: Server, room: str) -> None:
    with LineClient(server.connect(CHAT)) as member, server.connect(CHAT) as cut_short:
        member.join(room)
        cut_short.sendall(f"/nick ann\n/join {room}\nwhole\nsell 1".encode())
        cut_short.hang_up()
        assert member.read_message() == f"[{room}] ann: whole"
        assert member.read_line() == f"* [{room}] ann left"
        assert server.counted("tls_truncations") == 1


def test_one_record_carries_a_whole_batch(server: Server, room: str) -> None:
    with (LineClient(server.connect(CHAT)) as member,
          LineClient.connect(server.lab, "ann", room) as speaker):
        member.join(room)
        server.mark()
        speaker.send(*map(str, range(300)))
        assert [member.read_message() for _ in range(300)] == [f"[{room}] ann: {n}"
                                                               for n in range(300)]
        assert server.counted("tls_records_out") == 1


def test_a_slow_member_gets_whole_lines_the_reason_and_a_close_notify(server: Server,
                                                                      room: str) -> None:
    with (LineClient(server.connect(CHAT)) as slow,
          LineClient.connect(server.lab, "ann", room) as speaker):
        slow.join(room)
        speaker.send(*(f"{n:01000}" for n in range(12_000)))
        wait_until(lambda: server.counted("closed_slow"), "the member to be cut off")
        *lines, farewell = read_to_end(slow.socket).decode().splitlines()
        assert lines and lines == [f"[{room}] ann: {n:01000}" for n in range(len(lines))]
        assert farewell.startswith("! ") and "limits.backlog" in farewell


def test_a_member_is_answered_ahead_of_a_storm_that_came_first(server: Server) -> None:
    """epoll lists sockets in the order that they became readable."""
    with server.connect() as member, select.epoll() as arrivals:
        assert_echoes(member)
        storm = [server.dial() for _ in range(200)]
        wait_until(lambda: server.counted("sessions_opened") > len(storm), "all to connect")
        with frozen(server.daemon):
            for client in storm:
                client.step()
                client.flush()
            member.sendall(b"ping")
            for client in (*storm, member):
                arrivals.register(client, select.EPOLLIN | select.EPOLLONESHOT)
        order: list[int] = []
        while len(order) <= len(storm):
            order += [fd for fd, _ in arrivals.poll()]
        assert order.index(member.fileno()) < len(storm) // 8
        assert read_exactly(member, 4) == b"ping"
        assert server.counted("tls_handshake_pauses") >= len(storm) // 2 - 10
        for client in storm:
            client.shake_hands().sendall(b"ping")
        for client in storm:
            with client:
                assert read_exactly(client, 4) == b"ping"


@pytest.mark.parametrize("mode", ENGINES)
def test_stopping_says_why_and_sends_a_close_notify(mode: str, tmp_path: Path) -> None:
    authority = Authority(tmp_path)
    with loopback_lab() as lab, Daemon(lab, mode, 1, serving(authority.issue())) as daemon:
        server = Server(daemon, authority)
        with LineClient(server.connect(CHAT)) as member, server.dial() as unfinished:
            unfinished.shake_hands(flush=False)
            daemon.process.send_signal(signal.SIGTERM)
            assert b"the server is stopping" in read_to_end(member.socket)
            assert socket.socket.recv(unfinished, 100) == b""
