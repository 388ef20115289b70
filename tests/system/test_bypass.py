"""AF_XDP and DPDK on a kernel interface."""

import json
import socket
import struct
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from harness import (BYPASS_MODES, ECHO_UDP_PORT, Daemon, DatagramClient, Lab, Namespace,
                     routed_lab, veth_lab, wait_until)
from harness.traffic import Conversation, echo_flows, echo_round, repeating
from marks import in_modes

pytestmark = in_modes(*BYPASS_MODES)

WILDCARDS = {"listen.echo": f"udp://0.0.0.0:{ECHO_UDP_PORT} udp://[::]:{ECHO_UDP_PORT}"}


def set_mtu(lab: Lab, mtu: int) -> None:
    for side in (lab.server, lab.client):
        side.ip(f"link set {lab.interface} mtu {mtu}")


def test_the_kernel_sees_none_of_200000_echoes(veth: Lab, mode: str) -> None:
    with Daemon(veth, mode, workers=2) as daemon:
        flows = echo_flows(veth, 8)
        assert sum(echo_round(flows, window=20) for _ in range(1250)) == 200_000

        assert sum(veth.server.udp_counters().values()) == 0
        bypass = daemon.status()["bypass"]
        assert (bypass["steered"], bypass["missed"], bypass["device_drops"]) == (200_000, 0, 0)
        assert (bypass["xdp_attachment"], bypass["zero_copy"]) == ("native", False)
        assert daemon.stats()["bypass_frames_out"] == 200_000
        uses_dpdk = "librte_net_af_xdp" in Path(f"/proc/{daemon.pid}/maps").read_text()
        assert uses_dpdk == (mode == "dpdk")


@pytest.mark.threads
def test_more_queues_than_workers_are_all_served(mode: str) -> None:
    with veth_lab(queues=5) as lab, Daemon(lab, mode, workers=2) as daemon:
        with daemon.proving_mode():
            echo_round(echo_flows(lab, 200))
        assert daemon.status()["bypass"]["queues"] == 5
        counters = dict(line.strip().split(": ") for line in lab.server.run(
            "ethtool", "--statistics", lab.interface).stdout.splitlines()[1:])
        assert all(int(counters[f"rx_queue_{queue}_xdp_redirect"]) for queue in range(5))


def test_queues_that_appear_are_missed_until_a_switch_binds_them(mode: str) -> None:
    def set_queues(*ends: tuple[Namespace, str], count: int) -> None:
        for side, way in ends:
            side.run("ethtool", "--set-channels", lab.interface, way, count)

    with veth_lab(queues=4) as lab:
        set_queues((lab.client, "tx"), (lab.server, "rx"), count=1)
        with Daemon(lab, mode) as daemon:
            set_queues((lab.server, "rx"), (lab.client, "tx"), count=4)
            flows = echo_flows(lab, 64)
            echo_round(flows)
            assert daemon.status()["bypass"]["missed"] == lab.server.udp_arrivals() > 0
            daemon.switch("uring")  # through which the program stays attached
            daemon.switch(mode)
            with daemon.proving_mode():
                echo_round(flows)


@pytest.mark.threads
def test_more_workers_than_queues(mode: str) -> None:
    with veth_lab(queues=1) as lab, Daemon(lab, mode, workers=2) as daemon, daemon.proving_mode():
        with closing(Conversation(lab)) as conversation:
            conversation.exchange(100)


def test_tcp_and_datagram_members_hear_each_other(veth: Lab, mode: str) -> None:
    with Daemon(veth, mode) as daemon, closing(Conversation(veth)) as conversation:
        conversation.exchange(1000)
        assert sum(veth.server.udp_counters().values()) == 0
        assert daemon.stats()["bypass_frames_out"] > 0


def test_a_fan_out_of_more_frames_than_a_queue_has_never_stops_it_receiving(veth: Lab,
                                                                            mode: str) -> None:
    messages = [b"%04d" % number * 250 for number in range(200)]
    flows = echo_flows(veth, 2)
    with Daemon(veth, mode) as daemon, ExitStack() as clients:
        publisher, *members = (
            clients.enter_context(DatagramClient.connect(veth, room="news" if number else ""))
            for number in range(51))
        with repeating(lambda: echo_round(flows, window=20), pause_s=0.001) as echoes:
            publisher.publish("news", *messages)
            for member in members:
                assert member.read_data(len(messages)) == messages
        assert echoes and daemon.status()["bypass"]["device_drops"] == 0
        assert sum(veth.server.udp_counters().values()) == 0


@pytest.mark.parametrize("mtu", [1500, 3498])
def test_every_size_is_echoed_and_only_fragments_reach_the_kernel(veth: Lab, mode: str,
                                                                  mtu: int) -> None:
    set_mtu(veth, mtu)
    with Daemon(veth, mode) as daemon:
        for flow, largest in zip(echo_flows(veth, 2), (mtu - 28, mtu - 48)):
            with daemon.proving_mode():
                for size in range(largest + 1):
                    echo_round([flow], size=size)
            echo_round([flow], size=largest + 1)
        assert veth.server.udp_arrivals() == 2


def test_a_wildcard_listener_answers_from_the_address_that_was_asked(veth: Lab, mode: str) -> None:
    veth.server.ip(f"address add 192.0.2.77/24 dev {veth.interface} label {veth.interface}:1",
                   f"address add fe80::77/64 dev {veth.interface} nodad")
    with Daemon(veth, mode, options=WILDCARDS) as daemon, daemon.proving_mode():
        link_local = veth.client.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        scope = veth.client.call(socket.if_nametoindex, veth.interface)
        link_local.connect(("fe80::77", ECHO_UDP_PORT, 0, scope))
        labelled = veth.client.connect(("192.0.2.77", ECHO_UDP_PORT), socket.SOCK_DGRAM)
        echo_round([*echo_flows(veth, 2), link_local, labelled])


def test_what_is_not_steered_is_still_answered(veth: Lab, mode: str) -> None:
    with Daemon(veth, mode, options=WILDCARDS) as daemon:
        veth.server.ip("address add 192.0.2.77/32 dev lo")
        with_options = echo_flows(veth, 1)[0]
        with_options.setsockopt(socket.IPPROTO_IP, socket.IP_OPTIONS, b"\1\1\1\0")
        echo_round([with_options,
                    veth.client.connect(("192.0.2.77", ECHO_UDP_PORT), socket.SOCK_DGRAM),
                    veth.server.connect(("127.0.0.1", ECHO_UDP_PORT), socket.SOCK_DGRAM)])
        assert daemon.status()["bypass"]["steered"] == 0


def test_a_client_behind_a_router_is_answered(mode: str) -> None:
    with routed_lab() as lab, Daemon(lab, mode) as daemon, daemon.proving_mode():
        echo_round(echo_flows(lab, 2))


def test_a_wrong_checksum_is_dropped_and_counted(veth: Lab, mode: str) -> None:
    with Daemon(veth, mode) as daemon:
        raw = veth.client.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_UDP)
        raw.sendto(struct.pack("!4H", 40000, ECHO_UDP_PORT, 10, 0xbad) + b"hi", (veth.ipv4, 0))
        wait_until(lambda: daemon.stats()["drop_frame_checksum"] == 1, "the drop")
        assert daemon.stats()["echo_datagrams"] == 0


def test_an_unknown_vlan_and_a_priority_tag_are_left_to_the_kernel(veth: Lab, mode: str) -> None:
    flow, = echo_flows(veth, 1)
    veth.client.run("ethtool", "--offload", veth.interface, "tx", "off")
    wire = veth.client.socket(socket.AF_PACKET, socket.SOCK_RAW)
    wire_type = 3  # ETH_P_ALL, which alone shows what leaves
    veth.client.call(wire.bind, (veth.interface, wire_type))
    with Daemon(veth, mode) as daemon:
        flow.send(b"tagged")
        assert flow.recv(8) == b"tagged"
        frame = next(frame for frame in iter(lambda: wire.recv(2048), b"") if b"tagged" in frame)
        for tag in (7, 5 << 13):
            wire.send(frame[:12] + struct.pack("!HH", 0x8100, tag) + frame[12:])
        assert flow.recv(8) == b"tagged"
        assert (daemon.status()["bypass"]["steered"], veth.server.udp_arrivals()) == (1, 1)


def test_a_link_that_goes_down_and_up_is_served_again(veth: Lab, mode: str) -> None:
    with Daemon(veth, mode) as daemon, daemon.proving_mode():
        flows = echo_flows(veth, 1)
        echo_round(flows)
        veth.server.ip(f"link set {veth.interface} down", f"link set {veth.interface} up")
        wait_until(lambda: "state UP" in veth.client.ip(f"link show {veth.interface}"), "the link")
        echo_round(flows)


def test_a_kill_leaves_no_program_and_a_restart_works_at_once(veth: Lab, mode: str) -> None:
    def has_program() -> bool:
        link = veth.server.run("ip", "-json", "link", "show", veth.interface).stdout
        return "xdp" in json.loads(link)[0]

    with Daemon(veth, mode, workers=2) as daemon:
        flows = echo_flows(veth, 8)
        for _ in range(3):
            assert has_program()
            daemon.kill()
            assert not has_program()
            with daemon.start().proving_mode():
                echo_round(flows)


def test_an_idle_worker_sleeps_until_a_frame_comes(veth: Lab, mode: str) -> None:
    with Daemon(veth, mode, workers=2) as daemon, daemon.proving_mode():
        flows = echo_flows(veth, 8)
        echo_round(flows)
        cpu_s, sleeps = daemon.cpu_seconds(), daemon.stats()["worker_sleeps"]
        time.sleep(1)
        assert daemon.cpu_seconds() - cpu_s < 0.1
        assert daemon.stats()["worker_sleeps"] - sleeps < 50, "it naps instead of blocking"
        echo_round(flows)
