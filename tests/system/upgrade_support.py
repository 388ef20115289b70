"""An installation whose yodeld can be replaced, and clients that stay with it across upgrades."""

import itertools
import json
import shutil
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from harness import Daemon, Lab, wait_until
from harness.build import program
from harness.daemon import Options
from harness.http_client import Events, HttpClient
from harness.line_client import LineClient
from harness.traffic import repeating

REASON = "the server is being upgraded; try again now"
ROOM = "/rooms/news"
WITH_HISTORY: Options = {"history.messages": 100000}

# Relays the real yodeld's side of the hand-over, until that says a certain word.
_RELAY = """#!/usr/bin/python3
import os, select, signal, socket, sys
command = [{real!r}, *sys.argv[1:]]
if "--check" in command:
    os.execv(command[0], command)
old = socket.socket(fileno=3)
new, its_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
if os.fork():
    os.dup2(its_end.fileno(), old.detach())
    os.execv(command[0], command)
its_end.close()
while ready := select.select([old, new], [], [], 60)[0]:
    note, fds, _, _ = socket.recv_fds(ready[0], 1024, 1)
    if not note:
        break
    if note.split()[0] == {word!r}:
        os.kill(os.getppid(), signal.{signal})
        break
    socket.send_fds(new if ready[0] is old else old, [note], fds)
    for fd in fds:
        os.close(fd)
"""


def install(folder: Path, script: str = "") -> None:
    """Puts a new file in yodeld's place, as a package does: the real program, or a script."""
    new = folder / "yodeld.new"
    if script:
        new.write_text(script)
    else:
        shutil.copy(program("yodeld"), new)
    new.chmod(0o755)
    new.rename(folder / "yodeld")


def install_ill_fated(folder: Path, word: str, signal: str) -> None:
    """A real yodeld that gets `signal` just as it says `word`, which is then never heard."""
    install(folder, _RELAY.format(real=str(program("yodeld")), word=word.encode(), signal=signal))


def family_of(pid: int) -> list[str]:
    """The names of a process and all its descendants, sorted."""
    try:
        name = Path(f"/proc/{pid}/comm").read_text().strip()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):
        return []
    return sorted([name, *itertools.chain.from_iterable(family_of(int(c)) for c in children)])


def descriptor_count(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def refusal(daemon: Daemon, *words: str) -> str:
    result = daemon.ctl("upgrade", *words, check=False)
    assert result.returncode == 1, result
    return result.stderr


def _greet(lab: Lab) -> int:
    """A new connection must be greeted, and so not refused, reset or dropped."""
    LineClient.connect(lab).close()
    return 1


def _follow(lab: Lab, position: str, heard: list[int], subscribed: threading.Event) -> int:
    """Reads the room up to its end, resuming whenever it is told to. Returns how often that was."""
    for resumed in range(20):
        with closing(Events(lab, ROOM, position)) as events:
            subscribed.set()
            while (event := events.read())[0] == "message":
                if event[1] == b"end":
                    return resumed
                heard.append(int(event[1]))
            assert (event[0], json.loads(event[1])) == ("close", {"reason": REASON, "retry": True})
            position = events.last_id
    raise AssertionError("the member was closed again and again")


def publish(lab: Lab, message: bytes) -> str:
    with closing(HttpClient(lab)) as client:
        return client.publish(ROOM, message)


@contextmanager
def under_load(lab: Lab, interruptions: int) -> Iterator[Callable[[], None]]:
    """Clients connect and publish throughout, and a member must hear each message once.

    It gives a function that waits for the member to be back, and to have caught up.
    """
    heard: list[int] = []
    numbers = itertools.count()
    subscribed = threading.Event()

    def publish_next() -> int:
        number = next(numbers)
        try:
            publish(lab, b"%d" % number)
        except (ConnectionResetError, BrokenPipeError, json.JSONDecodeError):
            return -1  # a starved client can be too late with its request, and is closed or told
        return number

    def catch_up() -> None:
        newer = len(receipts) + 1
        wait_until(lambda: member.done() or (heard and heard[-1] >= newer), "the member to resume")

    with ThreadPoolExecutor(1) as thread:
        member = thread.submit(_follow, lab, publish(lab, b"start"), heard, subscribed)
        assert subscribed.wait(lab.server.patience_s), member.result()
        try:
            with (repeating(publish_next, 0.002) as receipts,
                  repeating(lambda: _greet(lab), 0.002) as greetings):
                yield catch_up
                catch_up()
        finally:
            publish(lab, b"end")
        assert member.result() == interruptions
    assert greetings and heard
    assert heard == [number for number in receipts if number >= 0]
    assert receipts.count(-1) <= interruptions


def is_refused(lab: Lab, port: int) -> bool:
    try:
        lab.client.connect((lab.ipv4, port), socket.SOCK_STREAM).close()
    except ConnectionRefusedError:
        return True
    return False
