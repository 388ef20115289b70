"""Setting up, `make run` and `make install`, with stand-ins for apt-get and sudo."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import Daemon, Lab, LineClient, build, program, wait_until
from marks import in_modes

INSTALL_DEPS = build.ROOT / "deploy/install-deps.sh"
MAKE = ("make", "-C", str(build.ROOT))


class Machine:
    """An environment in which apt-get and sudo only note that they were called."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.calls = folder / "calls"
        self.calls.touch()
        inherited = build.fresh_environment()
        self.environment = inherited | {"PATH": f"{folder}:{os.environ['PATH']}"}
        self.stand_in("apt-get", f'echo apt-get "$@" >> {self.calls}')
        self.stand_in("sudo", f'echo sudo >> {self.calls}; exec "$@"')
        self.stand_in("id", "echo 0")

    def stand_in(self, name: str, script: str) -> None:
        (self.folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / name).chmod(0o755)

    def lose_library(self, name: str) -> None:
        self.stand_in("pkg-config", f'[ "$2" != {name} ] && exec /usr/bin/pkg-config "$@"')

    def run(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)


@pytest.fixture
def machine(tmp_path: Path) -> Machine:
    return Machine(tmp_path)


def test_nothing_is_installed_when_nothing_is_missing(machine: Machine) -> None:
    result = machine.run(INSTALL_DEPS, "build", "test")
    assert (result.returncode, result.stdout, machine.calls.read_text()) == (0, "", "")


@pytest.mark.parametrize("user", [0, 1000])
def test_only_what_is_missing_is_installed(machine: Machine, user: int) -> None:
    machine.lose_library("liburing")
    machine.stand_in("id", f"echo {user}")
    assert machine.run(INSTALL_DEPS, "build").stdout == "Installing liburing-dev\n"
    calls = machine.calls.read_text().splitlines()
    assert calls[-1].endswith("install --no-install-recommends liburing-dev")
    assert ("sudo" in calls) == (user != 0)


def test_what_cannot_be_installed_is_listed(machine: Machine) -> None:
    machine.lose_library("jansson")
    machine.stand_in("apt-get", "exit 100")
    result = machine.run(INSTALL_DEPS, "build")
    assert result.returncode == 1 and result.stderr.endswith("  libjansson-dev\n")


def test_an_unknown_group_is_a_wrong_call(machine: Machine) -> None:
    result = machine.run(INSTALL_DEPS, "biuld")
    assert result.returncode == 2 and "Usage" in result.stderr


def test_plain_make_names_what_is_missing_and_installs_nothing(machine: Machine) -> None:
    machine.lose_library("libxdp")
    result = machine.run(*MAKE)
    assert result.returncode != 0 and "missing: libxdp-dev." in result.stderr
    assert machine.calls.read_text() == ""


def test_make_run_serves_chat_until_interrupted(machine: Machine, loopback: Lab) -> None:
    machine.lose_library("libdpdk")
    make = loopback.server.spawn(*MAKE, "run", "ARGS=-o server.workers=1", text=True,
                                 env=machine.environment, stdout=subprocess.PIPE)

    def status() -> subprocess.CompletedProcess[str]:
        return loopback.server.run(program("yodelctl"), "--json", check=False)

    try:
        wait_until(lambda: status().returncode == 0, "yodeld to start")
        assert json.loads(status().stdout)["workers"] == 1
        ann, bob = (LineClient.connect(loopback, name, "lobby") for name in ("ann", "bob"))
        ann.send("hello")
        assert bob.read_message() == "[lobby] ann: hello"
    finally:
        os.killpg(make.pid, signal.SIGINT)
    assert bob.read_message() == "! closing: the server is stopping"
    said, _ = make.communicate()
    assert "without DPDK" in said and "nc 127.0.0.1 9002" in said
    assert "libdpdk" not in machine.calls.read_text()


@in_modes("uring", "dpdk")
def test_an_installation_serves_from_its_own_files(machine: Machine, veth: Lab, mode: str) -> None:
    staging = machine.folder / "with space"
    result = machine.run(*MAKE, "install", "PREFIX=/opt/yodel", f"DESTDIR={staging}")
    assert result.returncode == 0, result.stderr
    prefix = staging / "opt/yodel"
    for name in ("yodeld", "yodelctl", "yodel", "yodel-bench"):
        assert machine.run(prefix / "bin" / name, "--version").stdout.startswith(name)
    assert (prefix / "lib/libyodel.so").exists()
    daemon = Daemon(veth, mode)
    daemon.command[0] = prefix / "bin/yodeld"
    with daemon:
        assert daemon.status()["mode"] == mode
        assert str(build.BUILD) not in Path(f"/proc/{daemon.pid}/maps").read_text()
