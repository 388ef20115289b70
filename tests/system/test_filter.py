"""The filter, on real networks. Its verdicts on frames of every shape are in the unit tests."""

import ipaddress
import json
import socket
import struct
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import (CHAT_PORT, ECHO_TCP_PORT, ECHO_UDP_PORT, Daemon, DatagramClient, Lab,
                     LineClient, Namespace, loopback_lab, program, read_to_end, wait_until)
from harness.daemon import HTTP_PORT
from harness.hidden_device import daemon_on_hidden_device
from harness.traffic import echo_flows, echo_round
from marks import in_modes
from sockets_support import Start

FRIEND = "192.0.2.3"


def await_stat(daemon: Daemon, name: str, count: int) -> None:
    wait_until(lambda: daemon.stats()[name] >= count, f"{name} to reach {count}")
    assert daemon.stats()[name] == count


def hits(daemon: Daemon) -> dict[str, int]:
    return {rule["prefix"]: rule["hits"] for rule in daemon.ask("filter", "list")["rules"]}


def bound(side: Namespace, source: str, to: tuple[str, int], kind: int) -> socket.socket:
    made = side.socket(socket.AF_INET, kind)
    made.bind((source, 0))
    made.connect(to)
    return made


def assert_echoes(client: socket.socket) -> None:
    client.send(b"hello")
    assert client.recv(16) == b"hello"


@in_modes("xdp", "dpdk")
def test_xdp_drops_in_every_mode_and_touches_nothing_else(veth: Lab, mode: str) -> None:
    veth.client.ip(f"address add {FRIEND}/24 dev {veth.interface}")
    ssh = veth.server.socket()
    ssh.bind((veth.ipv4, 22))
    ssh.listen()
    options = {"filter.deny": "0.0.0.0/0 ::/0", "filter.allow": FRIEND,
               "listen.echo": f"udp://0.0.0.0:{ECHO_UDP_PORT} udp://[::]:{ECHO_UDP_PORT}"}
    with Daemon(veth, "uring", options=options) as daemon:
        friend = bound(veth.client, FRIEND, (veth.ipv4, ECHO_UDP_PORT), socket.SOCK_DGRAM)
        for number, serving in enumerate(("uring", mode, "uring"), 1):
            daemon.switch(serving)
            for flow in echo_flows(veth, 2) * 50:
                flow.send(b"flood")
            assert_echoes(friend)
            await_stat(daemon, "drop_xdp_denied", 100 * number)
            assert veth.xdp_drops() == 100 * number
        assert hits(daemon) == {"0.0.0.0/0": 150, f"{FRIEND}/32": 3, "::/0": 150}
        assert veth.server.udp_arrivals() == 2
        veth.client.connect((veth.ipv4, 22))

        knock = veth.client.socket()
        knock.settimeout(0)
        knock.connect_ex((veth.ipv4, CHAT_PORT))
        wait_until(lambda: veth.xdp_drops() > 300, "the SYN to be dropped")
        stats = daemon.stats()
        assert stats["drop_filter_denied"] == stats["refused_filter_denied"] == 0

        daemon.ctl("filter", "remove", "0.0.0.0/0", "::/0")
        echo_round(echo_flows(veth, 2))


@pytest.mark.root
def test_what_xdp_has_charged_is_not_charged_again(veth: Lab) -> None:
    options = {"filter.rate": "50", "filter.allow": "192.0.2.0/24"}
    with Daemon(veth, "uring", options=options) as daemon:
        flow, started = echo_flows(veth, 1)[0], time.monotonic()
        for _ in range(200):
            flow.send(b"flood")
        wait_until(lambda: daemon.stats()["datagrams_out"] + veth.xdp_drops() == 200)
        stats = daemon.stats()
        assert 50 <= stats["datagrams_out"] <= 50 * (1 + time.monotonic() - started)
        assert (stats["drop_xdp_rate"], stats["drop_filter_rate"]) == (veth.xdp_drops(), 0)
        assert hits(daemon) == {"192.0.2.0/24": 200}

        # The host's own traffic to that address never passes the program.
        local = veth.server.connect((veth.ipv4, ECHO_UDP_PORT), socket.SOCK_DGRAM)
        daemon.ctl("filter", "rate", 1)
        for _ in range(100):
            local.send(b"flood")
        wait_until(lambda: hits(daemon) == {"192.0.2.0/24": 300})
        assert daemon.stats()["drop_filter_rate"] > 0


@pytest.mark.root
def test_fragments_and_long_chains_of_headers_are_no_way_round(veth: Lab) -> None:
    with Daemon(veth, "xdp", options={"filter.deny": "0.0.0.0/0 ::/0"}) as daemon:
        for flow in echo_flows(veth, 2):
            flow.send(bytes(4000))
        await_stat(daemon, "drop_xdp_denied", 2)

        chain = b"".join(bytes([kind, 0, 1, 4, 0, 0, 0, 0])
                         for kind in [socket.IPPROTO_DSTOPTS] * 8 + [socket.IPPROTO_UDP])
        raw = veth.client.socket(socket.AF_INET6, socket.SOCK_RAW, socket.IPPROTO_DSTOPTS)
        udp = struct.pack("!HHH", 40000, ECHO_UDP_PORT, 8)
        pseudo = b"".join(ipaddress.ip_address(ip).packed for ip in (veth.client_ipv6, veth.ipv6))
        total = sum(struct.unpack("!19H", pseudo + udp)) + 8 + socket.IPPROTO_UDP
        raw.sendto(chain + udp + struct.pack("!H", 0xffff - total % 0xffff), (veth.ipv6, 0))
        await_stat(daemon, "drop_filter_denied", 1)
        assert daemon.stats()["datagrams_in"] == 0


@pytest.mark.root
@pytest.mark.dpdk
def test_on_a_device_that_dpdk_owns_the_kernel_never_gets_it(veth: Lab) -> None:
    options = {"filter.deny": "::/0", "filter.allow": veth.client_ipv4}
    with daemon_on_hidden_device(veth, options=options) as daemon:
        ipv4, ipv6 = echo_flows(veth, 2)
        ipv6.send(b"denied")
        ipv6.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_DSTOPTS, bytes([0, 0, 1, 4, 0, 0, 0, 0]))
        ipv6.send(b"denied")
        await_stat(daemon, "drop_filter_denied", 2)
        echo_round([ipv4])
        ipv4.setsockopt(socket.IPPROTO_IP, socket.IP_OPTIONS, bytes([1, 1, 1, 1]))
        echo_round([ipv4])  # by the kernel, and then the socket
        assert hits(daemon) == {f"{veth.client_ipv4}/32": 2, "::/0": 2}
        assert veth.server.udp_arrivals() == 1

        knock = veth.client.socket(socket.AF_INET6)
        knock.settimeout(0)
        knock.connect_ex((veth.ipv6, CHAT_PORT))
        wait_until(lambda: daemon.stats()["drop_filter_denied"] > 2, "the SYN to be dropped")
        assert daemon.stats()["refused_filter_denied"] == 0
        assert_echoes(veth.client.connect((veth.ipv4, ECHO_TCP_PORT)))


@pytest.mark.root
def test_without_privilege_the_software_does_it(veth: Lab) -> None:
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    with Daemon(veth, "uring", options={"filter.deny": "::/0"}, wrapper=unprivileged) as daemon:
        assert daemon.ask("filter")["xdp"] is False
        ipv4, ipv6 = echo_flows(veth, 2)
        ipv6.send(b"denied")
        assert_echoes(ipv4)
        await_stat(daemon, "drop_filter_denied", 1)


@in_modes("uring", "epoll")
@pytest.mark.threads
def test_a_new_rule_cuts_off_its_source_and_no_other(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode, workers=2)
    lab = daemon.lab
    ann = LineClient.connect(lab, "ann", "lobby", host=lab.ipv6)
    silent = [LineClient.connect(lab, room="lobby") for _ in range(8)]
    DatagramClient.connect(lab, "bob", "lobby")

    daemon.ctl("filter", "deny", "127.0.0.0/8")
    for member in silent:
        read_to_end(member.socket)
    await_stat(daemon, "closed_filter", 9)
    assert read_to_end(lab.client.connect((lab.ipv4, CHAT_PORT))) == b""
    assert daemon.stats()["refused_filter_denied"] == 1

    daemon.ctl("filter", "allow", lab.ipv4)
    LineClient.connect(lab, "cy", "lobby").send("back")
    assert ann.read_message() == "[lobby] cy: back"


@in_modes("uring", "epoll")
def test_a_stream_over_the_rate_is_slowed_and_stays_whole(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode, options={"filter.rate": 100})
    client = daemon.lab.client.connect((daemon.lab.ipv4, ECHO_TCP_PORT))
    started = time.monotonic()
    for _ in range(130):
        assert_echoes(client)
    assert time.monotonic() - started >= 0.29


def test_the_client_that_a_proxy_header_names_is_judged(start_daemon: Start) -> None:
    daemon = start_daemon(options={"listen.echo": f"tcp://127.0.0.1:{ECHO_TCP_PORT}?proxy=yes",
                                   "filter.deny": "203.0.113.1"})

    def relay(client: str) -> socket.socket:
        stream = daemon.lab.client.connect(("127.0.0.1", ECHO_TCP_PORT))
        stream.send(f"PROXY TCP4 {client} 127.0.0.1 1 2\r\n".encode())
        return stream

    assert read_to_end(relay("203.0.113.1")) == b""
    second, third = relay("203.0.113.2"), relay("203.0.113.3")
    assert_echoes(second)
    daemon.ctl("filter", "deny", "203.0.113.2")
    assert read_to_end(second) == b""
    assert_echoes(third)
    daemon.ctl("filter", "deny", "127.0.0.1")
    assert read_to_end(third) == b""


def test_the_client_that_a_trusted_proxy_forwards_for_is_judged(start_daemon: Start) -> None:
    daemon = start_daemon(options={"http.trusted_proxies": "127.0.0.1", "auth.anonymous": "all",
                                   "filter.deny": "203.0.113.1"})
    proxy, stranger, listener = (daemon.lab.client.connect((host, HTTP_PORT))
                                 for host in ("127.0.0.1", "::1", "127.0.0.1"))

    def status(stream: socket.socket, client: str, path: str = "/healthz") -> int:
        stream.send(f"GET {path} HTTP/1.1\r\nHost: a\r\nAccept: text/event-stream\r\n"
                    f"X-Forwarded-For: {client}\r\n\r\n".encode())
        return int(stream.recv(4096).split()[1])

    assert [status(proxy, f"203.0.113.{host}") for host in (1, 2)] == [403, 200]
    assert status(stranger, "203.0.113.1") == 200
    assert status(listener, "203.0.113.2", "/rooms/lobby") == 200
    daemon.ctl("filter", "deny", "203.0.113.2")
    read_to_end(listener)

    daemon.ctl("filter", "rate", 1)
    assert 429 in (status(proxy, "203.0.113.3") for _ in range(100))
    assert status(proxy, "203.0.113.4") == 200
    assert daemon.stats()["filter_pauses"] == 0


@pytest.mark.root
@pytest.mark.parametrize("half", [3000, pytest.param(50_000, marks=pytest.mark.unsanitized)])
def test_many_rules_from_a_file_and_from_a_pipe(veth: Lab, tmp_path: Path, half: int) -> None:
    in_file = [f"{ipaddress.IPv4Address((10 << 24) + 4 * n)}/30" for n in range(half)]
    piped = [f"2001:db8:f:{n:x}::/64" for n in range(1, half + 1)]
    (tmp_path / "yodel.ini").write_text(f"[filter]\ndeny = {' '.join(in_file)}\n")
    with Daemon(veth, "xdp", arguments=["-c", tmp_path / "yodel.ini"]) as daemon:
        veth.server.run(program("yodelctl"), "-s", daemon.control, "filter", "deny", "-",
                        veth.client_ipv4, input="# a list\n" + "\n".join(piped))
        ipv4, ipv6 = echo_flows(veth, 2)
        ipv4.send(b"denied")
        assert_echoes(ipv6)
        wait_until(lambda: veth.xdp_drops() == 1)

        listing = daemon.ask("filter", "list")
        assert (listing["count"], listing["xdp"]) == (2 * half + 1, True)
        assert [(rule["prefix"], rule["origin"], rule["hits"]) for rule in listing["rules"]] == [
            *((prefix, "config", 0) for prefix in in_file), (f"{veth.client_ipv4}/32", "live", 1),
            *((prefix, "live", 0) for prefix in piped)]


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_list_is_read_as_people_save_it(start_daemon: Start, end: str) -> None:
    daemon = start_daemon()
    lines = ["\ufeff192.0.2.1 # one", "", "; two", "\t2001:DB8::/32 ", "\ufeff192.0.2.3"]
    daemon.lab.server.run(program("yodelctl"), "-s", daemon.control, "filter", "deny", "-",
                          input=end.join(lines))
    assert set(hits(daemon)) == {"192.0.2.1/32", "2001:db8::/32", "192.0.2.3/32"}


@pytest.fixture(scope="module")
def steady() -> Iterator[Daemon]:
    """Has one rule, which no test changes."""
    with loopback_lab() as lab, Daemon(lab, options={"filter.deny": "10.0.0.0/8"}) as daemon:
        yield daemon
        assert hits(daemon) == {"10.0.0.0/8": 0}
        echo_round(echo_flows(lab, 2))


@pytest.mark.parametrize("words, status, cause", [
    ("deny 127.0.0.1 10.0.0.0/33", 2, "'10.0.0.0/33' is not a prefix: its length must be"),
    ("deny 2001:db8::/", 2, "a number from 0 to 128"),
    ("allow example.com", 2, "does not start with an IPv4 or IPv6 address"),
    ("deny 127.1.2.3/8", 2, "write 127.0.0.0/8 for the network, or 127.1.2.3 for"),
    ("deny -", 2, "standard input, line 2: '1.2.3' is not a prefix"),
    ("deny", 2, "needs a prefix"),
    ("remove 10.0.0.0/8 10.0.0.0/9", 1, "no rule for exactly 10.0.0.0/9"),
    ("rate fast", 2, "'fast' is not"),
    ("block ::1", 2, "'block' is not deny, allow"),
])
def test_a_bad_command_is_refused(steady: Daemon, words: str, status: int, cause: str) -> None:
    result = steady.lab.server.run(program("yodelctl"), "-s", steady.control, "filter",
                                   *words.split(), input="::1\n1.2.3\n", check=False)
    assert result.returncode == status and cause in result.stderr


@pytest.mark.parametrize("values", ["::1", [1], ["::1", "::1/129"]])
def test_the_daemon_checks_prefixes_itself(steady: Daemon, values: object) -> None:
    request = {"jsonrpc": "2.0", "id": 1, "method": "filter", "params": ["deny", values]}
    control = steady.lab.server.connect(steady.control)
    control.send(json.dumps(request).encode() + b"\n")
    assert json.loads(control.recv(4096))["error"]["code"] == -32602


def test_the_list_for_people(steady: Daemon) -> None:
    assert steady.ctl("filter", "list").stdout == (
        "1 rule and no rate limit, in software\n\n"
        "action  prefix      origin  hits\n"
        "deny    10.0.0.0/8  config  0\n")


@pytest.mark.parametrize("allow, cause", [("::1 nonsense", "'nonsense' is not a prefix"),
                                          ("10.0.0.0/8", "both denied and allowed")])
def test_a_bad_file_is_refused(loopback: Lab, tmp_path: Path, allow: str, cause: str) -> None:
    (tmp_path / "yodel.ini").write_text(f"[filter]\ndeny = 10.0.0.0/8\nallow = {allow}\n")
    result = Daemon(loopback, arguments=["-c", tmp_path / "yodel.ini"]).run_to_failure()
    assert result.returncode == 2
    assert "yodel.ini:3: filter.allow: " in result.stderr and cause in result.stderr
