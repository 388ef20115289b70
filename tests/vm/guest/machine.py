"""A running guest."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

from harness import PATIENCE_S, Lab, Namespace, Unavailable, wait_until
from harness.host import Address, Argument, Host, socket_address
from harness.lab import CLIENT_HOST, SERVER_HOST, Subnet

from . import qemu
from .channel import Channel, in_background
from .process import GuestProcess
from .qemu import Nic


class Guest(Host):
    """Debian's kernel, with the host's files. What it writes stays in its memory.

    Each NIC is up, and wired to a tap in the namespace `outside`. With `has_systemd`, that is
    its first process.
    """

    patience_s = 6 * PATIENCE_S  # emulated, and on a busy host, DPDK took a minute to start

    def __init__(self, nics: Sequence[Nic], has_systemd: bool = False) -> None:
        if not (qemu.FOLDER / "initramfs").exists():
            raise Unavailable("needs the guest's kernel: run `make guest-kernel`")
        with ExitStack() as owned:
            self.outside = owned.enter_context(Namespace())
            self._console = owned.enter_context(tempfile.NamedTemporaryFile())
            self._boot(nics, has_systemd)
            self.run("modprobe", "-a", "tun", *(nic.driver for nic in nics))
            self._wire(nics)
            self._owned = owned.pop_all()

    def close(self) -> None:
        self._owned.close()

    def _boot(self, nics: Sequence[Nic], has_systemd: bool) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.outside.spawn(*qemu.command(nics, theirs.fileno(), has_systemd),
                               pass_fds=[theirs.fileno()], stdout=self._console,
                               stderr=self._console)
        self._channel = Channel(ours)
        try:
            self._channel.greeting.result(self.patience_s)
        except OSError as error:
            raise AssertionError(f"the guest did not boot:\n{self.console()}") from error

    def _wire(self, nics: Sequence[Nic]) -> None:
        inside, outside = ["link set lo up"], []
        for side in (self, self.outside):
            side.sysctl("net.ipv6.conf.default.accept_dad", 0)
        for nic in nics:
            device = f"/sys/bus/pci/devices/{nic.pci}"
            if nic.driver == "virtio_net":
                device += "/" + next(n for n in self.list_folder(device) if n.startswith("virtio"))
            inside.append(f"link set {self.list_folder(f'{device}/net')[0]} name {nic.name}")
            inside += _bring_up(nic, SERVER_HOST)
            outside += _bring_up(nic, CLIENT_HOST)
        self.outside.ip(*outside)
        self.ip(*inside)
        wait_until(lambda: self.ip("link show").count("state UP") == len(nics), "the links",
                   self.patience_s)

    def lab(self, nic: Nic) -> Lab:
        """The guest as the server, with its clients across this NIC."""
        subnet = _subnet(nic)
        # A guest has all of a namespace's methods but call() and socket().
        server = cast(Namespace, self)
        return Lab(server, self.outside, nic.name, *subnet.addresses(SERVER_HOST),
                   *subnet.addresses(CLIENT_HOST))

    def console(self) -> str:
        """What QEMU has said, and the kernel's errors."""
        return Path(self._console.name).read_text(errors="replace")

    def read_text(self, path: str | Path) -> str:
        return str(self._channel.call("read_file", str(path)).decode())

    def write_text(self, path: str | Path, text: str) -> None:
        self._channel.call("write_file", str(path), text.encode())

    def list_folder(self, path: str | Path) -> list[str]:
        return list(self._channel.call("listdir", str(path)))

    def driver_of(self, nic: Nic) -> str | None:
        """The PCI driver that has it, by sysfs: virtio_net's is virtio-pci."""
        try:
            link = self._channel.call("readlink", f"/sys/bus/pci/devices/{nic.pci}/driver")
        except FileNotFoundError:
            return None
        return Path(link).name

    def spawn(self, *command: Argument, **files: Any) -> GuestProcess:
        return GuestProcess(self._channel, list(map(str, command)), **files)

    def _run(self, command: list[str], input: str, timeout_s: float,
             **popen: Any) -> subprocess.CompletedProcess[str]:
        assert not popen, "a guest takes none of Popen's keywords"
        status, *streams = self._channel.start("run", command, os.getcwd(),
                                               input.encode()).result(timeout_s)
        output, errors = (stream.decode(errors="surrogateescape") for stream in streams)
        return subprocess.CompletedProcess(command, status, output, errors)

    def exchange(self, address: Address, request: str) -> str:
        """Connects from inside, sends, and returns the first line of the answer."""
        family, target = socket_address(address)
        answer = self._channel.start("exchange", int(family), target, request.encode())
        return str(answer.result(self.patience_s).decode())

    def connect(self, address: Address, kind: int = socket.SOCK_STREAM) -> socket.socket:
        """A stream that the agent opens from inside, and relays."""
        assert kind == socket.SOCK_STREAM
        family, target = socket_address(address)
        descriptor = self._channel.call("connect", int(family), target)
        near, far = (self._owned.enter_context(end) for end in socket.socketpair())

        def relay_in() -> None:
            while data := far.recv(1 << 16):
                self._channel.start("write", descriptor, data).result()
            self._channel.call("shut_down", descriptor)

        def relay_out() -> None:
            self._channel.copy_out(descriptor, far.sendall)
            far.shutdown(socket.SHUT_WR)

        in_background(relay_in)
        in_background(relay_out)
        near.settimeout(PATIENCE_S)
        return near


def _subnet(nic: Nic) -> Subnet:
    """From the prefix that is set aside for tests of network devices."""
    return Subnet(f"198.18.{nic.slot}.", f"2001:db8:{nic.slot}::")


def _bring_up(nic: Nic, host: int) -> list[str]:
    ipv4, ipv6 = _subnet(nic).addresses(host)
    return [f"address add {ipv4}/24 dev {nic.name}", f"address add {ipv6}/64 dev {nic.name} nodad",
            f"link set {nic.name} up"]
