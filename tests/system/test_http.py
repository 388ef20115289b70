"""The http service, with curl, wrk, Python's own client, and nginx in front."""

import json
import random
import re
import resource
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from harness import Daemon, Lab, LineClient, loopback_lab, read_to_end, wait_until
from harness.allocations import Allocations
from harness.daemon import HTTP_PORT
from harness.http_client import Events, HttpClient
from harness.nginx import NGINX_PORT, nginx
from marks import in_modes

URL = f"http://127.0.0.1:{HTTP_PORT}"


@pytest.fixture(scope="module", params=["uring", "epoll"])
def server(request: pytest.FixtureRequest) -> Iterator[Daemon]:
    with loopback_lab() as lab, Daemon(lab, request.param, 2) as daemon:
        yield daemon


def curl(lab: Lab, *words: str) -> subprocess.CompletedProcess[str]:
    return lab.client.run("curl", "--silent", "--show-error", "--noproxy", "*", *words)


def test_curl_shares_a_room_with_a_line_member(server: Daemon, room: str) -> None:
    lab, url = server.lab, f"{URL}/rooms/{room}"
    assert curl(lab, f"{URL}/healthz").stdout == "ok"
    with LineClient.connect(lab, "ann", room) as ann:
        position = json.loads(curl(lab, url, "-d", "hello").stdout)["position"]
        assert ann.read_message().endswith(": hello")
        curl(lab, "-X", "PUT", f"{url}/last", "-d", "42")
        assert curl(lab, f"{url}/last").stdout == "42"
        page = json.loads(curl(lab, f"{url}/messages?after={position}").stdout)
        assert [message["text"] for message in page["messages"]] == ["42"]
        assert json.loads(curl(lab, f"{url}/members").stdout)["members"][0]["name"] == "ann"
        follower = lab.client.spawn("curl", "-sN", "--noproxy", "*", url, stdout=subprocess.PIPE)
        assert follower.stdout and page["position"].encode() in follower.stdout.readline()
        ann.send("hi")
        assert [follower.stdout.readline() for _ in range(3)][2] == b"data: hi\n"


@pytest.mark.parametrize("way", [("-H", "Expect: 100-continue"), ("--http1.0",), ("--http2",),
                                 ("-H", "Transfer-Encoding: chunked")], ids=" ".join)
def test_the_largest_body_is_echoed_and_one_more_byte_refused(server: Daemon, tmp_path: Path,
                                                              way: tuple[str, ...]) -> None:
    sent, received = tmp_path / "sent", tmp_path / "received"
    words = [*way, "--expect100-timeout", "60", "--data-binary", f"@{sent}", "-o", str(received),
             "-w", "%{http_code}", f"{URL}/echo"]
    sent.write_bytes(random.Random(1).randbytes(1 << 20))
    assert curl(server.lab, *words).stdout == "200"
    assert received.read_bytes() == sent.read_bytes()
    sent.write_bytes(bytes((1 << 20) + 1))
    assert curl(server.lab, *words).stdout == "413"
    assert "limits.message" in received.read_text()


def test_a_deep_pipeline_is_answered_in_order(server: Daemon, room: str, tmp_path: Path) -> None:
    count, requests = 5000, tmp_path / "requests"
    requests.write_text("".join(
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 7\r\n\r\n<{number:05}>"
        for number in range(1, count + 1) for path in (f"/rooms/{room}", "/echo")))
    said = server.lab.client.run("sh", "-c", f"nc -N 127.0.0.1 {HTTP_PORT} <{requests}").stdout
    numbers = [int(a or b) for a, b in re.findall(r'-(\d+)"}|<(\d+)>', said)]
    assert numbers == [number for number in range(1, count + 1) for _ in range(2)]


def test_a_stream_that_keeps_dropping_gets_any_bytes_once(server: Daemon, room: str) -> None:
    dice, path = random.Random(2), f"/rooms/{room}"
    pieces = [b"\n", b"\r", b"\0", b"\xff", b" ", b"data: x", "\u00e9".encode(), b"id: 1\n\n"]
    publisher, events = HttpClient(server.lab), Events(server.lab, path)
    publisher.publish(path, b"keeps the room alive")
    events.read()
    for _ in range(20):
        messages = [b"".join(dice.choices(pieces, k=dice.randrange(4))) for _ in range(10)]
        positions = [publisher.publish(path, message) for message in messages]
        for message, position in zip(messages, positions):
            assert (events.read(), events.last_id) == (("message", message), position)
            if dice.random() < 0.2:
                events.close()
                events = Events(server.lab, path, events.last_id)
    events.close()
    wait_until(lambda: b'"count":0' in publisher.ask("GET", f"{path}/members").read())


def test_a_stream_hears_of_a_stop_and_then_of_the_gap(start_daemon: Callable[..., Daemon]) -> None:
    daemon = start_daemon()
    events = Events(daemon.lab, "/rooms/a")
    daemon.stop()
    assert events.read() == ("close", b'{"reason":"the server is stopping","retry":true}')
    daemon.start()
    assert Events(daemon.lab, "/rooms/a", events.last_id).read()[0] == "gap"


def test_a_request_that_stops_half_way_is_timed_out(start_daemon: Callable[..., Daemon]) -> None:
    daemon = start_daemon(options={"limits.request_time": "100ms"})
    with daemon.lab.client.connect((daemon.lab.ipv4, HTTP_PORT)) as dribbler:
        dribbler.sendall(b"GET /healthz HTTP/1.1\r\nHo")
        assert read_to_end(dribbler).startswith(b"HTTP/1.1 408 ")
    assert daemon.stats()["closed_stalled"] == 1


def test_a_client_on_another_host_may_not_use_rooms_by_default(veth: Lab) -> None:
    with Daemon(veth, options={"auth.anonymous": None, "bypass.interface": None}):
        client = HttpClient(veth)
        assert client.ask("GET", "/healthz").read() == b"ok"
        response = client.ask("POST", "/rooms/a", b"x", {"Host": "localhost"})
        assert response.status == 403 and b"auth.anonymous" in response.read()


def test_events_pass_nginx_at_once_under_a_prefix(start_daemon: Callable[..., Daemon],
                                                  tmp_path: Path) -> None:
    lab = start_daemon(options={"auth.anonymous": "all", "http.heartbeat": "100ms"}).lab
    with nginx(lab, tmp_path):
        path, origin = "/chat/rooms/a%2Fb%20c", {"Origin": f"http://127.0.0.1:{NGINX_PORT}"}
        publisher, events = HttpClient(lab, NGINX_PORT), Events(lab, path, port=NGINX_PORT)
        publisher.publish(path, b"one", origin)
        assert events.read() == ("message", b"one")
        assert events.response.readline() == b": heartbeat\n"
        events.close()
        HttpClient(lab).publish(path.removeprefix("/chat"), b"two")
        assert Events(lab, path, events.last_id, NGINX_PORT).read() == ("message", b"two")


def test_a_request_through_nginx_is_not_local(start_daemon: Callable[..., Daemon],
                                              tmp_path: Path) -> None:
    lab = start_daemon().lab
    with nginx(lab, tmp_path):
        assert HttpClient(lab, NGINX_PORT).ask("POST", "/chat/rooms/a", b"x").status == 403


@in_modes("uring", "epoll")
def test_wrk_with_4000_connections_meets_no_error(start_daemon: Callable[..., Daemon],
                                                  mode: str) -> None:
    daemon = start_daemon(mode, 2)
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    report = daemon.lab.client.run("prlimit", f"--nofile={hard}", "wrk", "-t1", "-c4000", "-d2s",
                                   "--timeout", "30s", f"{URL}/healthz").stdout
    assert "Socket errors" not in report and "Non-2xx" not in report, report
    stats = daemon.stats()
    assert stats["sessions_opened"] >= 4000 and stats["http_requests"] > 0


@pytest.mark.unsanitized
def test_no_route_calls_malloc(start_daemon: Callable[..., Daemon],
                               allocations: Allocations) -> None:
    lab = start_daemon(wrapper=allocations.wrapper).lab
    at_start = allocations.worker_malloc.count
    assert at_start > 0
    client, events = HttpClient(lab), Events(lab, "/rooms/a")
    for method, path in [("POST", "/echo"), ("POST", "/rooms/a"), ("PUT", "/rooms/a/last"),
                         ("GET", "/rooms/a/last"), ("GET", "/rooms/a/messages"),
                         ("GET", "/rooms/a/members"), ("GET", "/healthz")]:
        response = client.ask(method, path, b"\xff" * 100_000)
        assert response.status == 200 and response.read()
    assert events.read() == ("message", b"\xff" * 100_000)
    assert allocations.worker_malloc.count == at_start
