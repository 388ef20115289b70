"""A private network, with its own /sys and /run.

A namespace has no name in the file system to clash or to be left behind. It is held by one thread
of this process, which makes its sockets and starts its programs. Those programs are killed when
the thread ends, so nothing outlives a run, even one that is killed.
"""

import os
import re
import shlex
import signal
import subprocess
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_STREAM
from socket import socket as Socket
from typing import Any, ParamSpec, Self, TypeVar

from .privilege import CLONE_NEWNET, CLONE_NEWNS, unshare
from .waiting import PATIENCE_S

P = ParamSpec("P")
T = TypeVar("T")

Argument = str | int | Path
Address = tuple[str, int] | str | Path

_PRIVATE_MOUNTS = "mount --make-rslave / && mount -t sysfs sysfs /sys && mount -t tmpfs tmpfs /run"


class Unavailable(Exception):
    """This machine or user lacks what was asked for. A test that meets this is skipped."""


class Namespace:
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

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
        if isinstance(address, tuple):
            made = self.socket(AF_INET6 if ":" in address[0] else AF_INET, kind)
            made.connect(address)
        else:
            made = self.socket(AF_UNIX, kind)
            self.call(made.connect, re.sub("^@", "\0", str(address)))
        return made

    def spawn(self, *command: Argument, **popen: Any) -> subprocess.Popen[Any]:
        """Starts a program, with Popen's keywords. Its input is empty unless they say otherwise."""
        popen.setdefault("stdin", subprocess.DEVNULL)
        words = ["setpriv", "--pdeathsig", "KILL", *map(str, command)]
        process = self.call(lambda: subprocess.Popen(words, start_new_session=True, **popen))
        self._owned.callback(_end, process)
        return process

    def run(self, *command: Argument, input: str = "", check: bool = True,
            timeout_s: float = PATIENCE_S, **popen: Any) -> subprocess.CompletedProcess[str]:
        """Runs a program to its end and captures its output. With `check`, it must succeed."""
        pipe = subprocess.PIPE
        process = self.spawn(*command, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8",
                             errors="surrogateescape", **popen)
        stdout, stderr = process.communicate(input, timeout_s)
        assert not check or process.returncode == 0, (
            f"{shlex.join(map(str, command))} exited with {process.returncode}:\n{stdout}{stderr}")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def ip(self, *commands: str) -> str:
        """Runs commands of ip(8), such as "link set eth0 up"."""
        return self.run("ip", "-batch", "-", input="\n".join(commands)).stdout

    def sysctl(self, key: str, value: int | str) -> None:
        """Sets one of this network's own keys, which are those under `net`."""
        self.call(Path("/proc/sys/net", key.removeprefix("net.").replace(".", "/")).write_text,
                  str(value))

    def udp_counters(self) -> Counter[str]:
        """The kernel's InDatagrams, OutDatagrams, NoPorts, InErrors and so on, IPv6 included."""
        folder = Path(f"/proc/self/task/{self.id}/net")
        names, values = (line.split()[1:] for line in (folder / "snmp").read_text().splitlines()
                         if line.startswith("Udp:"))
        counters = Counter(dict(zip(names, map(int, values))))
        for name, value in map(str.split, (folder / "snmp6").read_text().splitlines()):
            if name.startswith("Udp6"):
                counters[name.removeprefix("Udp6")] += int(value)
        return counters

    def udp_arrivals(self) -> int:
        """How many datagrams reached the kernel's UDP layer, whatever became of them there."""
        counters = self.udp_counters()
        return counters["InDatagrams"] + counters["NoPorts"] + counters["InErrors"]


def _end(process: subprocess.Popen[Any]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
        with suppress(BrokenPipeError):
            pipe.close()
