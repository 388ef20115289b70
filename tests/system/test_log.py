"""The log: its levels, formats and files, and outputs that stall or fill."""

import fcntl
import json
import os
import re
import signal
import time
from collections.abc import Callable
from pathlib import Path

import pytest

from harness import PATIENCE_S, Daemon, DatagramClient, Lab, LineClient, wait_until
from harness.confinement import USER

pytestmark = pytest.mark.threads

StartDaemon = Callable[..., Daemon]
QUEUE = 2048
CHATTY = {"log.level": "debug", "log.repeats": "0"}
REFUSAL = "refused: a name is 1 to 64 bytes"


def provoke(daemon: Daemon, lines: int) -> None:
    """Has a worker log the same line so many times, and waits for its answers."""
    with LineClient.connect(daemon.lab) as client:
        client.send(*["/nick " + "x" * 65] * lines)
        for _ in range(lines):
            assert client.read_line().startswith("! ")


def settle(daemon: Daemon) -> None:
    wait_until(lambda: not daemon.ask("log")["queued"], "the log's queue to empty")


def trouble(daemon: Daemon) -> str:
    return wait_until(lambda: str(daemon.status()["log"]["error"] or ""), "the log to fail")


def test_debug_is_switched_live_and_follows_sessions(start_daemon: StartDaemon) -> None:
    daemon = start_daemon(options={"log.format": "json"})
    early = LineClient.connect(daemon.lab, "early")
    assert daemon.ask("log", "debug")["level"] == "debug"
    assert "debug, as json, to stderr" in daemon.ctl("status").stdout
    with LineClient.connect(daemon.lab, 'é"\\') as client:
        port = client.socket.getsockname()[1]
    DatagramClient.connect(daemon.lab, "mallory")
    daemon.ctl("ban", "mallory")
    wait_until(lambda: daemon.log().count("closes") == 2, "both to close")
    assert daemon.ask("reload")["applied"] == ["log.level"]
    early.close()
    LineClient.connect(daemon.lab).close()

    events = map(json.loads, daemon.log().splitlines())
    debug = "\n".join(event["message"] for event in events if event["level"] == "debug")
    assert f"2 opens: chat on tcp://127.0.0.1:9002, from 127.0.0.1:{port}, on worker 0" in debug
    assert 'session 2 (é"\\) closes: closed at the client\'s request' in debug
    assert "session 3 (mallory) closes: this name is banned" in debug
    assert debug.count(" opens: ") == 2
    wrong = daemon.ctl("log", "loud", check=False)
    assert wrong.returncode == 2 and "debug" in wrong.stderr


def test_repeats_are_summed_up_in_time_and_at_the_end(start_daemon: StartDaemon,
                                                      tmp_path: Path) -> None:
    file = tmp_path / "yodel.ini"
    file.write_text("[log]\nlevel = debug\nrepeats = 3\nrepeat_time = 1h\n")
    daemon = start_daemon(arguments=["-c", file])
    provoke(daemon, 50)
    assert daemon.log().count(REFUSAL) == 3 and daemon.stats()["log_repeats"] == 47
    file.write_text(file.read_text().replace("1h", "100ms"))
    daemon.ctl("reload")
    wait_until(lambda: f"repeated 47 more times: {REFUSAL}" in daemon.log(), "the summary")
    file.write_text(file.read_text().replace("100ms", "1h"))
    daemon.ctl("reload")
    provoke(daemon, 4)
    daemon.stop()
    assert "info: stopping" in daemon.log() and f"repeated 1 more time: {REFUSAL}" in daemon.log()


def test_a_reload_moves_the_log_or_changes_nothing(start_daemon: StartDaemon,
                                                   tmp_path: Path) -> None:
    file, log = tmp_path / "yodel.ini", tmp_path / "log"
    file.touch()
    daemon = start_daemon(arguments=["-c", file])
    keys = "[log]\nlevel = debug\nformat = json\nsize = 2K\nkeep = 2\nrepeats = 0\nfile = "
    before = daemon.ask("log")
    for path, cause in ((tmp_path / "no" / "log", "make it first"), (tmp_path, "not a regular"),
                        (file / "log", "Not a directory")):
        file.write_text(f"{keys}{path}")
        assert cause in daemon.ctl("reload", check=False).stderr
        assert {**daemon.ask("log"), "queued": 0} == {**before, "queued": 0}
    file.write_text(f"{keys}{log}")
    assert len(daemon.ask("reload")["applied"]) == 6
    provoke(daemon, 100)
    daemon.stop()
    logs = sorted(tmp_path.glob("log*"), reverse=True)
    assert [path.name for path in logs] == ["log.2", "log.1", "log"]
    assert all(path.stat().st_size <= 2048 for path in logs) and REFUSAL not in daemon.log()
    messages = [json.loads(line)["message"] for path in logs
                for line in path.read_text().splitlines()]
    assert "stopping" in messages


@pytest.mark.root
def test_the_file_is_written_and_rotated_as_the_user(loopback: Lab) -> None:
    host = loopback.server
    host.run("mkdir", "/run/log")
    options = {**CHATTY, "server.user": USER.pw_name, "log.file": "/run/log/y", "log.size": "1K"}
    refusal = Daemon(loopback, options=options).run_to_failure()
    assert refusal.returncode == 1 and "let yodeld's user write to the file" in refusal.stderr
    host.run("chown", USER.pw_name, "/run/log")
    with Daemon(loopback, options=options) as daemon:
        provoke(daemon, 20)
    assert host.run("stat", "-c", "%U %a", "/run/log/y.1").stdout == f"{USER.pw_name} 640\n"


def test_a_failure_to_start_is_in_the_file(loopback: Lab, tmp_path: Path) -> None:
    options = {"log.file": str(tmp_path / "log"), "dpdk.device": "net_nosuch0",
               "dpdk.address": "192.0.2.1/24", "listen.echo": "udp://192.0.2.1:9001"}
    failure = Daemon(loopback, "dpdk", options=options).run_to_failure()
    cause = failure.stderr.split("yodeld: ")[-1]
    assert "dpdk mode cannot start" in cause and f"error: {cause}" in (tmp_path / "log").read_text()


def test_a_stalled_pipe_holds_up_nobody(start_daemon: StartDaemon, tmp_path: Path) -> None:
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        daemon = start_daemon(options=CHATTY, wrapper=["sh", "-c", 'exec "$@" 2>"$0"', pipe])
        provoke(daemon, 2 * QUEUE)
        assert "stderr, which is not being read" in trouble(daemon)
        assert "LOG FAILS" in daemon.ctl("status").stdout

        os.set_blocking(reader.fileno(), True)
        text = b""
        while not (told := re.search(rb"lines dropped: (\d+)\n", text)):
            text += reader.read(4096)
        assert int(told[1]) == daemon.stats()["drop_log_full"] >= QUEUE - 100
        assert b"the log is back" in text and daemon.ask("log")["error"] is None

        provoke(daemon, 100)
        daemon.stop()  # though it has stalled again


def test_a_full_disk_loses_nothing_that_the_queue_holds(loopback: Lab) -> None:
    host = loopback.server
    host.run("sh", "-c", "mkdir /run/log && mount -t tmpfs -o size=128K tmpfs /run/log"
             " && head -c 120K /dev/zero >/run/log/ballast")
    options = {**CHATTY, "log.file": "/run/log/y", "log.format": "json"}

    def refusals_logged() -> int:
        lines = host.read_text("/run/log/y").splitlines()
        return sum(REFUSAL in json.loads(line)["message"] for line in lines)

    with Daemon(loopback, options=options) as daemon:
        provoke(daemon, 200)
        assert "/run/log/y: No space left on device; free some space" in trouble(daemon)
        host.run("rm", "/run/log/ballast")
        settle(daemon)
        assert refusals_logged() == 200 and daemon.ask("log")["error"] is None
        assert "No space left" in daemon.log() and daemon.stats()["log_failures"] == 1

        provoke(daemon, 1000)
        trouble(daemon)
        daemon.process.send_signal(signal.SIGABRT)
        assert daemon.process.wait(PATIENCE_S) == -signal.SIGABRT
        assert refusals_logged() + daemon.log().count(REFUSAL) == 1200


def test_an_idle_log_does_not_wake(start_daemon: StartDaemon) -> None:
    daemon = start_daemon()
    thread, = (task for task in Path(f"/proc/{daemon.pid}/task").iterdir()
               if (task / "comm").read_text() == "yodel-log\n")

    def sleeps() -> list[str]:
        return re.findall(r"\nvoluntary_ctxt_switches:\s+(\d+)", (thread / "status").read_text())

    settle(daemon)
    wait_until(lambda: "(sleeping)" in (thread / "status").read_text())
    before = sleeps()
    provoke(daemon, 100)
    time.sleep(0.5)
    assert before and sleeps() == before
