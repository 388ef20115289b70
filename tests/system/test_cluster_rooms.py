"""Shared rooms: their order, positions and history, what a node receives, and what it misses."""

import json
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import pytest

from harness import Daemon, wait_until
from harness.cluster import Cluster, link_state, wait_for_link
from harness.http_client import HttpClient
from harness.nats_tap import LOST, NatsTap
from harness.resp_client import RespClient, encode
from harness.websocket_client import JsonClient

pytestmark = pytest.mark.threads


@pytest.fixture
def clients() -> Iterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def tap(cluster: Cluster) -> Iterator[NatsTap]:
    with NatsTap(cluster.nats) as made:
        yield made


def connect(clients: ExitStack, node: Daemon) -> JsonClient:
    return clients.enter_context(JsonClient.connect(node.lab, "/ws"))


def member(clients: ExitStack, node: Daemon, **join: Any) -> JsonClient:
    client = connect(clients, node)
    client.ask("join", **join)
    return client


def say(client: JsonClient, room: str, *texts: str) -> list[str]:
    """Each goes in a record of its own. Returns their positions."""
    return [client.ask("publish", room=room, text=text)["position"] for text in texts]


def hear(client: JsonClient, count: int) -> list[str]:
    return [event.get("text", event["type"])
            for event in (client.read_event() for _ in range(count))]


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(count)]


def test_members_on_all_nodes_and_workers_hear_one_order(cluster: Cluster,
                                                         clients: ExitStack) -> None:
    nodes = [cluster.node(workers=2), cluster.node()]
    rooms = ["a", "b.c"]
    members = [member(clients, node, room=rooms[0]) for node in nodes for _ in range(3)]
    for each in members:
        each.ask("join", room=rooms[1])
    dice = random.Random(9)
    publishers = [clients.enter_context(RespClient.connect(node.lab)) for node in nodes * 2]
    for who, publisher in enumerate(publishers):
        publisher.socket.sendall(b"".join(encode("PUBLISH", dice.choice(rooms), text)
                                          for text in numbered(f"{who}-", 200)))
    heard = [hear(each, 200 * len(publishers)) for each in members]
    assert all(texts == heard[0] for texts in heard)
    for who in range(len(publishers)):
        assert [text for text in heard[0] if text.startswith(f"{who}-")] == numbered(f"{who}-", 200)


def test_history_and_positions_outlive_every_node(cluster: Cluster, clients: ExitStack) -> None:
    options = {"history.messages": 30}
    first = cluster.node(options)
    publisher, positions = connect(clients, first), []
    for text in numbered("m", 40):
        positions += say(publisher, "news", text)
        say(publisher, "other", "noise")
    first.kill()
    second = cluster.node(options)

    assert hear(member(clients, second, room="news", after=positions[36]), 3) == [
        "m37", "m38", "m39"]
    assert hear(member(clients, second, room="news", history=5), 5) == numbered("m", 40)[35:]
    assert hear(member(clients, second, room="news", after=positions[9]), 30) == numbered(
        "m", 40)[10:]
    assert hear(member(clients, second, room="news", after=positions[8]), 1) == ["gap"]
    page = json.load(HttpClient(cluster.node(options).lab).ask("GET", "/rooms/news/messages"))
    assert [message["position"] for message in page["messages"]] == positions[10:]
    for foreign in ("0123456789abcdef-1", positions[-1] + "000"):
        path = f"/rooms/other/messages?after={foreign}"
        page = json.load(HttpClient(second.lab).ask("GET", path))
        assert page["gap"] and len(page["messages"]) == 30


def test_a_resume_can_start_inside_a_record_and_runs_into_live_messages(
        cluster: Cluster, clients: ExitStack) -> None:
    one, two = cluster.node(), cluster.node()
    witness, publisher = member(clients, one, room="r"), connect(clients, one)
    publisher.send(*(json.dumps({"type": "publish", "room": "r", "text": text})
                     for text in numbered("m", 50)))
    events = [witness.read_event() for _ in range(50)]
    assert one.stats()["cluster_records_stored"] < 25
    resumed = member(clients, two, room="r", after=events[20]["position"])
    say(publisher, "r", "live")
    assert hear(resumed, 30) == numbered("m", 50)[21:] + ["live"]


def test_a_node_receives_only_what_its_members_want_and_that_once(
        cluster: Cluster, tap: NatsTap, clients: ExitStack) -> None:
    def subscriptions() -> list[str]:
        return cluster.nats.subscriptions("yodel.live.")

    node = cluster.node({"cluster.nats": tap.url}, workers=2)
    publisher = connect(clients, cluster.node())
    members = [member(clients, node, room="news.sport") for _ in range(4)]
    follower = member(clients, node, pattern="news.s*")
    wait_until(lambda: subscriptions() == ["yodel.live.r.news%2E.>"], "one subscription")
    say(publisher, "weather", "unwanted")
    say(publisher, "news.sport", "goal")
    assert [hear(each, 1) for each in (*members, follower)] == [["goal"]] * 5
    assert len(tap.live) == 1

    follower.ask("leave", pattern="news.s*")
    say(publisher, "news.sport", "replay")
    wait_until(lambda: subscriptions() == ["yodel.live.r.news%2E.sport_"], "the room's own")
    say(publisher, "news.sport", "whistle")
    for each in members:
        assert hear(each, 2) == ["replay", "whistle"]
        each.close()
    wait_until(lambda: subscriptions() == [], "no subscription")
    assert node.ask("rooms")["rooms"] == []


def test_any_name_is_a_room_of_its_own(cluster: Cluster, clients: ExitStack) -> None:
    names = [b"*", b">", b"a.b", b"a.*", b"a%2Eb", b".", b"a b\r\nPUB x 0", b"\0\xff", b"_",
             b"." * 256, b"A", b"a"]
    listener, follower, publisher = (clients.enter_context(RespClient.connect(node.lab))
                                     for node in (cluster.node(), cluster.node(), cluster.node()))
    for name in names:
        listener.subscribe(name)
    assert listener.ask("SSUBSCRIBE", "a")[0] == b"ssubscribe"
    assert follower.ask("PSUBSCRIBE", "*")[0] == b"psubscribe"
    publisher.ask("SPUBLISH", "a", "sharded")
    for name in names:
        publisher.ask("PUBLISH", name, name)
    assert listener.read() == [b"smessage", b"a", b"sharded"]
    assert [listener.read() for _ in names] == [[b"message", name, name] for name in names]
    assert [follower.read_message() for _ in names] == names


def test_rooms_that_are_not_shared_stay_local_and_need_no_nats(cluster: Cluster,
                                                               clients: ExitStack) -> None:
    one, two = (cluster.node({"cluster.rooms": "all.*"}) for _ in range(2))
    here, there = (member(clients, node, pattern="*") for node in (one, two))
    say(here, "mine", "local")
    say(here, "all.ours", "shared")
    assert hear(here, 2) == ["local", "shared"] and hear(there, 1) == ["shared"]
    assert cluster.nats.stream()["state"]["messages"] == 1
    cluster.nats.kill()
    newcomer = member(clients, one, room="mine", history=1)
    newcomer.ask("join", pattern="mi*")
    say(connect(clients, one), "mine", "still")
    assert hear(newcomer, 3) == ["local", "still", "still"]


@pytest.mark.parametrize("join", [{"room": "r.1"}, {"pattern": "r.*"}], ids=["room", "pattern"])
def test_records_that_nats_loses_without_a_sign_are_fetched(
        cluster: Cluster, tap: NatsTap, clients: ExitStack, join: dict[str, str]) -> None:
    node = cluster.node({"cluster.nats": tap.url})
    listener, publisher = member(clients, node, **join), connect(clients, cluster.node())
    texts = [f"{LOST} first", "a", f"{LOST} 1", f"{LOST} 2", "b", f"{LOST} last"]
    say(publisher, "r.1", *texts)
    assert hear(listener, len(texts)) == texts
    say(publisher, "r.1", "end")
    assert hear(listener, 1) == ["end"]
    assert tap.lost == 4 and node.stats()["cluster_records_fetched"] >= 4


@pytest.mark.lengthy
def test_a_replay_does_not_pass_over_an_earlier_loss(cluster: Cluster, tap: NatsTap,
                                                     clients: ExitStack) -> None:
    node = cluster.node({"cluster.nats": tap.url})
    listener, publisher = member(clients, node, pattern="r.*"), connect(clients, cluster.node())
    say(publisher, "r.1", LOST)
    say(publisher, "r.2", "other")
    time.sleep(1.5)  # until the node takes that part of the log for settled
    tap.cut()
    wait_until(lambda: link_state(node) != "up", "the link to break")
    say(publisher, "r.1", "last")
    tap.mend()
    assert sorted(hear(listener, 2)) == [LOST, "other"] and hear(listener, 1) == ["last"]


def test_what_was_missed_in_an_outage_comes_in_order_across_rooms(
        cluster: Cluster, tap: NatsTap, clients: ExitStack) -> None:
    node = cluster.node({"cluster.nats": tap.url, "history.messages": 5})
    listener = member(clients, node, room="a")
    listener.ask("join", pattern="b.*")
    publisher = connect(clients, cluster.node())
    tap.cut()
    wait_until(lambda: link_state(node) != "up", "the link to break")
    texts = numbered("m", 300)
    for number, text in enumerate(texts):
        say(publisher, ("a", f"b.{number % 7}")[number % 2], text)
        say(publisher, "unwanted", text)
    tap.mend()
    assert hear(listener, len(texts)) == texts
    assert node.stats()["cluster_records_fetched"] == len(texts)


@pytest.mark.parametrize("loss", ["PURGE", "DELETE"])
def test_what_cannot_be_fetched_is_a_gap(cluster: Cluster, tap: NatsTap, clients: ExitStack,
                                         loss: str) -> None:
    options = {"cluster.rooms": "shared"}
    node, other = cluster.node({"cluster.nats": tap.url, **options}), cluster.node(options)
    listener, local = member(clients, node, room="shared"), member(clients, node, room="local")
    position, = say(connect(clients, other), "shared", "heard")
    assert hear(listener, 1) == ["heard"]
    tap.cut()
    wait_until(lambda: link_state(node) != "up", "the link to break")
    say(connect(clients, other), "shared", "gone")
    assert cluster.nats.api(f"STREAM.{loss}.yodel")["success"]
    tap.mend()

    close = listener.read_event()
    assert (close["type"], close["retry"]) == ("close", True) and "gap" in close["reason"]
    wait_for_link(node)
    resumed = member(clients, node, room="shared", after=position)
    say(resumed, "shared", "after")
    say(local, "local", "untouched")
    assert hear(resumed, 2) == ["gap", "after"] and hear(local, 1) == ["untouched"]
    assert node.stats()["closed_gap"] == 1


@pytest.mark.lengthy
def test_receipts_that_come_all_at_once_do_not_pass_the_backlog(cluster: Cluster,
                                                                clients: ExitStack) -> None:
    node = cluster.node({"limits.backlog": "1M", "cluster.wait": "1s"})
    publisher, count = clients.enter_context(RespClient.connect(node.lab)), 50000
    cluster.nats.pause()
    with ThreadPoolExecutor() as pool:
        pool.submit(publisher.socket.sendall, encode("PUBLISH", "r", "") * count)
        wait_until(lambda: node.stats()["refused_cluster"], "the first to fail")
        cluster.nats.resume()
        for _ in range(count):
            publisher.read()
    assert publisher.ask("PUBLISH", "r", "") == 0
