"""What a namespace and a guest have in common: programs to run, and a kernel to ask."""

import re
import shlex
import subprocess
from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path
from socket import AF_INET, AF_INET6, AF_UNIX
from typing import Any, Self

from .waiting import PATIENCE_S

Argument = str | int | Path
Address = tuple[str, int] | str | Path


def socket_address(address: Address) -> tuple[int, tuple[str, int] | str]:
    """The family, and what connect() takes, for (host, port) or a Unix socket's path or @name."""
    if isinstance(address, tuple):
        return AF_INET6 if ":" in address[0] else AF_INET, address
    return AF_UNIX, re.sub("^@", "\0", str(address))


class Host(ABC):
    patience_s = PATIENCE_S  # with its programs

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def read_text(self, path: str | Path) -> str:
        """Reads a file as its programs see it, /proc and /sys included."""

    @abstractmethod
    def write_text(self, path: str | Path, text: str) -> None: ...

    @abstractmethod
    def list_folder(self, path: str | Path) -> list[str]: ...

    @abstractmethod
    def _run(self, command: list[str], input: str, timeout_s: float,
             **popen: Any) -> subprocess.CompletedProcess[str]: ...

    def run(self, *command: Argument, input: str = "", check: bool = True,
            timeout_s: float = 0, **popen: Any) -> subprocess.CompletedProcess[str]:
        """Runs a program to its end and captures its output. With `check`, it must succeed."""
        words = list(map(str, command))
        done = self._run(words, input, timeout_s or self.patience_s, **popen)
        assert not check or done.returncode == 0, (
            f"{shlex.join(words)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    def ip(self, *commands: str) -> str:
        """Runs commands of ip(8), such as "link set eth0 up"."""
        return self.run("ip", "-batch", "-", input="\n".join(commands)).stdout

    def sysctl(self, key: str, value: int | str) -> None:
        """Sets one of this network's own keys, which are those under `net`."""
        self.write_text(Path("/proc/sys/net", key.removeprefix("net.").replace(".", "/")),
                        str(value))

    def udp_counters(self) -> Counter[str]:
        """The kernel's InDatagrams, OutDatagrams, NoPorts, InErrors and so on, IPv6 included."""
        ipv4, ipv6 = (self.read_text(f"/proc/thread-self/net/{name}").splitlines()
                      for name in ("snmp", "snmp6"))
        names, values = (line.split()[1:] for line in ipv4 if line.startswith("Udp:"))
        counters = Counter(dict(zip(names, map(int, values))))
        for name, value in map(str.split, ipv6):
            if name.startswith("Udp6"):
                counters[name.removeprefix("Udp6")] += int(value)
        return counters

    def udp_arrivals(self) -> int:
        """How many datagrams reached the kernel's UDP layer, whatever became of them there."""
        counters = self.udp_counters()
        return counters["InDatagrams"] + counters["NoPorts"] + counters["InErrors"]
