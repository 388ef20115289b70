"""A publish to a shared room is stored once and in order, or fails with a clear error."""

import base64
import struct
from collections.abc import Callable, Iterator

import pytest

from harness import Daemon, wait_until
from harness.cluster import Cluster, link_state, wait_for_link
from harness.nats import NatsServer
from harness.resp_client import Error, RespClient, encode

Start = Callable[..., Daemon]
PATIENT = {"cluster.wait": "60s"}


def messages_of(record: bytes) -> Iterator[bytes]:
    """Reads a record as docs/cluster-format.md describes it."""
    def take(layout: str) -> tuple[int, ...]:
        nonlocal record
        fields, record = struct.unpack_from(layout, record), record[struct.calcsize(layout):]
        return fields

    def take_counted(layout: str) -> bytes:
        nonlocal record
        size, = take(layout)
        data, record = record[:size], record[size:]
        return data

    version, space, _, left = take(">BBQI")
    assert (version, space) == (1, ord("r")) and take_counted(">H") and not take_counted(">H")
    while left:
        _, _, count = take(">BQI")
        assert take_counted(">B") and not take_counted(">H")
        yield from (take_counted(">I") for _ in range(count))
        left -= count
    assert not record


def read_log(nats: NatsServer) -> tuple[list[bytes], int]:
    """The messages of all rooms, and the number of fences."""
    stored = [nats.api("STREAM.MSG.GET.yodel", {"seq": sequence + 1})["message"]
              for sequence in range(nats.stream()["state"]["last_seq"])]
    records = [each["data"] for each in stored if each["subject"] != "yodel.log.void"]
    return ([message for data in records for message in messages_of(base64.b64decode(data))],
            len(stored) - len(records))


def send_to_two_rooms(client: RespClient, count: int = 20) -> list[bytes]:
    messages = [b"%d" % number for number in range(count)]
    client.socket.sendall(b"".join(encode("PUBLISH", f"room{number // 2 % 2}", message)
                                   for number, message in enumerate(messages)))
    return messages


def start_node(start_daemon: Start, nats: NatsServer, options: dict[str, str]) -> Daemon:
    node = start_daemon(options={"cluster.nats": nats.url, **options})
    wait_for_link(node)
    return node


def assert_fails(answer: object, words: bytes) -> None:
    assert isinstance(answer, Error) and words in answer.text, answer


@pytest.mark.parametrize("is_killed", [False, True], ids=["paused", "killed"])
def test_publishes_outlast_a_stall(nats: NatsServer, start_daemon: Start, is_killed: bool) -> None:
    node = start_node(start_daemon, nats, PATIENT)
    with RespClient.connect(node.lab) as client:
        nats.pause()
        messages = send_to_two_rooms(client)
        wait_until(lambda: link_state(node) != "up", "the node to notice")
        if is_killed:
            nats.kill()
            nats.start()
        else:
            nats.resume()
        assert [client.read() for _ in messages] == [0] * len(messages)
    assert read_log(nats)[0] == messages


@pytest.mark.lengthy
def test_a_publish_whose_answer_is_lost_is_stored_once(cluster: Cluster) -> None:
    node = cluster.node(PATIENT)
    port = cluster.nats.monitor("/connz")["connections"][0]["port"]
    with RespClient.connect(node.lab) as client:
        assert client.ask("PUBLISH", "room", "first") == 0
        node.lab.server.run("nft", "--file", "-", input=f"""table ip deaf {{ chain input {{
            type filter hook input priority 0; tcp dport {port} ip length > 64 drop; }}; }}\n""")
        assert client.ask("PUBLISH", "room", "second") == 0
    assert read_log(cluster.nats) == ([b"first", b"second"], 0)
    assert node.stats()["cluster_fences"] and node.stats()["cluster_records_stored"] == 1


@pytest.mark.lengthy
def test_losing_the_leader_only_delays_publishes() -> None:
    with Cluster(servers=3) as cluster:
        node = cluster.node(PATIENT)
        with RespClient.connect(node.lab) as client:
            client.socket.settimeout(60)
            cluster.leader().kill()
            messages = send_to_two_rooms(client)
            assert [client.read() for _ in messages] == [0] * len(messages)
        assert read_log(cluster.leader())[0] == messages


def test_an_outage_gives_clear_errors(nats: NatsServer, start_daemon: Start) -> None:
    node = start_node(start_daemon, nats, {"cluster.wait": "1s", "cluster.rooms": "room*"})
    with RespClient.connect(node.lab) as client, RespClient.connect(node.lab) as other:
        nats.pause()
        assert_fails(client.ask("PUBLISH", "room", "in doubt"), b"(cluster.wait)")
        nats.kill()
        wait_until(lambda: link_state(node) != "up", "the link to go down")
        other.send("GET", "room")
        assert_fails(client.ask("SET", "room", "unsent"), b"did not take")
        assert_fails(other.read(), b"did not take")
        assert client.ask("PUBLISH", "local", "as ever") == 0
        nats.start()
        wait_for_link(node)
    assert read_log(nats)[0] == []


def test_the_queue_is_bounded(nats: NatsServer, start_daemon: Start) -> None:
    node = start_node(start_daemon, nats, {**PATIENT, "cluster.queue": "256K"})
    nats.kill()
    wait_until(lambda: link_state(node) != "up", "the link to go down")
    clients = [RespClient.connect(node.lab) for _ in range(8)]
    for client in clients:
        client.send("PUBLISH", "room", bytes(60_000))
    wait_until(lambda: node.stats()["refused_cluster"], "the queue to fill")
    nats.start()
    answers = []
    for client in clients:
        with client:
            answers.append(client.read())
    for answer in answers:
        if answer != 0:
            assert_fails(answer, b"cluster.queue")
    assert 0 < answers.count(0) == len(read_log(nats)[0]) < len(clients)


def test_what_nats_cannot_take_is_refused(nats: NatsServer, start_daemon: Start) -> None:
    nats.kill()
    nats.config = "max_payload: 16KB"
    nats.start()
    node = start_node(start_daemon, nats, {})
    with RespClient.connect(node.lab) as client, RespClient.connect(node.lab) as member:
        assert_fails(client.ask("PUBLISH", "room", bytes(16384)), b"max_payload")
        member.subscribe("room")
        assert client.ask("SET", "room", bytes(14000)) == b"OK"
        assert member.read_message() == client.ask("GET", "room") == bytes(14000)
        config = {**nats.stream()["config"], "max_msg_size": 1000}
        assert "error" not in nats.api("STREAM.UPDATE.yodel", config)
        assert_fails(client.ask("PUBLISH", "room", bytes(2000)), b"too large")
        assert client.ask("PUBLISH", "room", "small") == 1
    assert read_log(nats)[0] == [bytes(14000), b"small"]
