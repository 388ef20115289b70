"""What each protocol's client hears at a limit. The unit tests have the arithmetic.

Loopback is spared the limit for each source, so the clients use another address of this network.
"""

import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import (CHAT_PORT, ECHO_TCP_PORT, Daemon, DatagramClient, Lab, LineClient,
                     read_to_end, wait_until)
from harness.daemon import HTTP_PORT, RESP_PORT
from harness.datagram_session import Closed
from harness.http_client import HttpClient
from harness.resp_client import RespClient
from harness.tokens import key_file, token_for_all
from harness.websocket_client import JsonClient, WebSocketClient, WebSocketClosed

Start = Callable[..., Daemon]
STRANGER = "192.0.2.9"


def dial(lab: Lab, port: int, kind: int = socket.SOCK_STREAM) -> socket.socket:
    made = lab.client.socket(socket.AF_INET, kind)
    made.bind((STRANGER, 0))
    made.connect((lab.ipv4, port))
    return made


def await_connections(daemon: Daemon, count: int) -> None:
    wait_until(lambda: int(daemon.status()["connections"]) == count, f"{count} connections")


@pytest.mark.threads
@pytest.mark.parametrize(("mode", "key", "counter"), [
    ("uring", "limits.source_connections", "refused_source_full"),
    ("epoll", "limits.connections", "sessions_refused")])
def test_every_protocol_names_the_limit_on_connections(
        start_daemon: Start, loopback: Lab, mode: str, key: str, counter: str) -> None:
    loopback.client.ip(f"address add {STRANGER}/32 dev lo")
    daemon = start_daemon(mode, 2, {key: 2, "auth.anonymous": "all"})
    with DatagramClient(dial(loopback, CHAT_PORT, socket.SOCK_DGRAM)):
        with LineClient(dial(loopback, CHAT_PORT)):
            for port, start in ((CHAT_PORT, "! "), (RESP_PORT, "-ERR "),
                                (HTTP_PORT, "HTTP/1.1 503 ")):
                said = read_to_end(dial(loopback, port)).decode()
                assert said.startswith(start) and key in said
            assert read_to_end(dial(loopback, ECHO_TCP_PORT)) == b""
            with pytest.raises(Closed) as closed:
                DatagramClient(dial(loopback, CHAT_PORT, socket.SOCK_DGRAM))
            assert key in closed.value.text and closed.value.try_again
            curl = loopback.client.run("curl", "-s", "--interface", STRANGER,
                                       f"http://{loopback.ipv4}:{HTTP_PORT}/healthz")
            assert key in curl.stdout
            assert daemon.stats()[counter] == 6
        await_connections(daemon, 1)
        LineClient(dial(loopback, CHAT_PORT)).close()


def test_a_proxy_header_names_the_source(start_daemon: Start, loopback: Lab) -> None:
    daemon = start_daemon(options={
        "limits.source_connections": 1,
        "listen.chat": f"tcp://{loopback.ipv4}:{CHAT_PORT}?proxy=yes&anonymous=all"})

    def relay(client: str) -> socket.socket:
        made = loopback.client.connect((loopback.ipv4, CHAT_PORT))
        made.sendall(f"PROXY TCP4 {client} 192.0.2.100 4000 9002\r\n/nick a\n".encode())
        return made

    with LineClient(relay("192.0.2.1")), LineClient(relay("192.0.2.2")), \
            relay("192.0.2.1") as refused:
        assert read_to_end(refused) == (b"! closing: this address has too many connections "
                                        b"(limits.source_connections)\n")
    await_connections(daemon, 0)
    LineClient(relay("192.0.2.1")).close()
    stats = daemon.stats()
    assert (stats["refused_source_full"], stats["proxy_unfinished"]) == (1, 0)


def test_a_trusted_proxy_names_the_source(start_daemon: Start, loopback: Lab) -> None:
    daemon = start_daemon(options={
        "limits.source_connections": 1, "limits.publish_rate": 1, "limits.publish_burst": 3,
        "http.trusted_proxies": loopback.ipv4, "auth.anonymous": "all"})
    ann, bob = ({"X-Forwarded-For": f"192.0.2.{host}"} for host in (1, 2))
    proxy, holder = HttpClient(loopback), HttpClient(loopback)

    def post(client: dict[str, str]) -> tuple[int, str | None, bytes]:
        response = proxy.ask("POST", "/rooms/r", b"hi", client)
        return response.status, response.getheader("Retry-After"), response.read()

    with holder.sock, holder.ask("GET", "/rooms/r", headers=ann) as events:
        assert events.status == 200
        status, _, body = post(ann)
        assert status == 503 and b"limits.source_connections" in body
        answers = [post(bob) for _ in range(30)]
    assert [answer[0] for answer in answers[:3]] == [200] * 3
    assert (429, "1", b"this address is publishing too fast (limits.publish_rate)\n") in answers
    await_connections(daemon, 1)
    assert post(ann)[0] == 200


@pytest.mark.threads
def test_the_publish_rate_slows_each_protocol_and_loses_nothing(
        start_daemon: Start, loopback: Lab) -> None:
    rate, burst, texts = 500, 20, [str(number) for number in range(120)]
    daemon = start_daemon(workers=2, options={"limits.publish_rate": rate,
                                              "limits.publish_burst": burst})
    with ExitStack() as stack:
        member = stack.enter_context(RespClient.connect(loopback))
        member.subscribe("r")
        line = stack.enter_context(LineClient.connect(loopback, room="r"))
        resp = stack.enter_context(RespClient.connect(loopback))
        raw = stack.enter_context(WebSocketClient.connect(loopback, "/rooms/r"))
        datagrams = stack.enter_context(DatagramClient.connect(loopback))
        publishers: list[Callable[[], object]] = [
            lambda: line.send(*texts), lambda: raw.send(*texts),
            lambda: resp.socket.sendall("".join(f"PUBLISH r {n}\r\n" for n in texts).encode()),
            lambda: datagrams.publish("r", *texts)]
        for publish in publishers:
            began = time.monotonic()
            publish()
            assert [member.read_message().decode() for _ in texts] == texts
            assert time.monotonic() - began >= (len(texts) - burst) / rate
    assert daemon.stats()["publish_rate_pauses"] >= len(publishers)


def test_a_stranger_is_closed_at_the_time_for_a_token(
        start_daemon: Start, loopback: Lab, tmp_path: Path) -> None:
    daemon = start_daemon(options={"auth.key_file": key_file(tmp_path), "limits.auth_time": "2s"})
    proof = f"/auth {token_for_all('ann')}"
    ann = LineClient.connect(loopback)
    assert ann.ask(proof).startswith("* ")
    with JsonClient(loopback.client.connect((loopback.ipv4, HTTP_PORT))) as page:
        for stranger in [loopback.client.connect((loopback.ipv4, port))
                         for port in (CHAT_PORT, RESP_PORT)]:
            assert b"limits.auth_time" in read_to_end(stranger)
        assert "limits.auth_time" in str(page.read())
        with pytest.raises(WebSocketClosed):
            page.read()
    assert daemon.stats()["closed_no_token"] == 3
    ann.join("r")
