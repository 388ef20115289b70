"""Three nodes and three NATS servers, with publishers and members on every node, through faults.

Each acknowledged message must reach every member that is left, once and in one order.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import pytest

from cluster_crowd import (Actor, DatagramMember, DatagramPublisher, EventsMember, Heard,
                           HttpPublisher, JsonMember, JsonPublisher, LineMember, Member,
                           PatternMember, Publish, Publisher, RespPublisher, position_of)
from harness import ECHO_TCP_PORT, PATIENCE_S, Daemon, read_exactly, wait_until
from harness.cluster import Cluster, cut_off, let_back, link_state
from harness.daemon import Options
from harness.http_client import HttpClient
from harness.nats import NatsServer
from harness.resp_client import RespClient

pytestmark = pytest.mark.timeout(400)

BUSY_ROOMS = ("shared.lobby", "shared.news.sport", "shared.news.art")
# Its only messages come while a node is cut off, so no later one shows that they were missed.
QUIET_ROOM = "shared.quiet"
ROOMS = (*BUSY_ROOMS, QUIET_ROOM)
PUBLISHERS: list[type[Publisher]] = [JsonPublisher, RespPublisher, HttpPublisher, DatagramPublisher]

OPTIONS: Options = {"cluster.rooms": "shared.*", "history.messages": 1_000_000}
# An election takes up to 9 s. Two nodes outwait it, and the third gives up meanwhile.
WAITS = ("25s", "25s", "5s")
IMPATIENT = 2
# Two servers that are left can fail to agree, round after round.
ELECTIONS_S = 150


def members_for(node: str) -> list[Member]:
    return [JsonMember(f"{node}-json", ROOMS), DatagramMember(f"{node}-datagram", ROOMS),
            EventsMember(f"{node}-events", BUSY_ROOMS[:1]),
            LineMember(f"{node}-line", BUSY_ROOMS[1:2]),
            PatternMember(f"{node}-pattern", BUSY_ROOMS[1:], "shared.news.*")]


class Story:
    """Each fault is a method, which proves that it happened and returns once all are at work."""

    def __init__(self, cluster: Cluster, seed: int) -> None:
        self.cluster = cluster
        self.nodes = [cluster.node({**OPTIONS, "cluster.wait": wait}, workers=workers)
                      for wait, workers in zip(WAITS, (1, 2, 2))]
        self.members: list[Member] = []
        self.publishers: list[Publisher] = []
        self.announcements: list[Publish] = []
        for number, node in enumerate(self.nodes, 1):
            for member in members_for(f"node{number}"):
                self.members.append(member)
                member.start_on(node)
        self.homebody, self.witness = JsonMember("homebody", ROOMS), JsonMember("witness", ROOMS)
        self.members += self.homebody, self.witness
        self.homebody.start_on(self.nodes[0])
        self.witness.start_on(self.nodes[1])
        for number, node in enumerate(self.nodes, 1):
            for kind in PUBLISHERS:
                self.publishers.append(kind(f"node{number}-{kind.__name__}", BUSY_ROOMS, seed))
                self.publishers[-1].start_on(node)
        self.await_progress()

    def wait(self, condition: Callable[[], object], what: str) -> None:
        """Fails at once if a client has met anything that it should not."""
        def holds() -> object:
            actors: list[Actor] = [*self.members, *self.publishers]
            for actor in actors:
                if actor.ending:
                    raise AssertionError(f"{actor.name} ended") from actor.ending
            return condition()

        wait_until(holds, what, ELECTIONS_S)

    def publishers_on(self, *nodes: Daemon) -> list[Publisher]:
        return [publisher for publisher in self.publishers if publisher.nodes[-1] in nodes]

    def await_more(self, outcome: str, count: int, publishers: Sequence[Publisher]) -> None:
        goals = {publisher: publisher.count(outcome) + count for publisher in publishers}
        self.wait(lambda: all(each.count(outcome) >= goal for each, goal in goals.items()),
                  f"{count} more publishes to be {outcome} for each publisher")

    def await_progress(self, but_for: Daemon | None = None) -> None:
        others = (node for node in self.nodes if node is not but_for)
        self.await_more("stored", 15, self.publishers_on(*others))

    def announce(self, room: str, node: Daemon) -> Heard:
        text = f"announcer/{len(self.announcements)}"
        position = HttpClient(node.lab).publish(f"/rooms/{room}", text.encode())
        self.announcements.append(Publish(room, text, "stored", position))
        return Heard(room, text, position)

    def kill_first_node(self, refuge: Daemon) -> None:
        """Its members miss some messages, and resume on `refuge`, which has those in memory.

        The homebody and the publishers wait for it to start again, when it has to fetch them.
        """
        node = self.nodes[0]
        members = [member for member in self.members if member.nodes[-1] is node]
        node.kill()
        for actor in *members, *self.publishers_on(node):
            actor.notice_death()
        self.await_progress(but_for=node)
        for member in members:
            if not member.resumes:
                self.members.remove(member)
            elif member is not self.homebody:
                member.start_on(refuge)
        node.start()
        self.wait(lambda: link_state(node) == "up", "the restarted node's link")
        self.homebody.start_on(node)
        assert node.stats()["cluster_history_fetches"]
        for publisher in self.publishers_on(node):
            publisher.start_on(node)
        self.await_progress()

    def kill_leader(self) -> NatsServer:
        leader = self.cluster.leader()
        leader.kill()
        self.await_progress()
        assert self.cluster.leader() is not leader
        return leader

    def restart_server(self, server: NatsServer) -> None:
        server.start()
        self.wait(lambda: server.monitor("/healthz")["status"] == "ok", "it to catch up")

    def have_leader_step_down(self) -> None:
        leader = self.cluster.leader()
        assert leader.api("STREAM.LEADER.STEPDOWN.yodel")["success"]
        self.wait(lambda: self.cluster.leader() is not leader, "another leader")
        self.await_progress()

    def cut_node_off(self, server: NatsServer | None = None) -> None:
        """For so long that it gives up its connection, or TCP would bring what it had missed.

        With `server`, the two are cut off together, and still reach each other.
        """
        node = self.nodes[IMPATIENT]
        before = node.stats()

        def has_risen(counter: str) -> bool:
            return node.stats()[counter] > before[counter]

        with self._partition(node, server):
            self.wait(lambda: link_state(node) != "up", "the node to notice")
            self.await_more("refused", 1, self.publishers_on(node))
            assert_serves_locally(node)
            self.wait(lambda: server or has_risen("cluster_disconnects"), "it to hang up")
            self.await_progress(but_for=node)
            quiet = self.announce(QUIET_ROOM, self.nodes[1])
        self.await_progress()
        self.await_heard(quiet)
        assert has_risen("refused_cluster") and has_risen("cluster_records_fetched")

    @contextmanager
    def _partition(self, node: Daemon, server: NatsServer | None) -> Iterator[None]:
        hosts = [node.lab.server, *([server.host] if server else [])]
        for host in hosts:
            others = [self.cluster.addresses[each] for each in hosts if each is not host]
            cut_off(host, but_for=others)
        yield
        assert sum(map(let_back, hosts)), "no packet was dropped"

    def await_heard(self, message: Heard) -> None:
        def lacking() -> list[str]:
            return [member.name for member in self.members if message.room in member.rooms
                    and not any(each.text == message.text for each in reversed(member.heard))]

        try:
            self.wait(lambda: not lacking(), f"every member to hear {message}")
        except TimeoutError as timeout:
            raise AssertionError(f"{lacking()} never heard {message}") from timeout

    def finish(self) -> None:
        for publisher in self.publishers:
            publisher.stopping.set()
        self.wait(lambda: not any(map(Actor.is_acting, self.publishers)), "the last answers")
        for room in ROOMS:
            self.await_heard(self.announce(room, self.nodes[1]))

    def heard_by(self, member: Member) -> list[Heard]:
        """Up to each room's last announcement: what was refused may yet be stored after it."""
        ends = {announcement.room: announcement.text for announcement in self.announcements}
        heard = []
        for message in list(member.heard):
            if message.room in ends:
                heard.append(message)
                if message.text == ends[message.room]:
                    del ends[message.room]
        return heard


def assert_serves_locally(node: Daemon) -> None:
    with RespClient.connect(node.lab) as member, RespClient.connect(node.lab) as publisher:
        member.subscribe("local")
        assert publisher.ask("PUBLISH", "local", "still here") == 1
        assert member.read_message() == b"still here"
    with node.lab.client.connect((node.lab.ipv4, ECHO_TCP_PORT)) as echo:
        echo.sendall(b"hello")
        assert read_exactly(echo, 5) == b"hello"


def assert_has_all_that_was_stored(log: list[Heard], sequences: list[list[Publish]]) -> None:
    """Each of `sequences` is one publisher's."""
    assert [text for text, times in Counter(each.text for each in log).items() if times > 1] == []
    positions = [position_of(message.position) for message in log]
    assert positions == sorted(set(positions))
    sent = {(publish.room, publish.text) for sequence in sequences for publish in sequence}
    assert [message for message in log if message[:2] not in sent] == []
    places = {message.text: place for place, message in enumerate(log)}
    for sequence in sequences:
        stored = [publish for publish in sequence if publish.outcome == "stored"]
        assert [publish for publish in stored if publish.text not in places] == []
        assert stored == sorted(stored, key=lambda publish: places[publish.text])
        assert [publish for publish in stored
                if publish.detail not in ("", log[places[publish.text]].position)] == []


def assert_follows(log: list[Heard], member: Member, heard: list[Heard]) -> None:
    """A replay is in its own room's order, so only a member that stayed has one across rooms."""
    has_moved = len(member.nodes) > 1
    for rooms in [[room] for room in member.rooms] if has_moved else [list(member.rooms)]:
        expected = [each if heard[0].position else each._replace(position="")
                    for each in log if each.room in rooms]
        assert [each for each in heard if each.room in rooms] == expected, member.name


@contextmanager
def story_of(seed: int = 0) -> Iterator[Story]:
    """Checks the promises in the end."""
    with Cluster(servers=3) as cluster:
        story = Story(cluster, seed)
        yield story
        story.finish()
        log = story.heard_by(story.witness)
        assert_has_all_that_was_stored(
            log, [story.announcements, *(publisher.sent for publisher in story.publishers)])
        for member in story.members:
            assert_follows(log, member, story.heard_by(member))
        assert [node.stats()["cluster_gaps"] for node in story.nodes] == [0, 0, 0]
        for node in story.nodes:
            node.process.terminate()
        for actor in *story.members, *story.publishers:
            actor.notice_death()
        for node in story.nodes:
            node.process.wait(PATIENCE_S)
            node.stop()  # which now only checks how it ended


def test_nothing_acknowledged_is_lost_to_a_dead_node_a_dead_leader_or_a_cut() -> None:
    with story_of() as story:
        story.kill_first_node(refuge=story.nodes[IMPATIENT])
        resumed = sum(len(member.rooms) for member in story.members if len(member.nodes) > 1)
        assert sum(node.stats()["resumes"] for node in story.nodes) == resumed > 0
        story.kill_leader()
        story.cut_node_off()


@pytest.mark.lengthy
def test_a_leader_steps_down_again_and_again() -> None:
    with story_of() as story:
        for _ in range(5):
            story.have_leader_step_down()


@pytest.mark.lengthy
@pytest.mark.parametrize("leads", [True, False], ids=["leader", "follower"])
def test_a_node_is_cut_off_with_a_server(leads: bool) -> None:
    with story_of() as story:
        leader = story.cluster.leader()
        story.cut_node_off(next(server for server in story.cluster.servers
                                if (server is leader) == leads))


@pytest.mark.lengthy
@pytest.mark.parametrize("seed", range(1, 6))
def test_faults_in_any_order(seed: int) -> None:
    draw = random.Random(seed)
    with story_of(seed) as story:
        faults: list[Callable[[], None]] = [
            lambda: story.kill_first_node(refuge=draw.choice(story.nodes[1:])),
            lambda: story.restart_server(story.kill_leader()),
            story.have_leader_step_down,
            story.cut_node_off,
        ]
        for fault in draw.sample(faults, 6, counts=[2, 2, 2, 2]):
            fault()
