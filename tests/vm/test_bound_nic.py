"""DPDK on a NIC that the operator has bound to vfio-pci."""

import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pytest

from harness import ECHO_TCP_PORT, Daemon
from harness.traffic import Conversation, echo_flows, echo_round

from .guest import E1000, NICS, VIRTIO, VMXNET3, Guest, Nic

HUGEPAGES = "/proc/sys/vm/nr_hugepages"


@pytest.fixture(scope="module")
def bound() -> Iterator[Guest]:
    """A guest of its own, whose kernel has given up every NIC."""
    with Guest(NICS) as guest:
        guest.run("modprobe", "-a", "vfio-pci", "vfio_iommu_type1", "vhost-net", "tun")
        for nic in NICS:
            guest.write_text(f"/sys/bus/pci/devices/{nic.pci}/driver_override", "vfio-pci")
            guest.write_text(f"/sys/bus/pci/devices/{nic.pci}/driver/unbind", nic.pci)
            guest.write_text("/sys/bus/pci/drivers_probe", nic.pci)
        yield guest


def daemon_on(guest: Guest, nic: Nic, mode: str = "dpdk", **keys: str | int) -> Daemon:
    lab = guest.lab(nic)
    return Daemon(lab, mode, 2, {
        "bypass.interface": None, "dpdk.device": nic.pci, "log.level": "debug",
        "dpdk.address": f"{lab.ipv4}/24 {lab.ipv6}/64",
        **{f"dpdk.{key}": value for key, value in keys.items()}})


@pytest.mark.parametrize("nic, asked, exception, queues", [
    (VIRTIO, "auto", "virtio-user", 2), (E1000, "tap", "tap", 1),
    (VMXNET3, "virtio-user", "virtio-user", 2),
], ids=lambda value: getattr(value, "name", value))
def test_every_service_works(bound: Guest, nic: Nic, asked: str, exception: str,
                             queues: int) -> None:
    with daemon_on(bound, nic, exception=asked) as daemon:
        lab = daemon.lab
        for host in (lab.ipv4, lab.ipv6):
            lab.client.run("busybox", "ping", "-c", 1, "-w", 20, host)
        with daemon.proving_mode(), closing(Conversation(lab)) as conversation:
            flows = echo_flows(lab, 8)
            for size in (0, 1, 63, 1452) * 40:  # more than once round each ring
                echo_round(flows, window=4, size=size)
            conversation.exchange(100)
        bypass = daemon.status()["bypass"]
        device = bypass["dpdk_device"]
        print(bypass, daemon.worker_stats())
        assert (bypass["queues"], device["exception"]) == (queues, exception)
        assert (device["link_up"], device["mac"]) == (True, nic.mac)
        assert device["counters"]["device_frames_in"] >= 160 * 32
