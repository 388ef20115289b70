"""Last values of shared rooms."""

from collections.abc import Iterator

import pytest

from harness import wait_until
from harness.cluster import Cluster, wait_for_link
from harness.resp_client import Error, RespClient, encode

Pair = tuple[RespClient, RespClient]


@pytest.fixture(scope="module")
def two_nodes() -> Iterator[Cluster]:
    with Cluster() as cluster:
        cluster.node()
        cluster.node()
        yield cluster


@pytest.fixture
def pair(two_nodes: Cluster) -> Iterator[Pair]:
    first, second = two_nodes.nodes
    with RespClient.connect(first.lab) as one, RespClient.connect(second.lab) as other:
        yield one, other


@pytest.mark.parametrize("room", [b"plain", b"a.*.> \r\n\0\xff", b"." * 256],
                         ids=["plain", "odd", "long"])
def test_a_value_is_the_same_on_every_node(pair: Pair, room: bytes) -> None:
    one, other = pair
    assert other.ask("GET", room) is None
    for value in (b"first", b"", bytes(range(256))):
        assert one.ask("SET", room, value) == b"OK"
        assert other.ask("GET", room) == value
    assert other.ask("DEL", room, room, "never set") == 1
    assert one.ask("GET", room) is None
    assert one.ask("DEL", room) == 0


def race_writes(pair: Pair, cluster: Cluster) -> None:
    count = 20
    with RespClient.connect(cluster.nodes[0].lab) as member:
        member.subscribe("race")
        for lap in range(20):
            for side, client in enumerate(pair):
                client.socket.sendall(b"".join(encode("SET", "race", f"{lap} {side} {number}")
                                               for number in range(count)))
            assert {client.read() for client in pair for _ in range(count)} == {b"OK"}
            delivered = [member.read_message() for _ in range(2 * count)]
            assert [client.ask("GET", "race") for client in pair] == [delivered[-1]] * 2


def race_deletions(pair: Pair) -> None:
    for _ in range(20):
        assert pair[0].ask("SET", "contested", "value") == b"OK"
        for client in pair:
            client.send("DEL", "contested")
        assert sorted(client.read() for client in pair) == [0, 1]


def test_of_racing_writes_the_one_delivered_last_stays(pair: Pair, two_nodes: Cluster) -> None:
    race_writes(pair, two_nodes)


def test_of_racing_deletions_one_finds_the_value(pair: Pair) -> None:
    race_deletions(pair)


@pytest.mark.lengthy
def test_races_end_the_same_way_with_replicas() -> None:
    with (Cluster(servers=3) as cluster, RespClient.connect(cluster.node().lab) as one,
          RespClient.connect(cluster.node().lab) as other):
        race_writes((one, other), cluster)
        race_deletions((one, other))


def test_more_rooms_than_one_round_holds(pair: Pair) -> None:
    one, other = pair
    rooms = [f"many:{number}" for number in range(600)]
    one.socket.sendall(b"".join(encode("SET", room, room) for room in rooms))
    assert {one.read() for _ in rooms} == {b"OK"}
    assert other.ask("GET", rooms[-1]) == rooms[-1].encode()
    assert other.ask("DEL", *rooms) == len(rooms)


def test_a_value_expires_on_every_node(pair: Pair) -> None:
    one, other = pair
    assert one.ask("SET", "lasting", "value", "EX", 1000) == b"OK"
    assert one.ask("SET", "brief", "value", "PX", 50) == b"OK"
    wait_until(lambda: other.ask("GET", "brief") is None, "the value to expire")
    assert other.ask("DEL", "brief") == 0
    assert other.ask("GET", "lasting") == b"value"


def test_values_outlive_every_process(cluster: Cluster) -> None:
    node = cluster.node()
    with RespClient.connect(node.lab) as client:
        assert client.ask("SET", "room", "kept") == b"OK"
    node.kill()
    cluster.nats.stop()
    cluster.nats.start()
    wait_for_link(node.start())
    with RespClient.connect(node.lab) as client:
        assert client.ask("GET", "room") == b"kept"


def test_a_value_outlives_its_log_until_it_is_replaced(cluster: Cluster) -> None:
    node = cluster.node()
    with RespClient.connect(node.lab) as client:
        for value in range(3):
            assert client.ask("SET", "room", value) == b"OK"
    node.stop()
    assert cluster.nats.api("STREAM.DELETE.yodel")["success"]
    wait_for_link(node.start())
    with RespClient.connect(node.lab) as client:
        assert client.ask("GET", "room") == b"2"
        assert client.ask("SET", "room", "at a lower sequence") == b"OK"
        assert client.ask("GET", "room") == b"at a lower sequence"


def test_a_full_stream_refuses_values_and_sheds_the_expired(cluster: Cluster) -> None:
    node = cluster.node({"cluster.last_storage": "10K"})
    with RespClient.connect(node.lab) as client:
        assert client.ask("SET", "lasting", bytes(4000)) == b"OK"
        assert client.ask("SET", "brief", bytes(4000), "PX", 1) == b"OK"
        refusal = client.ask("SET", "too much", bytes(7000))
        assert isinstance(refusal, Error) and b"cluster.last_storage" in refusal.text
        wait_until(lambda: int(cluster.nats.stream("yodel-last")["state"]["messages"]) == 1,
                   "the expired value to be deleted")
        assert client.ask("SET", "next", bytes(4000)) == b"OK"
        assert client.ask("GET", "lasting") == bytes(4000)
