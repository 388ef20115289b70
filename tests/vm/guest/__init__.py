"""Debian's kernel under QEMU, for what a namespace cannot have: PCI devices, VFIO and kTLS.

    with Guest([E1000]) as guest, Daemon(guest.lab(E1000), mode="xdp") as daemon:
        ...

Nothing here needs pytest; the fixtures are in ../conftest.py.
"""

from .machine import Guest
from .qemu import Nic

# No name is one that the kernel would choose, so a NIC that comes back must be given its own.
VIRTIO = Nic("virtio", "virtio_net", slot=1, queues=2)
E1000 = Nic("e1000", "e1000", slot=2)
VMXNET3 = Nic("vmxnet3", "vmxnet3", slot=3)
NICS = (VIRTIO, E1000, VMXNET3)

__all__ = ["E1000", "NICS", "VIRTIO", "VMXNET3", "Guest", "Nic"]
