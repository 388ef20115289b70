"""Yodel nodes and NATS servers, each in a namespace of its own, on one bridge.

    with Cluster(servers=3) as cluster:
        one, two = cluster.node(), cluster.node({"cluster.rooms": "shared-*"})
        RespClient.connect(one.lab).ask("PUBLISH", "shared-news", "hello")

A node's clients are on its own loopback, so cutting it off parts it from NATS and not from them.
"""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from .closing import Closing
from .daemon import Daemon, Options
from .lab import INTERFACE, SERVER_SUBNET, Lab
from .namespace import Namespace
from .nats import NatsServer, leader_of, running_together
from .waiting import wait_until


def link_state(node: Daemon) -> str:
    return str(node.status()["cluster"]["state"])


def wait_for_link(*nodes: Daemon) -> None:
    wait_until(lambda: all(link_state(node) == "up" for node in nodes), "the link to NATS")


def cut_off(host: Namespace, but_for: Sequence[str] = ()) -> None:
    """Silently drops all that `host` exchanges with the bridge, but for those addresses."""
    spared = "".join(f"ip saddr {address} accept; ip daddr {address} accept; "
                     for address in but_for)
    chains = "".join(f"chain {hook} {{ type filter hook {hook} priority 0; {spared}"
                     f"{way} {INTERFACE} counter name dropped drop; }}\n"
                     for hook, way in (("input", "iifname"), ("output", "oifname")))
    host.run("nft", "--file", "-", input=f"table ip cut {{ counter dropped {{}}\n{chains}}}\n")


def let_back(host: Namespace) -> int:
    """Undoes cut_off(), and returns how many packets that dropped."""
    listing = json.loads(host.run("nft", "--json", "list", "counters").stdout)["nftables"]
    host.run("nft", "delete", "table", "ip", "cut")
    return sum(entry["counter"]["packets"] for entry in listing if "counter" in entry)


class Cluster(Closing):
    """Starts the NATS servers, with `config` added to each one's own. close() stops everything."""

    def __init__(self, servers: int = 1, config: str = "") -> None:
        self.nodes: list[Daemon] = []
        self.addresses: dict[Namespace, str] = {}
        with ExitStack() as self._owned:
            self._switch = self._owned.enter_context(Namespace())
            self._switch.ip("link add bridge0 up type bridge")
            self.servers = [NatsServer(*self.add_host(), name=f"nats{number}", config=config)
                            for number in range(1, servers + 1)]
            self.nats = self.servers[0]
            self._owned.enter_context(running_together(self.servers))
            self._owned = self._owned.pop_all()

    def close(self) -> None:
        self._owned.close()

    def add_host(self) -> tuple[Namespace, str]:
        """A new namespace on the bridge, and its address."""
        host = self._owned.enter_context(Namespace())
        number = len(self.addresses) + 1
        address = self.addresses[host] = SERVER_SUBNET.addresses(number)[0]
        self._switch.ip(f"link add port{number} up master bridge0 type veth "
                        f"peer name {INTERFACE} netns {host.id}")
        host.ip(f"address add {address}/24 dev {INTERFACE}", f"link set {INTERFACE} up")
        wait_until(lambda: "state forwarding" in self._switch.run(
            "ip", "-details", "link", "show", f"port{number}").stdout, "the bridge to forward")
        return host, address

    def node(self, options: Options | None = None, wait: bool = True, **daemon: Any) -> Daemon:
        """Starts a node, with Daemon's keywords. With `wait`, it returns once the link is up."""
        host, _ = self.add_host()
        lab = Lab(host, host, "lo", "127.0.0.1", "::1", "127.0.0.1", "::1")
        settings: Options = {
            "cluster.nats": " ".join(server.url for server in self.servers),
            "cluster.name": f"node{len(self.nodes) + 1}", "cluster.replicas": len(self.servers),
            **(options or {}),
        }
        node = self._owned.enter_context(Daemon(lab, options=settings, **daemon))
        self.nodes.append(node)
        if wait:
            wait_for_link(node)
        return node

    def leader(self, stream: str = "yodel") -> NatsServer:
        return leader_of(self.servers, stream)
