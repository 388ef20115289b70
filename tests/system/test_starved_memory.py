"""Each call of malloc or mmap fails in its turn: once, or from there on."""

import socket
from contextlib import suppress
from functools import partial
from operator import itemgetter
from pathlib import Path

import jwt
import pytest

from harness import Daemon, Lab, LineClient, program, wait_until
from harness.allocations import Allocations
from harness.certificates import Authority
from harness.resp_client import RespClient
from harness.tokens import SECRET, key_file
from harness.traffic import echo_flows, echo_round
from marks import in_modes, once_or_for_good
from sockets_support import Start, assert_echoes, assert_rests
from tls_support import Server, serving

pytestmark = pytest.mark.unsanitized


def shape_of(value: object) -> object:
    if isinstance(value, dict):
        return {key: shape_of(member) for key, member in value.items()}
    if isinstance(value, list):
        return [shape_of(item) for item in value]
    return str(type(value))


@once_or_for_good
@pytest.mark.parametrize("command", [
    ("status",), ("rooms",), ("room", "a-room-with-a-name-of-some-length"), ("sessions",),
    ("filter", "list"), ("config",), ("ban",), ("log",),
    *(pytest.param((name,), marks=pytest.mark.lengthy) for name in ("stats", "top"))
], ids=itemgetter(0))
def test_a_control_answer_is_whole_or_an_error(start_daemon: Start, allocations: Allocations,
                                               command: tuple[str, ...], failures: int) -> None:
    daemon = start_daemon(options={"filter.deny": "192.0.2.0/24"}, wrapper=allocations.wrapper)
    member = LineClient.connect(daemon.lab, "ann", "a-room-with-a-name-of-some-length")
    whole = daemon.call(*command)["result"]
    for answer in allocations.control.sweep(partial(daemon.call, *command), failures):
        if "result" in answer:
            assert shape_of(answer["result"]) == shape_of(whole)
        else:
            assert "memory" in answer["error"]["message"]
    assert "result" in answer and daemon.stats()["control_out_of_memory"] > 0
    member.close()


def test_a_long_number_in_a_request_is_refused_either_way(start_daemon: Start,
                                                          allocations: Allocations) -> None:
    daemon = start_daemon(wrapper=allocations.wrapper)
    answers = allocations.control.sweep(partial(daemon.call, "status", 10 ** 17), failures=1)
    assert {answer["error"]["code"] for answer in answers} == {-32602, -32603}


def sweep_reloads(daemon: Daemon, allocations: Allocations, file: Path, failures: int,
                  stride: int) -> None:
    """Each edition changes a listener, a rule and a limit: all must show, or none."""
    def edition(number: int) -> str:
        return (f"[listen]\nresp = tcp://127.0.0.1:{7000 + number}\n[filter]\n"
                f"deny = 192.0.2.{number}\n[limits]\nmemory = {100 + number}M\n"
                "[room a*]\nmessages = 5\n")

    def in_force() -> int:
        status = daemon.call("status")["result"]
        number = (status["memory"]["buffers"]["limit_bytes"] >> 20) - 100
        [rule] = daemon.call("filter", "list")["result"]["rules"]
        assert rule["prefix"] == f"192.0.2.{number}/32"
        RespClient.connect(daemon.lab, port=7000 + number).close()
        return int(number)

    file.write_text(edition(number := 1))
    daemon.ask("reload")
    file.write_text(edition(2))
    for answer in allocations.control.sweep(partial(daemon.call, "reload"), failures, stride):
        before, number = number, in_force()
        if "result" in answer:
            assert number != before
        elif "may have taken effect" not in answer["error"]["message"]:
            assert number == before
        file.write_text(edition(3 - number))
    assert "result" in answer and daemon.stats()["reloads_failed"] > 0


@once_or_for_good
def test_a_reload_is_all_or_nothing(start_daemon: Start, allocations: Allocations, tmp_path: Path,
                                    failures: int) -> None:
    (file := tmp_path / "yodel.ini").write_text("; nothing yet\n")
    options = {"listen.resp": None, "auth.key_file": key_file(tmp_path), "auth.anonymous": "all"}
    daemon = start_daemon(workers=2, options=options, arguments=["-c", file],
                          wrapper=allocations.wrapper)
    sweep_reloads(daemon, allocations, file, failures, stride=1)


@pytest.mark.lengthy
@once_or_for_good
def test_a_reload_of_certificates_is_all_or_nothing(
        start_daemon: Start, allocations: Allocations, tmp_path: Path, failures: int) -> None:
    (file := tmp_path / "yodel.ini").write_text("; nothing yet\n")
    authority = Authority(tmp_path)
    options: dict[str, str | int | None] = {"listen.resp": None}
    options = serving(authority.issue()) | options
    daemon = start_daemon(options=options, arguments=["-c", file], wrapper=allocations.wrapper)
    sweep_reloads(daemon, allocations, file, failures, stride=7)
    assert_echoes(Server(daemon, authority).connect())


@pytest.mark.lengthy
@once_or_for_good
@in_modes("xdp", "dpdk")
def test_a_switch_succeeds_or_the_earlier_mode_returns(veth: Lab, allocations: Allocations,
                                                       mode: str, failures: int) -> None:
    earlier = {"xdp": "dpdk", "dpdk": "xdp"}[mode]
    with Daemon(veth, "dpdk", 2, wrapper=allocations.wrapper) as daemon:
        flows = echo_flows(veth, 4)
        daemon.switch(earlier)
        descriptors = daemon.descriptor_count()
        for answer in allocations.control.sweep(partial(daemon.call, "mode", mode), failures):
            echo_round(flows)
            if "result" in answer or "may have taken effect" in answer["error"]["message"]:
                daemon.switch(earlier)
            wait_until(lambda: str(daemon.status()["mode"]) == earlier, earlier)
            with daemon.proving_mode():
                echo_round(flows)
        assert "result" in answer and daemon.stats()["switches_failed"] > 0
        wait_until(lambda: daemon.descriptor_count() <= descriptors, "descriptors to be closed")


@in_modes("xdp")
def test_routes_are_read_again_once_there_is_memory(veth: Lab, allocations: Allocations,
                                                    mode: str) -> None:
    options = {"listen.echo": "udp://0.0.0.0:9001"}
    with Daemon(veth, mode, options=options, wrapper=allocations.wrapper) as daemon:
        with allocations.routes.failing():
            veth.server.ip(f"address add 192.0.2.7/24 dev {veth.interface}")
            wait_until(lambda: "cannot read its addresses" in daemon.log(), "a warning")
            flows = [veth.client.connect(("192.0.2.7", 9001), socket.SOCK_DGRAM)]
            echo_round(flows)
            assert_rests(daemon)
        wait_until(lambda: echo_round(flows) and daemon.stats()["bypass_frames_in"], "the bypass")


@once_or_for_good
@in_modes("uring", "epoll")
@pytest.mark.lengthy
def test_a_tls_client_is_served_or_closed(start_daemon: Start, allocations: Allocations,
                                          tmp_path: Path, mode: str, failures: int) -> None:
    def is_served() -> bool:
        with suppress(OSError), server.dial() as client:
            client.shake_hands().sendall(b"ping")
            return client.recv(100) == b"ping"
        return False

    authority = Authority(tmp_path)
    daemon = start_daemon(mode, options=serving(authority.issue(), limits__request_time="2s"),
                          wrapper=allocations.wrapper)
    server = Server(daemon, authority)
    assert_echoes(old := server.connect())
    refusals = 0
    for was_served in allocations.worker_malloc.sweep(is_served, failures):
        refusals += not was_served
        assert_echoes(old)
    assert refusals and is_served()
    wait_until(lambda: daemon.connections() == 1, "the failed ones to be released")
    counters = ("closed_memory", "tls_handshake_failures", "tls_errors")
    assert sum(map(server.counted, counters)) >= refusals


@once_or_for_good
@pytest.mark.lengthy
def test_a_dtls_client_is_served_or_dropped(start_daemon: Start, allocations: Allocations,
                                            tmp_path: Path, failures: int) -> None:
    def is_served(wait: str = "100ms") -> bool:
        return daemon.lab.client.run(program("yodel"), "ping", url, "--insecure", "--count", "1",
                                     "--wait", wait, check=False).returncode == 0

    url = "dtls://127.0.0.1:9001"
    options = {"listen.echo": url, "limits.request_time": "2s", "datagram.timeout": "2s",
               **Authority(tmp_path).issue().options()}
    daemon = start_daemon(options=options, wrapper=allocations.wrapper)
    assert is_served("30s")
    assert not all(list(allocations.worker_malloc.sweep(is_served, failures, stride=3)))
    assert is_served("30s") and daemon.stats()["dtls_handshakes_failed"] > 0
    wait_until(lambda: daemon.connections() == 0, "the associations to be released")


@once_or_for_good
def test_a_token_is_taken_whole_or_refused(start_daemon: Start, allocations: Allocations,
                                           tmp_path: Path, failures: int) -> None:
    daemon = start_daemon(options={"auth.key_file": key_file(tmp_path)},
                          wrapper=allocations.wrapper)
    names = (f"a-name-that-outgrows-the-buffer-of-the-parser-{number}" for number in range(9999))

    def token_for(name: str) -> str:
        """Its first claim is a number that outgrows that buffer too."""
        claims = {"iat": 1234567890.1234567, "sub": name, "join": ["*"]}
        return str(jwt.encode(claims, SECRET, "HS256"))

    def log_in() -> tuple[str, str]:
        with LineClient.connect(daemon.lab) as client:
            return (name := next(names)), client.ask(f"/auth {token_for(name)}")

    log_in()
    for name, answer in allocations.worker_malloc.sweep(log_in, failures):
        assert answer.startswith("! ") or name in answer
    assert name in answer and daemon.stats()["refused_limit"] > 0
