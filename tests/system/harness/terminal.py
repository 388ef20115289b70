"""A program on a real pseudo-terminal, which is its controlling one."""

import os
import re
import select
import termios
from typing import Any

from .closing import Closing
from .host import Argument
from .namespace import Namespace
from .waiting import wait_until

_HOME = "\x1b[H"
# Styles and erasures. Any other sequence stays in the lines.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*[mKJ]")


class Terminal(Closing):
    """For a program that draws each frame from the top left corner, line by line."""

    def __init__(self, namespace: Namespace, *command: Argument, rows: int, columns: int) -> None:
        self._master, self._slave = os.openpty()
        self._output = bytearray()
        self.resize(rows, columns)
        self.first_settings = self.settings()
        self.process = namespace.spawn("sh", "-c", 'exec "$@" <>"$0" >&0 2>&0',
                                       os.ttyname(self._slave), *command)

    def close(self) -> None:
        os.close(self._master)
        os.close(self._slave)

    def settings(self) -> list[Any]:
        return termios.tcgetattr(self._slave)

    def resize(self, rows: int, columns: int) -> None:
        termios.tcsetwinsize(self._master, (rows, columns))

    def type(self, keys: str) -> None:
        os.write(self._master, keys.encode())

    def output(self) -> str:
        """All so far."""
        while select.select([self._master], [], [], 0)[0]:
            self._output += os.read(self._master, 1 << 16)
        return self._output.decode(errors="replace")

    def screen(self) -> str:
        """The last frame that another has followed, and so is whole."""
        frames = self.output().split(_HOME)[1:-1]
        return _INVISIBLE.sub("", frames[-1]).replace("\r\r\n", "\n") if frames else ""

    def wait_for(self, pattern: str) -> str:
        """The first screen that has it."""
        return wait_until(lambda: re.search(pattern, self.screen()), repr(pattern)).string

    def wait_for_exit(self) -> int:
        wait_until(lambda: self.output() and self.process.poll() is not None, "the program to end")
        return self.process.returncode
