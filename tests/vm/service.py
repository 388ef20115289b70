"""An installed Yodel, which the guest's systemd runs."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pytest

from harness import BYPASS_MODES, privilege, wait_until
from harness.traffic import Conversation, echo_flows, echo_round

from .guest import VIRTIO, Guest
from .support import ping

# For dpkg, and for a start in dpdk mode.
LONG_S = 300


@contextmanager
def systemd_guest() -> Iterator[Guest]:
    if not privilege.is_real_root():
        pytest.skip("needs root")
    with Guest([VIRTIO], has_systemd=True) as guest:
        guest.run("modprobe", "-a", "vfio-pci", "vfio_iommu_type1", "vhost-net")
        # The guest has no udev, which would open the first to all and the second to a group.
        guest.run("chmod", "666", "/dev/net/tun", "/dev/vhost-net")
        yield guest


class Service:
    def __init__(self, guest: Guest, prefix: str, settings: str) -> None:
        self.guest, self.prefix, self.lab = guest, prefix, guest.lab(VIRTIO)
        self.file = f"{settings}/yodel/yodel.ini"

    def systemctl(self, verb: str, check: bool = True) -> int:
        return self.guest.run("systemctl", verb, "yodel", check=check, timeout_s=LONG_S).returncode

    def show(self, name: str) -> str:
        return self.guest.run("systemctl", "show", "--value", "-p", name, "yodel").stdout.strip()

    def journal(self) -> str:
        return self.guest.run("journalctl", "--unit=yodel", "--output=cat").stdout

    def ask(self, *words: str) -> Any:
        return json.loads(self.guest.run(f"{self.prefix}/bin/yodelctl", "--json", *words).stdout)

    def configure(self, mode: str, more: str = "") -> None:
        host = self.lab.ipv4
        self.guest.write_text(self.file, f"""
            [server]
            mode = {mode}
            fallback = no
            [listen]
            echo = udp://{host}:9001 udp://[{self.lab.ipv6}]:9001
            chat = tcp://{host}:9002 udp://{host}:9002
            http = tcp://{host}:80
            [auth]
            anonymous = all
            [history]
            messages = 10000
            [bypass]
            interface = {VIRTIO.name}
            [dpdk]
            device = {VIRTIO.pci}
            {more}""")

    @contextmanager
    def running(self, mode: str, more: str = "") -> Iterator[None]:
        self.configure(mode, more)
        try:
            self.systemctl("reset-failed", check=False)
            self.systemctl("restart")
            yield
        finally:
            self.systemctl("stop")
            # pytest shows this when the test has failed.
            print(*self.journal().splitlines()[-60:], sep="\n", file=sys.stderr)

    def await_restart(self, earlier_pid: str) -> None:
        wait_until(lambda: self.show("MainPID") not in (earlier_pid, "0")
                   and self.show("ActiveState") == "active", "a restart", LONG_S)

    def assert_serves(self, mode: str) -> None:
        """The guest's kernel must bear the mode out."""
        ping(self.lab.client, self.lab.ipv4, self.lab.ipv6)
        arrivals = self.guest.udp_arrivals()
        echo_round(echo_flows(self.lab, 8))
        with closing(Conversation(self.lab)) as conversation:
            conversation.exchange()
        assert (self.guest.udp_arrivals() == arrivals) == (mode in BYPASS_MODES)
        assert (self.guest.driver_of(VIRTIO) == "vfio-pci") == (mode == "dpdk")
        status = self.ask("status")
        assert (status["mode"], status["user"]) == (mode, "yodel")
