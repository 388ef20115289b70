"""A veth lab whose server end only DPDK reads, as if it were a NIC bound to vfio-pci.

    client -- veth -- DPDK's af_packet driver -- yodeld -- exception interface -- server's kernel
"""

from collections.abc import Iterator
from contextlib import contextmanager

from .daemon import Daemon, Options
from .lab import Lab

EXCEPTION_INTERFACE = "yodel0"


def hide_from_kernel(lab: Lab, queues: int = 1) -> Options:
    """Takes the server's addresses away, and returns the options that give them to DPDK."""
    lab.server.sysctl(f"net.ipv6.conf.{lab.interface}.disable_ipv6", 1)
    lab.server.ip(f"address flush dev {lab.interface}", f"link set {lab.interface} arp off")
    # A wire has whole frames with finished checksums.
    lab.client.run("ethtool", "--offload", lab.interface, "tx", "off")
    # A busy kernel can be slow to bring the exception interface up. The client would drop its first
    # datagram after three unanswered questions for the server's MAC.
    for family in ("ipv4", "ipv6"):
        lab.client.sysctl(f"net.{family}.neigh.{lab.interface}.mcast_solicit", 30)
    # The kernel sees each frame too, after DPDK's socket. This stops it there.
    lab.server.run("nft", "--file", "-", input=f"""table netdev hidden {{
        chain inward {{
            type filter hook ingress device {lab.interface} priority 0; policy drop
        }}
    }}\n""")
    return {
        "bypass.interface": None,
        "dpdk.device": f"net_af_packet0,iface={lab.interface},qpairs={queues},framecnt=4096",
        "dpdk.address": f"{lab.ipv4}/24 {lab.ipv6}/64",
        "dpdk.exception": "tap",
    }


@contextmanager
def daemon_on_hidden_device(lab: Lab, workers: int = 1, queues: int = 1,
                            options: Options | None = None) -> Iterator[Daemon]:
    with Daemon(lab, "dpdk", workers, {**hide_from_kernel(lab, queues), **(options or {})}) as one:
        yield one
