"""A real yodeld on a lab's server side."""

import json
import os
import re
import resource
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from .build import program
from .host import Argument
from .lab import Lab
from .waiting import wait_until

MODES = ("uring", "epoll", "xdp", "dpdk")
BYPASS_MODES = ("xdp", "dpdk")
ECHO_TCP_PORT, ECHO_UDP_PORT, CHAT_PORT = 9000, 9001, 9002
RESP_PORT = 6380
HTTP_PORT, ADMIN_PORT = 9080, 9081

_SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")

Options = Mapping[str, str | int | None]


def _lab_options(lab: Lab) -> dict[str, str | int | None]:
    def on_both_families(*listeners: tuple[str, int]) -> str:
        return " ".join(f"{scheme}://{host}:{port}" for scheme, port in listeners
                        for host in (lab.ipv4, f"[{lab.ipv6}]"))

    is_loopback = lab.client is lab.server
    return {
        "listen.echo": on_both_families(("tcp", ECHO_TCP_PORT), ("udp", ECHO_UDP_PORT)),
        "listen.chat": on_both_families(("tcp", CHAT_PORT), ("udp", CHAT_PORT)),
        "listen.resp": on_both_families(("tcp", RESP_PORT)),
        "listen.http": on_both_families(("tcp", HTTP_PORT)),
        "listen.admin": on_both_families(("tcp", ADMIN_PORT)),
        "auth.anonymous": None if is_loopback else "all",
        "bypass.interface": None if is_loopback else lab.interface,
    }


class Daemon:
    """Serves echo and chat on the lab's addresses, in `mode` or not at all.

    `options` adds or replaces -o settings, and None leaves one of the harness's own out.
    `wrapper` is a command that ends by executing its arguments, such as ["prlimit", "-n64"].
    A `with` block starts it and checks that it stops cleanly.
    """

    def __init__(self, lab: Lab, mode: str = "uring", workers: int = 1,
                 options: Options | None = None, wrapper: Sequence[Argument] = (),
                 arguments: Sequence[Argument] = ()) -> None:
        self.lab = lab
        self.mode = mode  # as last asked for; status() has the one that serves
        self.workers = workers
        self._folder = tempfile.TemporaryDirectory(prefix="yodel-")
        self.folder = Path(self._folder.name)
        self._log_file = self.folder / "log"
        settings = {
            "server.mode": mode, "server.workers": workers, "server.fallback": "no",
            "server.control": str(self.folder / "control.sock"),
            **_lab_options(lab), **(options or {}),
        }
        self.control = str(settings["server.control"])
        self.command = [*wrapper, program("yodeld"), *arguments]
        for key, value in settings.items():
            if value is not None:
                self.command += ["-o", f"{key}={value}"]

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        """Accepts an end that the test has already waited for, with kill() or stop()."""
        try:
            if self.process.returncode is None:
                self.stop()
        finally:
            # pytest shows this when the test has failed.
            print(self.log(), end="", file=sys.stderr)
            self._folder.cleanup()

    def start(self) -> Self:
        """Returns once it answers on its control socket. It can start again after it has ended."""
        with self._log_file.open("a") as log:
            self.process = self.lab.server.spawn(*self.command, stdout=log, stderr=log)
        wait_until(self._is_ready, "yodeld to start", self.lab.server.patience_s)
        return self

    def _is_ready(self) -> bool:
        assert self.process.poll() is None, f"yodeld did not start:\n{self.log()}"
        return self.ctl("status", check=False).returncode == 0

    def run_to_failure(self) -> subprocess.CompletedProcess[str]:
        """Instead of start(), for a daemon that should refuse to."""
        with self._folder:
            return self.lab.server.run(*self.command, check=False)

    def stop(self) -> None:
        self.process.terminate()
        status = self.process.wait(self.lab.server.patience_s)
        assert status == 0, f"yodeld exited with {status}:\n{self.log()}"
        assert not _SANITIZER_REPORT.search(self.log()), self.log()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _has_logged_all(self) -> bool:
        answer = self.ctl("--json", "log", check=False)
        return answer.returncode != 0 or json.loads(answer.stdout)["queued"] == 0

    def log(self) -> str:
        """Its stderr, with all that it has logged so far."""
        if self.process.poll() is None:
            wait_until(self._has_logged_all, "the log's queue to empty")
        return self._log_file.read_text(errors="replace")

    def ctl(self, *words: Argument, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Runs yodelctl against it."""
        return self.lab.server.run(program("yodelctl"), "-s", self.control, *words, check=check)

    def ask(self, *words: Argument) -> Any:
        """The JSON of a yodelctl command."""
        return json.loads(self.ctl("--json", *words).stdout)

    def call(self, method: str, *params: object) -> dict[str, Any]:
        """A whole JSON-RPC response, with no yodelctl. Returns once the daemon has hung up."""
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        with self.lab.server.connect(self.control) as stream, stream.makefile("rb") as answers:
            with suppress(BrokenPipeError):  # it may have been refused already
                stream.sendall(json.dumps(request).encode() + b"\n")
            stream.shutdown(socket.SHUT_WR)
            answer = answers.readline()
            with suppress(ConnectionResetError):
                assert answers.read() == b""
        assert answer, f"no answer to {method}"
        return dict(json.loads(answer))

    def status(self) -> dict[str, Any]:
        return dict(self.ask("status"))

    def connections(self) -> int:
        return int(self.status()["connections"])

    def stats(self) -> dict[str, int]:
        return dict(self.ask("stats"))

    def worker_stats(self) -> list[dict[str, int]]:
        return list(self.ask("stats", "--workers")["workers"])

    def switch(self, mode: str) -> None:
        self.ctl("mode", mode)
        self.mode = mode
        assert self.status()["mode"] == mode

    @contextmanager
    def proving_mode(self) -> Iterator[None]:
        """Checks that the mode asked for serves, and that a bypass leaves the kernel nothing."""
        arrivals = self.lab.server.udp_arrivals()
        yield
        assert self.status()["mode"] == self.mode
        if self.mode in BYPASS_MODES:
            assert self.lab.server.udp_arrivals() == arrivals, "datagrams missed the bypass"

    @property
    def pid(self) -> int:
        return self.process.pid

    def _mapped_bytes(self, field: str) -> int:
        """Counted page by page: the figures in /proc/PID/status lag."""
        rollup = self.lab.server.read_text(f"/proc/{self.pid}/smaps_rollup").split()
        return int(rollup[rollup.index(field) + 1]) * 1024

    def resident_bytes(self) -> int:
        return self._mapped_bytes("Rss:")

    def data_bytes(self) -> int:
        """Resident, less the pages of code: a fault maps more or fewer of those, by chance."""
        return self._mapped_bytes("Anonymous:")

    def cap_memory(self, more_bytes: int) -> None:
        """Limits its address space to what it has now, and this much."""
        pages = int(self.lab.server.read_text(f"/proc/{self.pid}/statm").split()[0])
        limit = pages * resource.getpagesize() + more_bytes
        resource.prlimit(self.pid, resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))

    def descriptor_count(self) -> int:
        return len(self.lab.server.list_folder(f"/proc/{self.pid}/fd"))

    def cpu_seconds(self) -> float:
        after_name = self.lab.server.read_text(f"/proc/{self.pid}/stat").rpartition(")")[2].split()
        user_ticks, system_ticks = map(int, after_name[11:13])
        return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")
