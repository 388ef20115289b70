"""What yodeld tells systemd, heard on a socket that stands in for systemd's."""

import signal
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import PATIENCE_S, Daemon, Lab, hold_thread
from harness.confinement import threads_of

WATCHDOG_S = 0.2
FED = "WATCHDOG=1"


class Manager:
    def __init__(self, path: Path) -> None:
        self.variable = f"NOTIFY_SOCKET={path}"
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(path))

    def hear(self, timeout_s: float = PATIENCE_S) -> str | None:
        """The first line of the next notice."""
        self.socket.settimeout(timeout_s)
        try:
            return self.socket.recv(4096).decode().splitlines()[0]
        except TimeoutError:
            return None


@pytest.fixture
def manager(tmp_path: Path) -> Iterator[Manager]:
    made = Manager(tmp_path / "notify")
    with made.socket:
        yield made


def test_each_change_of_state_is_told(manager: Manager, loopback: Lab, tmp_path: Path) -> None:
    file = tmp_path / "yodel.ini"
    file.touch()
    with Daemon(loopback, wrapper=["env", manager.variable], arguments=["-c", file]) as daemon:
        assert manager.hear() == "READY=1"
        daemon.process.send_signal(signal.SIGHUP)
        assert [manager.hear(), manager.hear()] == ["RELOADING=1", "READY=1"]
        file.write_text("[nonsense]\n")
        assert daemon.ctl("reload", check=False).returncode == 1
        assert [manager.hear(), manager.hear()] == ["RELOADING=1", "READY=1"]
        daemon.switch("uring")
        assert str(manager.hear()).startswith("EXTEND_TIMEOUT_USEC=")
    assert manager.hear() == "STOPPING=1"


def test_a_daemon_that_cannot_start_is_never_ready(manager: Manager, loopback: Lab) -> None:
    with Daemon(loopback):
        assert Daemon(loopback, wrapper=["env", manager.variable]).run_to_failure().returncode == 1
    assert manager.hear(0.01) is None


@pytest.mark.root
@pytest.mark.threads
def test_the_watchdog_is_fed_only_while_every_worker_turns(manager: Manager, loopback: Lab) -> None:
    wrapper = ["env", manager.variable, f"WATCHDOG_USEC={int(WATCHDOG_S * 1e6)}"]
    with Daemon(loopback, workers=2, wrapper=wrapper) as daemon:
        assert [manager.hear() for _ in range(3)] == ["READY=1", FED, FED]
        last, = (thread["Pid"] for thread in threads_of(loopback.server, daemon.pid)
                 if thread["Name"] == "yodel-worker1")
        holder = loopback.server.spawn(*hold_thread.command(last), stdout=subprocess.PIPE)
        try:
            assert holder.stdout and holder.stdout.readline() == b"held\n"
            # What was sent before then is still queued, and a queue has room for few.
            assert any(manager.hear(3 * WATCHDOG_S) is None for _ in range(40))
        finally:
            holder.kill()
        assert manager.hear() == FED
