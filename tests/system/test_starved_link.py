"""The link goes down and comes up, and the interface is deleted and made again."""

from contextlib import closing

import pytest

from harness import Daemon, DatagramClient, Lab, LineClient, wait_until
from harness.daemon import CHAT_PORT
from harness.lab import add_veth
from harness.traffic import Conversation, echo_flows, echo_round
from marks import in_modes
from sockets_support import assert_rests, await_count

pytestmark = pytest.mark.root


def await_full_service(daemon: Daemon) -> None:
    def is_back() -> bool:
        status = daemon.status()
        return bool(status["mode"] == daemon.mode and status["bypass"]["xdp_attachment"])

    wait_until(is_back, f"{daemon.mode} mode and the XDP program")
    assert daemon.status()["fallback_reason"] is None
    with daemon.proving_mode():
        echo_round(echo_flows(daemon.lab, 8))


@pytest.mark.parametrize("side", ["server", pytest.param("client", marks=pytest.mark.lengthy)])
@in_modes("uring", "xdp", "dpdk")
def test_members_miss_nothing_of_what_was_said_while_the_link_was_down(veth: Lab, mode: str,
                                                                       side: str) -> None:
    texts = [f"{number} {'x' * 1000}" for number in range(200)]
    getattr(veth, side).sysctl(f"net.ipv6.conf.{veth.interface}.keep_addr_on_down", 1)
    with Daemon(veth, mode, 2) as daemon, \
            DatagramClient.connect(veth, room="r") as on_udp, \
            LineClient.connect(veth, room="r") as on_tcp, \
            LineClient(veth.server.connect((veth.ipv4, CHAT_PORT))) as local:
        local.join("r")
        getattr(veth, side).ip(f"link set {veth.interface} down")
        local.send(*texts)
        await_count(daemon, "datagram_probes")
        assert_rests(daemon)
        getattr(veth, side).ip(f"link set {veth.interface} up")
        assert [message.decode() for message in on_udp.read_data(len(texts))] == texts
        assert [on_tcp.read_message().partition(": ")[2] for _ in texts] == texts
        await_full_service(daemon)
        assert daemon.stats()["bypass_outages"] == 0


@in_modes("uring", "xdp", "dpdk")
def test_a_deleted_interface_is_served_again_once_it_is_back(veth: Lab, mode: str) -> None:
    with Daemon(veth, mode, 2) as daemon, closing(Conversation(veth)) as conversation:
        conversation.exchange()
        descriptors = daemon.descriptor_count()
        veth.server.ip(f"link delete {veth.interface}")
        await_count(daemon, "bypass_outages")
        status = daemon.status()
        assert (status["mode"], status["bypass"]["xdp_attachment"]) == ("uring", None)
        assert mode == "uring" or "eth0 has vanished" in status["fallback_reason"]
        assert "no such interface" in daemon.ctl("mode", "xdp", check=False).stderr
        assert_rests(daemon)
        add_veth(veth, queues=2)
        await_full_service(daemon)
        conversation.exchange()
        assert daemon.stats()["bypass_outages"] == 1
        wait_until(lambda: daemon.descriptor_count() <= descriptors, "descriptors to be closed")


@in_modes("xdp")
def test_a_mode_that_is_chosen_during_an_outage_stays(veth: Lab, mode: str) -> None:
    with Daemon(veth, mode) as daemon:
        veth.server.ip(f"link set {veth.interface} name away netns {veth.client.id}")
        await_count(daemon, "bypass_outages")
        daemon.switch("uring")
        veth.client.ip(f"link delete {veth.interface}")
        add_veth(veth)
        await_full_service(daemon)
