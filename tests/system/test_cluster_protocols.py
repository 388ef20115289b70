"""Every protocol, across two nodes."""

import socket
import struct
from collections.abc import Iterator

import pytest

from harness import CHAT_PORT, program, wait_until
from harness.cast import Cast
from harness.cluster import Cluster
from harness.daemon import HTTP_PORT
from harness.resp_client import RespClient, encode
from protocols_support import check_one_order

POST = b"POST /rooms/parting HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n%b\r\nx"


@pytest.fixture(scope="module")
def pair() -> Iterator[Cluster]:
    with Cluster() as cluster:
        cluster.node(workers=2)
        cluster.node(workers=2)
        yield cluster


def test_what_any_protocol_publishes_on_one_node_all_hear_on_another(pair: Cluster) -> None:
    near, far = pair.nodes
    with Cast(near) as speaking, Cast(far) as listening:
        check_one_order(speaking, listening, "lobby")
    assert far.stats()["messages_published"] == 0


def test_the_command_publishes_with_acknowledgements(pair: Cluster) -> None:
    near, far = pair.nodes
    lines = [f"line {number}" for number in range(500)]
    with RespClient.connect(far.lab) as member:
        member.subscribe("feed")
        near.lab.client.run(program("yodel"), "pub", f"udp://{near.lab.ipv4}:{CHAT_PORT}", "feed",
                            input="\n".join(lines) + "\n")
        assert [member.read_message().decode() for _ in lines] == lines


@pytest.mark.parametrize("last", [b"", b"Connection: close\r\n"], ids=["half-close", "close"])
def test_a_client_that_is_leaving_gets_its_receipts(pair: Cluster, last: bytes) -> None:
    lab = pair.nodes[0].lab
    with lab.client.connect((lab.ipv4, HTTP_PORT)) as stream, stream.makefile("rb") as replies:
        stream.sendall(POST % b"" + POST % last)
        if not last:
            stream.shutdown(socket.SHUT_WR)
        assert replies.read().count(b"HTTP/1.1 200 OK") == 2


def test_a_client_that_goes_while_it_waits_for_nats_is_freed(cluster: Cluster) -> None:
    node = cluster.node()
    cluster.nats.pause()
    with RespClient.connect(node.lab) as client:
        before = node.stats()["resp_commands"]
        client.socket.sendall(encode("PUBLISH", "r", "a") + encode("GET", "r"))
        wait_until(lambda: node.stats()["resp_commands"] > before, "the publish to be taken")
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    cluster.nats.resume()
    wait_until(lambda: node.stats()["sessions_closed"] == 1, "the session to end")
