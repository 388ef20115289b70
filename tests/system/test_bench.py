"""yodel-bench against the real server, and against servers that are wrong on purpose."""

import json
import socket
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import pytest

from harness import PATIENCE_S, Daemon, Lab, program, read_exactly
from harness.build import ROOT

Report = dict[str, Any]
# What a mock sends in place of a list of messages.
Fault = Callable[[list[bytes]], list[bytes]]

MOCK = ("127.0.0.1", 7000)
COUNT, SIZE = 8, 64

FAULTS: dict[str, tuple[Fault, dict[str, int]]] = {
    "none": (lambda sent: sent, {}),
    "corrupt": (lambda sent: [sent[0][:-1] + b"?", *sent[1:]], {"corrupt": 1, "lost": 1}),
    "loses-one": (lambda sent: sent[:3] + sent[4:], {"lost": 1}),
    "loses-the-last": (lambda sent: sent[:-1], {"lost": 1}),
    "repeats": (lambda sent: [sent[0], *sent], {"misordered": 1}),
}


def start_bench(lab: Lab, call: str) -> subprocess.Popen[bytes]:
    return lab.client.spawn(program("yodel-bench"), "--json", *call.split(), stdout=subprocess.PIPE)


def report_of(bench: subprocess.Popen[bytes]) -> Report:
    report: Report = json.loads(bench.communicate(timeout=PATIENCE_S)[0])
    assert bench.returncode == (0 if report["ok"] else 1)
    return report


def start_against_mock(lab: Lab, workload: str, scheme: str) -> subprocess.Popen[bytes]:
    return start_bench(lab, f"{workload} {scheme}://{MOCK[0]}:{MOCK[1]} --room r --timeout 3s "
                            f"--count {COUNT} --window {COUNT}")


def listen(lab: Lab) -> socket.socket:
    listener = lab.server.socket()
    listener.bind(MOCK)
    listener.listen()
    return listener


def assert_finds(report: Report, faults: dict[str, int]) -> None:
    assert {key: report[key] for key in ("lost", "corrupt", "misordered") if report[key]} == faults
    assert report["ok"] == (not faults)


@pytest.mark.parametrize("call, received", [
    ("echo tcp://127.0.0.1:9000 -c 7 -w 50 -s 100 -n 1000", 1000),
    ("echo tcp://[::1]:9000 -w 8 -s 1M -n 16", 16),
    ("echo unix:@echo -c 2 -n 1000 --rate 20000", 1000),
    ("echo udp://127.0.0.1:9001 -c 3 -w 16 -n 1000", 1000),
    ("fanout tcp://127.0.0.1:9002 -c 100 -w 64 -n 200", 20_000),
    ("fanout udp://127.0.0.1:9002 -c 100 -w 64 -n 200", 20_000),
    ("fanout udp://127.0.0.1:9002 -c 5 --fec --rate 1000 -d 100ms -w 100", 500),
])
def test_every_message_is_accounted_for(start_daemon: Callable[..., Daemon], call: str,
                                        received: int) -> None:
    echo = "tcp://127.0.0.1:9000 tcp://[::1]:9000 udp://127.0.0.1:9001 unix:@echo"
    daemon = start_daemon(options={"listen.echo": echo})
    report = report_of(start_bench(daemon.lab, f"{call} --timeout 30s"))
    assert report["ok"] and report["received"] == received
    latencies = list(report["latency_ns"].values())
    assert latencies == sorted(latencies) and latencies[0] > 0
    assert bool(daemon.stats()["datagram_parity_sent"]) == ("--fec" in call)


@pytest.mark.parametrize("fault, found", FAULTS.values(), ids=list(FAULTS))
def test_a_faulty_udp_echo(loopback: Lab, fault: Fault, found: dict[str, int]) -> None:
    mock = loopback.server.socket(kind=socket.SOCK_DGRAM)
    mock.bind(MOCK)
    bench = start_against_mock(loopback, "echo", "udp")
    sent = [mock.recvfrom(SIZE) for _ in range(COUNT)]
    for reply in fault([message for message, _ in sent]):
        mock.sendto(reply, sent[0][1])
    assert_finds(report_of(bench), found)


@pytest.mark.parametrize("fault, found", FAULTS.values(), ids=list(FAULTS))
def test_a_faulty_line_chat(loopback: Lab, fault: Fault, found: dict[str, int]) -> None:
    listener = listen(loopback)
    bench = start_against_mock(loopback, "fanout", "tcp")
    with listener.accept()[0] as publisher, listener.accept()[0] as member:
        for client in publisher, member:
            client.sendall(b"* joined r\n")
        read_exactly(publisher, len("/nick bench\n/join r\n"))
        sent = read_exactly(publisher, COUNT * (SIZE + 1)).splitlines()
        member.sendall(b"".join(b"[r] bench: %s\n" % message for message in fault(sent)))
        assert_finds(report_of(bench), found)


def test_a_tcp_echo_out_of_order(loopback: Lab) -> None:
    listener = listen(loopback)
    bench = start_against_mock(loopback, "echo", "tcp")
    with listener.accept()[0] as client:
        first, second, *rest = (read_exactly(client, SIZE) for _ in range(COUNT))
        client.sendall(b"".join([second, first, *rest]))
        assert_finds(report_of(bench), {"lost": 1, "misordered": 1})


def test_a_stall_is_charged_to_the_messages_that_it_held_up(loopback: Lab) -> None:
    listener = listen(loopback)
    bench = start_bench(loopback, f"echo tcp://{MOCK[0]}:{MOCK[1]} -r 1000 -n 9 -w 1 -t 30s")
    with listener.accept()[0] as client:
        held = read_exactly(client, SIZE)
        with pytest.raises(subprocess.TimeoutExpired):
            bench.wait(0.3)
        client.sendall(held)
        for _ in range(8):
            client.sendall(read_exactly(client, SIZE))
        assert report_of(bench)["latency_ns"]["min"] > 0.29e9


@pytest.mark.parametrize("call, status, complaint", [
    ("echo tcp://127.0.0.1:7000", 1, "nothing is listening"),
    ("echo udp://127.0.0.1:7000", 1, "nothing is listening"),
    ("fanout udp://127.0.0.1:7000", 1, "nothing is listening"),
    ("shout tcp://127.0.0.1:7000", 2, "not a workload"),
    ("echo tcp://127.0.0.1:7000 --size 3", 2, "--size takes"),
    ("echo udp://127.0.0.1:7000 --fec", 2, "--fec applies"),
])
def test_errors(loopback: Lab, call: str, status: int, complaint: str) -> None:
    result = loopback.client.run(program("yodel-bench"), *call.split(), check=False)
    assert result.returncode == status and complaint in result.stderr


@pytest.mark.root
@pytest.mark.dpdk
@pytest.mark.unsanitized
def test_make_bench_fills_its_tables() -> None:
    tables = subprocess.run(
        [sys.executable, "tests/bench/figures.py", "--rounds", "1", "--seconds", "0.1"],
        cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    for heading in "| uring | epoll | xdp | dpdk |", "| UDP echo", "| TCP |", "| UDP with FEC |":
        assert heading in tables
