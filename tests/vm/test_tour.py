"""One NIC goes to DPDK and comes back, by a switch or by a crash, and its users notice nothing."""

from collections.abc import Iterator
from contextlib import closing

import pytest

from harness import wait_until
from harness.traffic import Conversation, echo_flows, echo_round, repeating

from .guest import E1000, VIRTIO, Guest, Nic
from .support import NicDaemon, identity, link, ping

# From uring and back to it, once in each of the six directions.
TOUR = ("xdp", "dpdk", "uring", "dpdk", "xdp", "uring")
XDP_IN_DRIVER = 1

pytestmark = pytest.mark.dpdk


@pytest.fixture(params=[VIRTIO, E1000], ids=str)
def nic(request: pytest.FixtureRequest, guest: Guest) -> Iterator[Nic]:
    """Set up by hand in every way, since a driver that is bound afresh knows only its defaults."""
    device: Nic = request.param
    lab, dev = guest.lab(device), f"dev {device.name}"
    extras = (f"address add 203.0.113.1/28 {dev}", f"address add 2001:db8:a::1/80 {dev} nodad",
              f"route add 192.0.2.0/24 via {lab.client_ipv4} {dev} metric 7",
              f"route add 2001:db8:b::/48 via {lab.client_ipv6} {dev} table 9")

    def set_link(mac: str, mtu: int) -> None:
        """While it is down, so that the link-local address follows the MAC address."""
        guest.ip(f"link set {dev} down", f"link set {dev} address {mac} mtu {mtu}",
                 f"link set {dev} up", f"address replace {lab.ipv6}/64 {dev} nodad")
        lab.client.ip(f"link set {dev} mtu {mtu}")
        wait_until(lambda: "local fe80::" in guest.ip(f"route show table all {dev}"), "the link")
        ping(lab.client, lab.ipv4, lab.ipv6)

    set_link("02:00:00:00:aa:01", 1400)
    guest.ip(*extras)
    yield device
    guest.ip(*(extra.replace(" add ", " delete ") for extra in extras))
    set_link(device.mac, 1500)


def assert_kernel_is_reachable(guest: Guest, nic: Nic) -> None:
    """By ARP, neighbour discovery and ping, whichever side begins."""
    lab = guest.lab(nic)
    ping(lab.client, lab.ipv4, lab.ipv6)
    ping(guest, lab.client_ipv4, lab.client_ipv6)


def assert_path_serves(daemon: NicDaemon) -> None:
    guest, nic = daemon.guest, daemon.nic
    arrivals = guest.udp_arrivals()
    with daemon.proving_mode():
        echoed = echo_round(echo_flows(daemon.lab, 16))
    assert daemon.mode != "uring" or guest.udp_arrivals() - arrivals >= echoed
    has_device = "device" in guest.list_folder(f"/sys/class/net/{nic.name}")
    assert has_device == (daemon.mode != "dpdk")
    if has_device:
        is_native = link(guest, nic)["xdp"]["mode"] == XDP_IN_DRIVER
        assert is_native or nic != VIRTIO


def test_a_tour_of_the_modes_loses_nothing(guest: Guest, nic: Nic) -> None:
    before = identity(guest, nic)
    with NicDaemon(guest, nic) as daemon, closing(Conversation(daemon.lab)) as conversation:
        with repeating(lambda: conversation.exchange(3), pause_s=0.05) as messages:
            for mode in TOUR:
                daemon.switch(mode)
                rounds = len(messages)
                wait_until(lambda: len(messages) > rounds + 1, "the conversation to go on")
                assert_path_serves(daemon)
                assert identity(guest, nic) == before
                if mode == "dpdk":
                    assert_kernel_is_reachable(guest, nic)
        stats = daemon.stats()
        assert (stats["messages_published"], stats["sessions_closed"]) == (sum(messages), 0)
    assert identity(guest, nic) == before


def test_a_crash_in_dpdk_mode_gives_the_nic_back(guest: Guest, nic: Nic) -> None:
    before, driver = identity(guest, nic), guest.driver_of(nic)
    with NicDaemon(guest, nic, "dpdk") as daemon:
        assert_kernel_is_reachable(guest, nic)
        assert_path_serves(daemon)

        daemon.kill()
        wait_until(lambda: "back to the kernel" in daemon.log(), "the helper", guest.patience_s)
        assert_kernel_is_reachable(guest, nic)
        assert guest.driver_of(nic) == driver
        assert identity(guest, nic) == before
        assert "xdp" not in link(guest, nic)

        daemon.start()
        assert_kernel_is_reachable(guest, nic)
        assert_path_serves(daemon)
    assert (guest.driver_of(nic), identity(guest, nic)) == (driver, before)
