"""Echo (RFC 862) is the same in every mode, with one worker and with two."""

import socket
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from harness import (BYPASS_MODES, ECHO_TCP_PORT, ECHO_UDP_PORT, Daemon, read_exactly, read_to_end,
                     wait_until)

# On both families, at an MTU of 1500.
LARGEST_UNFRAGMENTED = 1452
LARGEST_DATAGRAM = 65507

both_families = pytest.mark.parametrize("family", ["ipv4", "ipv6"])


def connect_tcp(daemon: Daemon, family: str = "ipv4") -> socket.socket:
    return daemon.lab.client.connect((getattr(daemon.lab, family), ECHO_TCP_PORT))


def connect_udp(daemon: Daemon, family: str = "ipv4") -> socket.socket:
    return daemon.lab.client.connect((getattr(daemon.lab, family), ECHO_UDP_PORT),
                                     socket.SOCK_DGRAM)


def noise(size: int) -> bytes:
    return Random(size).randbytes(size)


def assert_echoes_datagram(client: socket.socket, size: int) -> None:
    client.send(noise(size))
    assert client.recv(1 << 16) == noise(size)


def assert_echoes_stream_to_its_end(client: socket.socket, size: int) -> None:
    with ThreadPoolExecutor() as pool:
        echoed = pool.submit(read_to_end, client)
        client.sendall(noise(size))
        client.shutdown(socket.SHUT_WR)
        assert echoed.result() == noise(size)


@both_families
def test_tcp_answers_each_write(shared_daemon: Daemon, family: str) -> None:
    with connect_tcp(shared_daemon, family) as client:
        for size in (1, 2, 63, 1447, 1449, 4096, 4097, 30_000):
            client.sendall(noise(size))
            assert read_exactly(client, size) == noise(size)


@both_families
def test_tcp_returns_a_long_stream_whole_after_a_half_close(shared_daemon: Daemon,
                                                            family: str) -> None:
    with connect_tcp(shared_daemon, family) as client:
        assert_echoes_stream_to_its_end(client, 5_000_001)


def test_tcp_closes_a_connection_that_sent_nothing(shared_daemon: Daemon) -> None:
    with connect_tcp(shared_daemon) as client:
        assert_echoes_stream_to_its_end(client, 0)


def test_tcp_keeps_connections_apart_and_forgets_them(shared_daemon: Daemon) -> None:
    clients = {size: connect_tcp(shared_daemon) for size in range(100, 300)}
    for size, client in clients.items():
        client.sendall(noise(size))
    for size, client in clients.items():
        assert read_exactly(client, size) == noise(size)
    assert shared_daemon.status()["connections"] >= len(clients)
    for client in clients.values():
        client.close()
    wait_until(lambda: not shared_daemon.status()["connections"], "the connections to end")


@pytest.mark.options({"listen.echo": "unix:/run/echo.sock unix:@echo"})
def test_unix_sockets_echo_by_path_and_by_abstract_name(daemon: Daemon) -> None:
    for address in ("/run/echo.sock", "@echo"):
        assert_echoes_stream_to_its_end(daemon.lab.server.connect(address), 1_000_001)


@both_families
def test_udp_echoes_every_size_that_fits_a_frame(shared_daemon: Daemon, family: str) -> None:
    client = connect_udp(shared_daemon, family)
    sizes = [*range(130), *range(131, LARGEST_UNFRAGMENTED, 66), LARGEST_UNFRAGMENTED]
    server = shared_daemon.lab.server
    sent_before = server.udp_counters()["OutDatagrams"]
    for size in sizes:
        assert_echoes_datagram(client, size)
    sent_by_kernel = server.udp_counters()["OutDatagrams"] - sent_before
    assert sent_by_kernel == (0 if shared_daemon.mode in BYPASS_MODES else len(sizes))


@both_families
def test_udp_answers_a_burst_on_each_flow_in_order(shared_daemon: Daemon, family: str) -> None:
    """Sizes repeat and change within a burst, as they must not within one segmented send."""
    sizes = (64, 64, 64, 10, 64, 0, 0, 1200, 1200, 65)
    for flow in range(32):
        client = connect_udp(shared_daemon, family)
        burst = [Random(flow * 100 + index).randbytes(size) for index, size in enumerate(sizes)]
        for datagram in burst:
            client.send(datagram)
        echoes = [client.recv(1 << 16) for _ in burst]
        # An empty one can overtake those that a NIC's GRO is holding.
        assert list(filter(None, echoes)) == list(filter(None, burst))


def test_udp_keeps_interleaved_flows_apart(shared_daemon: Daemon) -> None:
    clients = [connect_udp(shared_daemon, family) for family in ("ipv4", "ipv6") * 32]
    for number, client in enumerate(clients):
        client.send(b"flow %3d" % number)
    for number, client in enumerate(clients):
        assert client.recv(100) == b"flow %3d" % number


def test_udp_echoes_fragmented_datagrams(unproven_daemon: Daemon) -> None:
    for family in ("ipv4", "ipv6"):
        client = connect_udp(unproven_daemon, family)
        for size in (1473, 2048, 9001, 32_768, LARGEST_DATAGRAM):
            assert_echoes_datagram(client, size)
    assert unproven_daemon.status()["mode"] == unproven_daemon.mode
