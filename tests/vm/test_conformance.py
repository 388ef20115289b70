"""The conformance suite as it stands, against a daemon on a PCI device.

The tests that share a daemon follow it from mode to mode, while one chat connection stays open.
"""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import pytest

import test_conformance_datagrams
import test_conformance_echo
import test_conformance_lines
from harness import Daemon, LineClient
from marks import needs

from .guest import E1000, VIRTIO, Guest
from .support import NicDaemon

MODULES = (test_conformance_echo, test_conformance_lines, test_conformance_datagrams)
STAGES = {"uring": "uring", "xdp": "xdp", "dpdk": "dpdk", "back": "uring"}

pair = test_conformance_lines.pair


def starts_a_daemon(test: Callable[..., None]) -> bool:
    return bool(inspect.signature(test).parameters.keys() & {"daemon", "unproven_daemon"})


class Switched:
    """Holds the tests that share a daemon."""


class Started:
    """Holds those that start their own, and so must wait until the NIC is free."""


for module in MODULES:
    for name, function in vars(module).items():
        if name.startswith("test_"):
            holder = Started if starts_a_daemon(function) else Switched
            setattr(holder, name, staticmethod(function))


class WitnessedDaemon(NicDaemon):
    """Has one chat connection open throughout, which it hides from tests that count them."""

    def admit_witness(self) -> None:
        self._witness = LineClient.connect(self.lab, "witness", "gallery")

    def question_witness(self) -> None:
        with LineClient.connect(self.lab, "usher", "gallery") as usher:
            usher.send(self.mode)
            assert self._witness.read_message() == f"[gallery] usher: {self.mode}"
            self._witness.send("present")
            assert usher.read_message() == "[gallery] witness: present"

    def status(self) -> dict[str, Any]:
        status = super().status()
        return status | {"connections": status["connections"] - 1}


@pytest.fixture(scope="class")
def witnessed_daemon(request: pytest.FixtureRequest,
                     session_guest: Guest) -> Iterator[WitnessedDaemon]:
    with WitnessedDaemon(session_guest, request.cls.nic) as daemon:
        daemon.admit_witness()
        yield daemon


@pytest.fixture(scope="class", params=[
    pytest.param(mode, id=stage, marks=needs(mode)) for stage, mode in STAGES.items()])
def module_daemon(request: pytest.FixtureRequest,
                  witnessed_daemon: WitnessedDaemon) -> Iterator[Daemon]:
    witnessed_daemon.switch(request.param)
    yield witnessed_daemon
    witnessed_daemon.question_witness()


@pytest.fixture(params=[pytest.param(mode, marks=needs(mode)) for mode in ("uring", "xdp", "dpdk")])
def unproven_daemon(request: pytest.FixtureRequest, guest: Guest) -> Iterator[Daemon]:
    marker = request.node.get_closest_marker("options")
    with NicDaemon(guest, request.cls.nic, request.param, marker and marker.args[0]) as daemon:
        yield daemon


class TestVirtioSwitched(Switched):
    nic = VIRTIO


class TestE1000Switched(Switched):
    nic = E1000


class TestVirtioStarted(Started):
    nic = VIRTIO


class TestE1000Started(Started):
    nic = E1000
