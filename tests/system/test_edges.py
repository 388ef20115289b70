"""Limits of docs/limits.md that need a real peer, kernel or library, each met and then passed."""

import os
import resource
import time
from collections.abc import Callable
from pathlib import Path

import pytest

from harness import Daemon, Lab, veth_lab, wait_until
from harness.certificates import Authority
from harness.cluster import Cluster
from harness.nats import NatsServer
from harness.resp_client import Error, RespClient
from harness.traffic import await_kernel_share, echo_flows, echo_round
from harness.websocket_client import JsonClient
from sockets_support import echo_client
from test_bypass_refusals import refusal
from test_dtls import ECHO, client_hello, connect, fetch_cookie
from test_sockets_streams import is_served

Start = Callable[..., Daemon]


def test_descriptors(start_daemon: Start) -> None:
    daemon = start_daemon("epoll")
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (512, 512))
    for _ in range(512):
        if not is_served(echo_client(daemon)):
            break
    wait_until(lambda: max(map(int, os.listdir(f"/proc/{daemon.pid}/fd"))) == 512 - 64 - 1,
               "the last descriptor before the reserve to be the highest")
    assert daemon.stats()["refused_descriptors"] == 1


@pytest.mark.parametrize("size, count", [(100, 64), (16384, 4)])
def test_what_a_dtls_handshake_may_be_sent(start_daemon: Start, tmp_path: Path, size: int,
                                           count: int) -> None:
    daemon = start_daemon(options={"listen.echo": ECHO, "limits.request_time": "1h",
                                   **Authority(tmp_path).issue().options()})
    with connect(daemon) as client:
        hello = client_hello(fetch_cookie(client))
        client.send(hello)
        client.recv(2048)
        # A repeat of the hello, which OpenSSL passes over along with the zeros after it.
        repeat = hello.ljust(size, b"\0")
        for sent in range(1, count + 2):
            client.send(repeat)
            if sent >= count:
                # The worker answers this only after the repeats.
                with connect(daemon) as later:
                    fetch_cookie(later)
                assert daemon.stats()["drop_dtls_busy"] == sent - count


def first_event(cluster: Cluster, position: str) -> str:
    """What a resume gets from a new node, which has only the log to go by."""
    with JsonClient.connect(cluster.node().lab, "/ws") as member:
        member.ask("join", room="r", after=position)
        event = member.read_event()
    return str(event.get("text", event["type"]))


def store(publisher: JsonClient, text: str) -> str:
    return str(publisher.ask("publish", room="r", text=text)["position"])


@pytest.mark.lengthy  # in a starved test, a retry would add a fence to the log
def test_the_logs_storage(cluster: Cluster) -> None:
    with JsonClient.connect(cluster.node({"cluster.storage": "64K"}).lab, "/ws") as publisher:
        start = store(publisher, "")
        wrapping = cluster.nats.stream()["state"]["bytes"]
        store(publisher, "oldest")
        store(publisher, "x" * (65536 - 3 * wrapping - len("oldest")))
        assert cluster.nats.stream()["state"]["bytes"] == 65536
        # This takes the place of the first, and the next that of the oldest.
        store(publisher, "")
        assert first_event(cluster, start) == "oldest"
        store(publisher, "")
        assert first_event(cluster, start) == "gap"


@pytest.mark.lengthy
def test_the_logs_retention(cluster: Cluster) -> None:
    node = cluster.node({"cluster.retention": "15s"})
    with JsonClient.connect(node.lab, "/ws") as publisher:
        start = store(publisher, "")
        began = time.monotonic()
        store(publisher, "oldest")
    assert first_event(cluster, start) == "oldest" or time.monotonic() - began >= 15
    wait_until(lambda: not cluster.nats.stream()["state"]["messages"], "the records to expire", 60)
    assert time.monotonic() - began >= 15
    assert first_event(cluster, start) == "gap"


def test_the_storage_for_last_values(nats: NatsServer, start_daemon: Start) -> None:
    node = start_daemon(options={"cluster.nats": nats.url, "cluster.last_storage": "10K"})
    with RespClient.connect(node.lab) as client:
        assert client.ask("SET", "a", "") == b"OK"
        wrapping = nats.stream("yodel-last")["state"]["bytes"]
        answer = client.ask("SET", "b", bytes(10240 - 2 * wrapping + 100))
        assert isinstance(answer, Error) and b"cluster.last_storage" in answer.text
        assert client.ask("SET", "b", bytes(10240 - 2 * wrapping - 50)) == b"OK"
        answer = client.ask("SET", "c", bytes(100))
        assert isinstance(answer, Error) and b"cluster.last_storage" in answer.text


def test_a_message_beside_max_payload(loopback: Lab, start_daemon: Start) -> None:
    with NatsServer(loopback.server, config="max_payload: 16KB") as nats:
        node = start_daemon(options={"cluster.nats": nats.url})
        with RespClient.connect(node.lab) as client, nats.connect() as witness:
            witness.subscribe("yodel.live.>")
            assert client.ask("PUBLISH", "r", "") == 0
            room = 16384 - 2048 - len(witness.read_message().data)
            assert client.ask("PUBLISH", "r", bytes(room)) == 0
            answer = client.ask("PUBLISH", "r", bytes(room + 1))
            assert isinstance(answer, Error) and b"max_payload" in answer.text


# All that Yodel gives DPDK for a virtual device, but for the number of a CPU.
OWN_ARGUMENTS = "yodeld --no-telemetry --lcores=0@ --no-pci --no-huge -m 64 --no-shconf "


@pytest.mark.dpdk
@pytest.mark.root
@pytest.mark.parametrize("unit", ["words", "bytes"])
def test_dpdks_arguments(veth: Lab, unit: str) -> None:
    cpu = str(min(os.sched_getaffinity(0)))

    def daemon(over: int) -> Daemon:
        words = " ".join(["--no-pci"] * (64 - len(OWN_ARGUMENTS.split()) + over))
        padded = "-m" + "64".rjust(4095 - len(OWN_ARGUMENTS + cpu + "-m") + over)
        return Daemon(veth, wrapper=["taskset", "-c", cpu],
                      options={"dpdk.eal": words if unit == "words" else padded})

    with daemon(1) as over:
        assert "dpdk.eal is too long" in refusal(over, "dpdk")
    with daemon(0) as full:
        full.switch("dpdk")


@pytest.mark.root
@pytest.mark.lengthy
@pytest.mark.parametrize("mode, most", [("xdp", 256),
                                        pytest.param("dpdk", 32, marks=pytest.mark.dpdk)])
def test_queues_on_af_xdp(mode: str, most: int) -> None:
    with veth_lab(queues=most + 1) as lab, Daemon(lab, workers=2) as daemon:
        assert f"takes at most {most};" in refusal(daemon, mode)
    with veth_lab(queues=most) as lab, Daemon(lab, mode, workers=2) as daemon:
        with daemon.proving_mode():
            echo_round(echo_flows(lab, 64))


@pytest.mark.root
@pytest.mark.lengthy
def test_a_bypass_gives_way_to_too_many_routes_and_returns(veth: Lab) -> None:
    veth.server.ip(*(f"route add 10.0.{n >> 8}.{n & 255} dev {veth.interface} table 7"
                     for n in range(65536)))
    with Daemon(veth, "xdp") as daemon:
        assert "more than 65536 routes or rules" in daemon.log()
        flows = echo_flows(veth, 2)
        await_kernel_share(veth, flows, 0, len(flows))
        veth.server.ip("route flush table 7")
        await_kernel_share(veth, flows, 0, 0)
