"""A bypass whose receive ring is full, and switches and reloads with no descriptors left."""

import re
import resource
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from harness import Daemon, Lab, wait_until
from harness.traffic import echo_flows, echo_round
from marks import in_modes
from sockets_support import assert_rests, frozen

BURST = 20_000  # far more than a ring holds


@in_modes("xdp", "dpdk")
def test_a_full_receive_ring_drops_and_counts(veth: Lab, mode: str) -> None:
    def accounted_for() -> int:
        return int(daemon.stats()["echo_datagrams"] + daemon.status()["bypass"]["device_drops"])

    with Daemon(veth, mode) as daemon, daemon.proving_mode():
        [flow] = echo_flows(veth, 1)
        with frozen(daemon):
            for _ in range(BURST):
                flow.send(b"burst")
        steered = int(daemon.status()["bypass"]["steered"])
        wait_until(lambda: accounted_for() >= steered, "each frame to be echoed or counted")
        assert daemon.status()["bypass"]["device_drops"] > 0
        assert_rests(daemon)
        echo_round(echo_flows(veth, 8), window=16)


def with_ever_more_descriptors(daemon: Daemon, *command: str) -> Iterator[dict[str, Any]]:
    """Gives each error, until the command succeeds. The limit is lifted between the tries."""
    limits = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    daemon.call("status")
    taken = set(map(int, daemon.lab.server.list_folder(f"/proc/{daemon.pid}/fd")))
    for free in sorted(set(range(len(taken) + 100)) - taken):
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (free + 1, limits[1]))
        answer = daemon.call(*command)
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, limits)
        if "result" in answer:
            return
        yield answer["error"]
    raise AssertionError(f"{command} still fails: {answer}")


@pytest.mark.parametrize("first", ["uring", pytest.param("dpdk", marks=pytest.mark.dpdk)])
@in_modes("xdp", "dpdk")
def test_a_switch_without_descriptors_is_refused(veth: Lab, mode: str, first: str) -> None:
    """With DPDK started or not: it gets only one try at that."""
    with Daemon(veth, first, 2) as daemon:
        daemon.switch("uring")
        flows = echo_flows(veth, 4)
        errors = 0
        for _ in with_ever_more_descriptors(daemon, "mode", mode):
            errors += 1
            assert daemon.status()["mode"] == "uring"
            echo_round(flows)
        assert daemon.stats()["switches_failed"] == errors > 0
        daemon.mode = mode
        with daemon.proving_mode():
            echo_round(flows)


@in_modes("uring", "xdp")
def test_a_reload_without_descriptors_is_refused(veth: Lab, mode: str, tmp_path: Path) -> None:
    (file := tmp_path / "yodel.ini").write_text("[listen]\n")
    with Daemon(veth, mode, 2, {"listen.echo": None}, arguments=["-c", file]) as daemon:
        file.write_text(f"[listen]\necho = udp://{veth.ipv4}:9001 udp://[{veth.ipv6}]:9001\n")
        errors = [error["message"] for error in with_ever_more_descriptors(daemon, "reload")]
        assert all(re.search("open files|descriptors", error) for error in errors), errors
        assert daemon.stats()["reloads_failed"] == len(errors) > 1
        with daemon.proving_mode():
            echo_round(echo_flows(veth, 8))
