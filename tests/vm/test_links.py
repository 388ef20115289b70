"""VLANs, bonds and a NIC with native XDP, which the host's kernel may lack.

The guest is also the switch that tags the clients' frames:

    client -- vmxnet3 -- bridge -- VLAN -- uplink == trunk -- VLAN -- yodeld
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

import pytest

from harness import BYPASS_MODES, Daemon, Lab
from harness.lab import CLIENT_HOST, SERVER_HOST, Subnet
from harness.traffic import Conversation, await_kernel_share, echo_flows, echo_round
from marks import in_modes

from .guest import E1000, VIRTIO, VMXNET3, Guest
from .support import ping

SUBNET = Subnet("198.19.7.", "2001:db8:707::")


@pytest.fixture(scope="module", autouse=True)
def modules(session_guest: Guest) -> None:
    session_guest.run("modprobe", "-a", "8021q", "bridge", "veth")
    session_guest.run("modprobe", "bonding", "max_bonds=0")


@contextmanager
def vlan_lab(guest: Guest, uplink: str, trunk: str) -> Iterator[Lab]:
    """The server's addresses are on VLAN 7 of `trunk`, which must be wired to `uplink`."""
    ipv4, ipv6 = SUBNET.addresses(SERVER_HOST)
    client_ipv4, client_ipv6 = SUBNET.addresses(CLIENT_HOST)
    with ExitStack() as undo:
        guest.ip("link add switch type bridge", f"link set {VMXNET3} master switch",
                 f"link add link {uplink} name tagger up master switch type vlan id 7",
                 "link set switch arp off up",
                 f"link add link {trunk} name served up type vlan id 7",
                 f"address add {ipv4}/24 dev served", f"address add {ipv6}/64 dev served nodad")
        undo.callback(guest.ip, "link delete served", "link delete tagger", "link delete switch")
        # While an address is tentative, a flow would take the tap's other one, which is on no VLAN.
        for address, flags in ((f"{client_ipv4}/24", ""), (f"{client_ipv6}/64", "nodad")):
            guest.outside.ip(f"address add {address} dev {VMXNET3} {flags}")
            undo.callback(guest.outside.ip, f"address delete {address} dev {VMXNET3}")
        undo.callback(guest.outside.ip, f"neighbour flush dev {VMXNET3}")
        ping(guest.outside, ipv4, ipv6)  # new links take a moment, and no echo is sent twice
        yield replace(guest.lab(VMXNET3), interface=trunk, ipv4=ipv4, ipv6=ipv6,
                      client_ipv4=client_ipv4, client_ipv6=client_ipv6)


@pytest.fixture
def veth_vlan(guest: Guest) -> Iterator[Lab]:
    guest.ip("link add trunk up type veth peer name uplink", "link set uplink up")
    try:
        with vlan_lab(guest, "uplink", "trunk") as lab:
            yield lab
    finally:
        guest.ip("link delete trunk")


def keep_tags_in_frames(guest: Guest) -> None:
    """On a veth, it is the sender that leaves a tag out."""
    guest.run("sh", "-c", "ethtool -K uplink txvlan off && ethtool -K trunk rxvlan off")


def assert_no_flow_misses(lab: Lab) -> None:
    flows = echo_flows(lab, 16)
    await_kernel_share(lab, flows[:2], 0, 0)  # once the kernel knows its neighbours
    before = lab.server.udp_counters()
    echo_round(flows)
    echo_round(flows[:2], size=1500 - 48)
    with closing(Conversation(lab)) as conversation:
        conversation.exchange(10)
    assert lab.server.udp_counters() == before


@in_modes(*BYPASS_MODES)
def test_a_vlan_takes_the_bypass(guest: Guest, veth_vlan: Lab, mode: str) -> None:
    keep_tags_in_frames(guest)
    with Daemon(veth_vlan, mode) as daemon:
        assert_no_flow_misses(veth_vlan)
        assert daemon.status()["bypass"]["missed"] == 0
        assert "rxvlan" not in daemon.log()


def test_stripped_tags_take_the_sockets_until_the_warning_is_heeded(guest: Guest,
                                                                    veth_vlan: Lab) -> None:
    with Daemon(veth_vlan, "xdp") as daemon:
        assert "run 'ethtool -K trunk rxvlan off'" in daemon.log()
        await_kernel_share(veth_vlan, echo_flows(veth_vlan, 2), 2, 2)
        keep_tags_in_frames(guest)
        assert_no_flow_misses(veth_vlan)


@pytest.mark.dpdk
def test_a_vlan_follows_a_pci_device_to_dpdk(guest: Guest) -> None:
    guest.outside.ip("link add cable up type bridge",
                     *(f"link set {nic} master cable" for nic in (E1000, VIRTIO)))
    try:
        with (vlan_lab(guest, E1000.name, VIRTIO.name) as lab,
              Daemon(lab, "dpdk", VIRTIO.queues, {"dpdk.device": VIRTIO.pci})):
            assert guest.driver_of(VIRTIO) == "vfio-pci"
            assert_no_flow_misses(lab)
    finally:
        guest.outside.ip("link delete cable")


def test_the_frames_on_a_nic_outlast_a_rise_of_its_mtu(guest: Guest) -> None:
    """A zero-copy driver would have no other buffers."""
    def set_mtu(mtu: int) -> None:
        for side in (guest, guest.outside):
            side.ip(f"link set {VIRTIO.name} mtu {mtu}")

    with Daemon(guest.lab(VIRTIO), "xdp", VIRTIO.queues) as daemon:
        try:
            set_mtu(3000)
            await_kernel_share(daemon.lab, echo_flows(daemon.lab, 2), 0, 0, size=2900)
        finally:
            set_mtu(1500)


def test_a_bond_is_named_as_the_cause_and_the_sockets_serve(guest: Guest) -> None:
    guest.ip("link add trunk up type bond", "link add member master trunk type veth peer uplink",
             "link set uplink up")
    try:
        with (vlan_lab(guest, "uplink", "trunk") as lab,
              Daemon(lab, "xdp", options={"server.fallback": "yes"}) as daemon):
            assert "trunk: AF_XDP cannot receive from a bond; use an interface" in daemon.log()
            assert daemon.status()["mode"] == "uring"
            echo_round(echo_flows(lab, 2))
    finally:
        guest.ip("link delete trunk", "link delete member")
