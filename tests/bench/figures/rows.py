"""Every row that `make bench` measures. docs/benchmarks.md gives each one's method."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from harness import MODES, build, routed_lab, veth_lab
from harness.hidden_device import hide_from_kernel
from harness.lab import INTERFACE

from .bypass import BYPASS
from .cluster import CLUSTER_TABLES
from .company import DROPPED, AmongIdle, BesideFlood, UnderLoss
from .core import CORE_TABLES
from .costs import (EMPTY_MEMORY, IDLE_CPU, MEMBER_MEMORY, REQUEST_CPU, IdleMembers, gets_and_sets,
                    health_checks, no_traffic)
from .curve import POINTS, RisingLoad
from .flood import DENY_THE_FLOOD, FLOOD_RATE, BesideDeniedFlood
from .generator import DELIVERY_CPU, LOST, P50, P99, P999, RATE, Generator
from .model import Load, Metric, Row, Starter, Table, Target, Trial
from .servers import (ASIO, EPOLL, NATS, NGINX, REDIS, SPINNING_EPOLL, TLS_ASIO, TLS_REDIS,
                      TLS_YODEL, Yodel)
from .switching import WhileSwitching
from .workers import WORKERS

YODEL = Yodel()
# CPU time is a cost only in a server that does not spin.
SLEEPING_YODEL = Yodel(poll="sleep")
BUILT_MODES = [mode for mode in MODES if mode != "dpdk" or build.has_dpdk()]

tcp_echo = partial(Generator, "echo", "tcp", "tcp-echo")
tls_echo = partial(Generator, "echo", "tls", "tcp-echo")
udp_echo = partial(Generator, "echo", "udp", "udp-echo")
line_chat = partial(Generator, "fanout", "tcp", "chat")
datagram_chat = partial(Generator, "fanout", "udp", "chat")
resp = partial(Generator, "fanout", "redis", "resp")
nats = partial(Generator, "fanout", "nats", "nats")
websocket = partial(Generator, "fanout", "ws", "http")


def beside(load: Load, peers: Mapping[str, Starter], yodel: Starter = YODEL) -> list[Trial]:
    return [Trial("Yodel", yodel, load),
            *(Trial(label, start, load) for label, start in peers.items())]


def resp_fanout(window: int, target: Target) -> Row:
    options = f"--window {window}"
    return Row(f"resp-fanout-{window}", f"RESP fan-out to 1,000, window {window:,}", [RATE],
               [*beside(resp(options, 1000), {"Redis": REDIS}),
                Trial("NATS", NATS, nats(options, 1000))], target)


def tenfold(things: str, count: int, many: Load, few: Load) -> Row:
    return Row(f"tenfold-{things}", f"A delivery with {count:,} {things}", [DELIVERY_CPU],
               [Trial("Yodel", SLEEPING_YODEL, many),
                Trial(f"Yodel with {count // 10:,}", SLEEPING_YODEL, few)], Target(1.5, 1.1))


def in_each_mode(name: str, title: str, metrics: Sequence[Metric], load: Load) -> Row:
    if isinstance(load, Generator):
        load = replace(load, length=0.5)  # there are so many of these
    return Row(f"modes-{name}", title, metrics,
               [Trial(mode, Yodel(mode, veth_lab), load) for mode in BUILT_MODES])


def at_one_percent_loss(label: str, generator: Generator) -> Trial:
    return Trial(label, Yodel(network=routed_lab), UnderLoss(replace(generator, length=4), 1))


def under_flood(label: str, mode: str, per_second: int, in_xdp: bool = True) -> Trial:
    options = DENY_THE_FLOOD if in_xdp else (*DENY_THE_FLOOD, ("bypass.interface", None))
    allowed = udp_echo("--rate 5000", 4, length=2, spins=False)
    return Trial(label, Yodel(mode, veth_lab, options=options),
                 BesideDeniedFlood(allowed, per_second, in_xdp))


def by_exception_path(name: str, title: str, metrics: Sequence[Metric], load: Load) -> Row:
    return Row(f"exception-{name}", title, metrics, [
        Trial("The kernel's driver", Yodel(network=veth_lab), load),
        Trial("DPDK and a TAP", Yodel("dpdk", veth_lab, prepare=hide_from_kernel), load)])


ECHO_PEERS = {"Asio": ASIO, "epoll, spinning": SPINNING_EPOLL}
QUIET_ROOM = BesideFlood(quiet=resp("--rate 1000", 10, length=2, room="quiet", spins=False),
                         flood=resp("--window 1024", 100, room="flood", spins=False))
among_rooms = partial(AmongIdle, resp("--window 64", 10), "SUBSCRIBE", "idle.{}")
among_patterns = partial(AmongIdle, resp("--window 64", 10), "PSUBSCRIBE", "idle.{}.*")
SWITCHING = WhileSwitching(
    udp_echo("--rate 20000", 8, spins=False),
    [line_chat("--rate 200", 5, room="lines", spins=False),
     datagram_chat("--rate 200", 5, room="datagrams", spins=False)],
    # Once in each of the six directions.
    ("xdp", "dpdk", "uring", "dpdk", "xdp", "uring") if build.has_dpdk() else ("xdp", "uring"), 100)

CURVES = Table("curves", "Latency against offered load", has_ratios=False, rows=[
    Row("load-curve", "UDP echo on a veth pair, open loop", POINTS, [
        Trial(mode, Yodel(mode, veth_lab),
              RisingLoad(udp_echo(f"--xdp {INTERFACE}", 8, length=0.25)))
        for mode in BUILT_MODES]),
])

TABLES = [
    BYPASS,
    Table("peers", "Beside the peers, on loopback", [
        Row("tcp-round-trip", "TCP round trip", [P50],
            beside(tcp_echo(length=0.5), ECHO_PEERS), Target(0.4, 0.25)),
        Row("udp-round-trip", "UDP round trip", [P50],
            beside(udp_echo(length=0.5), ECHO_PEERS), Target(0.4, 0.25)),
        Row("tcp-echo-wide", "TCP echo, 1 KiB, 600 connections", [RATE],
            beside(tcp_echo("--size 1K --uring", 600), ECHO_PEERS), Target(1.2, 1.5)),
        Row("tcp-echo-deep", "TCP echo, 32 B, 1,000 in flight", [RATE],
            beside(tcp_echo("--size 32 --window 1000"), ECHO_PEERS), Target(1.4, 2)),
        Row("tls-echo", "TLS echo, 32 B, 1,000 in flight, 100 connections", [RATE],
            beside(tls_echo("--size 32 --window 1000 --insecure", 100), {"Asio": TLS_ASIO},
                   TLS_YODEL), Target(1.4, 2)),
        Row("udp-echo", "UDP echo, 64 flows, 16 in flight each", [RATE],
            beside(udp_echo("--window 16 --gso", 64), {"recvmmsg": EPOLL}), Target(1.2, 2)),
        resp_fanout(1, Target(1.2, 1.5)),
        resp_fanout(64, Target(2.2, 3)),
        resp_fanout(1024, Target(8, 12)),
        Row("websocket-fanout", "WebSocket fan-out to 1,000, window 64", [RATE],
            [Trial("Yodel", YODEL, websocket("--window 64", 1000)),
             Trial("Redis, on RESP", REDIS, resp("--window 64", 1000))], Target(2.2, 3)),
        Row("http-cpu", "`wrk -c 4000` on `/healthz`", [REQUEST_CPU],
            beside(health_checks, {"nginx": NGINX}, SLEEPING_YODEL), Target(0.8, 0.6)),
        Row("get-set-cpu", "`redis-benchmark -t get,set -P 16`", [REQUEST_CPU],
            beside(gets_and_sets, {"Redis": REDIS}, SLEEPING_YODEL), Target(0.8, 0.6)),
        Row("quiet-room", "A quiet room beside a flood and a stalled member", [P99],
            beside(QUIET_ROOM, {"Redis": REDIS}), Target(0.5, 0.1)),
        Row("idle-memory", "Resident memory, 10,000 idle members", [MEMBER_MEMORY, EMPTY_MEMORY],
            [*beside(IdleMembers("resp", 10_000), {"Redis": REDIS}),
             Trial("NATS", NATS, IdleMembers("nats", 10_000))], Target(400, 256, is_ratio=False),
            {EMPTY_MEMORY: Target(32, None, is_ratio=False)}),
        Row("tls-idle-memory", "Resident memory, 2,000 idle members over TLS", [MEMBER_MEMORY],
            beside(IdleMembers("resp", 2000, over_tls=True), {"Redis": TLS_REDIS}, TLS_YODEL),
            one_round=True),
    ]),
    Table("scale", "At ten times the size", [
        tenfold("members", 10_000, resp("--window 64", 10_000), resp("--window 64", 1000)),
        tenfold("rooms", 100_000, among_rooms(100_000), among_rooms(10_000)),
        tenfold("patterns", 10_000, among_patterns(10_000), among_patterns(1000)),
    ]),
    Table("running", "At rest and while switching, on a veth pair", [
        Row("idle-cpu", "CPU with no traffic, on a veth pair", [IDLE_CPU], [
            Trial(mode, Yodel(mode, veth_lab), no_traffic, Target(2, 0.1, is_ratio=False))
            for mode in BUILT_MODES]),
        Row("switch", "100 switches on a veth pair, under 20,000 UDP echoes a second and chat",
            [LOST, P99], [Trial("Yodel", Yodel(network=veth_lab), SWITCHING)],
            Target(0, None, is_ratio=False), {P99: Target(None, 1000, is_ratio=False)}),
    ]),
    CURVES,
    Table("modes", "The modes, on a veth pair", has_ratios=False, rows=[
        in_each_mode("udp-echo", "UDP echo, 8 flows, 16 in flight each", [RATE],
                     udp_echo("--window 16", 8)),
        in_each_mode("udp-round-trip", "UDP round trip", [P50, P99], udp_echo()),
        in_each_mode("datagram-fanout", "Datagram fan-out to 100, window 64", [RATE],
                     datagram_chat("--window 64", 100)),
        in_each_mode("tcp-echo-wide", "TCP echo, 1 KiB, 600 connections", [RATE],
                     tcp_echo("--size 1K", 600)),
        in_each_mode("tcp-echo-deep", "TCP echo, 32 B, 1,000 in flight", [RATE],
                     tcp_echo("--size 32 --window 1000")),
        in_each_mode("tcp-round-trip", "TCP round trip", [P50, P99], tcp_echo()),
        in_each_mode("line-fanout", "Line fan-out to 1,000, window 64", [RATE],
                     line_chat("--window 64", 1000)),
    ]),
    Table("filter", "Beside a denied flood", has_ratios=False, rows=[
        Row("denied-flood", "UDP round trip, 5,000 a second", [P50, P99, FLOOD_RATE], [
            under_flood("uring, no flood", "uring", 0),
            under_flood("uring, denied in software", "uring", 200_000, in_xdp=False),
            under_flood("uring, denied in XDP", "uring", 200_000),
            under_flood("xdp, no flood", "xdp", 0),
            under_flood("xdp, denied in XDP", "xdp", 200_000),
        ]),
    ]),
    WORKERS,
    Table("loss", "Latency under loss", has_ratios=False, rows=[
        Row("latency-under-loss", "Delivery at 1% loss", [P50, P99, P999, DROPPED], [
            at_one_percent_loss("TCP", line_chat("--rate 1000", 10)),
            at_one_percent_loss("UDP with repair", datagram_chat("--rate 1000", 10)),
            at_one_percent_loss("UDP with FEC", datagram_chat("--rate 1000 --fec", 10)),
        ]),
    ]),
    *CLUSTER_TABLES,
    *CORE_TABLES,
]

if build.has_dpdk():
    TABLES.append(Table("exception", "TCP through the exception path", has_ratios=False, rows=[
        by_exception_path("round-trip", "TCP round trip", [P50, P99], tcp_echo(length=0.5)),
        by_exception_path("echo", "TCP echo, 1 KiB, 64 connections", [RATE],
                          tcp_echo("--size 1K", 64, length=0.5)),
    ]))

# These are shown as one.
TARGET_TABLES = ("bypass", "peers", "scale", "running")
TARGETS = Table("targets", "The targets", [row for name in TARGET_TABLES for table in TABLES
                                           if table.name == name for row in table.rows])
TABLES_AS_SHOWN = [TARGETS, *(table for table in TABLES if table.name not in TARGET_TABLES)]
