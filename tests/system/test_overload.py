"""Under overload publishers wait, slow members go with a reason, and memory stays bounded."""

import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Daemon, Lab, LineClient, build, read_exactly, wait_until
from harness.cast import Cast

KIB, MIB = 1 << 10, 1 << 20
# Receive buffers become resident as each is first used, which would hide or pass for growth.
FEW_BUFFERS = {"uring.buffers": "32"}


class Talk:
    """Numbered lines from one publisher to one room, as typed and as its members see them."""

    def __init__(self, cast: Cast, room: str, line_bytes: int = 1000) -> None:
        self.room = room
        self.publisher = cast.line("loud", room)
        self.line_bytes = line_bytes
        self.said = 0

    def text(self, number: int) -> str:
        return f"{number} ".ljust(self.line_bytes, "x")

    def shown(self, number: int) -> str:
        return f"[{self.room}] loud: {self.text(number)}"

    def next_lines(self, count: int) -> tuple[bytes, bytes]:
        numbers = range(self.said, self.said + count)
        self.said += count
        return ("".join(f"{self.text(n)}\n" for n in numbers).encode(),
                "".join(f"{self.shown(n)}\n" for n in numbers).encode())

    def say(self, count: int) -> bytes:
        """Returns what each member should get, once the server has published it all."""
        typed, shown = self.next_lines(count)
        self.publisher.socket.sendall(typed)
        self.publisher.send("/who")
        self.publisher.read_until("* members of")
        return shown

    def assert_cut_off(self, member: LineClient, setting: str) -> None:
        """It gets whole lines from the first on, then the reason, then the end."""
        number = 0
        while (line := member.read_message()).startswith("["):
            assert line == self.shown(number)
            number += 1
        assert line.startswith("! closing: ") and setting in line
        with pytest.raises(EOFError):
            member.read_line()


@pytest.fixture
def cast(daemon: Daemon) -> Iterator[Cast]:
    with Cast(daemon) as clients:
        yield clients


def stalled_member(cast: Cast, room: str) -> LineClient:
    """Its own kernel takes little on its behalf, so what it does not read stays in the server."""
    member = cast.line(room=room)
    member.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 * KIB)
    return member


def hear_out_notices(member: LineClient) -> None:
    member.send("/who")
    member.read_until("* members of")


def buffered_bytes(daemon: Daemon) -> int:
    return int(daemon.status()["memory"]["buffers"]["used_bytes"])


def assert_growth_below(daemon: Daemon, resident_before: int, limit: int) -> None:
    """A sanitizer's shadow memory and quarantine grow by themselves."""
    assert build.SANITIZE or daemon.resident_bytes() - resident_before < limit


@pytest.mark.threads
@pytest.mark.parametrize("credit", ["1", "2K"])
@pytest.mark.parametrize("engine", ["uring", "epoll"])
def test_two_workers_flood_each_other_on_tiny_credits(loopback: Lab, engine: str,
                                                      credit: str) -> None:
    lines, rounds = 1000, 12

    def flood() -> None:
        bursts = [talk.next_lines(lines) for talk in talks]
        with ThreadPoolExecutor(len(talks)) as pool:
            for talk, (typed, _) in zip(talks, bursts):
                pool.submit(talk.publisher.socket.sendall, typed)
            for member, (_, shown) in zip(members, bursts):
                assert read_exactly(member.socket, len(shown)) == shown

    options = {**FEW_BUFFERS, "limits.credit": credit}
    with Daemon(loopback, engine, 2, options) as daemon, Cast(daemon) as cast:
        talks = [Talk(cast, "east"), Talk(cast, "west")]
        # Each member is on the worker that its room's publisher is not on.
        members = [cast.line(room="west"), cast.line(room="east")][::-1]
        flood()
        resident = daemon.resident_bytes()
        for _ in range(rounds - 1):
            flood()
        assert_growth_below(daemon, resident, 4 * MIB)
        wait_until(lambda: buffered_bytes(daemon) == 0, "every buffer to be released")
        for worker in daemon.worker_stats():
            assert worker["messages_published"] == worker["messages_delivered"] == lines * rounds
            assert worker["batches_crossed"] > lines and worker["publisher_pauses"] > lines


@pytest.mark.options({**FEW_BUFFERS, "limits.backlog": "1M", "limits.memory": "4M"})
def test_one_stalled_member_of_a_hundred_suffers_alone(daemon: Daemon, cast: Cast) -> None:
    talk = Talk(cast, "hall")
    stalled = stalled_member(cast, "hall")
    # With this many, the kernel's own spread reaches every worker.
    readers = [LineClient.connect(daemon.lab, room="hall") for _ in range(99)]
    for reader in readers:
        hear_out_notices(reader)
    resident = daemon.resident_bytes()
    for _ in range(10):
        shown = talk.say(250)
        assert buffered_bytes(daemon) <= 4 * MIB
        for reader in readers:
            assert read_exactly(reader.socket, len(shown)) == shown
    assert_growth_below(daemon, resident, 4 * MIB)
    stats = daemon.stats()
    assert (stats["closed_slow"], stats["closed_memory"]) == (1, 0)
    talk.assert_cut_off(stalled, "limits.backlog")


@pytest.mark.options({"limits.backlog": "64M", "limits.memory": "8M"})
def test_the_largest_holder_goes_first_at_the_memory_limit(daemon: Daemon, cast: Cast) -> None:
    """It is the small holder's backlog that grows past the limit, and the large one that pays."""
    large, small = Talk(cast, "large"), Talk(cast, "small")
    large_holder, small_holder = stalled_member(cast, "large"), stalled_member(cast, "small")

    def is_evicted() -> bool:
        return daemon.stats()["closed_memory"] > 0

    while buffered_bytes(daemon) < 6 * MIB:
        large.say(100)
        assert not is_evicted()
    owed = b""
    while not is_evicted():
        owed += small.say(100)
        assert len(owed) < 4 * MIB
    assert buffered_bytes(daemon) < 4 * MIB
    large.assert_cut_off(large_holder, "limits.memory")
    assert read_exactly(small_holder.socket, len(owed)) == owed
    assert daemon.stats()["closed_memory"] == 1


@pytest.mark.options({"limits.backlog": "2M"})
def test_a_member_survives_any_burst_up_to_its_backlog_limit(daemon: Daemon, cast: Cast) -> None:
    """It reads only once the whole burst is in, which is the worst that a fast reader can meet."""
    for line_bytes in (8, 1000, 1_000_000):
        talk = Talk(cast, f"lines-of-{line_bytes}", line_bytes)
        member = stalled_member(cast, talk.room)
        for _ in range(2):
            shown = talk.say(2 * MIB // (len(talk.shown(0)) + 1))
            assert read_exactly(member.socket, len(shown)) == shown
    assert daemon.stats()["closed_slow"] == 0
