"""`yodelctl upgrade`: what carries over, and what happens when the new yodeld is no good."""

import os
import re
import signal
import socket
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from harness import BYPASS_MODES, MODES, Daemon, Lab, loopback_lab, wait_until
from harness.confinement import USER, public_copy, run_from
from harness.daemon import CHAT_PORT, ECHO_UDP_PORT, Options
from harness.datagram_client import DatagramClient
from harness.host import Address
from harness.http_client import HttpClient
from harness.line_client import LineClient
from harness.traffic import echo_flows, echo_round, repeating
from marks import in_modes
from upgrade_support import (REASON, WITH_HISTORY, descriptor_count, family_of, install,
                             install_ill_fated, is_refused, refusal, under_load)

AFTERWARDS = ["yodel-launcher", "yodel-waiter", "yodeld"]


@pytest.fixture
def folder() -> Iterator[Path]:
    with loopback_lab() as lab, public_copy(lab.server) as made:
        yield made


def from_file(folder: Path, lab: Lab, text: str, mode: str = "uring") -> Daemon:
    (folder / "yodel.conf").write_text(text)
    options: Options = {"server.workers": None, "listen.echo": None, **WITH_HISTORY}
    return run_from(folder, Daemon(lab, mode, 1, options, arguments=["-c", folder / "yodel.conf"]))


@pytest.mark.threads
@in_modes(*MODES)
def test_two_upgrades_under_load_lose_nothing(veth: Lab, folder: Path, mode: str) -> None:
    with run_from(folder, Daemon(veth, mode, 2, WITH_HISTORY)) as daemon:
        flows, pid = echo_flows(veth, 4), daemon.pid
        with under_load(veth, 2) as catch_up, repeating(lambda: echo_round(flows), 0.002):
            for _ in range(2):
                install(folder)
                result, status = daemon.ask("upgrade"), daemon.status()
                assert result["old"] == {"pid": pid, "version": status["version"]}
                assert result["new"] == {"pid": status["pid"], "version": status["version"]}
                assert status["pid"] != pid and result["mode"] == mode
                pid = status["pid"]
                assert Path(f"/proc/{pid}/exe").samefile(folder / "yodeld")
                catch_up()
        with daemon.proving_mode():
            echo_round(flows)
        wait_until(lambda: family_of(daemon.pid) == AFTERWARDS, "the earlier daemons to go")
    assert not Path(f"/proc/{pid}").exists()


def test_members_are_told_and_the_live_state_stays(loopback: Lab, folder: Path) -> None:
    text = "[filter]\ndeny = 192.0.2.0/24 198.51.100.0/24\n[listen]\necho = tcp://127.0.0.1:9000\n"
    with (from_file(folder, loopback, text) as daemon,
          LineClient.connect(loopback, "ann", "lobby") as ann,
          DatagramClient.connect(loopback, "bob") as bob,
          loopback.server.connect(daemon.control) as idle_operator):
        for command in ("filter remove 192.0.2.0/24", "filter allow 203.0.113.7", "log debug",
                        "filter rate 90000", "ban eve --for 1h", "ban mallory"):
            daemon.ctl(*command.split())
        with closing(HttpClient(loopback)) as client:
            client.ask("PUT", "/rooms/weather/last", b"rain").read()
        rules, held = daemon.ask("filter"), descriptor_count(daemon.pid)
        assert "\nnow " in daemon.ctl("upgrade").stdout
        assert ann.read_message() == f"! closing: {REASON}"
        assert REASON in str(bob.wait_closed())
        assert b"connect again" in idle_operator.recv(1000)

        pid = daemon.ask("upgrade")["new"]["pid"]
        assert daemon.ask("filter") == rules and daemon.ask("log")["level"] == "debug"
        eve, mallory = daemon.ask("ban")["bans"]
        assert 3400 < eve["seconds_left"] <= 3600 and mallory["seconds_left"] is None
        with LineClient.connect(loopback) as banned, closing(HttpClient(loopback)) as client:
            assert "banned" in banned.ask("/nick eve")
            assert client.ask("GET", "/rooms/weather/last").read() == b"rain"
        # It lacks Ann's and the operator's connections, and has a channel to the waiter.
        wait_until(lambda: descriptor_count(pid) <= held - 1, "no descriptor to be left over")
        assert descriptor_count(daemon.pid) == 4


@pytest.mark.threads
@pytest.mark.parametrize("mode, before, after", [("uring", 3, 1), ("epoll", 1, 3)])
def test_workers_and_listeners_may_change(loopback: Lab, folder: Path, mode: str, before: int,
                                          after: int) -> None:
    def configuration(workers: int, port: int) -> str:
        return (f"[server]\nworkers = {workers}\n[listen]\necho = udp://127.0.0.1:{ECHO_UDP_PORT} "
                f"tcp://127.0.0.1:{port} unix:{folder}/{port} unix:{folder}/kept unix:@kept\n")

    with from_file(folder, loopback, configuration(before, 7001), mode) as daemon:
        inode = (folder / "kept").stat().st_ino
        (folder / "yodel.conf").write_text(configuration(after, 7002))
        with under_load(loopback, 1):
            daemon.ctl("upgrade")
        assert is_refused(loopback, 7001) and not (folder / "7001").exists()
        assert (folder / "kept").stat().st_ino == inode
        addresses: list[Address] = [("127.0.0.1", 7002), folder / "7002", folder / "kept", "@kept"]
        for address in addresses:
            with loopback.client.connect(address) as client:
                client.send(b"hello")
                assert client.recv(16) == b"hello"
        echo_round([loopback.client.connect(("127.0.0.1", ECHO_UDP_PORT), socket.SOCK_DGRAM)
                    for _ in range(64)])
        shares = [worker["datagrams_in"] for worker in daemon.worker_stats()]
        assert len(shares) == after and all(shares)
    assert not (folder / "kept").exists()


def test_an_early_failure_disturbs_nobody(loopback: Lab, folder: Path) -> None:
    passes_check = '#!/bin/sh\n[ "$1" = --check ] && exit\n'
    with (from_file(folder, loopback, "") as daemon, LineClient.connect(loopback) as ann,
          loopback.server.socket() as squatter):
        squatter.bind(("127.0.0.1", 7001))
        squatter.listen()
        for text, cause in [("[server]\nworkres = 2\n", "did not pass --check.*workres"),
                            ("[listen]\necho = tcp://127.0.0.1:7001\n", "7001.*already in use")]:
            (folder / "yodel.conf").write_text(text)
            assert re.search(f"nothing has changed.*{cause}", refusal(daemon))
        held = descriptor_count(daemon.pid)
        for script, cause in [("not a program", "cannot run it: Exec format error"),
                              (passes_check + "exit 3", "exited with status 3"),
                              (passes_check + "kill -9 $$", "signal 9")]:
            install(folder, script)
            assert cause in refusal(daemon)
        for script in ("#!/bin/sh\nexec sleep 60", passes_check + "exec sleep 60"):
            install(folder, script)
            assert "no progress for 200ms" in refusal(daemon, "--timeout", "200ms")
        assert daemon.ctl("upgrade", "--timeout", "soon", check=False).returncode == 2
        assert "lobby" in ann.join("lobby") and Path(daemon.control).exists()
        assert family_of(daemon.pid) == ["yodel-launcher", "yodeld"]
        wait_until(lambda: descriptor_count(daemon.pid) <= held, "no descriptor to be left over")


@in_modes("epoll", "dpdk")
def test_the_old_one_serves_again_after_a_late_crash(veth: Lab, folder: Path, mode: str) -> None:
    first = "uring" if mode in BYPASS_MODES else mode
    with run_from(folder, Daemon(veth, first, 1, WITH_HISTORY)) as daemon:
        daemon.switch(mode)
        flows = echo_flows(veth, 2)
        install_ill_fated(folder, "ready", "SIGKILL")
        with under_load(veth, 1):
            assert re.search(f"serves again, in {mode} mode.*signal 9", refusal(daemon))
        with daemon.proving_mode(), DatagramClient.connect(veth, "bob") as bob:
            bob.join("lobby")
            echo_round(flows)
        assert daemon.status()["pid"] == daemon.pid
        install(folder)
        assert daemon.ask("upgrade")["mode"] == mode


@pytest.mark.root
@pytest.mark.dpdk
def test_a_dpdk_device_is_let_go_and_opened_again(loopback: Lab, folder: Path) -> None:
    options = {"dpdk.device": "net_memif0,role=server", "dpdk.address": "198.51.100.1/24",
               "dpdk.exception": "tap", "listen.echo": "udp://198.51.100.1:9001"}
    with run_from(folder, Daemon(loopback, "dpdk", options=options)) as daemon:
        install_ill_fated(folder, "ready", "SIGKILL")
        assert "serves again, in dpdk mode" in refusal(daemon)
        install(folder)
        assert daemon.ask("upgrade")["mode"] == "dpdk"
        assert "198.51.100.1" in loopback.server.ip("address")


def test_the_old_one_serves_again_after_a_late_hang(loopback: Lab, folder: Path) -> None:
    with run_from(folder, Daemon(loopback, options=WITH_HISTORY)) as daemon:
        install_ill_fated(folder, "ready", "SIGSTOP")
        with under_load(loopback, 1):
            assert re.search("serves again.*no progress", refusal(daemon, "--timeout", "2s"))
        assert family_of(daemon.pid) == ["yodel-launcher", "yodeld"]


@pytest.mark.root
def test_a_daemon_that_gave_up_root_is_upgraded(veth: Lab, folder: Path) -> None:
    files = [folder / "control.sock", folder / "echo.sock"]
    options: Options = {"server.user": USER.pw_name, "server.control": str(files[0]),
                        **WITH_HISTORY, "listen.resp": f"unix:{files[1]} tcp://{veth.ipv4}:7"}
    with run_from(folder, Daemon(veth, "xdp", 1, options)) as daemon:
        before = daemon.status()
        with under_load(veth, 3) as catch_up:
            install_ill_fated(folder, "ready", "SIGKILL")
            assert "serves again, in xdp mode" in refusal(daemon)
            install(folder)
            for _ in range(2):
                catch_up()
                daemon.ctl("upgrade")
        with daemon.proving_mode():
            echo_round(echo_flows(veth, 2))
        status = daemon.status()
        assert (status["uid"], status["capabilities"]) == (USER.pw_uid, before["capabilities"])
        wait_until(lambda: family_of(daemon.pid) == sorted([*AFTERWARDS, "yodel-sweeper"]))
        assert all(file.stat().st_uid == USER.pw_uid for file in files)
    assert not any(file.exists() for file in files)


def test_the_first_process_stands_for_the_service(loopback: Lab, folder: Path) -> None:
    with run_from(folder, Daemon(loopback)) as daemon:
        pid = daemon.ask("upgrade")["new"]["pid"]
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "reloaded" in daemon.log(), "the signal to be passed on")
        os.kill(pid, signal.SIGKILL)
        assert daemon.process.wait(loopback.server.patience_s) == 128 + signal.SIGKILL

        daemon.start().ctl("drain")
        daemon.ctl("upgrade")
        assert daemon.status()["drain"]
        daemon.kill()
        wait_until(lambda: not Path(daemon.control).exists(), "the daemon to stop too")
        assert is_refused(loopback, CHAT_PORT)
