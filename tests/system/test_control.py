"""The control socket and yodelctl, and how the daemon stops."""

import json
import os
import random
import signal
import socket
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from harness import (CHAT_PORT, ECHO_TCP_PORT, ECHO_UDP_PORT, PATIENCE_S, Daemon, Lab, LineClient,
                     program, read_to_end, wait_until)

STATUS = b'{"jsonrpc": "2.0", "id": 1, "method": "status"}\n'
CLIENTS_MAX = 64
USER, GROUP = 61001, 61002


@pytest.fixture
def plain(start_daemon: Callable[..., Daemon]) -> Daemon:
    return start_daemon()


def connect(daemon: Daemon) -> socket.socket:
    return daemon.lab.server.connect(daemon.control)


def converse(daemon: Daemon, requests: bytes) -> list[Any]:
    with connect(daemon) as client:
        client.sendall(requests)
        client.shutdown(socket.SHUT_WR)
        return [json.loads(line) for line in read_to_end(client).splitlines()]


def request(method: str, **members: Any) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, **members}).encode() + b"\n"


def test_status_describes_what_serves(start_daemon: Callable[..., Daemon], loopback: Lab) -> None:
    daemon = start_daemon("epoll", 2, {"history.memory": "3M"})
    with LineClient.connect(loopback, room="lobby") as member:
        member.send("hello")
        wait_until(lambda: bool(daemon.status()["memory"]["history"]["used_bytes"]))
        status = daemon.status()
        rows = [row.split() for row in daemon.ctl().stdout.splitlines()]
    expected = {"mode": "epoll", "engine": "epoll", "fallback_reason": None, "workers": 2,
                "connections": 1, "rooms": 1, "pid": daemon.pid, "bypass": None}
    assert {name: status[name] for name in expected} == expected
    assert status["memory"]["history"]["limit_bytes"] == 3 << 20
    assert ["mode", "epoll"] in rows and ["connections", "1"] in rows
    assert ["chat", f"tcp://127.0.0.1:{CHAT_PORT}"] in rows


def test_stats_sum_the_workers(start_daemon: Callable[..., Daemon], loopback: Lab) -> None:
    daemon = start_daemon(workers=2)
    for _ in range(50):
        with loopback.client.connect((loopback.ipv4, ECHO_UDP_PORT), socket.SOCK_DGRAM) as client:
            client.send(b"x")
            client.recv(1)
    wait_until(lambda: daemon.stats()["echo_datagrams"] == 50, "the count")
    shares = [worker["echo_datagrams"] for worker in daemon.ask("stats", "--workers")["workers"]]
    assert len(shares) == 2 and sum(shares) == 50
    assert all(isinstance(value, int) for value in daemon.stats().values())
    for command, figures in (("stats", [50]), ("stats --workers", shares)):
        rows = [row.split() for row in daemon.ctl(*command.split()).stdout.splitlines()]
        assert ["echo_datagrams", *map(str, figures)] in rows


@pytest.mark.root
def test_mode_switches_and_warns_of_the_firewall(veth: Lab) -> None:
    with Daemon(veth) as daemon:
        result = daemon.ctl("mode", "xdp")
        assert result.stdout == "switched from uring to xdp\n" and "firewall" in result.stderr
        with veth.client.connect((veth.ipv4, ECHO_UDP_PORT), socket.SOCK_DGRAM) as client:
            client.send(b"x")
            client.recv(1)
        bypass = daemon.status()["bypass"]
        assert (bypass["steered"], bypass["missed_share"], bypass["queues"]) == (1, 0, 2)
        assert "1 took the bypass, 0 missed it" in daemon.ctl().stdout
        assert daemon.ask("mode", "uring") == {"mode": "uring", "previous": "xdp", "paused_ns": 0,
                                               "revert_seconds": None,
                                               "warnings": []}


@pytest.mark.parametrize("mode, remedy", [("xdp", "bypass.interface"), ("epoll", "server.mode")])
def test_a_refused_switch_leaves_the_mode(plain: Daemon, mode: str, remedy: str) -> None:
    result = plain.ctl("mode", mode, check=False)
    assert result.returncode == 1 and remedy in result.stderr
    assert plain.ctl("mode").stdout == "uring\n"


def test_epoll_never_passes_for_uring(start_daemon: Callable[..., Daemon]) -> None:
    result = start_daemon("epoll").ctl("mode", "uring")
    assert result.stdout == "epoll\n" and "stay on epoll" in result.stderr


def test_wrong_calls_of_yodelctl(plain: Daemon) -> None:
    for words, message in [
        (["statsu"], "the nearest is 'stats'"),
        (["status", "now"], "unexpected argument 'now'"),
        (["status", "--workers"], "--workers is not an option"),
        (["mode", "auto"], "is not uring, epoll, xdp, dpdk or confirm"),
        (["mode", "\udcff"], r"'\xff' is not UTF-8"),
        (["-s", ""], "-s is empty"),
    ]:
        result = plain.ctl(*words, check=False)
        assert (result.returncode, result.stdout) == (2, ""), words
        assert message in result.stderr and result.stderr.count("\n") == 1


def test_yodelctl_without_a_daemon(plain: Daemon, tmp_path: Path) -> None:
    result = plain.ctl("-s", tmp_path / "absent", check=False)
    assert result.returncode == 1 and f"no yodeld answers on {tmp_path}/absent" in result.stderr
    assert "stats [--workers]" in plain.ctl("-s", tmp_path / "absent", "--help").stdout


def test_yodelctl_on_a_socket_that_is_not_for_control(start_daemon: Callable[..., Daemon]) -> None:
    result = start_daemon(options={"listen.chat": "unix:@chat"}).ctl("-s", "@chat", check=False)
    assert result.returncode == 1 and "does not answer in JSON-RPC" in result.stderr


def test_the_environment_names_the_socket(plain: Daemon) -> None:
    result = plain.lab.server.run(program("yodelctl"), "status", "--json",
                                  env=os.environ | {"YODEL_SOCKET": plain.control})
    assert json.loads(result.stdout)["pid"] == plain.pid


def test_socat_is_a_full_client(plain: Daemon) -> None:
    result = plain.lab.server.run("socat", f"-t{PATIENCE_S}", "-", f"UNIX:{plain.control}",
                                  input=STATUS.decode())
    assert json.loads(result.stdout)["result"]["pid"] == plain.pid


def test_requests_are_answered_in_order_and_notifications_are_not(plain: Daemon) -> None:
    responses = converse(plain, b"".join([
        request("mode", id="a", params=["uring"]),
        b'{"jsonrpc": "2.0", "method": "status"}\r\n\r\n{"jsonrpc": "2.0", "method": "nothing"}\n',
        request("stats", id=None, params={"workers": False}),
        request("status", id=2.5).rstrip(),
    ]))
    assert [(response["jsonrpc"], response["id"], "result" in response)
            for response in responses] == [("2.0", name, True) for name in ("a", None, 2.5)]


def test_bad_requests_get_their_codes_and_the_connection_lives(plain: Daemon) -> None:
    cases = [
        (b"status\n", -32700, None),
        (b'"\xff\x00\x1b"\n', -32700, None),
        (b"[" * 30000 + b"\n", -32700, None),
        (b"7\n", -32600, None),
        (b"[" + STATUS.rstrip() + b"]\n", -32600, None),
        (b'{"id": 4, "method": "status"}\n', -32600, 4),
        (request("status", id=[1]), -32600, None),
        (request("status", params="all"), -32600, 1),
        (request("é" * 999), -32601, 1),
        (request("status", params=[1]), -32602, 1),
        (request("stats", params={"worker": True}), -32602, 1),
        (request("stats", params={"workers": "yes"}), -32602, 1),
        (request("mode", params={"mode": "xdp"}), -32000, 1),
    ]
    *errors, last = converse(plain, b"".join(line for line, _, _ in cases) + STATUS)
    assert [(error["error"]["code"], error["id"]) for error in errors] == [
        case[1:] for case in cases]
    assert last["result"]["pid"] == plain.pid


def test_mangled_requests_each_get_a_response(plain: Daemon) -> None:
    generator = random.Random(1)
    with connect(plain) as client, client.makefile("rb") as responses:
        for _ in range(2000):
            line = bytearray(request("stats", params={"workers": True}).rstrip())
            line[generator.randrange(len(line))] = generator.randrange(11, 256)
            client.sendall(line + b"\n" + request("mode", id="mark"))
            while (response := json.loads(responses.readline()))["id"] != "mark":
                assert ("result" in response) != ("error" in response), line


def test_the_limits_on_a_request_and_on_clients_are_exact(plain: Daemon) -> None:
    assert "result" in converse(plain, STATUS.rjust(64 << 10))[0]
    with connect(plain) as client:
        client.sendall(STATUS.rjust((64 << 10) + 1))
        assert b"within 64K" in client.recv(1000)
    clients = [connect(plain) for _ in range(CLIENTS_MAX)]
    for client in reversed(clients):
        client.sendall(request("log"))
        assert b'"result"' in client.recv(4096)
    connect(plain)
    assert json.loads(read_to_end(clients[-1]))["error"]["code"] == -32002


def test_an_endless_line_is_cut_off(plain: Daemon) -> None:
    with connect(plain) as client:
        with pytest.raises(ConnectionError):
            client.sendall(b"x" * (16 << 20))
        assert "within 64K" in json.loads(client.recv(1000))["error"]["message"]
    assert plain.status()["pid"] == plain.pid


@pytest.mark.unsanitized
def test_a_client_that_never_reads_holds_up_only_itself(plain: Daemon) -> None:
    before, sent = plain.resident_bytes(), 0
    with connect(plain) as client:
        client.settimeout(1)
        with pytest.raises(TimeoutError):
            for sent in range(100_000):
                client.sendall(request("stats", id=sent))
        assert plain.status()["pid"] == plain.pid
        assert plain.resident_bytes() - before < 1 << 20
        client.settimeout(PATIENCE_S)
        client.shutdown(socket.SHUT_WR)
        answered = [json.loads(line)["id"] for line in read_to_end(client).splitlines()]
    assert answered == list(range(sent))


def test_hanging_clients_make_way(plain: Daemon) -> None:
    before = plain.descriptor_count()
    hanging = [connect(plain) for _ in range(3 * CLIENTS_MAX)]
    hanging[-1].sendall(STATUS[:10])
    assert plain.status()["pid"] == plain.pid
    assert plain.descriptor_count() <= before + CLIENTS_MAX
    assert json.loads(read_to_end(hanging[0]))["error"]["code"] == -32002
    hanging[-1].sendall(STATUS[10:])
    assert b'"result"' in hanging[-1].recv(4096)


@pytest.mark.unsanitized
def test_the_operator_gets_in_when_descriptors_run_out(start_daemon: Callable[..., Daemon],
                                                       loopback: Lab) -> None:
    daemon = start_daemon(wrapper=["prlimit", "--nofile=64"])
    for _ in range(80):
        with suppress(ConnectionError):
            client = loopback.client.connect((loopback.ipv4, ECHO_TCP_PORT))
            client.send(b"x")
            client.recv(1)
    hanging = [connect(daemon) for _ in range(20)]
    assert 0 < daemon.status()["connections"] < 64
    assert json.loads(read_to_end(hanging[0]))["error"]["code"] == -32002


def as_user(user: int, groups: str = "--clear-groups", group: int = USER) -> list[str]:
    """The one capability lets it run a build in root's home."""
    return ["setpriv", "--pdeathsig=KILL", f"--reuid={user}", f"--regid={group}", groups,
            "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]


@pytest.mark.root
@pytest.mark.parametrize("control", ["@yodel", "/run/control.sock"])
def test_only_root_and_the_group_get_in(start_daemon: Callable[..., Daemon], loopback: Lab,
                                        control: str) -> None:
    start_daemon(options={"server.control": control, "server.control_group": GROUP})

    def ask(wrapper: list[str]) -> subprocess.CompletedProcess[str]:
        return loopback.server.run(*wrapper, program("yodelctl"), "-s", control, check=False)

    assert ask(as_user(USER, group=GROUP)).returncode == 0
    assert ask(as_user(USER, f"--groups=7,{GROUP}")).returncode == 0
    for stranger in (ask(as_user(USER)), ask(as_user(USER, "--groups=7,8"))):
        assert (stranger.returncode, stranger.stdout) == (1, "")
        assert "permission denied" in stranger.stderr and "control_group" in stranger.stderr


def serve_at_default(lab: Lab, wrapper: list[str], port: int) -> subprocess.Popen[bytes]:
    return lab.server.spawn(*wrapper, program("yodeld"), "-o", "listen.chat=",
                            "-o", "listen.resp=", "-o", "listen.http=", "-o", "listen.admin=", "-o",
                            f"listen.echo=tcp://127.0.0.1:{port}", stderr=subprocess.PIPE)


def pid_at_default(lab: Lab, wrapper: list[str]) -> int | None:
    result = lab.server.run(*wrapper, program("yodelctl"), "--json", check=False)
    return json.loads(result.stdout)["pid"] if result.returncode == 0 else None


def test_the_default_socket_is_never_stolen_nor_stale(loopback: Lab) -> None:
    first = serve_at_default(loopback, [], 7001)
    wait_until(lambda: pid_at_default(loopback, []) == first.pid, "the first daemon")
    second = serve_at_default(loopback, [], 7002)
    _, message = second.communicate(timeout=PATIENCE_S)
    assert second.returncode == 1
    assert b"/run/yodel/control.sock: already in use" in message and b"server.control" in message
    assert pid_at_default(loopback, []) == first.pid
    first.kill()
    first.wait()
    third = serve_at_default(loopback, [], 7001)
    wait_until(lambda: pid_at_default(loopback, []) == third.pid, "the daemon after kill -9")


@pytest.mark.root
def test_a_user_has_a_place_that_must_be_theirs(loopback: Lab) -> None:
    user = [*as_user(USER), "env", "XDG_RUNTIME_DIR=/run/mine"]
    loopback.server.run("install", "-d", "-m700", f"-o{USER}", "/run/mine")
    loopback.server.run("install", "-d", "-m777", "/run/mine/yodel")
    _, message = serve_at_default(loopback, user, 7001).communicate(timeout=PATIENCE_S)
    assert b"/run/mine/yodel is not a folder that only this user can write to" in message
    loopback.server.run("rmdir", "/run/mine/yodel")
    daemon = serve_at_default(loopback, user, 7001)
    wait_until(lambda: pid_at_default(loopback, user) == daemon.pid, "the user's daemon")
    assert pid_at_default(loopback, []) is None
    loopback.server.run(program("yodelctl"), "-s", "/run/mine/yodel/control.sock")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly(start_daemon: Callable[..., Daemon], loopback: Lab,
                                   tmp_path: Path, stop: signal.Signals) -> None:
    daemon = start_daemon(workers=2, options={"listen.echo": f"unix:{tmp_path}/echo"})
    connect(daemon).sendall(STATUS[:10])
    with LineClient.connect(loopback, room="lobby") as member:
        daemon.process.send_signal(stop)
        assert b"the server is stopping" in read_to_end(member.socket)
    assert daemon.process.wait(PATIENCE_S) == 0, daemon.log()
    assert not (tmp_path / "echo").exists() and not Path(daemon.control).exists()
