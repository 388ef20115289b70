"""Shared rooms, beside what JetStream does for a client of its own.

NATS has the server's core to itself either way. Yodel is its client, and so runs beside the
generator; neither of them spins.
"""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from dataclasses import dataclass, replace
from functools import partial

from harness import Daemon, Lab, loopback_lab
from harness.cluster import wait_for_link
from harness.daemon import RESP_PORT
from harness.nats import NATS_PORT, NatsServer, leader_of, running_together

from .generator import DELIVERIES, P50, P99, RATE, Generator
from .model import Effort, Load, Metric, Reading, Row, RunFailed, Server, Table, Target, Trial
from .servers import PINNED

PER_RECORD = Metric("messages in a record")

OTHER_RESP_PORT = RESP_PORT + 1
SHARED_ROOM = "shared"
# In Yodel's own log, so that the stream's settings are the same.
SUBJECT = "yodel.log.bench"


def _node(lab: Lab, nats: NatsServer, replicas: int, port: int) -> Daemon:
    return Daemon(lab, options={
        **{f"listen.{service}": "" for service in ("echo", "chat", "http", "admin")},
        "listen.resp": f"tcp://{lab.ipv4}:{port}", "server.poll": "sleep",
        "cluster.nats": nats.url, "cluster.replicas": replicas, "cluster.rooms": f"{SHARED_ROOM}*"})


@dataclass(frozen=True)
class Cluster:
    """A NATS server for each replica. All clients of NATS connect to the one that leads the log."""
    replicas: int
    nodes: int

    @contextmanager
    def __call__(self) -> Iterator[Server]:
        with loopback_lab() as lab, ExitStack() as running:
            try:
                yield self._start(lab, running)
            finally:
                with redirect_stderr(io.StringIO()):  # where they copy their logs
                    running.close()

    def _start(self, lab: Lab, running: ExitStack) -> Server:
        servers = [NatsServer(lab.server, port=NATS_PORT + number, name=f"nats{number}",
                              wrapper=PINNED) for number in range(self.replicas)]
        running.enter_context(running_together(servers))
        maker_of_streams = running.enter_context(_node(lab, servers[0], self.replicas, RESP_PORT))
        wait_for_link(maker_of_streams)
        maker_of_streams.stop()
        leader = leader_of(servers)
        wait_for_link(*(running.enter_context(_node(lab, leader, self.replicas, port))
                        for port in (RESP_PORT, OTHER_RESP_PORT)[:self.nodes]))
        return Server(lab, leader.process.pid, {"resp": RESP_PORT, "nats": leader.port},
                      nats=leader)


def _counting_records(generator: Generator, server: Server, effort: Effort) -> Reading:
    """By the stream's own count, which also proves that the messages went there."""
    assert server.nats
    before = server.nats.stream()["state"]["last_seq"]
    reading = generator(server, effort)
    records = server.nats.stream()["state"]["last_seq"] - before
    if not records:
        raise RunFailed("JetStream stored nothing")
    per_record = reading.figures[DELIVERIES] / records
    return replace(reading, figures={**reading.figures, PER_RECORD: per_record})


def _stored(generator: Generator) -> Load:
    return partial(_counting_records, generator)


_to_yodel = partial(Generator, "publish", "redis", "resp", room=SHARED_ROOM, spins=False)
_to_jetstream = partial(Generator, "publish", "nats", "nats", room=SUBJECT, spins=False)
_to_member = partial(Generator, "fanout", "redis", "resp", length=2, spins=False)
_REPLICAS = {1: "1 replica", 3: "3 replicas"}


def _rate(name: str, title: str, options: str, replicas: int) -> Row:
    options += " --window 1024"
    return Row(f"cluster-{name}-{replicas}",
               f"Acknowledged publishes {title}, {_REPLICAS[replicas]}", [RATE, PER_RECORD],
               [Trial("Yodel", Cluster(replicas, nodes=1), _stored(_to_yodel(options))),
                Trial("JetStream", Cluster(replicas, nodes=0), _stored(_to_jetstream(options)))],
               Target(0.8, None, is_floor=True))


def _latency(replicas: int) -> Row:
    cluster, rate = Cluster(replicas, nodes=2), "--rate 500"
    elsewhere = f"{rate} --publisher redis://127.0.0.1:{OTHER_RESP_PORT}"
    trials = [
        Trial("A local room", cluster, _to_member(rate, room="local")),
        Trial("Shared, on one node", cluster, _stored(_to_member(rate, room=SHARED_ROOM))),
        Trial("Shared, across nodes", cluster, _stored(_to_member(elsewhere, room=SHARED_ROOM))),
        Trial("JetStream's acknowledgement", cluster, _stored(_to_jetstream(rate, length=2))),
    ]
    return Row(f"cluster-latency-{replicas}", f"500 messages a second, {_REPLICAS[replicas]}",
               [P50, P99], trials)


CLUSTER_TABLES = [
    Table("cluster", "Publishing to shared rooms", [
        row for replicas in _REPLICAS for row in (
            _rate("room", "to one room", "", replicas),
            _rate("rooms", "to 10,000 rooms in turn", "--rooms 10000", replicas))]),
    Table("cluster-latency", "From a publish to its delivery, in a cluster", has_ratios=False,
          rows=[_latency(replicas) for replicas in _REPLICAS]),
]
