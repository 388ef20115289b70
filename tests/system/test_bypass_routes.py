"""A bypass follows the kernel's addresses, routes and neighbours while it serves."""

import signal
import socket
from contextlib import suppress

import pytest

from harness import (BYPASS_MODES, CHAT_PORT, ECHO_UDP_PORT, Daemon, DatagramClient, Lab,
                     routed_lab, wait_until)
from harness.lab import ROUTER_HOST, SERVER_SUBNET
from harness.traffic import await_kernel_share, echo_flows, echo_round, repeating
from marks import in_modes

pytestmark = in_modes(*BYPASS_MODES)

ANY_IPV4 = {"listen.echo": f"udp://0.0.0.0:{ECHO_UDP_PORT}"}
GATEWAYS = SERVER_SUBNET.addresses(ROUTER_HOST)
NEW_MAC = "02:00:00:00:00:99"


@pytest.mark.threads
def test_no_flow_from_behind_a_router_misses_four_queues_on_two_workers(mode: str) -> None:
    with routed_lab(queues=4) as lab, Daemon(lab, mode, workers=2) as daemon:
        echo_round(echo_flows(lab, 100))
        assert sum(lab.server.udp_counters().values()) == 0
        assert all(worker["bypass_frames_out"] for worker in daemon.worker_stats())


@pytest.mark.threads
def test_no_echo_misses_the_bypass_while_the_tables_keep_changing(mode: str) -> None:
    with routed_lab(queues=4) as lab, Daemon(lab, mode, workers=2, options=ANY_IPV4):
        flows = echo_flows(lab, 32)[::2]
        with repeating(lambda: echo_round(flows), pause_s=0.001) as echoes:
            for verb in ["add", "delete"] * 20:
                lab.server.ip(f"route {verb} {lab.client_ipv4} via {GATEWAYS[0]}",
                              f"address {verb} 192.0.2.77/24 dev {lab.interface}")
        assert echoes and sum(lab.server.udp_counters().values()) == 0


def test_a_new_address_and_new_mtus_apply_with_no_switch(veth: Lab, mode: str) -> None:
    with Daemon(veth, mode, options=ANY_IPV4):
        veth.server.ip(f"address add 192.0.2.77/24 dev {veth.interface}")
        flows = [veth.client.connect(("192.0.2.77", ECHO_UDP_PORT), socket.SOCK_DGRAM)]
        await_kernel_share(veth, flows, 0, 0, size=1000)
        veth.server.ip(f"route add {veth.client_ipv4} dev {veth.interface} mtu 900")
        await_kernel_share(veth, flows, 0, 1, size=873)
        await_kernel_share(veth, flows, 0, 0, size=872)


def test_a_forgotten_neighbour_and_an_opaque_rule_take_the_socket(veth: Lab, mode: str) -> None:
    with Daemon(veth, mode) as daemon:
        flows = echo_flows(veth, 2)
        veth.server.ip("rule add sport 9001 lookup main")
        await_kernel_share(veth, flows, 0, 1)
        assert daemon.stats()["bypass_unrouted"] > 0
        veth.server.ip("rule del sport 9001 lookup main", f"neigh flush dev {veth.interface}")
        await_kernel_share(veth, flows, 0, 0)


def test_the_interface_changes_its_mac_and_mtu_with_no_switch(veth: Lab, mode: str) -> None:
    veth.server.ip(f"link set {veth.interface} mtu 1300")
    with Daemon(veth, mode):
        veth.server.ip(f"link set {veth.interface} address {NEW_MAC} mtu 1500")
        veth.client.ip(f"neigh flush dev {veth.interface}")
        await_kernel_share(veth, echo_flows(veth, 2), 0, 0, size=1450)
        wire = veth.client.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(0x800))
        echo_round(echo_flows(veth, 1))
        assert wire.recv(128)[6:12].hex(":") == NEW_MAC


def test_a_route_by_another_interface_takes_the_socket(veth: Lab, mode: str) -> None:
    veth.server.ip(f"link add side up type veth peer name side netns {veth.client.id}")
    veth.client.ip("link set side up")
    for host, interface in ((veth.server, veth.interface), (veth.client, "side")):
        host.sysctl("net.ipv4.conf.all.rp_filter", 0)
        host.sysctl(f"net.ipv4.conf.{interface}.rp_filter", 0)
    with Daemon(veth, mode):
        flows = echo_flows(veth, 1)
        veth.server.ip(f"route add {veth.client_ipv4} dev side")
        await_kernel_share(veth, flows, 0, 1)
        veth.server.ip("link delete side")
        await_kernel_share(veth, flows, 0, 0)


def test_a_multipath_route_is_followed_by_the_gateway_that_is_there(mode: str) -> None:
    with routed_lab() as lab:
        for absent, present in zip(SERVER_SUBNET.addresses(253), GATEWAYS):
            lab.server.ip(f"route replace default nexthop via {absent} nexthop via {present}")
        with Daemon(lab, mode):
            echo_round(echo_flows(lab, 2))
            assert sum(lab.server.udp_counters().values()) == 0


def test_the_mtu_that_a_router_reports_is_learnt(mode: str) -> None:
    def is_answered(flow: socket.socket) -> bool:
        flow.send(bytes(1400))
        with suppress(TimeoutError):
            return flow.recv(1500) == bytes(1400)
        return False

    with routed_lab() as lab, Daemon(lab, mode) as daemon:
        lab.router.ip(*(f"route add {client} dev to_client mtu lock 1300"
                        for client in (lab.client_ipv4, lab.client_ipv6)))
        for flow in echo_flows(lab, 2):
            flow.settimeout(0.1)
            wait_until(lambda: is_answered(flow), "an answer in fragments")
        assert daemon.stats()["bypass_detours"] >= 2
        await_kernel_share(lab, echo_flows(lab, 2), 0, 0, size=1300 - 48)


def test_a_change_is_noticed_although_its_event_was_lost(veth: Lab, mode: str) -> None:
    veth.server.ip("link add other type veth")
    with Daemon(veth, mode, options=ANY_IPV4) as daemon:
        daemon.process.send_signal(signal.SIGSTOP)
        veth.server.ip(*(f"neigh replace 203.0.113.1 dev other lladdr 02:00:00:00:00:0{n % 2}"
                         for n in range(5000)),
                       f"address add 192.0.2.77/24 dev {veth.interface}")
        daemon.process.send_signal(signal.SIGCONT)
        heading, *rows = map(str.split,
                             veth.server.read_text("/proc/thread-self/net/netlink").splitlines())
        assert any(int(row[heading.index("Drops")]) for row in rows)
        flow = veth.client.connect(("192.0.2.77", ECHO_UDP_PORT), socket.SOCK_DGRAM)
        await_kernel_share(veth, [flow], 0, 0)


def test_a_silent_member_is_reached_after_its_gateway_changes_mac_unannounced(mode: str) -> None:
    with (routed_lab() as lab, Daemon(lab, mode),
          DatagramClient.connect(lab, "listener", "news") as member):
        speaker = lab.server.connect((lab.ipv4, CHAT_PORT))
        for key, value in (("delay_first_probe_time", 0), ("retrans_time_ms", 50)):
            lab.server.sysctl(f"net.ipv4.neigh.{lab.interface}.{key}", value)
        own = lab.server.read_text(f"/sys/class/net/{lab.interface}/address").strip()
        # Or the router would ask for the server, and so announce itself.
        lab.router.ip(f"link set to_server address {NEW_MAC}",
                      f"neigh replace {lab.ipv4} lladdr {own} dev to_server nud permanent")
        lab.server.ip(f"neigh change {GATEWAYS[0]} dev {lab.interface} nud stale")
        speaker.sendall(b"/join news\nhello\n")
        assert member.read_data(1) == [b"hello"]
        assert NEW_MAC in lab.server.ip(f"neigh show {GATEWAYS[0]}")
