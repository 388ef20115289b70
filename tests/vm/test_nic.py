"""Taking a NIC and giving it back when things go wrong, or could. The tour has the plain case."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pytest

from harness import wait_until
from harness.build import program
from harness.traffic import Conversation

from .guest import E1000, VIRTIO, Guest, Nic
from .support import NicDaemon, identity, link, ping

RECORD = f"/run/yodel-nic/{VIRTIO.pci}.json"

pytestmark = pytest.mark.dpdk


@pytest.fixture(scope="module", autouse=True)
def modules(session_guest: Guest) -> None:
    session_guest.run("modprobe", "-a", "vfio-pci", "vfio_iommu_type1", "8021q", "macvlan")


@pytest.fixture(autouse=True)
def nothing_is_left_behind(guest: Guest) -> Iterator[None]:
    def describe(nic: Nic) -> object:
        override = guest.read_text(f"/sys/bus/pci/devices/{nic.pci}/driver_override")
        return guest.driver_of(nic), override, identity(guest, nic)

    before = describe(VIRTIO), describe(E1000)
    yield
    assert (describe(VIRTIO), describe(E1000)) == before
    assert not [name for name in guest.list_folder("/run/yodel-nic") if name.endswith(".json")]


@contextmanager
def changed(guest: Guest, commands: list[str], undo: str) -> Iterator[None]:
    guest.ip(*commands)
    try:
        yield
    finally:
        guest.ip(undo)


def refusal(daemon: NicDaemon, *words: str) -> str:
    """The error of a command that must fail, and leave the mode as it was."""
    result = daemon.ctl(*words, check=False)
    assert (result.returncode, daemon.status()["mode"]) == (1, daemon.mode), result
    return result.stderr


def kill_helper(daemon: NicDaemon) -> None:
    guest = daemon.guest
    helper, _ = guest.read_text(f"/proc/{daemon.pid}/task/{daemon.pid}/children").split()
    assert guest.read_text(f"/proc/{helper}/comm") == "yodel-nic\n"
    guest.run("sh", "-c", f"kill -9 {helper}")
    wait_until(lambda: ") Z " in guest.read_text(f"/proc/{helper}/stat"), "the helper to die")


def test_two_nics_are_refused(guest: Guest) -> None:
    with NicDaemon(guest, VIRTIO, options={"dpdk.device": E1000.pci}) as daemon:
        assert (f"must name one NIC, but virtio is {VIRTIO.pci}, not {E1000.pci}"
                in refusal(daemon, "mode", "dpdk"))


def test_a_vlan_with_the_default_route_is_on_trial(guest: Guest) -> None:
    vlan = ["link add link virtio name virtio.7 up type vlan id 7 egress-qos-map 1:5",
            "address add 198.18.7.1/24 dev virtio.7", "route add default via 198.18.7.2"]

    def describe_vlan() -> object:
        found, = json.loads(guest.run("ip", "-d", "-json", "link", "show", "virtio.7").stdout)
        return found["link"], found["linkinfo"], guest.ip("route show dev virtio.7")

    with (changed(guest, vlan, "link delete virtio.7"),
          NicDaemon(guest, VIRTIO, "xdp", {"dpdk.confirm": "4s"}) as daemon):
        before = describe_vlan()
        assert "carries a default route through virtio.7" in refusal(daemon, "mode", "dpdk")

        said = daemon.ctl("mode", "dpdk", "--force").stdout
        assert "to dpdk; traffic paused for" in said and "'yodelctl mode confirm' within" in said
        wait_until(lambda: bool(daemon.status()["mode"] == "xdp"), "the switch to be undone")
        assert (guest.driver_of(VIRTIO), describe_vlan()) == ("virtio-pci", before)
        assert "no switch to confirm" in refusal(daemon, "mode", "confirm")

        # Together, since a loaded guest could take all that time to start yodelctl.
        calls = [{"jsonrpc": "2.0", "id": 1, "method": "mode", "params": params}
                 for params in (["dpdk", True], ["confirm"])]
        with guest.connect(daemon.control) as control, control.makefile("rw") as lines:
            print(*map(json.dumps, calls), sep="\n", file=lines, flush=True)
            forced, confirmed = (json.loads(lines.readline())["result"] for _ in calls)
        assert forced["revert_seconds"] and not confirmed["revert_seconds"]
        guest.run("sleep", "5")
        assert (guest.driver_of(VIRTIO), describe_vlan()) == ("vfio-pci", before)


def test_starting_on_the_default_route_needs_force(guest: Guest) -> None:
    route = f"default via {guest.lab(VIRTIO).client_ipv6}"
    with changed(guest, [f"route add {route}"], f"route delete {route}"):
        assert "set dpdk.force" in NicDaemon(guest, VIRTIO, "dpdk").run_to_failure().stderr
        with NicDaemon(guest, VIRTIO, "dpdk", {"dpdk.force": "yes"}) as daemon:
            assert daemon.status()["revert_seconds"] is None
            assert route in guest.run("ip", "-6", "route").stdout


def test_a_member_of_a_bond_is_refused(guest: Guest) -> None:
    bond = ["link add link virtio name virtio.7 type vlan id 7", "link add bond7 up type bond",
            "link set virtio.7 master bond7", "route add default dev bond7"]
    guest.run("modprobe", "bonding", "max_bonds=0")
    with changed(guest, bond, "link delete bond7\nlink delete virtio.7"):
        with NicDaemon(guest, VIRTIO) as daemon:
            error = refusal(daemon, "mode", "dpdk", "--force")
    assert "default route through bond7" in error and "belongs to the bond bond7" in error


def test_a_failure_either_way_is_rolled_back(guest: Guest) -> None:
    before = identity(guest, E1000)
    with (NicDaemon(guest, E1000, "xdp") as daemon,
          closing(Conversation(daemon.lab)) as conversation):
        stand_in = "yodel000000020"
        with changed(guest, [f"tuntap add {stand_in} mode tap"], f"link delete {stand_in}"):
            assert f"called {stand_in} already" in refusal(daemon, "mode", "dpdk")
        assert (guest.driver_of(E1000), identity(guest, E1000)) == ("e1000", before)
        assert "xdp" in link(guest, E1000)
        conversation.exchange()

        daemon.switch("dpdk")
        guest.run("busybox", "rmmod", "e1000")
        try:
            assert "run 'modprobe e1000'" in refusal(daemon, "mode", "uring")
        finally:
            guest.run("modprobe", "e1000")
        assert (guest.driver_of(E1000), identity(guest, E1000)) == ("vfio-pci", before)
        conversation.exchange()
        daemon.switch("uring")
        conversation.exchange()


def test_changes_made_in_dpdk_mode_go_back_with_the_nic(guest: Guest) -> None:
    with NicDaemon(guest, VIRTIO, "dpdk") as daemon:
        with changed(guest, ["link add box link virtio type macvlan"], "link delete box"):
            assert "the macvlan box stands on virtio" in refusal(daemon, "mode", "uring")
        address = "203.0.113.1/28 dev virtio"
        with changed(guest, [f"address add {address}"], f"address delete {address}"):
            during = identity(guest, VIRTIO)
            daemon.switch("uring")
            assert identity(guest, VIRTIO) == during


def test_a_daemon_that_has_lost_its_helper_keeps_the_nic_and_returns_it(guest: Guest) -> None:
    with NicDaemon(guest, VIRTIO, "dpdk") as daemon:
        kill_helper(daemon)
        assert f"in use by the yodeld with pid {daemon.pid}" in refusal(daemon, "nic", "release")
        daemon.switch("uring")
        assert "root helper" in refusal(daemon, "mode", "dpdk")


def test_when_both_die_the_record_brings_the_nic_back(guest: Guest) -> None:
    before, lab = identity(guest, VIRTIO), guest.lab(VIRTIO)
    with NicDaemon(guest, VIRTIO, "dpdk") as daemon:
        kill_helper(daemon)
        daemon.kill()
        assert json.loads(guest.read_text(RECORD))["driver"] == "virtio-pci"
        assert guest.driver_of(VIRTIO) == "vfio-pci"

        daemon.start()
        assert "an earlier yodeld left a NIC with DPDK: gave" in daemon.log()
        assert identity(guest, VIRTIO) == before
        kill_helper(daemon)
        daemon.kill()

    release = (program("yodelctl"), "nic", "release")
    assert guest.run(*release).stdout == f"gave {VIRTIO.pci} back to virtio-pci, as virtio\n"
    ping(lab.client, lab.ipv4, lab.ipv6)
    assert guest.run(*release).stdout == "there is no NIC to give back\n"
