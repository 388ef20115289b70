"""yodel-bench against real servers. test_bench_checks.py has those that are wrong on purpose."""

import os
import pty
import re
import socket
import subprocess
from collections.abc import Callable

import pytest

from bench_support import MOCK, SIZE, listen, outcome_of, report_of, start_bench
from harness import PATIENCE_S, Daemon, Lab, program, read_exactly, wait_until
from harness.nats import NatsServer


@pytest.mark.parametrize("call, received", [
    ("echo tcp://127.0.0.1:9000 -c 7 -w 50 -s 100 -n 1000", 1000),
    ("echo tcp://127.0.0.1:9000 -c 2 -w 20000 -s 32 -n 200000", 200_000),
    ("echo tcp://[::1]:9000 -w 8 -s 1M -n 40", 40),
    ("echo unix:@echo -c 2 -n 1000 --rate 20000", 1000),
    ("echo udp://127.0.0.1:9001 -c 3 -w 16 -n 1000", 1000),
    ("echo udp://127.0.0.1:9001 -c 3 -w 16 -n 1000 --gso", 1000),
    ("echo tcp://127.0.0.1:9000 -c 3 -w 64 -n 3000 --size 20K --uring", 3000),
    ("echo ws://127.0.0.1:9080 -c 3 -w 16 -s 200 -n 1000", 1000),
    ("echo ws://[::1]:9080/echo -w 4 -s 100K -n 20", 20),
    ("fanout tcp://127.0.0.1:9002 -c 100 -w 64 -n 200", 20_000),
    ("fanout redis://127.0.0.1:6380 -c 10 -w 1024 -n 10000", 100_000),
    ("fanout redis://127.0.0.1:6380 -c 2 -n 100 --publisher redis://[::1]:6380", 200),
    ("publish redis://127.0.0.1:6380 -c 3 -w 1024 -n 10000 --rooms 50", 10_000),
    ("fanout ws://127.0.0.1:9080 -c 100 -w 64 -n 200 --room é/?%", 20_000),
    ("fanout udp://127.0.0.1:9002 -c 100 -w 64 -n 200", 20_000),
    ("fanout udp://127.0.0.1:9002 -c 5 --fec --rate 1000 -d 100ms -w 100", 500),
])
def test_every_message_is_accounted_for(start_daemon: Callable[..., Daemon], call: str,
                                        received: int) -> None:
    daemon = start_daemon(options={
        "listen.echo": "tcp://127.0.0.1:9000 tcp://[::1]:9000 udp://127.0.0.1:9001 unix:@echo",
        "listen.http": "tcp://127.0.0.1:9080 tcp://[::1]:9080"})
    report = report_of(start_bench(daemon.lab, f"{call} --timeout 30s"))
    assert report["ok"] and report["received"] == received
    latencies = list(report["latency_ns"].values())
    assert latencies == sorted(latencies) and latencies[0] > 0
    times_each = report["rate"] or report["window"] < 32
    assert (report["latency_samples"] == received) == bool(times_each)
    assert bool(daemon.stats()["datagram_parity_sent"]) == ("--fec" in call)


def test_jetstream_stores_what_is_counted(loopback: Lab, nats: NatsServer) -> None:
    nats.api("STREAM.CREATE.s", {"name": "s", "subjects": ["r.*"], "max_msgs": 5000,
                                 "discard": "new"})
    call = f"publish {nats.url} --timeout 30s -w 100 -n 5000"
    assert report_of(start_bench(loopback, f"{call} --room r --rooms 7"))["received"] == 5000
    state = nats.stream("s")["state"]
    assert (state["messages"], state["num_subjects"]) == (5000, 7)
    for room, complaint in ("r.full", "maximum messages"), ("other", "no stream takes"):
        report, said = outcome_of(start_bench(loopback, f"{call} --room {room}"))
        assert not report["received"] and complaint in said


def test_the_server_is_charged_only_for_the_run(start_daemon: Callable[..., Daemon]) -> None:
    daemon = start_daemon(options={"server.poll": "sleep"})
    call = f"echo tcp://127.0.0.1:9000 -n 2000 --server-pid {daemon.pid}"
    assert report_of(start_bench(daemon.lab, call))["ok"]
    before_s = daemon.cpu_seconds()
    charged_s = report_of(start_bench(daemon.lab, call))["server"]["cpu_ns_per_delivery"] * 2e-6
    tick_s = 1 / os.sysconf("SC_CLK_TCK")
    assert 0 < charged_s <= daemon.cpu_seconds() - before_s + 2 * tick_s


def test_gso_hands_the_kernel_a_burst_as_one(start_daemon: Callable[..., Daemon]) -> None:
    lab = start_daemon().lab
    assert report_of(start_bench(lab, "echo udp://127.0.0.1:9001 -w 16 -n 16 --gso"))["ok"]
    assert lab.server.udp_counters()["OutDatagrams"] <= 1 + 16


def test_progress_shows_only_on_a_terminal(start_daemon: Callable[..., Daemon]) -> None:
    lab = start_daemon().lab
    call = program("yodel-bench"), "echo", "tcp://127.0.0.1:9000", "--rate", 100
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        os.set_blocking(screen, False)
        bench = lab.client.spawn(*call, "-d", "1m", stdout=subprocess.PIPE, stderr=stderr)
        assert re.search(rb"a second  p99 \S+  0 faults", wait_until(lambda: shown.read(200)))
        bench.terminate()
        assert b"p99.99" in bench.communicate(timeout=PATIENCE_S)[0]
    assert lab.client.run(*call, "-d", "300ms").stderr == ""


def test_a_generator_that_waits_is_not_called_the_limit(loopback: Lab) -> None:
    listen(loopback)
    report = report_of(start_bench(loopback, f"echo tcp://{MOCK[0]}:{MOCK[1]} -n 1 -t 500ms"))
    assert report["lost"] == 1 and not report["generator"]["was_the_limit"]


def test_a_generator_that_never_waits_is_called_the_limit(loopback: Lab) -> None:
    """It spends the run sending to a socket that is not read, and then gives up at once."""
    loopback.server.socket(kind=socket.SOCK_DGRAM).bind(MOCK)
    call = f"echo udp://{MOCK[0]}:{MOCK[1]} -n 100000 -w 100000 -t 1us"
    assert report_of(start_bench(loopback, call))["generator"]["was_the_limit"]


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
        report = report_of(bench)
    assert report["latency_ns"]["min"] > 0.29e9
    assert report["server"] is None


@pytest.mark.parametrize("call, status, complaint", [
    ("echo tcp://127.0.0.1:7000", 1, "nothing is listening"),
    ("echo udp://127.0.0.1:7000", 1, "nothing is listening"),
    ("fanout udp://127.0.0.1:7000", 1, "nothing is listening"),
    ("fanout redis://127.0.0.1:7000/0", 2, "nothing may follow the port"),
    ("fanout ws://127.0.0.1", 2, "expected a host and a port"),
    ("echo redis://127.0.0.1:7000", 2, "not a URL for echo"),
    ("echo tcp://127.0.0.1:7000 --gso", 2, "--gso applies"),
    ("echo udp://127.0.0.1:7000 --uring", 2, "--uring applies"),
    ("echo tcp://127.0.0.1:7000 --server-pid 4194304", 2, "no process"),
    ("publish nats://127.0.0.1:7000 -c 2", 2, "takes one connection"),
    ("fanout redis://127.0.0.1:7000 --rooms 2", 2, "--rooms applies"),
    ("publish redis://127.0.0.1:7000 --rooms 1000 --size 1M", 2, "at most 256M"),
    ("fanout redis://127.0.0.1:7000 --publisher ws://127.0.0.1:7001", 2, "the same scheme"),
    ("fanout redis://127.0.0.1:7000 --publisher redis://127.0.0.1:7001", 1, "7001"),
    ("shout tcp://127.0.0.1:7000", 2, "not a workload"),
    ("echo tcp://127.0.0.1:7000 --size 3", 2, "--size takes"),
    ("echo udp://127.0.0.1:7000 --fec", 2, "--fec applies"),
])
def test_errors(loopback: Lab, call: str, status: int, complaint: str) -> None:
    result = loopback.client.run(program("yodel-bench"), *call.split(), check=False)
    assert result.returncode == status and complaint in result.stderr
