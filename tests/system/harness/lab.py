"""Small networks with a server's side and a client's side, on the documentation prefixes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from .namespace import Namespace
from .waiting import wait_until

INTERFACE = "eth0"
_DISCARD_PORT = 9
SERVER_HOST, CLIENT_HOST, ROUTER_HOST = 1, 2, 254


@dataclass(frozen=True)
class Subnet:
    ipv4_prefix: str
    ipv6_prefix: str

    def addresses(self, host: int) -> tuple[str, str]:
        return f"{self.ipv4_prefix}{host}", f"{self.ipv6_prefix}{host}"


SERVER_SUBNET = Subnet("192.0.2.", "2001:db8:1::")
CLIENT_SUBNET = Subnet("198.51.100.", "2001:db8:2::")


@dataclass(frozen=True)
class Lab:
    server: Namespace
    client: Namespace
    interface: str  # its name on both sides
    ipv4: str  # the server's addresses
    ipv6: str
    client_ipv4: str
    client_ipv6: str

    def xdp_drops(self) -> int:
        """What an XDP program has dropped on the server's veth, by its driver's own count."""
        lines = self.server.run("ethtool", "--statistics", self.interface).stdout.splitlines()
        return sum(int(line.split()[-1]) for line in lines if "_xdp_drops:" in line)


@dataclass(frozen=True)
class RoutedLab(Lab):
    router: Namespace

    def set_loss(self, percent: float) -> None:
        """Has the router drop this share of packets each way, at random, and count afresh."""
        rules = "\n".join(
            f"oifname {way} numgen random mod 10000 offset 1 <= {round(percent * 100)} "
            f"counter name dropped_{way} drop\n oifname {way} counter name passed_{way}"
            for way in ("to_server", "to_client"))
        self.router.run("nft", "--file", "-", input=f"""
            flush ruleset
            table inet lab {{
                counter dropped_to_server {{}}
                counter dropped_to_client {{}}
                counter passed_to_server {{}}
                counter passed_to_client {{}}
                chain loss {{
                    type filter hook forward priority 0
                    {rules}
                }}
            }}\n""")

    def router_counters(self) -> dict[str, int]:
        """Packets dropped_to_server, dropped_to_client, passed_to_server and passed_to_client."""
        listing = json.loads(self.router.run("nft", "--json", "list", "counters").stdout)
        counters = (entry["counter"] for entry in listing["nftables"] if "counter" in entry)
        return {counter["name"]: counter["packets"] for counter in counters}


@dataclass(frozen=True)
class _End:
    """One end of a veth pair."""
    namespace: Namespace
    name: str
    addresses: tuple[str, str]

    def bring_up(self) -> None:
        # Until a link-local address has passed this check, a router cannot ask for a neighbour.
        self.namespace.sysctl(f"net.ipv6.conf.{self.name}.accept_dad", 0)
        self.namespace.ip(f"address add {self.addresses[0]}/24 dev {self.name}",
                          f"address add {self.addresses[1]}/64 dev {self.name} nodad",
                          f"link set {self.name} up")

    def is_ready(self) -> bool:
        state = self.namespace.ip(f"address show {self.name}")
        return "state UP" in state and "fe80::" in state and "tentative" not in state


def _wire(near: _End, far: _End, queues: int) -> None:
    size = f"numrxqueues {queues} numtxqueues {queues}"
    near.namespace.ip(f"link add {near.name} {size} type veth "
                      f"peer name {far.name} {size} netns {far.namespace.id}")
    near.bring_up()
    far.bring_up()
    wait_until(lambda: near.is_ready() and far.is_ready(), "the veth pair to come up")
    # A refused connection makes them neighbours, or a bypass's first reply may take a socket.
    for address in near.addresses:
        with suppress(ConnectionRefusedError):
            far.namespace.connect((address, _DISCARD_PORT))


def _wire_to_router(host: Namespace, subnet: Subnet, number: int, router: Namespace,
                    router_interface: str, queues: int) -> None:
    gateways = subnet.addresses(ROUTER_HOST)
    _wire(_End(host, INTERFACE, subnet.addresses(number)),
          _End(router, router_interface, gateways), queues)
    host.ip(*(f"route add default via {gateway}" for gateway in gateways))
    # With these offloads a train of packets crosses the router as one, and is dropped as one.
    host.run("ethtool", "--offload", INTERFACE, "tso", "off", "tx-udp-segmentation", "off")


@contextmanager
def loopback_lab() -> Iterator[Lab]:
    """One namespace, which is both sides."""
    with Namespace() as host:
        yield Lab(host, host, "lo", "127.0.0.1", "::1", "127.0.0.1", "::1")


def add_veth(lab: Lab, queues: int = 1) -> None:
    """Joins its two sides. A test that has deleted the pair of a veth_lab() makes it again so."""
    _wire(_End(lab.server, INTERFACE, (lab.ipv4, lab.ipv6)),
          _End(lab.client, INTERFACE, (lab.client_ipv4, lab.client_ipv6)), queues)


@contextmanager
def veth_lab(queues: int = 1) -> Iterator[Lab]:
    """client -- server"""
    with Namespace() as server, Namespace() as client:
        lab = Lab(server, client, INTERFACE, *SERVER_SUBNET.addresses(SERVER_HOST),
                  *SERVER_SUBNET.addresses(CLIENT_HOST))
        add_veth(lab, queues)
        yield lab


@contextmanager
def routed_lab(loss_percent: float = 0, queues: int = 1) -> Iterator[RoutedLab]:
    """client -- router -- server. Only a router can drop what a bypass receives and sends."""
    with Namespace() as server, Namespace() as router, Namespace() as client:
        router.sysctl("net.ipv4.ip_forward", 1)
        router.sysctl("net.ipv6.conf.all.forwarding", 1)
        _wire_to_router(server, SERVER_SUBNET, SERVER_HOST, router, "to_server", queues)
        _wire_to_router(client, CLIENT_SUBNET, CLIENT_HOST, router, "to_client", queues)
        lab = RoutedLab(server, client, INTERFACE, *SERVER_SUBNET.addresses(SERVER_HOST),
                        *CLIENT_SUBNET.addresses(CLIENT_HOST), router)
        lab.set_loss(loss_percent)
        yield lab
