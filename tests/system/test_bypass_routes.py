"""A bypass follows the kernel's addresses, routes and neighbours while it serves."""

import socket
from collections.abc import Sequence

from harness import BYPASS_MODES, ECHO_UDP_PORT, Daemon, Lab, routed_lab, wait_until
from harness.traffic import echo_flows, echo_round
from marks import in_modes

pytestmark = in_modes(*BYPASS_MODES)


def await_kernel_share(lab: Lab, flows: Sequence[socket.socket], received: int, sent: int,
                       size: int = 64) -> None:
    """Waits for a round of echoes in which the kernel handles just so many datagrams."""
    def has_that_share() -> bool:
        before = lab.server.udp_counters()
        echo_round(flows, size=size)
        rise = lab.server.udp_counters() - before
        return (rise["InDatagrams"], rise["OutDatagrams"]) == (received, sent)

    wait_until(has_that_share, f"the kernel to receive {received} and send {sent}")


def test_no_flow_from_behind_a_router_misses_four_queues_on_two_workers(mode: str) -> None:
    with routed_lab(queues=4) as lab, Daemon(lab, mode, workers=2) as daemon:
        echo_round(echo_flows(lab, 100))
        assert sum(lab.server.udp_counters().values()) == 0
        assert all(worker["bypass_frames_out"] for worker in daemon.worker_stats())


def test_a_new_address_and_new_mtus_apply_with_no_switch(veth: Lab, mode: str) -> None:
    with Daemon(veth, mode, options={"listen.echo": f"udp://0.0.0.0:{ECHO_UDP_PORT}"}):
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


def test_a_gateway_that_changes_its_mac_unannounced_is_found_again(mode: str) -> None:
    mac = "02:00:00:00:00:99"
    with routed_lab() as lab, Daemon(lab, mode):
        for key, value in (("delay_first_probe_time", 0), ("retrans_time_ms", 50)):
            lab.server.sysctl(f"net.ipv4.neigh.{lab.interface}.{key}", value)
        own = lab.server.run("cat", f"/sys/class/net/{lab.interface}/address").stdout.strip()
        # Or the router would ask for the server, and so announce itself.
        lab.router.ip(f"link set to_server address {mac}",
                      f"neigh replace {lab.ipv4} lladdr {own} dev to_server nud permanent")
        lab.server.ip(f"neigh change 192.0.2.254 dev {lab.interface} nud stale")
        flow, = echo_flows(lab, 1)
        flow.settimeout(0.1)

        def is_answered() -> bool:
            flow.send(b"hello")
            try:
                return flow.recv(8) == b"hello"
            except TimeoutError:
                return False

        wait_until(is_answered, "an answer by the gateway's new MAC")
        assert mac in lab.server.ip("neigh show 192.0.2.254")
