"""Runs the clients, each on a thread of its own."""

import random
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from harness import wait_until

from . import churn
from .ledger import Ledger, Stay, text_of
from .members import MEMBERS, Member
from .publishers import PUBLISHERS, Publish, Publisher
from .site import Site

_GOODBYE = "goodbye"
# A stalled member's visit is the longest.
_PATIENCE_S = 180


class _Troupe:
    """Threads that are told to stop together. A failed run does not wait for them."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._outcomes: list[Future[None]] = []

    def add(self, name: str, work: Callable[[], None]) -> None:
        outcome: Future[None] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                error.add_note(f"The client was: {name}")
                outcome.set_exception(error)

        self._outcomes.append(outcome)
        threading.Thread(target=run, daemon=True).start()

    def repeat(self, name: str, step: Callable[[], None], mean_pause_s: float) -> None:
        def work() -> None:
            while not self.stopping.wait(random.uniform(0, 2 * mean_pause_s)):
                step()

        self.add(name, work)

    def has_ended(self) -> bool:
        """Raises the failure of any."""
        ended = [outcome.result() for outcome in self._outcomes if outcome.done()]
        return len(ended) == len(self._outcomes)


class Crowd:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.ledger = Ledger()
        self.residents: list[Stay] = []
        self._members, self._publishers, self._visitors = _Troupe(), _Troupe(), _Troupe()

    def start(self) -> None:
        for name, member in MEMBERS.items():
            self._members.add(f"the resident by {name}", partial(self._reside, name, member))
        self._await(lambda: len(self.residents) == len(MEMBERS), "the residents to join")
        for name, publisher in PUBLISHERS.items():
            self._publishers.add(f"the publisher by {name}", partial(self._speak, name, publisher))
        self._start_visitors()

    def _start_visitors(self) -> None:
        site, ledger, repeat = self._site, self.ledger, self._visitors.repeat
        for name, member in MEMBERS.items():
            repeat(f"a visitor by {name}", partial(churn.visit, site, ledger, name, member), 2)
        repeat("a resumer", churn.Resumer(site, ledger).visit, 0.2)
        repeat("a resumer that outwaits history", churn.Resumer(site, ledger).visit, 5)
        repeat("a member that stalls", partial(churn.stall, site, ledger), 1)
        for step, pause_s in ((churn.use_a_new_room, 0.5), (churn.drop, 0.5), (churn.scrape, 2),
                              (churn.echo_stream, 0.5), (churn.echo_datagram, 0.2),
                              (churn.echo_dtls, 3)):
            repeat(step.__name__, partial(step, site), pause_s)

    def check(self) -> None:
        """Raises any client's failure."""
        for troupe in (self._visitors, self._publishers, self._members):
            troupe.has_ended()

    def _await(self, condition: Callable[[], bool], what: str) -> None:
        def holds() -> bool:
            self.check()
            return condition()

        wait_until(holds, what, _PATIENCE_S)

    def stop(self) -> None:
        """Visitors go first, since they wait for messages."""
        self._dismiss(self._visitors)
        self._dismiss(self._publishers)
        with PUBLISHERS["RESP"](self._site) as publish:
            publish([_GOODBYE])
        self._dismiss(self._members)

    def _dismiss(self, troupe: _Troupe) -> None:
        troupe.stopping.set()
        self._await(troupe.has_ended, "clients to end")

    def _reside(self, name: str, member: Member) -> None:
        with member(self._site) as listen:
            stay = self.ledger.begin_stay(f"the resident by {name}")
            self.residents.append(stay)
            while (text := listen()) != _GOODBYE:
                stay.hear(text)

    def _speak(self, name: str, publisher: Publisher) -> None:
        while not self._publishers.stopping.is_set():
            with publisher(self._site) as publish:
                for _ in range(20):
                    self._say_some(name, publish)
                    if self._publishers.stopping.wait(random.uniform(0, 1)):
                        break

    def _say_some(self, name: str, publish: Publish) -> None:
        numbers = [self.ledger.issue() for _ in range(random.randint(1, 12))]
        publish([text_of(number) for number in numbers])
        self.ledger.acknowledged[name] += numbers
