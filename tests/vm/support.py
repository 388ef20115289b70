"""A daemon that may take one of the guest's NICs, and what the kernel says of that NIC."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness import Daemon, wait_until
from harness.daemon import Options
from harness.host import Argument, Host

from .guest import Guest, Nic

_QUESTIONS: dict[tuple[Argument, ...], dict[str, bool]] = {
    ("status",): {}, ("stats",): {}, ("stats", "--workers"): {"workers": True}}


class NicDaemon(Daemon):
    """Has a worker for each of the NIC's queues."""

    def __init__(self, guest: Guest, nic: Nic, mode: str = "uring",
                 options: Options | None = None) -> None:
        super().__init__(guest.lab(nic), mode, nic.queues,
                         {"dpdk.device": nic.pci, **(options or {})})
        self.guest, self.nic = guest, nic

    def ask(self, *words: Argument) -> Any:
        """The commonest questions go straight to the socket: a program is slow to start here."""
        if words not in _QUESTIONS:
            return super().ask(*words)
        return self._call(str(words[0]), _QUESTIONS[words])

    def switch(self, mode: str) -> None:
        """Straight to the socket too."""
        self._call("mode", {"mode": mode})
        self.mode = mode
        assert self.status()["mode"] == mode

    def _call(self, method: str, params: dict[str, Any]) -> Any:
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        answer = json.loads(self.guest.exchange(self.control, f"{request}\n"))
        assert "error" not in answer, answer["error"]["message"]
        return answer["result"]

    @contextmanager
    def proving_mode(self) -> Iterator[None]:
        """Also checks, by sysfs, who has the device."""
        with super().proving_mode():
            yield
        assert (self.guest.driver_of(self.nic) == "vfio-pci") == (self.mode == "dpdk")


def link(guest: Guest, nic: Nic) -> dict[str, Any]:
    """What ip(8) says of the interface that has the NIC's name, with its addresses."""
    return dict(json.loads(guest.run("ip", "-json", "address", "show", nic.name).stdout)[0])


def identity(guest: Guest, nic: Nic) -> dict[str, Any]:
    """All that must follow a NIC from one driver to another."""
    found = link(guest, nic)
    routes = guest.ip(f"route show table all dev {nic.name}")
    return {"mac": found["address"], "mtu": found["mtu"], "up": "UP" in found["flags"],
            "addresses": sorted(f"{a['local']}/{a['prefixlen']}" for a in found["addr_info"]),
            "routes": sorted(routes.replace(" linkdown", "").splitlines())}


def ping(side: Host, *addresses: str) -> None:
    """Each must answer, in time, a neighbour that has forgotten its MAC address."""
    side.ip("neighbour flush all")
    for address in addresses:
        wait_until(lambda: not side.run("busybox", "ping", "-c1", "-W1", address,
                                        check=False).returncode, f"{address} to answer a ping")
