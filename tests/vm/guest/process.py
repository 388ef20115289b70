"""A program in the guest."""

import os
import signal
import sys
from contextlib import suppress
from threading import Thread
from typing import IO, Any

from .channel import Channel, in_background

# How long wait() gives the output to arrive. It has no end while a child of the program lives.
_LAST_WORDS_S = 2


class GuestProcess:
    """Behaves as subprocess.Popen does. Its output goes to files of the host's."""

    def __init__(self, channel: Channel, command: list[str], stdout: IO[Any] | None = None,
                 stderr: IO[Any] | None = None) -> None:
        self._channel = channel
        self.returncode: int | None = None
        pid, output, errors = channel.call("spawn", command, os.getcwd())
        self.pid = int(pid)
        self._status = channel.start("wait", pid)
        self._copiers = [self._copy(output, stdout or sys.stdout),
                         self._copy(errors, stderr or sys.stderr)]

    def _copy(self, descriptor: int, target: IO[Any]) -> Thread:
        file = open(os.dup(target.fileno()), "wb", buffering=0)

        def copy() -> None:
            with file:
                self._channel.copy_out(descriptor, file.write)
            self._channel.call("close", descriptor)

        return in_background(copy)

    def poll(self) -> int | None:
        return self.wait() if self._status.done() else None

    def wait(self, timeout: float | None = None) -> int:
        if self.returncode is None:
            self.returncode = int(self._status.result(timeout))
            for copier in self._copiers:
                copier.join(_LAST_WORDS_S)
        return self.returncode

    def send_signal(self, number: int) -> None:
        if not self._status.done():
            with suppress(ProcessLookupError):
                self._channel.call("kill", self.pid, int(number))

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)
