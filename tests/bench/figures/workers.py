"""Two workers: how they share a load, and what crossing between them and skew cost.

On a small machine a worker shares its core with the generator, so these sleep, and count CPU time.
"""

import io
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from dataclasses import replace
from functools import partial

from harness import Daemon, loopback_lab, wait_until
from harness.workers import crowd_onto_worker, sessions_of_workers

from .generator import DELIVERY_CPU, P50, P99, Generator
from .model import (GENERATOR_CPU, SERVER_CPU, Effort, Load, Metric, Reading, Row, RunFailed,
                    Server, Table, Trial)
from .servers import YODEL_PORTS

BUSIER_SHARE = Metric("% of the traffic on the busier worker")

# So many idle connections on one worker send all of a row's to the other.
BALLAST = 400
# Two connections land on different workers about every other time.
TRIES = 24
# Until a worker no longer counts as busy, which would send both to the other.
FADE_S = 0.6


@contextmanager
def two_workers(with_ballast: bool = False) -> Iterator[Server]:
    cpus = ",".join(map(str, sorted({SERVER_CPU, GENERATOR_CPU})))
    options = {"server.poll": "sleep", "server.cpus": cpus}
    with loopback_lab() as lab, ExitStack() as running:
        daemon = running.enter_context(
            Daemon(lab, workers=2, options=options, wrapper=("taskset", "--cpu-list", cpus)))
        try:
            if with_ballast:  # on the worker that shares the generator's core
                crowd_onto_worker(daemon, 1, BALLAST)
            yield Server(lab, daemon.pid, YODEL_PORTS, daemon=daemon)
        finally:
            with redirect_stderr(io.StringIO()):  # where it copies its log
                running.close()


def _run(generator: Generator, server: Server,
         effort: Effort) -> tuple[Reading, dict[str, list[int]]]:
    """Also returns what each counter gained on each worker."""
    assert server.daemon
    daemon = server.daemon
    idle, before = sessions_of_workers(daemon), daemon.worker_stats()
    reading = generator(server, replace(effort, crowd_share=1))
    after = daemon.worker_stats()
    wait_until(lambda: sessions_of_workers(daemon) == idle, "its connections to end")
    gained = {name: [new[name] - old[name] for old, new in zip(before, after)]
              for name in after[0]}
    share = 100 * max(gained["stream_bytes_in"]) / sum(gained["stream_bytes_in"])
    return replace(reading, figures={**reading.figures, BUSIER_SHARE: share}), gained


def _on_workers(count: int, generator: Generator, server: Server, effort: Effort) -> Reading:
    """The first run whose connections the counters show to have been on `count` workers."""
    for _ in range(TRIES):
        reading, gained = _run(generator, server, effort)
        if sum(map(bool, gained["stream_bytes_in"])) == count:
            return reading
        time.sleep(min(effort.seconds, FADE_S))
    raise RunFailed(f"in {TRIES} runs, the connections were never on {count} of the workers")


def _spread(label: str, generator: Generator) -> Trial:
    load: Load = partial(_on_workers, 2, generator)
    return Trial(label, two_workers, load)


def _together(label: str, generator: Generator) -> Trial:
    load: Load = partial(_on_workers, 1, generator)
    return Trial(label, partial(two_workers, with_ballast=True), load)


def _row(name: str, title: str, metrics: list[Metric], generator: Generator) -> Row:
    return Row(f"workers-{name}", title, metrics,
               [_spread("On both workers", generator), _together("On one worker", generator)])


_echo = partial(Generator, "echo", "tcp", "tcp-echo", spins=False)
_fanout = partial(Generator, "fanout", "redis", "resp", spins=False)

WORKERS = Table("workers", "Two workers", has_ratios=False, rows=[
    _row("split", "TCP echo, 1 KiB, 100 connections, 20,000 a second",
         [BUSIER_SHARE, DELIVERY_CPU],
         _echo("--size 1K --rate 20000", 100)),
    _row("crossing", "One publisher and one member, 5,000 a second", [DELIVERY_CPU, P50, P99],
         _fanout("--rate 5000", 1)),
    _row("crossing-batched", "One publisher and one member, window 64", [DELIVERY_CPU],
         _fanout("--window 64", 1)),
    _row("skew", "TCP echo, 16 KiB, 8 connections, 20,000 a second",
         [BUSIER_SHARE, DELIVERY_CPU, P50, P99], _echo("--size 16K --rate 20000", 8)),
])
