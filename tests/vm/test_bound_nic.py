"""DPDK on a NIC that the operator has bound to vfio-pci."""

import re
import time
from collections.abc import Iterator
from contextlib import closing

import pytest

from harness import PATIENCE_S, privilege, program
from harness.traffic import Conversation, echo_flows, echo_round, echo_stream

from .guest import E1000, NICS, VIRTIO, VMXNET3, Guest, Nic
from .support import NicDaemon, ping

pytestmark = pytest.mark.dpdk

HUGEPAGES = "/proc/sys/vm/nr_hugepages"


@pytest.fixture(scope="module")
def bound() -> Iterator[Guest]:
    """A guest of its own, whose kernel has given up every NIC."""
    if not privilege.is_real_root():
        pytest.skip("needs root")
    with Guest(NICS) as guest:
        guest.run("modprobe", "-a", "vfio-pci", "vfio_iommu_type1", "vhost-net", "tun")
        for nic in NICS:
            guest.write_text(f"/sys/bus/pci/devices/{nic.pci}/driver_override", "vfio-pci")
            guest.write_text(f"/sys/bus/pci/devices/{nic.pci}/driver/unbind", nic.pci)
            guest.write_text("/sys/bus/pci/drivers_probe", nic.pci)
        yield guest


class BoundDaemon(NicDaemon):
    """Starts on sockets, with two workers. `keys` are those of [dpdk]."""

    def __init__(self, guest: Guest, nic: Nic, **keys: str | int) -> None:
        lab = guest.lab(nic)
        super().__init__(guest, nic, options={
            "bypass.interface": None, "server.workers": 2,
            "dpdk.address": f"{lab.ipv4}/24 {lab.ipv6}/64",
            **{f"dpdk.{key}": value for key, value in keys.items()}})

    def try_dpdk(self) -> str:
        """Returns the complaint, if any. Under emulation, DPDK is slow to load."""
        done = self.guest.run(program("yodelctl"), "-s", self.control, "mode", "dpdk",
                              check=False, timeout_s=10 * PATIENCE_S)
        self.mode = self.status()["mode"]
        return done.stderr if done.returncode else ""


def assert_workers_rest(daemon: BoundDaemon) -> None:
    """A nap ends every 2 ms. One that a descriptor cut short each time would end far oftener."""
    time.sleep(0.5)
    start_s, before = time.monotonic(), daemon.stats()["worker_sleeps"]
    time.sleep(1)
    naps = daemon.stats()["worker_sleeps"] - before
    assert 0 < naps < 2 * 600 * (time.monotonic() - start_s)


@pytest.mark.parametrize("nic, asked, exception, queues", [
    (VIRTIO, "auto", "virtio-user", 2),
    (E1000, "tap", "tap", 1),
    (VMXNET3, "virtio-user", "virtio-user", 2),
], ids=str)
def test_every_service_works(bound: Guest, nic: Nic, asked: str, exception: str,
                             queues: int) -> None:
    with BoundDaemon(bound, nic, exception=asked) as daemon:
        assert daemon.try_dpdk() == ""
        lab = daemon.lab
        ping(lab.client, lab.ipv4, lab.ipv6)
        with daemon.proving_mode(), closing(Conversation(lab)) as conversation:
            flows = echo_flows(lab, 16)
            echoes = sum(echo_round(flows, 2, size) for size in (0, 1, 63, 1452) * 40)
            conversation.exchange(100)
        for host in (lab.ipv4, lab.ipv6):
            echo_stream(lab, host, 300_000)
        bypass = daemon.status()["bypass"]
        device = bypass["dpdk_device"]
        assert (bypass["queues"], device["exception"]) == (queues, exception)
        assert (device["link_up"], device["mac"]) == (True, nic.mac)
        assert device["receive_checksums"] and device["send_checksums"]
        assert min(daemon.stats()[f"device_frames_{way}"] for way in ("in", "out")) >= echoes
        assert_workers_rest(daemon)


def test_missing_hugepages_are_named_and_can_be_added_without_a_restart(bound: Guest) -> None:
    reserved = bound.read_text(HUGEPAGES)
    bound.write_text(HUGEPAGES, "0")
    try:
        with BoundDaemon(bound, E1000, mtu=9000) as daemon:
            complaint = daemon.try_dpdk()
            assert "of hugepages" in complaint and daemon.mode == "uring"
            bound.run("sh", "-c", complaint.partition("run: ")[2])
            needed_mib, = re.findall(r"frames need (\d+) MiB of hugepages", daemon.try_dpdk())
            bound.write_text(HUGEPAGES, str(int(needed_mib) // 2))
            assert daemon.try_dpdk() == ""
            daemon.lab.client.ip(f"link set {E1000.name} mtu 9000")
            ping(daemon.lab.client, daemon.lab.ipv4, daemon.lab.ipv6)
            echo_stream(daemon.lab, daemon.lab.ipv4, 300_000)
            with daemon.proving_mode():
                echo_round(echo_flows(daemon.lab, 2), size=1800)
    finally:
        bound.write_text(HUGEPAGES, reserved)
        bound.lab(E1000).client.ip(f"link set {E1000.name} mtu 1500")


def test_a_refused_device_is_let_go(bound: Guest) -> None:
    with BoundDaemon(bound, E1000, queues=2) as daemon:
        for _ in range(3):
            assert "can spread flows over only 1" in daemon.try_dpdk()
            held = bound.run("ls", "-l", f"/proc/{daemon.pid}/fd").stdout
            assert not re.search(r"vfio-device|/dev/vfio/\d", held), held
