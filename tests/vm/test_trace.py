"""`yodelctl trace` on Debian's own kernel, whose verifier and structures are not the host's."""

import json
import signal
import socket
import tempfile
from pathlib import Path

import pytest

from harness import ECHO_TCP_PORT, ECHO_UDP_PORT, Daemon, program, wait_until
from harness.tracing import STALL_NS, assert_blames, await_rest, echo_across_a_stop

from .guest import VIRTIO, Guest


@pytest.mark.parametrize("mode, kind, port", [
    ("uring", socket.SOCK_DGRAM, ECHO_UDP_PORT),
    ("epoll", socket.SOCK_STREAM, ECHO_TCP_PORT),
    ("xdp", socket.SOCK_DGRAM, ECHO_UDP_PORT),
], ids=["uring", "epoll", "xdp"])
def test_a_stopped_worker(guest: Guest, mode: str, kind: socket.SocketKind, port: int) -> None:
    lab = guest.lab(VIRTIO)
    with (Daemon(lab, mode, options={"server.poll": "sleep"}) as daemon, daemon.proving_mode(),
          lab.client.connect((lab.ipv4, port), kind) as client,
          tempfile.NamedTemporaryFile("a") as output, tempfile.NamedTemporaryFile("a") as errors):
        client.send(b"x")
        assert client.recv(1) == b"x"
        tracer = guest.spawn(program("yodelctl"), "-s", daemon.control, "--json", "trace",
                             "--for", "100s", stdout=output, stderr=errors)
        greeting = wait_until(Path(errors.name).read_text, "the trace", guest.patience_s)
        assert greeting.startswith("Tracing"), greeting
        await_rest(daemon)
        echo_across_a_stop(daemon, client, 1, stall_s=3)  # emulation makes all else slow
        await_rest(daemon)
        tracer.send_signal(signal.SIGINT)
        assert tracer.wait(guest.patience_s) == 0
        report = json.loads(Path(output.name).read_text())
    assert_blames(report, "kernel", "stopped")
    assert report["latency"]["max_ns"] >= STALL_NS
