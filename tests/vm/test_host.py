"""The doctor, `nic list` and placement, on a guest of their own that has two NUMA nodes."""

import json
import re
import socket
from collections.abc import Iterator

import pytest

from harness import ECHO_UDP_PORT, PATIENCE_S, Daemon, privilege, program, wait_until
from harness.doctor import Doctor

from .guest import E1000, VIRTIO, Guest, qemu

NODE = 1  # which has CPU 1, and the virtio NIC
TWO_NODES = [word for node in (0, 1) for word in (
    "-object", f"memory-backend-ram,id=ram{node},size=768M",
    "-numa", f"node,nodeid={node},cpus={node},memdev=ram{node}")]
HUGEPAGES = f"/sys/devices/system/node/node{NODE}/hugepages/hugepages-2048kB/nr_hugepages"


@pytest.fixture(scope="module")
def host() -> Iterator[Guest]:
    if not privilege.is_real_root():
        pytest.skip("needs root")
    plain_command = qemu.command
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(qemu, "command", lambda *arguments: [*plain_command(*arguments), *TWO_NODES])
        guest = Guest([VIRTIO, E1000])
    with guest:
        # QEMU's root bus has no node, and the kernel lets root correct that.
        guest.write_text(f"/sys/bus/pci/devices/{VIRTIO.pci}/numa_node", str(NODE))
        yield guest


@pytest.mark.dpdk
@pytest.mark.timeout(10 * PATIENCE_S)
def test_the_doctor_changes_nothing_and_its_commands_ready_a_nic_for_dpdk(host: Guest) -> None:
    host.write_text(HUGEPAGES, "0")
    doctor, modules = Doctor(host, VIRTIO.name), host.list_folder("/sys/module")
    assert doctor.report()["modes"]["dpdk-pci"]["failed"] == ["vfio", "hugepages"]
    assert host.run(program("yodelctl"), "doctor", "bonding", check=False).returncode == 1
    assert sorted(host.list_folder("/sys/module")) == sorted(modules)

    doctor.cure("vfio", "hugepages")
    options = {"dpdk.device": VIRTIO.pci, "server.workers": "auto"}
    with Daemon(host.lab(VIRTIO), options=options) as daemon:
        # DPDK's libraries have yet to be read into this guest, which takes long on a busy host.
        host.spawn(program("yodelctl"), "-s", daemon.control, "mode", "dpdk")
        wait_until(lambda: "switch" in daemon.log(), "the switch", timeout_s=5 * PATIENCE_S)
        nics = json.loads(host.run(program("yodelctl"), "--json", "nic", "list").stdout)["nics"]
        assert [(nic["device"], nic["interface"], nic["driver"], nic["numa_node"]) for nic in nics
                ] == [(VIRTIO.pci, None, "vfio-pci", NODE), (E1000.pci, E1000.name, "e1000", None)]
        assert len({nic["iommu_group"] for nic in nics} - {None}) == 2
        daemon.switch("uring")  # DPDK keeps some of its hugepages, and none is spare
        daemon.switch("dpdk")


def test_on_linux_6_1_the_table_of_drivers_stands_in(host: Guest) -> None:
    for nic, result in ((VIRTIO, "ok"), (E1000, "warning")):
        report = Doctor(host, nic.pci).checks()["native-xdp"]
        with Daemon(host.lab(nic)) as daemon:
            is_native = daemon.status()["bypass"]["xdp_attachment"] == "native"
        assert (report["result"], is_native) == (result, result == "ok")


def test_its_command_brings_interrupts_to_the_nics_node(host: Guest) -> None:
    host.run("sh", "-c", f"for irq in $(ls /sys/bus/pci/devices/{VIRTIO.pci}/msi_irqs); do "
             "echo 0 >/proc/irq/$irq/smp_affinity_list; done")
    Doctor(host, VIRTIO.name).cure("interrupts", result="warning")


def test_a_nic_in_a_bridge_cannot_go_to_dpdk(host: Guest) -> None:
    host.run("modprobe", "bridge")
    host.ip("link add span type bridge", f"link set {E1000.name} master span")
    assert "movable" in Doctor(host, E1000.name).report()["modes"]["dpdk-pci"]["failed"]
    host.ip("link delete span")


def test_it_refuses_a_bond(host: Guest) -> None:
    host.run("modprobe", "-a", "bonding", "veth")
    host.ip("link add pair type bond", "link add member master pair type veth")
    check = Doctor(host, "pair").checks()["bond"]
    assert (check["result"], check["command"]) == ("failed", "ip link set dev member nomaster")


def pages_by_node(host: Guest, daemon: Daemon) -> list[int]:
    """Of the daemon's large anonymous mappings: its pools, heaps, buffers and frames."""
    lines = [line for line in host.read_text(f"/proc/{daemon.pid}/numa_maps").splitlines()
             if "file=" not in line and "heap" not in line and "stack" not in line]
    return [sum(map(int, re.findall(rf" N{node}=(\d+)", "\n".join(lines)))) for node in (0, 1)]


def test_workers_and_their_memory_go_on_the_nics_node(host: Guest) -> None:
    with Daemon(host.lab(VIRTIO), "xdp", options={"server.workers": "auto"}) as daemon:
        status = daemon.status()
        assert (status["numa_node"], status["cpus"]) == (NODE, [1])
        assert "NUMA" not in daemon.log()
        far, near = pages_by_node(host, daemon)
        assert near > 2 * 6144 and far < near / 20


def test_frames_stay_near_the_nic_when_server_cpus_does_not(host: Guest) -> None:
    with Daemon(host.lab(VIRTIO), "xdp", options={"server.cpus": 0},
                wrapper=["taskset", "-c", 0]) as daemon:
        assert daemon.status()["cpus"] == [0]
        assert "CPU 0 is not on the NIC's NUMA node, 1" in daemon.log()
        assert pages_by_node(host, daemon)[NODE] >= 2 * 6144  # two queues of 24 MiB


def test_xdp_mode_busy_polls_where_sockets_cannot(host: Guest) -> None:
    def polled_packets() -> int:
        names, values = map(str.split, host.read_text("/proc/net/netstat").splitlines()[:2])
        return int(values[names.index("BusyPollRxPackets")])

    lab = host.lab(VIRTIO)
    host.write_text(f"/sys/class/net/{VIRTIO.name}/napi_defer_hard_irqs", "100")
    host.write_text(f"/sys/class/net/{VIRTIO.name}/gro_flush_timeout", "10000000")
    options = {"server.busy_poll": "50us", "server.poll": "busy"}
    with Daemon(lab, "xdp", options=options) as daemon, daemon.proving_mode():
        before = polled_packets()
        client = lab.client.connect((lab.ipv4, ECHO_UDP_PORT), socket.SOCK_DGRAM)
        for _ in range(100):
            client.send(b"ping")
            assert client.recv(10) == b"ping"
        status = daemon.status()
        assert status["bypass"]["busy_poll"] and polled_packets() > before
        assert status["busy_poll"] == ("does nothing for sockets" not in daemon.log())
