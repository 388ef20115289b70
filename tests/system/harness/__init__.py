"""Runs Yodel's real programs in private networks, for the system tests and the benchmarks.

    with veth_lab() as lab, Daemon(lab, mode="xdp") as daemon:
        with lab.client.connect((lab.ipv4, ECHO_UDP_PORT), socket.SOCK_DGRAM) as client:
            ...

Nothing here needs pytest; the fixtures are in ../conftest.py.
"""

from .build import program
from .daemon import BYPASS_MODES, CHAT_PORT, ECHO_TCP_PORT, ECHO_UDP_PORT, MODES, Daemon
from .datagram_client import DatagramClient
from .lab import Lab, RoutedLab, loopback_lab, routed_lab, veth_lab
from .line_client import LineClient
from .namespace import Namespace, Unavailable
from .streams import read_exactly, read_to_end
from .waiting import PATIENCE_S, wait_until

__all__ = [
    "BYPASS_MODES", "CHAT_PORT", "ECHO_TCP_PORT", "ECHO_UDP_PORT", "MODES", "PATIENCE_S", "Daemon",
    "DatagramClient", "Lab", "LineClient", "Namespace", "RoutedLab", "Unavailable", "loopback_lab",
    "program", "read_exactly", "read_to_end", "routed_lab", "veth_lab", "wait_until",
]
