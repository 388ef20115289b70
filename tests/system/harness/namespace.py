"""A private network, with its own /sys and /run.

A namespace has no name in the file system to clash or to be left behind. It is held by one thread
of this process, which makes its sockets and starts its programs. Those programs are killed when
the thread ends, so nothing outlives a run, even one that is killed.
"""

import os
import signal
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from socket import AF_INET, AF_UNIX, SOCK_STREAM
from socket import socket as Socket
from typing import Any, ParamSpec, TypeVar

from .host import Address, Argument, Host, socket_address
from .privilege import CLONE_NEWNET, CLONE_NEWNS, unshare
from .waiting import PATIENCE_S

P = ParamSpec("P")
T = TypeVar("T")

_PRIVATE_MOUNTS = "mount --make-rslave / && mount -t sysfs sysfs /sys && mount -t tmpfs tmpfs /run"


class Unavailable(Exception):
    """This machine or user lacks what was asked for. A test that meets this is skipped."""


class Namespace(Host):
    """Owns the sockets and programs made through it: close() ends those that remain."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._owned = ExitStack()
        try:
            self.call(unshare, CLONE_NEWNET | CLONE_NEWNS)
        except OSError as error:
            self.close()
            raise Unavailable(f"needs root or user namespaces: {error.strerror}") from error
        # What `ip link set DEVICE netns ID` takes.
        self.id = self.call(threading.get_native_id)
        self.run("sh", "-c", f"{_PRIVATE_MOUNTS} && ip link set lo up")

    def close(self) -> None:
        self._owned.close()
        self._thread.shutdown()

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Calls a function inside. Calls take turns, so keep them short."""
        return self._thread.submit(function, *args, **kwargs).result()

    def socket(self, family: int = AF_INET, kind: int = SOCK_STREAM, protocol: int = 0) -> Socket:
        """A socket of this network, for any thread to use. It times out after PATIENCE_S."""
        made = self._owned.enter_context(self.call(Socket, family, kind, protocol))
        made.settimeout(PATIENCE_S)
        return made

    def connect(self, address: Address, kind: int = SOCK_STREAM) -> Socket:
        """Connects to (host, port) of either family, or to a Unix socket's path or @name."""
        family, target = socket_address(address)
        made = self.socket(family, kind)
        if family == AF_UNIX:
            self.call(made.connect, target)
        else:
            made.connect(target)
        return made

    def spawn(self, *command: Argument, **popen: Any) -> subprocess.Popen[Any]:
        """Starts a program, with Popen's keywords. Its input is empty unless they say otherwise."""
        popen.setdefault("stdin", subprocess.DEVNULL)
        # A run in the background inherits an ignored SIGINT, which a shell script cannot undo.
        words = ["env", "--default-signal=INT", "setpriv", "--pdeathsig", "KILL",
                 *map(str, command)]
        process = self.call(lambda: subprocess.Popen(words, start_new_session=True, **popen))
        self._owned.callback(_end, process)
        return process

    def _run(self, command: list[str], input: str, timeout_s: float,
             **popen: Any) -> subprocess.CompletedProcess[str]:
        pipe = subprocess.PIPE
        process = self.spawn(*command, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8",
                             errors="surrogateescape", **popen)
        stdout, stderr = process.communicate(input, timeout_s)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def read_text(self, path: str | Path) -> str:
        return self.call(Path(path).read_text)

    def write_text(self, path: str | Path, text: str) -> None:
        self.call(Path(path).write_text, text)

    def list_folder(self, path: str | Path) -> list[str]:
        return self.call(os.listdir, str(path))


def _end(process: subprocess.Popen[Any]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
        with suppress(BrokenPipeError):
            pipe.close()
