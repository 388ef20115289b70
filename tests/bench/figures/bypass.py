"""The table `bypass`: loads in raw frames, on AF_XDP and memif, which a socket cannot match."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness import Lab, build, loopback_lab, veth_lab, wait_until
from harness.lab import INTERFACE
from harness.testpmd import MEMIF_SERVER_IPV4, memif_server, start_testpmd

from .generator import P50, RATE, Generator
from .model import SERVER_CPU, Effort, Reading, Row, RunFailed, Server, Table, Target, Trial
from .servers import EPOLL, PEER_PORT, PINNED, SPINNING_EPOLL, YODEL_PORTS, Peer, Yodel

# Each lab has a /run of its own.
MEMIF_SOCKET = Path("/run/memif.sock")
# Ethernet, IPv4 and UDP; a DATA packet's header; a MESSAGE frame's.
FRAME_HEAD_BYTES, CHAT_HEAD_BYTES = 42, 28 + 3
CHAT_DATAGRAM_BYTES = CHAT_HEAD_BYTES + 64
FIRST_FLOW_PORT = 10000


@dataclass(frozen=True)
class InRawFrames:
    """Measures `generator`, and checks that the kernel on its side carried none of the load."""
    generator: Generator

    def __call__(self, server: Server, effort: Effort) -> Reading:
        reading = self.generator(server, effort)
        counters = server.lab.client.udp_counters()
        # On AF_XDP, one empty datagram finds the next hop.
        if max(counters["OutDatagrams"], server.lab.client.udp_arrivals()) > 1:
            raise RunFailed(f"datagrams went by the generator's kernel: {counters}")
        return reading


def on_xdp(options: str = "", connections: int = 1, length: float = 1) -> InRawFrames:
    return InRawFrames(Generator("echo", "udp", "udp-echo", f"--xdp {INTERFACE} {options}",
                                 connections, length))


def on_memif(workload: str, service: str, options: str, connections: int = 1) -> InRawFrames:
    return InRawFrames(Generator(workload, "udp", service, f"--memif {MEMIF_SOCKET} {options}",
                                 connections))


@contextmanager
def on_veth(peer: Peer) -> Iterator[Server]:
    """The peers listen only on 127.0.0.1, so the pair carries that address, at no cost a packet."""
    with veth_lab() as lab:
        for side in (lab.server, lab.client):
            side.sysctl(f"net.ipv4.conf.{INTERFACE}.route_localnet", 1)
        lab.client.ip("address flush dev lo", f"route add 127.0.0.1 via {lab.ipv4}")
        process = lab.server.spawn(*PINNED, *peer.command)
        wait_until(lambda: lab.server.run("ss", "-Hlun").stdout, "it to listen")
        yield Server(replace(lab, ipv4="127.0.0.1"), process.pid,
                     dict.fromkeys(peer.services, PEER_PORT))


@contextmanager
def memif_lab() -> Iterator[Lab]:
    with loopback_lab() as lab:
        yield replace(lab, ipv4=MEMIF_SERVER_IPV4)


@contextmanager
def run_testpmd(*options: str) -> Iterator[Server]:
    with memif_lab() as lab:
        yield Server(lab, start_testpmd(lab.server, MEMIF_SOCKET, SERVER_CPU, options).pid,
                     YODEL_PORTS)


MEMIF_YODEL = Yodel("dpdk", memif_lab, options=(
    ("dpdk.device", memif_server(MEMIF_SOCKET)), ("dpdk.address", f"{MEMIF_SERVER_IPV4}/24"),
    ("listen.echo", f"udp://{MEMIF_SERVER_IPV4}:{YODEL_PORTS['udp-echo']}"),
    ("listen.chat", f"udp://{MEMIF_SERVER_IPV4}:{YODEL_PORTS['chat']}"),
    ("listen.resp", None), ("listen.http", None), ("listen.admin", None),
    ("auth.anonymous", "all")))
SWAPPING_TESTPMD = partial(run_testpmd, "--forward-mode=5tswap")
SENDING_TESTPMD = partial(run_testpmd, "--forward-mode=txonly",
                          f"--tx-udp={YODEL_PORTS['chat']},{FIRST_FLOW_PORT}",
                          f"--txpkts={FRAME_HEAD_BYTES + CHAT_DATAGRAM_BYTES}")

XDP_ECHO, XDP_ROUND_TRIP = on_xdp("--window 256"), on_xdp(length=0.5)
MEMIF_ECHO = on_memif("echo", "udp-echo", "--window 1024")

DPDK_ECHO = [Trial("dpdk", Yodel("dpdk", veth_lab), XDP_ECHO, Target(1.6, 2))]
MEMIF_ROWS = [
    Row("memif-echo", "UDP echo on memif, 1,024 in flight", [RATE],
        [Trial("Yodel", MEMIF_YODEL, MEMIF_ECHO),
         Trial("testpmd 5tswap", SWAPPING_TESTPMD, MEMIF_ECHO)], Target(0.6, 0.9)),
    Row("memif-fanout", "Datagram fan-out to 1,000 on memif, one message a packet", [RATE],
        [Trial("Yodel", MEMIF_YODEL, on_memif("fanout", "chat", "--window 1", 1000)),
         Trial("testpmd txonly", SENDING_TESTPMD,
               on_memif("sink", "chat", f"--size {CHAT_DATAGRAM_BYTES}"))],
        Target(None, 0.6, is_floor=True)),
]

BYPASS = Table("bypass", "Past the kernel, in raw frames", [
    Row("bypass-udp-echo", "UDP echo on a veth pair, 256 in flight", [RATE],
        [Trial("xdp", Yodel("xdp", veth_lab), XDP_ECHO, Target(1.9, 2.4)),
         *(DPDK_ECHO if build.has_dpdk() else []),
         Trial("recvmmsg", partial(on_veth, EPOLL), XDP_ECHO)]),
    *(MEMIF_ROWS if build.has_dpdk() else []),
    Row("bypass-round-trip", "UDP round trip on a veth pair", [P50],
        [Trial("xdp", Yodel("xdp", veth_lab), XDP_ROUND_TRIP),
         Trial("epoll, spinning", partial(on_veth, SPINNING_EPOLL), XDP_ROUND_TRIP)],
        Target(0.8, 0.65)),
])
