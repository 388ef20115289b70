"""The emulated machine: QEMU's command line."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.build import BUILD

FOLDER = BUILD / "vm"
PROCESSORS = 2
HUGEPAGES = 256

_KERNEL_OPTIONS = (
    "console=ttyS0 quiet panic=-1 intel_iommu=on iommu=pt",
    f"hugepages={HUGEPAGES}",
    # An emulated processor stalls whenever the host is busy, which these checks take for a fault.
    "no_timer_check tsc=reliable nowatchdog rcupdate.rcu_cpu_stall_suppress=1",
    # QEMU translates a program afresh for each address that it is loaded at.
    "norandmaps",
    # The rest only saves time.
    "mitigations=off cryptomgr.notests init_on_alloc=0 rcupdate.rcu_expedited=1 audit=0",
    "lsm=capability noreplace-smp rodata=off",
    f"modules={FOLDER}/lib/modules agent={Path(__file__).with_name('agent.py')}",
)


@dataclass(frozen=True)
class Nic:
    """`name` is the interface's in the guest, and its tap's on the host."""
    name: str
    driver: str  # the kernel's module: virtio_net, e1000, e1000e or vmxnet3
    slot: int  # from 1 to 15, and the guest's only NIC there
    queues: int = 1  # more only on virtio_net

    def __str__(self) -> str:
        return self.name

    @property
    def pci(self) -> str:
        return f"0000:00:{self.slot:02x}.0"

    @property
    def mac(self) -> str:
        return f"52:54:00:00:00:{self.slot:02x}"

    def arguments(self) -> list[str]:
        tap = f"tap,id={self.name},ifname={self.name},script=no,downscript=no,vhost=off"
        model = self.driver
        if self.driver == "virtio_net":
            model = "virtio-net-pci,disable-legacy=on,iommu_platform=on"
        if self.queues > 1:
            tap += f",queues={self.queues}"
            model += f",mq=on,vectors={2 * self.queues + 2}"
        return ["-netdev", tap, "-device",
                f"{model},netdev={self.name},mac={self.mac},addr={self.slot:x},romfile="]


def command(nics: Sequence[Nic], port_descriptor: int, has_systemd: bool) -> list[str]:
    """Its standard output is the guest's console."""
    return [
        "qemu-system-x86_64", "-accel", "tcg", "-machine", "q35,sata=off,smbus=off,i8042=off",
        # The oldest with what DPDK and AES-GCM need: wider instructions are slower to emulate.
        "-cpu", "Westmere", "-smp", str(PROCESSORS), "-m", "1536",
        "-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot",
        "-kernel", f"{FOLDER}/vmlinux", "-initrd", f"{FOLDER}/initramfs",
        "-append", " ".join(_KERNEL_OPTIONS + ("manager=systemd",) * has_systemd),
        "-device", "intel-iommu,intremap=on,aw-bits=48",
        "-fsdev", "local,id=host,path=/,readonly=on,security_model=none,multidevs=remap",
        "-device", "virtio-9p-pci,fsdev=host,mount_tag=host,addr=10",
        "-chardev", f"socket,id=agent,fd={port_descriptor}",
        "-device", "virtio-serial-pci,max_ports=2,addr=11",
        "-device", "virtserialport,chardev=agent",
        *(argument for nic in nics for argument in nic.arguments()),
    ]
