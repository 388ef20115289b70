"""`yodelctl trace`: a worker is stalled from outside, and the verdict must name the cause."""

import fcntl
import os
import re
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import ECHO_TCP_PORT, ECHO_UDP_PORT, MODES, Daemon, Lab, program, wait_until
from harness.confinement import USER, public_copy, run_from
from harness.hidden_device import daemon_on_hidden_device
from harness.resp_client import RespClient
from harness.tracing import (STALL_NS, STALL_S, assert_blames, await_rest, echo_across_a_stop,
                             favour, interrupt, start_trace, tracing)
from harness.traffic import echo_flows, echo_round
from marks import in_modes

pytestmark = pytest.mark.root

Start = Callable[..., Daemon]

# A real-time worker that spins could keep its client off the CPU.
SLEEPY = {"server.poll": "sleep"}

# It sends the request itself, once it has the worker's CPU.
HOG = """
import os, sys, time
with open("/proc/self/comm", "w") as name:
    name.write("hog\\033[2J")
os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(2))
os.sched_setaffinity(0, {int(sys.argv[1])})
os.write(int(sys.argv[3]), b"x")
end = time.monotonic() + float(sys.argv[2])
while time.monotonic() < end:
    pass
"""


@pytest.fixture(autouse=True)
def one_at_a_time() -> Iterator[None]:
    """One test's hog would be the true cause of another's stall."""
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def datagrams_to(lab: Lab) -> socket.socket:
    return lab.client.connect((lab.ipv4, ECHO_UDP_PORT), socket.SOCK_DGRAM)


@in_modes(*MODES)
def test_datagrams_for_a_stopped_worker_wait_in_the_kernel(veth: Lab, mode: str) -> None:
    with Daemon(veth, mode, options=SLEEPY) as daemon, daemon.proving_mode():
        favour(daemon)
        client = datagrams_to(veth)
        echo_round([client])
        with tracing(daemon) as report:
            echo_across_a_stop(daemon, client, 40)
    assert_blames(report, "kernel", "stopped")
    assert (report["mode"], report["warnings"]) == (mode, [])
    deepest = report["depths"][-1]
    assert (deepest["from"], deepest["to"]) == (32, 63) and deepest["max_ns"] >= STALL_NS


@in_modes("uring", "epoll")
def test_a_stream_waits_since_its_oldest_byte(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode, options=SLEEPY)
    favour(daemon)
    lab = daemon.lab
    with lab.client.connect((lab.ipv4, ECHO_TCP_PORT)) as client, tracing(daemon) as report:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.send(b"x")
        assert client.recv(1) == b"x"
        echo_across_a_stop(daemon, client, 5)
    assert_blames(report, "kernel", "stopped")
    assert report["latency"]["max_ns"] >= STALL_NS


def test_a_hog_is_named_and_cannot_drive_the_terminal(start_daemon: Start) -> None:
    daemon = start_daemon(options=SLEEPY)
    favour(daemon)
    client = datagrams_to(daemon.lab)
    tracer = start_trace(daemon)
    daemon.lab.client.run(sys.executable, "-c", HOG,
                          daemon.status()["cpus"][0], str(STALL_S), client.fileno(),
                          pass_fds=[client.fileno()])
    assert client.recv(1) == b"x"
    await_rest(daemon)
    table = interrupt(tracer)
    assert "of the tail is waiting for the CPU" in table and "server.cpus" in table, table
    assert r"behind 'hog\x1b[2J'" in table, table
    assert re.search(r"^queue depth +samples +p50 +p99 +p99.9 +max\n1 ", table, re.MULTILINE)


@in_modes("uring", "epoll")
def test_a_heavy_request_is_yodels_own_work(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode, options=SLEEPY)
    with RespClient.connect(daemon.lab) as member, RespClient.connect(daemon.lab) as publisher:
        # The index cannot tell these apart, and each fails late at every place in the name.
        patterns = [f"*{'a' * 100}[{number}]" for number in range(2000)]
        member.send("PSUBSCRIBE", *patterns)
        assert [member.read()[2] for _ in patterns][-1] == len(patterns)
        favour(daemon)
        with tracing(daemon) as report:
            assert publisher.ask("PUBLISH", "a" * 256, "to be matched against them all") == 0
    assert_blames(report, "yodel", "computing")


def test_another_daemons_traffic_is_not_seen(start_daemon: Start, veth: Lab) -> None:
    quiet = start_daemon(options=SLEEPY)
    with Daemon(veth, options=SLEEPY) as busy, tracing(busy) as seen, tracing(quiet) as unseen:
        flows = echo_flows(veth, 1)
        for _ in range(20):
            await_rest(busy)
            echo_round(flows)
    assert seen["latency"]["samples"] - seen["untimed_samples"] >= 10
    assert unseen["latency"]["samples"] == unseen["untimed_samples"] < 10


def test_a_stripped_daemon_of_another_user_in_other_namespaces(loopback: Lab) -> None:
    daemon = Daemon(loopback, options={**SLEEPY, "server.user": USER.pw_name},
                    wrapper=["unshare", "--pid", "--mount-proc", "--kill-child", "--time",
                             "--monotonic=1000"])
    with ExitStack() as running:
        with public_copy(loopback.server) as public:  # deleted once it runs
            loopback.server.run("strip", public / "yodeld")
            running.enter_context(run_from(public, daemon))
        pid = int(Path(f"/proc/{daemon.pid}/task/{daemon.pid}/children").read_text())
        running.callback(daemon.kill)  # unshare passes on no other signal
        running.callback(os.kill, pid, signal.SIGKILL)  # a change of user undoes --kill-child
        favour(daemon, pid)
        with tracing(daemon, pid) as report:
            echo_across_a_stop(daemon, datagrams_to(loopback), 1, pid)
        assert (daemon.status()["pid"], report["pid"]) == (1, pid)
    assert_blames(report, "kernel", "stopped")


def probes_of(pid: int) -> list[tuple[bytes, bytes]]:
    """The first byte at each probe, and its semaphore, as they are in the process."""
    notes = subprocess.check_output(["readelf", "--notes", program("yodeld")], text=True)
    maps = Path(f"/proc/{pid}/maps").read_text()
    base = int(re.findall(r"^(\w+)-.*/yodeld$", maps, re.MULTILINE)[0], 16)
    places = re.findall(r"Provider: yodel\n.*\n.*Location: (\w+),.*Semaphore: (\w+)", notes)
    with open(f"/proc/{pid}/mem", "rb") as memory:
        return [(os.pread(memory.fileno(), 1, base + int(code, 16)),
                 os.pread(memory.fileno(), 2, base + int(semaphore, 16)))
                for code, semaphore in places]


def test_a_killed_trace_leaves_nothing(start_daemon: Start) -> None:
    daemon = start_daemon()
    off = probes_of(daemon.pid)
    assert len(off) >= 3 and {semaphore for _, semaphore in off} == {bytes(2)}
    tracer = start_trace(daemon)
    assert all(on[0] != was[0] and on[1] != was[1] for on, was in zip(probes_of(daemon.pid), off))
    infos = "".join(path.read_text() for path in Path(f"/proc/{tracer.pid}/fdinfo").iterdir())
    programs = set(re.findall(r"prog_id:\s*(\d+)", infos))
    assert programs
    tracer.kill()
    tracer.wait()
    assert probes_of(daemon.pid) == off
    wait_until(lambda: not programs & set(re.findall(
        r"^(\d+):", daemon.lab.server.run("bpftool", "prog").stdout, re.MULTILINE)),
        "the programs to be unloaded")


def test_it_ends_by_itself_or_with_the_daemon(start_daemon: Start) -> None:
    daemon = start_daemon()
    assert daemon.ask("trace", "--for", "50ms")["duration_ns"] >= 50e6
    tracer = start_trace(daemon)
    daemon.stop()
    output, errors = tracer.communicate()
    assert tracer.returncode == 0 and "yodeld ended" in errors and "in uring mode" in output


@pytest.mark.dpdk
def test_it_says_what_it_cannot_see_of_a_nic_that_dpdk_owns(veth: Lab) -> None:
    with daemon_on_hidden_device(veth) as daemon, tracing(daemon) as report:
        echo_round(echo_flows(veth, 1), window=8)
    assert "DPDK owns the NIC" in report["warnings"][0]
    assert report["latency"]["samples"] == report["untimed_samples"] > 0


def test_refusals_say_what_is_needed(start_daemon: Start) -> None:
    daemon = start_daemon()
    command = (program("yodelctl"), "-s", daemon.control, "trace")
    for wrapper, words in ((("setpriv", "--bounding-set=-all"), "CAP_SYS_ADMIN"),
                           (("unshare", "--pid", "--fork"), "outside this pid namespace")):
        refused = daemon.lab.server.run(*wrapper, *command, check=False)
        assert (refused.returncode, refused.stdout) == (1, "") and words in refused.stderr
    for duration in ("soon", "0", "5"):
        refused = daemon.ctl("trace", "--for", duration, check=False)
        assert refused.returncode == 2 and "such as 30s" in refused.stderr
