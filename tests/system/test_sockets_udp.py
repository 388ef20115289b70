"""Datagrams through the kernel's sockets."""

import json
import socket

import pytest

from harness import ECHO_UDP_PORT, Daemon, Lab
from marks import in_modes
from sockets_support import Start, await_count, frozen, noise

pytestmark = in_modes("uring", "epoll")

UDP_SEGMENT = 103
WILDCARDS = {"listen.echo": f"udp://0.0.0.0:{ECHO_UDP_PORT} udp://[::]:{ECHO_UDP_PORT}"}


def udp_client(lab: Lab, host: str = "") -> socket.socket:
    """Being connected, it hears only replies that come from the address that it asked."""
    return lab.client.connect((host or lab.ipv4, ECHO_UDP_PORT), socket.SOCK_DGRAM)


def assert_echoes(client: socket.socket, payload: bytes = b"hello") -> None:
    client.send(payload)
    assert client.recv(1 << 16) == payload


@pytest.mark.parametrize("host, largest", [("127.0.0.1", 65507), ("::1", 65527)])
def test_every_size_is_echoed(start_daemon: Start, mode: str, host: str, largest: int) -> None:
    client = udp_client(start_daemon(mode).lab, host)
    for size in (0, 1, 1472, 16385, largest):
        assert_echoes(client, noise(size))


def test_a_wildcard_replies_from_the_address_asked(veth: Lab, mode: str) -> None:
    veth.server.ip("address add 192.0.2.77/24 dev eth0",
                   "address add 2001:db8:1::77/64 dev eth0 nodad",
                   "address add fe80::77/64 dev eth0 nodad")
    with Daemon(veth, mode, options=WILDCARDS):
        for host in (veth.ipv4, "192.0.2.77", veth.ipv6, "2001:db8:1::77"):
            assert_echoes(udp_client(veth, host))
        link = json.loads(veth.client.run("ip", "--json", "link", "show", "eth0").stdout)[0]
        link_local = veth.client.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        link_local.connect(("fe80::77", ECHO_UDP_PORT, 0, link["ifindex"]))
        assert_echoes(link_local)


def test_broadcast_and_multicast_are_not_answered(veth: Lab, mode: str) -> None:
    veth.client.ip("route add default dev eth0")
    hosts = ("192.0.2.255", "255.255.255.255", "224.0.0.1", "ff02::1")
    with Daemon(veth, mode, options=WILDCARDS) as daemon:
        for host in hosts:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            client = veth.client.socket(family, socket.SOCK_DGRAM)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            client.sendto(b"anybody?", (host, ECHO_UDP_PORT))
        await_count(daemon, "drop_bad_address", len(hosts))
        assert daemon.stats()["datagrams_out"] == 0


def test_a_burst_comes_back_in_order_with_its_boundaries(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode, options=WILDCARDS)
    client = udp_client(daemon.lab, "127.0.0.5")
    payloads = [noise(size, seed) for seed, size in enumerate([64, 64, 64, 9, 0, 300] * 20)]
    with frozen(daemon):
        for payload in payloads:
            client.send(payload)
    assert [client.recv(2000) for _ in payloads] == payloads
    await_count(daemon, "udp_coalesced")


def test_a_train_is_taken_apart(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode, options=WILDCARDS)
    client = udp_client(daemon.lab, "::1")
    payloads = [noise(size, seed) for seed, size in enumerate([100] * 9 + [7])]
    client.setsockopt(socket.SOL_UDP, UDP_SEGMENT, 100)
    client.send(b"".join(payloads))
    assert [client.recv(2000) for _ in payloads] == payloads
    stats = daemon.stats()
    assert (stats["datagrams_in"], stats["udp_coalesced_in"]) == (10, 9)


def test_a_refused_reply_does_not_lose_its_batch(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode)
    first, barred, last = clients = [udp_client(daemon.lab) for _ in range(3)]
    daemon.lab.server.run("nft", "--file", "-", input=f"""
        table inet test {{
            chain out {{
                type filter hook output priority 0
                udp dport {barred.getsockname()[1]} drop
            }}
        }}\n""")
    with frozen(daemon):
        for client in clients:
            client.send(b"hello")
    assert first.recv(10) == last.recv(10) == b"hello"
    assert daemon.stats()["drop_udp_denied"] == 1


def test_every_datagram_is_received_or_counted(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode)
    client, count = udp_client(daemon.lab), 1000
    with frozen(daemon):
        for _ in range(count):
            client.send(bytes(60_000))
        dropped = daemon.lab.server.udp_counters()["RcvbufErrors"]
    assert dropped > 0
    await_count(daemon, "datagrams_in", count - dropped)
    assert_echoes(udp_client(daemon.lab))  # the kernel reports drops with the next datagram
    assert daemon.stats()["drop_udp_receive"] == dropped
