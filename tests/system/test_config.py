"""yodeld's command line and start-up: what it refuses, in which words, and when it falls back."""

import os
import re
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from harness import CHAT_PORT, ECHO_TCP_PORT, ECHO_UDP_PORT, Daemon, Lab, LineClient, program
from harness.build import ROOT

Result = subprocess.CompletedProcess[str]

WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def yodeld(*arguments: str | Path) -> Result:
    """For calls that end before any socket is opened."""
    return subprocess.run([program("yodeld"), "--check", *arguments], capture_output=True,
                          text=True)


def assert_one_message(result: Result, status: int, *words: str) -> None:
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    [message] = result.stderr.splitlines()
    assert message.startswith("yodeld: ")
    assert [word for word in words if word not in message] == [], message


def assert_echoes(lab: Lab) -> None:
    with lab.client.connect((lab.ipv4, ECHO_UDP_PORT), socket.SOCK_DGRAM) as client:
        client.send(b"hello")
        assert client.recv(100) == b"hello"


def test_help_and_version() -> None:
    assert "-o SECTION.KEY=VALUE" in yodeld("--help").stdout
    assert re.fullmatch(r"yodeld \d+\.\d+\.\d+\n", yodeld("--version").stdout)


@pytest.mark.parametrize("arguments, words", [
    (["--chekc"], ["--chekc is not an option", "--help"]),
    (["-xy"], ["-x is not an option"]),
    (["--keys=all"], ["--keys=all takes no value"]),
    (["-c"], ["-c needs a value"]),
    (["-c", "a", "-c", "b"], ["-c is given twice"]),
    (["yodel.ini"], ["'yodel.ini'", "put -c before a file"]),
    (["nats://ann:hush@host"], ["unexpected argument '<hidden>'"]),
    (["-c", "/no/such.ini"], ["/no/such.ini", "No such file"]),
    (["-c", "/"], ["Is a directory"]),
    (["-c", "/dev/zero"], ["zero bytes"]),
    (["-o", "server.wokers=2"], ["unknown key server.wokers", "server.workers"]),
    (["-o", "log.level=\x1b[2J\n"], [r"'\x1b[2J\n'", "error, warning, info or debug"]),
])
def test_a_wrong_call_gets_one_message(arguments: list[str], words: list[str]) -> None:
    assert_one_message(yodeld(*arguments), 2, *words)


def test_a_wrong_file_is_named_with_its_line(tmp_path: Path) -> None:
    file = tmp_path / "yodel.ini"
    file.write_text("; limits\n[limits]\nbaklog = 1M\n")
    assert_one_message(yodeld("-c", file), 2, f"{file}:3: ", "limits.backlog")
    file.write_text("[limits]\nbacklog = 1M\n", encoding="utf-16")
    assert_one_message(yodeld("-c", file), 2, str(file), "save it as UTF-8")


def test_the_list_of_keys_and_the_sample_are_valid_files(tmp_path: Path) -> None:
    listed, uncommented = tmp_path / "keys.ini", tmp_path / "uncommented.ini"
    sample = ROOT / "deploy/yodel.ini"
    listed.write_text(yodeld("--keys").stdout)
    assert "\nbacklog = 8M\n" in listed.read_text()
    uncommented.write_text(re.sub(r"^;(?=\S)", "", sample.read_text(), flags=re.MULTILINE))
    for file in (listed, sample, uncommented):
        result = yodeld("-c", file)
        # The sample's server.user cannot read pytest's folder, and in a user namespace it does
        # not exist. --check rightly warns of either.
        complaints = [line for line in result.stderr.splitlines()
                      if not re.search(r"(as|cannot become) server\.user", line)]
        assert (result.returncode, complaints) == (0, []), file


def test_check_opens_no_socket(start_daemon: Callable[..., Daemon], loopback: Lab) -> None:
    start_daemon()
    assert "valid" in loopback.server.run(program("yodeld"), "--check").stdout


def test_a_file_and_overrides_reach_the_services(start_daemon: Callable[..., Daemon],
                                                 loopback: Lab, tmp_path: Path) -> None:
    file = tmp_path / "yodel.ini"
    file.write_text("[listen]\nchat = tcp://127.0.0.1:1\n[auth]\nanonymous = none\n")
    chat = f"tcp://127.0.0.1:{CHAT_PORT} tcp://[::1]:{CHAT_PORT}?anonymous=local"
    daemon = start_daemon(arguments=["-c", file],
                          options={"listen.echo": None, "listen.resp": None, "listen.http": None,
                                   "listen.admin": None, "listen.chat": chat})
    assert daemon.status()["listeners"] == [{"service": "chat", "url": url} for url in chat.split()]
    with LineClient.connect(loopback) as stranger:
        stranger.send("/join lobby")
        assert stranger.read_message().startswith("! ")
    LineClient.connect(loopback, room="lobby", host="::1").close()


def test_the_log_shows_how_to_talk_to_it(start_daemon: Callable[..., Daemon]) -> None:
    log = start_daemon(options={"listen.chat": "tcp://0.0.0.0:7002"}).log()
    assert "chat on tcp://0.0.0.0:7002 (try: nc 127.0.0.1 7002)" in log
    assert "auth.anonymous = all" in log
    assert "ready in uring mode, with 1 worker" in log


def test_the_log_gives_no_advice_that_cannot_work(start_daemon: Callable[..., Daemon]) -> None:
    log = start_daemon(options={"listen.chat": "tcp://127.0.0.1:7002?proxy=yes",
                                "listen.admin": "tcp://0.0.0.0:7003"}).log()
    assert "chat on tcp://127.0.0.1:7002?proxy=yes\n" in log
    assert "admin on tcp://0.0.0.0:7003" in log
    assert "may use rooms on tcp://0.0.0.0:7003" not in log


def test_a_quiet_log_level_hides_the_start(start_daemon: Callable[..., Daemon]) -> None:
    assert start_daemon(options={"log.level": "warning"}).log() == ""


def test_workers_follow_the_affinity_and_wrap_around(start_daemon: Callable[..., Daemon]) -> None:
    cpu = max(os.sched_getaffinity(0))
    automatic = start_daemon(wrapper=["taskset", "-c", cpu], options={"server.workers": "auto"})
    assert automatic.status()["workers"] == 1
    automatic.stop()
    crowded = start_daemon(workers=3, options={"server.cpus": cpu})
    threads = [int(name) for name in os.listdir(f"/proc/{crowded.pid}/task")]
    assert sum(os.sched_getaffinity(thread) == {cpu} for thread in threads) >= 3


def test_the_limit_on_open_files_is_raised(start_daemon: Callable[..., Daemon]) -> None:
    daemon = start_daemon(wrapper=["prlimit", "--nofile=100:900"])
    assert re.search(r"Max open files +900 +900", Path(f"/proc/{daemon.pid}/limits").read_text())


@pytest.mark.parametrize("kind, port", [(socket.SOCK_STREAM, ECHO_TCP_PORT),
                                        (socket.SOCK_DGRAM, CHAT_PORT)])
def test_a_port_in_use(loopback: Lab, kind: int, port: int) -> None:
    loopback.server.socket(kind=kind).bind((loopback.ipv4, port))
    result = Daemon(loopback, options={"server.fallback": "yes"}).run_to_failure()
    assert_one_message(result, 1, f"127.0.0.1:{port}", "in use", "change listen.")


def test_a_low_port_without_privilege(loopback: Lab) -> None:
    daemon = Daemon(loopback, wrapper=WITHOUT_PRIVILEGE,
                    options={"listen.echo": "tcp://127.0.0.1:7"})
    assert_one_message(daemon.run_to_failure(), 1, "127.0.0.1:7", "CAP_NET_BIND_SERVICE")


def test_a_missing_interface(veth: Lab) -> None:
    daemon = Daemon(veth, "xdp", options={"bypass.interface": "nosuch0"})
    assert_one_message(daemon.run_to_failure(), 1, "xdp mode", "nosuch0", "bypass.interface")


def test_a_missing_interface_that_is_not_needed_yet(veth: Lab) -> None:
    with Daemon(veth, options={"bypass.interface": "nosuch0"}) as daemon:
        assert "warning: bypass.interface nosuch0" in daemon.log()
        assert "nosuch0: no such interface" in daemon.ctl("mode", "xdp", check=False).stderr
        assert_echoes(veth)


def test_a_bypass_without_privilege(veth: Lab) -> None:
    daemon = Daemon(veth, "xdp", wrapper=WITHOUT_PRIVILEGE)
    assert_one_message(daemon.run_to_failure(), 1, "xdp mode", "CAP_")


@pytest.mark.parametrize("options", [{}, {"bypass.interface": "lo"}])
def test_a_bypass_that_nothing_could_use_never_falls_back(loopback: Lab,
                                                          options: dict[str, str]) -> None:
    daemon = Daemon(loopback, "xdp", options={"server.fallback": "yes", **options})
    assert_one_message(daemon.run_to_failure(), 2)


def test_fallback_goes_down_the_modes_loudly(veth: Lab) -> None:
    options = {"server.fallback": "yes", "bypass.interface": "nosuch0"}
    with Daemon(veth, "dpdk", options=options) as daemon:
        status = daemon.status()
        assert status["mode"] == "uring"
        assert re.match("dpdk mode cannot .*xdp mode cannot .*nosuch0", status["fallback_reason"])
        assert re.findall(r"warning: FALLING BACK to (\w+)", daemon.log()) == ["xdp", "uring"]
        assert status["fallback_reason"] in daemon.ctl().stdout
        assert_echoes(veth)


@pytest.mark.root
def test_a_switch_mends_a_fallback(veth: Lab) -> None:
    with Daemon(veth, "auto", options={"server.fallback": "yes",
                                       "bypass.interface": "late0"}) as daemon:
        assert "late0" in daemon.status()["fallback_reason"]
        veth.server.ip(f"link set {veth.interface} down",
                       f"link set {veth.interface} name late0", "link set late0 up")
        daemon.switch("xdp")
        assert daemon.status()["fallback_reason"] is None
