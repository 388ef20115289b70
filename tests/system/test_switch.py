"""Moving between the modes under traffic."""

import itertools
import re
from contextlib import closing
from pathlib import Path

import pytest

from harness import Daemon, Lab, wait_until
from harness.traffic import Conversation, echo_flows, echo_round, repeating

pytestmark = [pytest.mark.root, pytest.mark.threads]

# From uring and back to it, once in each of the six directions.
TOUR = ("xdp", "dpdk", "uring", "dpdk", "xdp", "uring")


def holdings(daemon: Daemon) -> list[str]:
    """Its descriptors' kinds, and its mappings of sockets."""
    process = Path(f"/proc/{daemon.pid}")
    connections = ("ss", "--no-header", "--unix", "state", "connected", "src", daemon.control)
    wait_until(lambda: not daemon.lab.server.run(*connections).stdout, "yodelctl to be hung up on")
    targets = [str(link.readlink()) for link in (process / "fd").iterdir()]
    targets += re.findall(r"socket:\S+", (process / "maps").read_text())
    return sorted(re.sub(r"\d+", "", target) for target in targets)


def program_id(lab: Lab) -> str:
    return str(re.findall(r"prog/xdp id (\d+)", lab.server.ip(f"link show {lab.interface}"))[0])


@pytest.mark.dpdk
def test_a_hundred_switches_lose_nothing_and_leak_nothing(veth: Lab) -> None:
    with Daemon(veth, workers=2) as daemon, closing(Conversation(veth)) as conversation:
        flows = echo_flows(veth, 8)
        program = program_id(veth)
        for mode in TOUR:  # DPDK keeps what it takes when it starts
            daemon.switch(mode)
        held = holdings(daemon)

        with (repeating(lambda: echo_round(flows, window=4), pause_s=0.001) as echoes,
              repeating(lambda: conversation.exchange(5), pause_s=0.002) as messages):
            for mode in TOUR * 17:
                daemon.switch(mode)
                rounds = len(echoes), len(messages)
                wait_until(lambda: len(echoes) > rounds[0] and len(messages) > rounds[1], "traffic")

        stats = daemon.stats()
        assert stats["echo_datagrams"] == sum(echoes)
        assert stats["messages_published"] == sum(messages)
        assert stats["sessions_closed"] == 0
        del stats["drop_datagram_repeated"]  # the client repeats a packet whose answer is slow
        assert not {name: count for name, count in stats.items() if "drop" in name and count}
        assert 0 < stats["bypass_frames_in"] == daemon.status()["bypass"]["steered"]
        assert holdings(daemon) == held
        assert program_id(veth) == program


@pytest.mark.dpdk
@pytest.mark.unsanitized
def test_switching_does_not_grow_memory(veth: Lab) -> None:
    with Daemon(veth) as daemon:
        sizes = []
        for _ in range(4):
            for mode in TOUR:
                daemon.switch(mode)
            sizes.append(daemon.resident_bytes())
        assert sizes[-1] - sizes[0] < 1 << 20


@pytest.mark.parametrize("tour", [("xdp", "epoll"), pytest.param(
    ("xdp", "dpdk", "epoll", "dpdk", "xdp", "epoll"), marks=pytest.mark.dpdk)], ids="-".join)
def test_the_path_that_was_asked_for_serves_once_the_switch_returns(veth: Lab,
                                                                    tour: tuple[str, ...]) -> None:
    with Daemon(veth, "epoll", workers=2) as daemon:
        flows = echo_flows(veth, 8)
        for mode in itertools.chain.from_iterable(zip(tour, tour)):  # asking again changes nothing
            daemon.switch(mode)
            arrivals = veth.server.udp_arrivals()
            count = echo_round(flows)
            assert veth.server.udp_arrivals() - arrivals == (count if mode == "epoll" else 0)


def test_an_interface_that_was_replaced_is_attached_afresh(veth: Lab) -> None:
    options = {"listen.echo": "udp://0.0.0.0:9001", "listen.chat": ""}
    with Daemon(veth, "xdp", options=options) as daemon:
        name = veth.interface
        veth.server.ip(f"link delete {name}",
                       f"link add {name} type veth peer name {name} netns {veth.client.id}")
        for side, address in ((veth.server, veth.ipv4), (veth.client, veth.client_ipv4)):
            side.ip(f"address add {address}/24 dev {name}", f"link set {name} up")
        daemon.switch("xdp")
        with daemon.proving_mode():
            echo_round(echo_flows(veth, 1))
