"""What clients notice while the mode changes under them."""

import itertools
import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass

from harness import PATIENCE_S, wait_until

from . import subscribers
from .company import AHEAD_OF_THE_FLOOD
from .generator import LOST, Generator, finish
from .model import Effort, Reading, RunFailed, Server

# Between switches, so that each mode carries some of the traffic.
DWELL_S = 0.01
LONGEST_S = 4 * PATIENCE_S


@dataclass(frozen=True)
class WhileSwitching:
    """The latency of `echo`, and what it and `chats` lose, over `count` switches along `tour`."""
    echo: Generator
    chats: Sequence[Generator]
    tour: Sequence[str]  # ends with the mode that the server starts in
    count: int

    def _has_traffic(self, server: Server, effort: Effort) -> bool:
        assert server.daemon
        return server.daemon.stats()["echo_datagrams"] > 0 and all(
            subscribers.count(server, chat.room) >= effort.crowd(chat.connections)
            for chat in self.chats)

    def __call__(self, server: Server, effort: Effort) -> Reading:
        assert server.daemon
        # The generators share a core with yodelctl, and must not wait their turn behind it.
        generators = [generator.start(server, effort, LONGEST_S, AHEAD_OF_THE_FLOOD)
                      for generator in (*self.chats, self.echo)]
        wait_until(lambda: self._has_traffic(server, effort), "the traffic to start")
        for mode in itertools.islice(itertools.cycle(self.tour), effort.crowd(self.count)):
            server.daemon.switch(mode)
            time.sleep(DWELL_S)
        ended_early = any(generator.poll() is not None for generator in generators)
        for generator in generators:
            generator.send_signal(signal.SIGINT)
        readings = [finish(generator, 0, may_lose=True) for generator in generators]
        server.daemon.switch(self.tour[-1])
        if ended_early:
            raise RunFailed("the traffic ended before the switches did")
        if not server.daemon.stats()["bypass_frames_in"] or not server.lab.server.udp_arrivals():
            raise RunFailed("the traffic did not take both a bypass and the kernel's path")
        lost = sum(reading.figures[LOST] for reading in readings)
        return Reading({**readings[-1].figures, LOST: lost})
