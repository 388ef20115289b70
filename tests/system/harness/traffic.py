"""Traffic that checks itself, for whatever must not disturb it."""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from .daemon import ECHO_TCP_PORT, ECHO_UDP_PORT
from .datagram_client import DatagramClient
from .lab import Lab
from .line_client import LineClient
from .waiting import wait_until

# Traffic ends by itself after this long, should nobody stop it.
_LIFETIME_S = 100


def echo_flows(lab: Lab, count: int) -> list[socket.socket]:
    """Connected UDP sockets, of both families in turn."""
    hosts = (lab.ipv4, lab.ipv6)
    return [lab.client.connect((hosts[number % 2], ECHO_UDP_PORT), socket.SOCK_DGRAM)
            for number in range(count)]


def echo_round(flows: Sequence[socket.socket], window: int = 1, size: int = 64) -> int:
    """Sends `window` datagrams on each flow, and returns their number once all have come back."""
    batches = [[os.urandom(size) for _ in range(window)] for _ in flows]
    for flow, batch in zip(flows, batches):
        for payload in batch:
            flow.send(payload)
    for flow, batch in zip(flows, batches):
        assert sorted(flow.recv(size + 1) for _ in batch) == sorted(batch)
    return window * len(flows)


def await_kernel_share(lab: Lab, flows: Sequence[socket.socket], received: int, sent: int,
                       size: int = 64) -> None:
    """Waits for a round of echoes in which the kernel handles just so many datagrams."""
    def has_that_share() -> bool:
        before = lab.server.udp_counters()
        echo_round(flows, size=size)
        rise = lab.server.udp_counters() - before
        return (rise["InDatagrams"], rise["OutDatagrams"]) == (received, sent)

    wait_until(has_that_share, f"the kernel to receive {received} and send {sent}")


def echo_stream(lab: Lab, host: str, size: int) -> None:
    """Has this many bytes echoed over TCP, and checks them."""
    sent = os.urandom(size)
    with lab.client.connect((host, ECHO_TCP_PORT)) as stream, ThreadPoolExecutor(1) as thread:
        thread.submit(stream.sendall, sent)
        assert stream.makefile("rb").read(size) == sent


class Conversation:
    """A member on TCP and one on datagrams, in a room. `datagram_lab` is where the second is."""

    def __init__(self, lab: Lab, datagram_lab: Lab | None = None, room: str = "lobby") -> None:
        self._room = room
        self._said = 0
        with ExitStack() as members:
            self._ann = members.enter_context(LineClient.connect(lab, "ann", room))
            self._bob = members.enter_context(DatagramClient.connect(datagram_lab or lab, "bob"))
            self._bob.join(room, skip_own=True)
            self.close = members.pop_all().close

    def exchange(self, count: int = 1) -> int:
        """Each says `count` things, which the other must hear in order. Returns how many in all."""
        lines = [f"line {self._said + number}" for number in range(count)]
        self._said += count
        self._ann.send(*lines)
        self._bob.publish(self._room, *lines)
        assert self._bob.read_data(count) == [line.encode() for line in lines]
        for line in lines:
            assert self._ann.read_message() == f"[{self._room}] bob: {line}"
        return 2 * count


@contextmanager
def repeating(step: Callable[[], int], pause_s: float) -> Iterator[list[int]]:
    """Repeats a step on a thread during a block, and lists its results. Its failure is raised."""
    results: list[int] = []
    stopped = threading.Event()

    def repeat() -> None:
        deadline = time.monotonic() + _LIFETIME_S
        while not stopped.wait(pause_s):
            assert time.monotonic() < deadline, "the traffic outlived its limit"
            results.append(step())

    with ThreadPoolExecutor(max_workers=1) as thread:
        outcome = thread.submit(repeat)
        try:
            yield results
        finally:
            stopped.set()
        outcome.result()
