"""Rooms with members and a publisher, for traffic whose amounts are known."""

import time
from collections.abc import Callable, Mapping

from .closing import Closing
from .lab import Lab
from .resp_client import RespClient, encode
from .waiting import wait_until

_TEXT = b"x" * 64


class Chatter(Closing):
    """`members` has the number for each room."""

    def __init__(self, lab: Lab, members: Mapping[bytes, int]) -> None:
        self.publisher = RespClient.connect(lab)
        self.published = 0
        self._members = {room: [RespClient.connect(lab) for _ in range(count)]
                         for room, count in members.items()}
        for room, clients in self._members.items():
            for client in clients:
                client.subscribe(room)

    def close(self) -> None:
        for client in sum(self._members.values(), [self.publisher]):
            client.close()

    def publish(self, room: bytes, count: int) -> None:
        """Returns once every member has them all."""
        self.publisher.socket.sendall(encode("PUBLISH", room, _TEXT) * count)
        for _ in range(count):
            assert self.publisher.read() == len(self._members[room])
        for client in self._members[room]:
            left = len(encode("message", room, _TEXT)) * count
            while left:
                assert (chunk := client.socket.recv(left))
                left -= len(chunk)
        self.published += count

    def publish_until(self, condition: Callable[[], object], rates: Mapping[bytes, int]) -> None:
        """Keeps to `rates`, in messages a second, and catches up when it has been held up."""
        start, sent = time.monotonic(), dict.fromkeys(rates, 0)

        def step() -> object:
            for room, rate in rates.items():
                due = int((time.monotonic() - start) * rate)
                self.publish(room, due - sent[room])
                sent[room] = due
            return condition()

        wait_until(step, "the traffic to show")
