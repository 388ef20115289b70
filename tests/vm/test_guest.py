"""The guest has what the other tests rely on."""

import pytest

from .guest import NICS, Guest, Nic
from .support import ping


@pytest.mark.parametrize("nic", NICS, ids=str)
def test_each_nic_is_wired_and_has_an_iommu_group_to_itself(guest: Guest, nic: Nic) -> None:
    lab = guest.lab(nic)
    ping(lab.client, lab.ipv4, lab.ipv6)
    assert guest.list_folder(f"/sys/bus/pci/devices/{nic.pci}/iommu_group/devices") == [nic.pci]


def test_modules_load(guest: Guest) -> None:
    modules = {"vfio_pci", "vhost_net", "8021q", "bridge", "tls"}
    guest.run("modprobe", "-a", *modules)
    assert modules <= set(guest.list_folder("/sys/module"))
