"""Where workers run, and busy polling. tests/vm/ has the host with two NUMA nodes."""

import os
import socket
from pathlib import Path

import pytest

from harness import ECHO_UDP_PORT, Daemon, Lab, Unavailable, veth_lab
from marks import in_modes

ROUND_TRIPS_MAX = 2000


def busy_polled_packets(lab: Lab) -> int:
    lines = Path(f"/proc/self/task/{lab.server.id}/net/netstat").read_text().splitlines()
    return int(dict(zip(lines[0].split(), lines[1].split()))["BusyPollRxPackets"])


def defer_interrupts(lab: Lab) -> None:
    """Leaves a frame in the veth's queue for 1 ms, unless somebody polls for it."""
    lab.server.run("sh", "-c", f"cd /sys/class/net/{lab.interface} && "
                   "echo 100 >napi_defer_hard_irqs && echo 1000000 >gro_flush_timeout")


def packets_polled_while_echoing(lab: Lab, round_trips: int) -> int:
    """Stops at the first."""
    with lab.client.connect((lab.ipv4, ECHO_UDP_PORT), socket.SOCK_DGRAM) as client:
        for number in range(round_trips):
            client.send(b"%d" % number)
            assert client.recv(100) == b"%d" % number
            if busy_polled_packets(lab):
                break
    return busy_polled_packets(lab)


def test_status_gives_the_cpus_that_workers_are_pinned_to(loopback: Lab) -> None:
    with Daemon(loopback, workers=3) as daemon:
        status = daemon.status()
        pinned = {task.joinpath("comm").read_text(): os.sched_getaffinity(int(task.name))
                  for task in Path(f"/proc/{daemon.pid}/task").iterdir()}
        assert [{cpu} for cpu in status["cpus"]] == [pinned[f"yodel-worker{n}\n"] for n in range(3)]
        assert status["numa_node"] is None


@pytest.mark.root
@in_modes("uring", "epoll")
@pytest.mark.parametrize("time", ["0", "5ms"])
def test_the_kernel_polls_the_nic_for_a_worker_that_waits(mode: str, time: str) -> None:
    options = {"server.busy_poll": time, "server.poll": "sleep"}
    with veth_lab() as lab, Daemon(lab, mode, options=options) as daemon:
        if "does nothing for sockets" in daemon.log():
            raise Unavailable("needs Linux 6.9")
        defer_interrupts(lab)
        is_on = time != "0"
        assert daemon.status()["busy_poll"] == is_on
        assert bool(packets_polled_while_echoing(lab, ROUND_TRIPS_MAX if is_on else 50)) == is_on


@pytest.mark.root
def test_status_claims_no_busy_polling_of_af_xdp_that_the_kernel_does_not_do() -> None:
    """Whether a veth names its queue to the socket depends on the kernel. The guest's does."""
    options = {"server.busy_poll": "1us", "server.poll": "busy"}
    with veth_lab() as lab, Daemon(lab, "xdp", options=options) as daemon, daemon.proving_mode():
        defer_interrupts(lab)
        packets_polled_while_echoing(lab, 50)
        is_claimed = daemon.status()["bypass"]["busy_poll"]
        polled = packets_polled_while_echoing(lab, ROUND_TRIPS_MAX if is_claimed else 50)
        assert bool(polled) == is_claimed
