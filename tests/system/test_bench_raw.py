"""yodel-bench in raw frames, on AF_XDP and memif."""

import os
import signal
import socket
import struct
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from bench_support import SIZE, Report, outcome_of, report_of, start_bench
from harness import (CHAT_PORT, ECHO_UDP_PORT, Daemon, Lab, LineClient, program, routed_lab,
                     veth_lab, wait_until)
from harness.testpmd import MEMIF_SERVER_IPV4, start_testpmd

pytestmark = pytest.mark.root

MEMIF_IPV4, MEMIF_IPV6 = MEMIF_SERVER_IPV4, "2001:2::1"
MEMIF = Path("/run/memif.sock")  # each lab has a /run of its own


def faults(report: Report) -> dict[str, int]:
    return {name: report[name] for name in ("lost", "corrupt", "misordered") if report[name]}


def assert_delivers(lab: Lab, call: str, deliveries: int) -> Report:
    report, complaint = outcome_of(start_bench(lab, call))
    assert (report["received"], faults(report), complaint) == (deliveries, {}, "")
    return report


def has_xdp_program(lab: Lab) -> bool:
    return "prog/xdp" in lab.client.ip(f"link show {lab.interface}")


def test_xdp_loads_yodel_past_both_kernels() -> None:
    with veth_lab(queues=2) as lab, Daemon(lab, "xdp") as daemon, daemon.proving_mode():
        for url, options in ((f"{lab.ipv4}:{ECHO_UDP_PORT}", "-c 8 -w 32 -s 1472"),
                             (f"[{lab.ipv6}]:{ECHO_UDP_PORT}", "-c 3 -r 50000 -w 64 -s 17")):
            report = assert_delivers(lab, f"echo udp://{url} --xdp eth0 -n 6000 {options}", 6000)
            assert report["frames"] == {"device": "xdp-copy", "sent": 6000, "received": 6000,
                                        "ignored": 0, "overflowed": 0}
        assert_delivers(lab, f"fanout udp://{lab.ipv4}:{CHAT_PORT} --xdp eth0 -c 50 -w 8 -n 100",
                        5000)
        assert lab.client.udp_counters()["OutDatagrams"] == 3  # one each, to find the next hop


def test_xdp_finds_a_router_and_a_server_on_sockets() -> None:
    with routed_lab() as lab, Daemon(lab):
        for host in (lab.ipv4, f"[{lab.ipv6}]"):
            assert_delivers(lab, f"echo udp://{host}:{ECHO_UDP_PORT} --xdp eth0 -w 16 -n 500", 500)
        assert lab.server.udp_counters()["InCsumErrors"] == 0


@pytest.mark.parametrize("answer, found", [
    (lambda message: [], {"lost": 1}),
    (lambda message: [message[:-1] + b"!"], {"lost": 1, "corrupt": 1}),
    (lambda message: [message + b"a"], {"lost": 1, "corrupt": 1}),
    (lambda message: [message, message], {"misordered": 1}),
], ids=["dropped", "changed", "longer", "repeated"])
def test_a_faulty_echo_is_caught(veth: Lab, answer: Callable[[bytes], list[bytes]],
                                 found: dict[str, int]) -> None:
    server = veth.server.socket(kind=socket.SOCK_DGRAM)
    server.bind((veth.ipv4, 7000))
    bench = start_bench(veth, f"echo udp://{veth.ipv4}:7000 --xdp eth0 -w 8 -n 8 -t 700ms")
    assert server.recv(SIZE) == b""
    for number in range(8):
        message, sender = server.recvfrom(SIZE)
        for reply in answer(message) if number == 3 else [message]:
            server.sendto(reply, sender)
    report = report_of(bench)
    assert faults(report) == found
    if "lost" in found:  # so it spent the timeout spinning
        assert not report["generator"]["was_the_limit"]


def test_a_wrong_checksum_is_caught(veth: Lab) -> None:
    server = veth.server.socket(kind=socket.SOCK_DGRAM)
    server.bind((veth.ipv4, 7000))
    bench = start_bench(veth, f"echo udp://{veth.ipv4}:7000 --xdp eth0 -n 1")
    assert server.recv(SIZE) == b""
    message, (host, port) = server.recvfrom(SIZE)
    veth.server.socket(kind=socket.SOCK_RAW, protocol=socket.IPPROTO_UDP).sendto(
        struct.pack("!4H", 7000, port, 8 + SIZE, 1) + message, (host, 0))
    server.sendto(message, (host, port))
    assert faults(report_of(bench)) == {"corrupt": 1}


def test_each_member_catches_a_message_that_was_not_sent(veth: Lab) -> None:
    with Daemon(veth), LineClient.connect(veth, "ann", "r") as ann:
        bench = start_bench(veth, f"fanout udp://{veth.ipv4}:{CHAT_PORT} --xdp eth0 --room r "
                            "-c 3 -r 200 -d 30s")
        ann.read_message()
        ann.send("x" * SIZE, "/nick ann2")
        while "ann2" not in ann.read_line():
            pass
        ann.read_message()  # which the members get after it
        bench.send_signal(signal.SIGINT)
        assert faults(report_of(bench)) == {"corrupt": 3}


def test_the_xdp_program_spares_other_traffic_and_dies_with_it(veth: Lab) -> None:
    with Daemon(veth):
        call = f"echo udp://{veth.ipv4}:{ECHO_UDP_PORT} -r 100"
        bench = start_bench(veth, f"{call} --xdp eth0 -d 30s")
        wait_until(lambda: has_xdp_program(veth), "the program")
        assert_delivers(veth, f"{call} -n 3", 3)
        bench.kill()
        wait_until(lambda: not has_xdp_program(veth), "the program to go")


@pytest.mark.dpdk
def test_memif_loads_yodel(loopback: Lab) -> None:
    hosts = (MEMIF_IPV4, f"[{MEMIF_IPV6}]")
    with Daemon(loopback, "dpdk", options={
        "dpdk.device": f"net_memif0,role=server,socket={MEMIF}",  # which is abstract
        "dpdk.address": f"{MEMIF_IPV4}/24 {MEMIF_IPV6}/64",
        "listen.echo": " ".join(f"udp://{host}:{ECHO_UDP_PORT}" for host in hosts),
        "listen.chat": f"udp://{MEMIF_IPV4}:{CHAT_PORT}", "auth.anonymous": "all",
    }) as daemon:
        for host in hosts:  # often enough for the rings' 16-bit positions to wrap
            assert_delivers(loopback, f"echo udp://{host}:{ECHO_UDP_PORT} --memif @{MEMIF} "
                            "-c 4 -w 256 -n 70000", 70_000)
        chat = f"fanout udp://{MEMIF_IPV4}:{CHAT_PORT} --memif @{MEMIF} -c 1000 -n 16"
        assert assert_delivers(loopback, chat, 16_000)["frames"]["received"] > 16_000
        assert_delivers(loopback, f"{chat} -w 16 --fec", 16_000)
        assert daemon.stats()["bypass_frames_in"] > 140_000 + 16_000
        assert daemon.stats()["drop_frame_checksum"] == 0
        assert sum(loopback.server.udp_counters().values()) == 0


@pytest.mark.dpdk
@pytest.mark.parametrize("mode, received", [("5tswap", 2000), ("macswap", 0)])
def test_only_a_reply_counts_as_an_echo(loopback: Lab, mode: str, received: int) -> None:
    start_testpmd(loopback.server, MEMIF, max(os.sched_getaffinity(0)), [f"--forward-mode={mode}"])
    report = report_of(start_bench(loopback, f"echo udp://{MEMIF_IPV4}:7 --memif {MEMIF} "
                                   f"-w 2000 -n 2000 -t {'5s' if received else '500ms'}"))
    assert (report["received"], report["lost"]) == (received, 2000 - received)
    assert bool(report["frames"]["ignored"]) == (not received)


@pytest.mark.dpdk
@pytest.mark.parametrize("size", [SIZE, SIZE + 1])
def test_a_sink_counts_what_has_the_right_size(loopback: Lab, size: int) -> None:
    start_testpmd(loopback.server, MEMIF, max(os.sched_getaffinity(0)),
                  ["--forward-mode=txonly", "--tx-udp=9,10000", f"--txpkts={42 + size}"])
    report = report_of(start_bench(loopback,
                                   f"sink udp://{MEMIF_IPV4}:9 --memif {MEMIF} -d 200ms"))
    counted, empty = ("received", "corrupt") if size == SIZE else ("corrupt", "received")
    assert 0 < report[counted] <= report["frames"]["received"] and not report[empty]


@pytest.mark.parametrize("call, status, words", [
    ("echo tcp://192.0.2.1:7 --xdp eth0", 2, "only to udp://"),
    ("echo udp://192.0.2.1:7 --xdp eth0 --memif @a", 2, "only one"),
    ("echo udp://192.0.2.1:7 --xdp eth0 --gso", 2, "on sockets"),
    ("echo udp://192.0.2.1:7 --xdp eth0 -c 22001", 2, "at most 22000"),
    ("sink udp://192.0.2.1:7", 2, "needs --xdp or --memif"),
    ("sink udp://192.0.2.1:7 --memif @a -n 1", 2, "sends nothing"),
    ("echo udp://192.0.2.1:7 --xdp eth7", 1, "no such interface"),
    ("echo udp://127.0.0.1:7 --xdp lo -t 20ms", 1, "no Ethernet frame"),
    ("echo udp://192.0.2.1:7 --memif @a", 1, "start a memif server"),
])
def test_a_refusal_says_why(loopback: Lab, call: str, status: int, words: str) -> None:
    bench = loopback.client.spawn(program("yodel-bench"), *call.split(), stderr=subprocess.PIPE)
    assert words in bench.communicate()[1].decode() and bench.returncode == status
