"""Members, counts and notices across nodes. tests/unit/test_presence has the timing and losses."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pytest
from harness.cluster import Cluster, cut_off, let_back
from harness.daemon import ADMIN_PORT, Daemon
from harness.http_client import HttpClient
from harness.line_client import LineClient
from harness.resp_client import Error, RespClient
from harness.waiting import wait_until
from harness.websocket_client import JsonClient

GOODBYE = bytes([1, 2])
STATED_S = 4.0
# A loaded machine may be this late in running a node or the test.
SLACK_S = 4.0


def wait_for_count(count: int, *nodes: Daemon) -> None:
    wait_until(lambda: all(node.status()["cluster"]["nodes"] == count for node in nodes),
               f"each node to know of {count}")


@pytest.fixture(scope="module")
def shared() -> Iterator[Cluster]:
    with Cluster() as cluster:
        wait_for_count(3, *(cluster.node(workers=2) for _ in range(3)))
        yield cluster


def notice(client: JsonClient) -> tuple[str, str]:
    event = client.read_event()
    return event["event"], event["name"]


def names(listing: dict[str, Any]) -> list[str]:
    return sorted(member["name"] for member in listing["members"])


def test_a_count_is_exact_as_soon_as_a_change_is_confirmed(shared: Cluster) -> None:
    one, two, three = shared.nodes[:3]
    with RespClient.connect(one.lab) as first, RespClient.connect(two.lab) as second, \
            RespClient.connect(three.lab) as asker:
        for room in (b"count.%d" % number for number in range(30)):
            first.subscribe(room)
            assert asker.ask("PUBSUB", "NUMSUB", room) == [room, 1]
            second.subscribe(room)
            assert asker.ask("PUBSUB", "NUMSUB", room, "none") == [room, 2, b"none", 0]
            assert asker.ask("PUBSUB", "CHANNELS", "count.*") == [room]
            first.ask("UNSUBSCRIBE")
            second.ask("UNSUBSCRIBE")
            assert asker.ask("PUBSUB", "NUMSUB", room) == [room, 0]


def test_lists_and_notices_cover_every_node(shared: Cluster) -> None:
    one, two, three = shared.nodes[:3]
    with LineClient.connect(one.lab, "ann") as ann, \
            JsonClient.connect(two.lab, "/ws") as watcher, closing(HttpClient(three.lab)) as web:
        watcher.ask("join", room="hall", presence=True)
        ann.join("hall")
        assert notice(watcher) == ("joined", "ann")
        listing = watcher.ask("members", room="hall")
        guest = listing["members"][0]["name"]
        assert names(listing) == ["ann", guest]
        assert names(json.load(web.ask("GET", "/rooms/hall/members"))) == ["ann", guest]

        ann.send("/nick anna", "/leave")
        left = watcher.read_event()
        assert (left["event"], left["name"]) == ("left", "ann")
        assert left["session"] in (member["session"] for member in listing["members"])
        assert [notice(watcher), notice(watcher)] == [("joined", "anna"), ("left", "anna")]
        assert names(watcher.ask("members", room="hall")) == [guest]


def test_a_node_that_stops_says_goodbye(shared: Cluster) -> None:
    stayer, leaver = shared.nodes[0], shared.node()
    with LineClient.connect(stayer.lab, "ann", "porch") as ann, \
            LineClient.connect(leaver.lab, "bob", "porch"), shared.nats.connect() as nats:
        assert ann.read_line() == "* [porch] bob joined"
        # Greetings are always on their way, so one of them is the confirmation.
        nats.socket.sendall(b"SUB yodel.node.0000000000000000 all\r\n")
        nats.read_message()
        leaver.stop()
        wait_until(lambda: nats.read_message().data.startswith(GOODBYE), "a goodbye")
        assert ann.read_line() == "* [porch] bob left"
        assert ann.ask("/who") == "* members of porch: ann"


def test_the_members_of_a_killed_node_leave_in_the_stated_time(shared: Cluster) -> None:
    stayer, victim = shared.nodes[0], shared.node()
    with LineClient.connect(stayer.lab, "ann", "attic") as ann, \
            LineClient.connect(victim.lab, "bob", "attic"):
        assert ann.read_line() == "* [attic] bob joined"
        victim.kill()
        killed = time.monotonic()
        assert ann.read_line() == "* [attic] bob left"
        assert time.monotonic() - killed < STATED_S + SLACK_S
        assert ann.ask("/who") == "* members of attic: ann"
    wait_for_count(3, stayer)
    assert re.search(r"^nodes +3$", stayer.ctl("status").stdout, re.MULTILINE)
    with closing(HttpClient(stayer.lab, ADMIN_PORT)) as admin:
        wait_until(lambda: b"\nyodel_cluster_nodes 3\n" in admin.ask("GET", "/metrics").read(),
                   "the gauge")


@pytest.mark.lengthy
def test_a_node_that_is_cut_off_refuses_to_count_and_its_members_return(cluster: Cluster) -> None:
    one, two = cluster.node(), cluster.node({"cluster.wait": "2s"})
    wait_for_count(2, one, two)
    with LineClient.connect(one.lab, "ann", "cellar") as ann, \
            LineClient.connect(two.lab, "bob", "cellar") as bob, \
            RespClient.connect(two.lab) as asker:
        assert ann.read_line() == "* [cellar] bob joined"
        cut_off(two.lab.server)
        refusal = asker.ask("PUBSUB", "NUMSUB", "cellar")
        assert isinstance(refusal, Error) and "TRYAGAIN" in str(refusal)
        assert ann.read_line() == "* [cellar] bob left"
        assert bob.read_until("left") == "* [cellar] ann left"
        assert let_back(two.lab.server) > 0
        assert ann.read_line() == "* [cellar] bob joined"
        assert bob.read_line() == "* [cellar] ann joined"
