"""A daemon that may take one of the guest's NICs, and what the kernel says of that NIC."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness import Daemon
from harness.daemon import Options

from .guest import Guest, Nic


class NicDaemon(Daemon):
    """Has a worker for each of the NIC's queues."""

    def __init__(self, guest: Guest, nic: Nic, mode: str = "uring",
                 options: Options | None = None) -> None:
        super().__init__(guest.lab(nic), mode, nic.queues,
                         {"dpdk.device": None, **(options or {})})
        self.guest, self.nic = guest, nic

    @contextmanager
    def proving_mode(self) -> Iterator[None]:
        """Also checks, by sysfs, who has the device."""
        with super().proving_mode():
            yield
        assert (self.guest.driver_of(self.nic) == "vfio-pci") == (self.mode == "dpdk")
