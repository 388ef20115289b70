"""DPDK on a device that the kernel does not know, with DPDK's own testpmd as its peer.

    client's sockets -- tap -- testpmd -- memif -- yodeld

The lab's veth pair stays beside it, for TCP.
"""

import dataclasses
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import pytest

from harness import (CHAT_PORT, ECHO_UDP_PORT, Daemon, DatagramClient, Lab, LineClient, Unavailable,
                     wait_until)
from harness.lab import CLIENT_HOST, CLIENT_SUBNET, SERVER_HOST
from harness.traffic import Conversation, echo_flows, echo_round

pytestmark = [pytest.mark.root, pytest.mark.dpdk]

TAP = "tap0"


class Memif:
    def __init__(self, veth: Lab, folders: pytest.TempPathFactory) -> None:
        folder = folders.mktemp("memif")  # short, since DPDK 24.11 takes 128 bytes of arguments
        self._device = f"net_memif0,socket={folder}/memif,socket-abstract=no"
        ipv4, ipv6 = CLIENT_SUBNET.addresses(SERVER_HOST)
        client_ipv4, client_ipv6 = CLIENT_SUBNET.addresses(CLIENT_HOST)
        self.lab = dataclasses.replace(veth, interface=TAP, ipv4=ipv4, ipv6=ipv6,
                                       client_ipv4=client_ipv4, client_ipv6=client_ipv6)
        self.options = {
            "dpdk.device": f"{self._device},role=server",
            "dpdk.address": f"{ipv4}/24 {ipv6}/64",
            "listen.echo": f"udp://{ipv4}:{ECHO_UDP_PORT} udp://[{ipv6}]:{ECHO_UDP_PORT}",
            "listen.chat": f"tcp://{veth.ipv4}:{CHAT_PORT} udp://0.0.0.0:{CHAT_PORT}",
        }

    @contextmanager
    def testpmd(self, *devices: str, mode: str) -> Iterator[None]:
        """Connects to a daemon that is serving, and is killed afterwards."""
        if not shutil.which("dpdk-testpmd"):
            raise Unavailable("needs dpdk-testpmd")
        process = self.lab.client.spawn(
            "nice", "dpdk-testpmd", "--no-pci", "--no-huge", "-m", 128, "--no-shconf",
            "--no-telemetry", f"--lcores=(0,1)@{max(os.sched_getaffinity(0))}",
            *(f"--vdev={device}" for device in (self._device, *devices)),
            "--", f"--forward-mode={mode}", "--total-num-mbufs=8192", "--stats-period=1000",
            "--no-flush-rx", stdout=subprocess.DEVNULL)
        try:
            yield
        finally:
            process.kill()
            process.wait()

    @contextmanager
    def peer(self) -> Iterator[None]:
        """Lets the client's sockets reach the daemon's device."""
        client = self.lab.client
        with self.testpmd(f"net_tap0,iface={TAP}", mode="io"):
            wait_until(lambda: TAP in client.ip("link show up"), "testpmd's tap")
            client.ip(f"address add {self.lab.client_ipv4}/24 dev {TAP}",
                      f"address add {self.lab.client_ipv6}/64 dev {TAP} nodad")
            for flow in echo_flows(self.lab, 2):
                wait_until(lambda: is_answered(flow), "an echo through memif")
            yield


def is_answered(flow: socket.socket) -> bool:
    flow.settimeout(0.1)
    with suppress(OSError):
        return echo_round([flow], size=0) == 1
    return False


@pytest.fixture
def memif(veth: Lab, tmp_path_factory: pytest.TempPathFactory) -> Memif:
    return Memif(veth, tmp_path_factory)


@pytest.mark.threads
def test_ordinary_clients_echo_and_chat(veth: Lab, memif: Memif) -> None:
    with Daemon(veth, "dpdk", 2, memif.options) as daemon, memif.peer():
        flows = echo_flows(memif.lab, 4)
        for size in range(0, 1453, 6):
            echo_round(flows, window=20, size=size)
        with closing(Conversation(veth, memif.lab)) as conversation:
            conversation.exchange(1000)
        assert daemon.stats()["bypass_neighbour_replies"] >= 2
        assert sum(veth.server.udp_counters().values()) == 0


def test_a_peer_may_die_and_come_back_under_a_busy_worker(veth: Lab, memif: Memif) -> None:
    with Daemon(veth, "dpdk", options={**memif.options, "server.poll": "busy"}) as daemon:
        def strays() -> int:
            return daemon.stats()["drop_frame_not_ours"]

        for _ in range(4):
            goal = strays() + 50_000
            with memif.testpmd(mode="txonly"):
                wait_until(lambda: strays() > goal, "testpmd's frames")
        with memif.peer():
            echo_round(echo_flows(memif.lab, 2))


def test_the_peer_stays_connected_through_other_modes(veth: Lab, memif: Memif) -> None:
    with Daemon(veth, "dpdk", options=memif.options) as daemon, memif.peer():
        flow = echo_flows(memif.lab, 1)[0]
        for other in ("xdp", *150 * ["uring"]):  # enough to drain the pool, if frames leaked
            daemon.switch(other)
            flow.send(other.encode())
            daemon.switch("dpdk")
            assert flow.recv(64) == other.encode()


def test_an_abstract_socket_survives_switches_and_a_kill(veth: Lab, memif: Memif) -> None:
    options = {**memif.options, "dpdk.device": "net_memif0,role=server,secret=hush"}
    with Daemon(veth, "dpdk", options=options) as daemon:
        assert daemon.status()["bypass"]["device"].endswith("secret=<hidden>")
        assert "hush" not in daemon.log()
        daemon.switch("uring")
        daemon.switch("dpdk")
        daemon.kill()
        assert daemon.start().status()["mode"] == "dpdk"


def test_nothing_for_a_closed_device_takes_another_route(veth: Lab, memif: Memif) -> None:
    veth.server.ip(f"route add default via {veth.client_ipv4}")
    with Daemon(veth, "dpdk", options=memif.options) as daemon, memif.peer():
        with (DatagramClient.connect(memif.lab, "bob", "lobby"),
              LineClient.connect(veth, "ann", "lobby") as ann):
            daemon.switch("uring")
            ann.send("anybody there?")
            wait_until(lambda: daemon.stats()["drop_device_absent"], "the drop")
            assert veth.server.udp_counters()["OutDatagrams"] == 0


def test_an_idle_worker_does_not_spin(veth: Lab, memif: Memif) -> None:
    with Daemon(veth, "dpdk", options=memif.options) as daemon:
        before_s = daemon.cpu_seconds()
        time.sleep(1)
        assert daemon.cpu_seconds() - before_s < 0.2


def test_the_link_is_logged_and_is_the_exception_interfaces_carrier(veth: Lab,
                                                                    memif: Memif) -> None:
    def await_link(state: str, carrier: str) -> None:
        wait_until(lambda: f"its link is {state}" in daemon.log(), f"the link to be {state}")
        assert veth.server.read_text("/sys/class/net/yodel0/carrier").strip() == carrier

    with Daemon(veth, "dpdk", options={**memif.options, "dpdk.exception": "tap"}) as daemon:
        await_link("down", "0")
        with memif.peer():
            await_link("up", "1")
