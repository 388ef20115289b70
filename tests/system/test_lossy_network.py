"""`yodel pub` reaches `yodel sub`, whole and in order, through a router that drops 10% each way."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE
from typing import IO

import pytest

from harness import CHAT_PORT, Daemon, RoutedLab, program, routed_lab
from marks import in_modes

LINES = [b"message %d %s\n" % (number, b"x" * (number % 50)) for number in range(100_000)]


@pytest.fixture
def lab() -> Iterator[RoutedLab]:
    with routed_lab(loss_percent=10, queues=2) as lossy:
        yield lossy


@contextmanager
def transfer(daemon: Daemon, folder: Path) -> Iterator[IO[bytes]]:
    """Gives the input of `yodel pub`, and checks that all of LINES then came out of `yodel sub`."""
    received = folder / "received"
    target = (f"udp://{daemon.lab.ipv4}:{CHAT_PORT}", "feed", "--wait", "30s")
    spawn, yodel = daemon.lab.client.spawn, program("yodel")
    with received.open("w") as sink:
        sub = spawn(yodel, "sub", *target, "--count", len(LINES), stdout=sink, stderr=PIPE)
    assert sub.stderr and b"joined feed" in sub.stderr.readline()
    pub = spawn(yodel, "pub", *target, stdin=PIPE)
    assert pub.stdin
    with pub.stdin:
        yield pub.stdin
    assert (pub.wait(), sub.wait(), sub.stderr.read()) == (0, 0, b"")
    assert received.read_bytes().splitlines(keepends=True) == LINES


def assert_loss_was_repaired(lab: RoutedLab, daemon: Daemon) -> None:
    router, stats = lab.router_counters(), daemon.stats()
    for way in ("to_server", "to_client"):
        dropped, passed = router[f"dropped_{way}"], router[f"passed_{way}"]
        assert dropped > 200 and 0.07 < dropped / (dropped + passed) < 0.13
    assert stats["datagram_repairs"] > 100
    assert (stats["messages_published"], stats["datagram_sessions"]) == (len(LINES), 2)


@in_modes("uring", "xdp", "dpdk")
def test_every_message_arrives(lab: RoutedLab, mode: str, tmp_path: Path) -> None:
    with Daemon(lab, mode, workers=2) as daemon, daemon.proving_mode():
        with transfer(daemon, tmp_path) as publisher:
            publisher.write(b"".join(LINES))
        assert_loss_was_repaired(lab, daemon)


@pytest.mark.root
@pytest.mark.dpdk
def test_every_message_arrives_while_modes_switch(lab: RoutedLab, tmp_path: Path) -> None:
    """Each switch has its share of the lines, which trickle in while it is under way."""
    modes = 2 * ("xdp", "dpdk", "uring", "dpdk", "xdp", "uring")
    share, drip = len(LINES) // len(modes) + 1, 50
    with Daemon(lab, workers=2) as daemon, ThreadPoolExecutor() as pool:
        with transfer(daemon, tmp_path) as publisher:
            for turn, mode in enumerate(modes):
                switch = pool.submit(daemon.switch, mode)
                lines = LINES[turn * share:][:share]
                for start in range(0, share, drip):
                    publisher.write(b"".join(lines[start:start + drip]))
                    publisher.flush()
                    time.sleep(0.002)
                switch.result()
        assert_loss_was_repaired(lab, daemon)
        assert lab.server.udp_arrivals() > 100 and daemon.status()["bypass"]["steered"] > 100
