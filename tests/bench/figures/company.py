"""Loads that yodel-bench makes while something else goes on: a flood, idle rooms, lost packets."""

import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass

from harness import PATIENCE_S, RoutedLab, wait_until

from . import subscribers
from .generator import Generator, finish
from .model import Effort, Metric, Reading, RunFailed, Server

DROPPED = Metric("% of packets dropped")

# A server cuts a stalled member off sooner or later, so new ones keep coming.
STALL_INTERVAL_S = 0.25
# The two generators share a core. The quiet one must not wait its turn behind the flood.
AHEAD_OF_THE_FLOOD = ("chrt", "--fifo", "1")


@dataclass(frozen=True)
class BesideFlood:
    """Measures `quiet`, while `flood` loads another room, which also has stalled members."""
    quiet: Generator
    flood: Generator

    def __call__(self, server: Server, effort: Effort) -> Reading:
        seconds, members = effort.seconds * self.quiet.length, effort.crowd(self.flood.connections)
        flood = self.flood.start(server, effort, seconds + 2 * PATIENCE_S)
        wait_until(lambda: flood.poll() is not None
                   or subscribers.count(server, self.flood.room) == members, "the flood to start")
        quiet = self.quiet.start(server, effort, seconds, AHEAD_OF_THE_FLOOD)
        while quiet.returncode is None and flood.poll() is None:
            subscribers.add_stalled(server, self.flood.room)
            with suppress(subprocess.TimeoutExpired):
                quiet.wait(STALL_INTERVAL_S)
        flood.send_signal(signal.SIGINT)
        finish(flood, 0)
        if quiet.returncode is None:
            raise RunFailed("the flood ended before the quiet room's run did")
        return finish(quiet, 0)


@dataclass(frozen=True)
class AmongIdle:
    """Measures `generator` on a server that has `count` more rooms, or patterns that miss."""
    generator: Generator
    command: str  # SUBSCRIBE or PSUBSCRIBE
    name_format: str
    count: int

    def __call__(self, server: Server, effort: Effort) -> Reading:
        names = [self.name_format.format(number) for number in range(effort.crowd(self.count))]
        subscribers.join_all(server, self.command, names)
        return self.generator(server, effort)


@dataclass(frozen=True)
class UnderLoss:
    """Measures `generator` through a router that drops packets each way."""
    generator: Generator
    percent: float

    def __call__(self, server: Server, effort: Effort) -> Reading:
        assert isinstance(server.lab, RoutedLab)
        server.lab.set_loss(self.percent)
        reading = self.generator(server, effort)
        packets = server.lab.router_counters()
        dropped = packets["dropped_to_server"] + packets["dropped_to_client"]
        return Reading({**reading.figures, DROPPED: 100 * dropped / sum(packets.values())},
                       reading.generator_was_the_limit)
