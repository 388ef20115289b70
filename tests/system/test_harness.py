"""The harness's own promises, on which the other tests' proofs rest."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import Lab, routed_lab, wait_until

PORT = 7000


@pytest.mark.parametrize("family", ["ipv4", "ipv6"])
def test_kernel_counts_a_datagram_on_the_side_that_it_reached(veth: Lab, family: str) -> None:
    veth.client.connect((getattr(veth, family), PORT), socket.SOCK_DGRAM).send(b"x")
    wait_until(lambda: veth.server.udp_arrivals() == 1, "the datagram")
    assert veth.client.udp_arrivals() == 0
    assert veth.client.udp_counters()["OutDatagrams"] == 1


def test_router_drops_the_packets_of_a_train_one_by_one() -> None:
    udp_segment, trains, length = 103, 40, 50
    with routed_lab(loss_percent=10) as lab:
        sender = lab.client.socket(socket.AF_INET, socket.SOCK_DGRAM)
        sender.setsockopt(socket.SOL_UDP, udp_segment, 100)
        for sent in range(length, trains * length + 1, length):
            sender.sendto(bytes(100 * length), (lab.ipv4, PORT))
            wait_until(lambda: lab.server.udp_arrivals()
                       + lab.router_counters()["dropped_to_server"] == sent, "the whole train")
        assert 100 < lab.router_counters()["dropped_to_server"] < 300


def test_nothing_outlives_a_killed_run(loopback: Lab) -> None:
    script = ("import harness, time; namespace = harness.Namespace(); "
              "print(namespace.spawn('sh', '-c', 'echo up; exec sleep 100').pid, flush=True); "
              "time.sleep(100)")
    run = loopback.server.spawn(sys.executable, "-c", script, cwd=Path(__file__).parent,
                                stdout=subprocess.PIPE)
    assert run.stdout
    assert b"up\n" in (run.stdout.readline(), run.stdout.readline())
    run.kill()
    # The output ends only once the program that inherited it has gone too.
    run.communicate(timeout=30)
    assert run.returncode == -signal.SIGKILL
