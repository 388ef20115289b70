"""The kernel's way to a device that DPDK owns, on a virtual device. tests/vm has the PCI ones."""

import json
import re
import socket
import time
from contextlib import ExitStack, closing, suppress

import pytest

from harness import Daemon, DatagramClient, Lab, wait_until
from harness.daemon import Options
from harness.hidden_device import EXCEPTION_INTERFACE, daemon_on_hidden_device, hide_from_kernel
from harness.traffic import Conversation, await_kernel_share, echo_flows, echo_round, echo_stream

pytestmark = [pytest.mark.root, pytest.mark.dpdk]

OTHER_PORT = 7777


@pytest.mark.threads
def test_datagrams_take_dpdk_and_all_else_the_kernel(veth: Lab) -> None:
    with daemon_on_hidden_device(veth, workers=2, queues=2) as daemon:
        await_kernel_share(veth, echo_flows(veth, 2), 0, 0)  # once it knows its neighbours
        with daemon.proving_mode(), closing(Conversation(veth)) as conversation:
            echoes = echo_round(echo_flows(veth, 32), window=4)
            conversation.exchange(200)
        for host in (veth.ipv4, veth.ipv6):
            veth.client.run("busybox", "ping", "-c", 1, "-w", 10, host)
            echo_stream(veth, host, 2_000_000)
        stats = daemon.stats()
        assert all(worker["exception_frames_in"] for worker in daemon.worker_stats())
        assert stats["bypass_neighbour_replies"] == 0
        assert stats["device_frames_in"] >= stats["exception_frames_in"] + echoes
        assert stats["device_frames_out"] >= stats["exception_frames_out"] + echoes
        assert min(stats["exception_frames_in"], stats["exception_frames_out"]) > 4_000_000 / 1500


@pytest.mark.threads
def test_an_arp_reply_on_one_queue_serves_every_worker(veth: Lab) -> None:
    with daemon_on_hidden_device(veth, workers=2, queues=2) as daemon:
        flows = echo_flows(veth, 64)[::2]
        await_kernel_share(veth, flows, 0, 0)
        assert all(worker["bypass_frames_out"] for worker in daemon.worker_stats())


def test_a_broadcast_from_no_address_reaches_a_dhcp_server(veth: Lab) -> None:
    with daemon_on_hidden_device(veth):
        server = veth.server.socket(kind=socket.SOCK_DGRAM)
        server.bind(("", OTHER_PORT))
        veth.client.ip(f"address flush dev {veth.interface}", "address flush dev lo")
        client = veth.client.socket(kind=socket.SOCK_DGRAM)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, veth.interface.encode())
        client.sendto(b"discover", ("255.255.255.255", OTHER_PORT))
        assert server.recvfrom(64) == (b"discover", ("0.0.0.0", client.getsockname()[1]))


def test_other_programs_and_fragments_are_served(veth: Lab) -> None:
    with daemon_on_hidden_device(veth), veth.server.socket(kind=socket.SOCK_DGRAM) as other:
        other.bind((veth.ipv4, OTHER_PORT))
        with veth.client.connect((veth.ipv4, OTHER_PORT), socket.SOCK_DGRAM) as caller:
            caller.send(b"not for Yodel")
            assert other.recv(64) == b"not for Yodel"
        echo_round(echo_flows(veth, 2), size=1800)


def test_status_describes_the_device_and_its_interface(veth: Lab) -> None:
    options: Options = {"dpdk.interface": "stand-in", "dpdk.mtu": 1400}
    with daemon_on_hidden_device(veth, workers=3, queues=2, options=options) as daemon:
        bypass = daemon.status()["bypass"]
        device = bypass["dpdk_device"]
        wire, stand_in = (json.loads(veth.server.run("ip", "-j", "link", "show", name).stdout)[0]
                          for name in (veth.interface, "stand-in"))
        assert (bypass["queues"], device["driver"], device["link_up"]) == (2, "net_af_packet", True)
        assert (device["exception"], device["interface"]) == ("tap", "stand-in")
        assert device["mac"] == stand_in["address"] == wire["address"]
        assert device["mtu"] == stand_in["mtu"] == 1400
        assert "tap, as stand-in" in daemon.ctl("status").stdout
    assert "stand-in" not in veth.server.ip("link show")


@pytest.mark.threads
def test_a_worker_with_no_queue_still_sends_by_the_device(veth: Lab) -> None:
    with daemon_on_hidden_device(veth, workers=2) as daemon, ExitStack() as stack:
        daemon.switch("uring")  # whose sockets spread sessions over both workers
        members = [stack.enter_context(DatagramClient.connect(veth, f"member{number}", "lobby"))
                   for number in range(24)]
        daemon.switch("dpdk")
        lines = [f"line {number}" for number in range(100)]
        for member in members:
            member.publish("lobby", "here")  # by which it learns of the new path
        for member in members:
            member.read_data(len(members))
        with daemon.proving_mode():
            members[0].publish("lobby", *lines)
            for member in members:
                assert member.read_data(len(lines)) == [line.encode() for line in lines]
        second = daemon.worker_stats()[1]
        assert second["bypass_frames_in"] == 0 < second["bypass_frames_out"]


def test_connections_live_through_other_modes(veth: Lab) -> None:
    with daemon_on_hidden_device(veth) as daemon, closing(Conversation(veth)) as conversation:
        for _ in range(4):
            daemon.switch("uring")
            arrivals = veth.server.udp_arrivals()
            conversation.exchange(5)
            assert veth.server.udp_arrivals() > arrivals
            daemon.switch("dpdk")
            with daemon.proving_mode():
                conversation.exchange(5)


def send_from_kernel(lab: Lab, *sizes: int) -> None:
    with lab.server.socket(kind=socket.SOCK_DGRAM) as other:
        for size in sizes:
            other.sendto(bytes(size), (lab.client_ipv4, OTHER_PORT))


def test_an_idle_worker_rests_even_with_no_link_and_no_interface(veth: Lab) -> None:
    with daemon_on_hidden_device(veth) as daemon:
        def assert_rests() -> None:
            before_s = daemon.cpu_seconds()
            time.sleep(0.5)
            assert daemon.cpu_seconds() - before_s < 0.1

        echo_stream(veth, veth.ipv4, 1)
        assert_rests()
        veth.server.ip(f"link set {veth.interface} down")
        send_from_kernel(veth, *[1] * 5000)
        assert_rests()
        veth.server.ip(f"link delete {EXCEPTION_INTERFACE}")
        assert_rests()


def test_a_worker_sleeps_on_the_exception_interface(veth: Lab) -> None:
    with daemon_on_hidden_device(veth) as daemon:
        folder = f"/proc/{daemon.pid}/fdinfo"
        facts = {}
        for number in veth.server.list_folder(folder):
            with suppress(FileNotFoundError):  # yodelctl's connection, closing
                facts[number] = veth.server.read_text(f"{folder}/{number}")
        tap, = (number for number in facts if f"iff:\t{EXCEPTION_INTERFACE}" in facts[number])
        assert tap in re.findall(r"^tfd: +(\d+)", "".join(facts.values()), re.MULTILINE)


def test_a_frame_too_long_for_the_device_is_counted(veth: Lab) -> None:
    with daemon_on_hidden_device(veth) as daemon:
        veth.server.ip(f"link set {EXCEPTION_INTERFACE} mtu 9000")
        send_from_kernel(veth, 1600, 8000)
        wait_until(lambda: daemon.stats()["drop_exception_unsent"] == 2, "the drops")


@pytest.mark.parametrize("options, cause", [
    ({"dpdk.queues": 2}, "can spread flows over only 1"),
    ({"dpdk.interface": "lo"}, "an interface called lo already"),
])
def test_a_refusal_leaves_the_sockets_serving(veth: Lab, options: Options, cause: str) -> None:
    with Daemon(veth, "uring", 2, {**hide_from_kernel(veth), **options}) as daemon:
        for _ in range(2):
            assert cause in daemon.ctl("mode", "dpdk", check=False).stderr
        assert daemon.status()["mode"] == "uring"
        assert EXCEPTION_INTERFACE not in veth.server.ip("link show")
