"""A daemon that is not root has its root helper move a NIC."""

from contextlib import closing

import pytest

from harness import wait_until
from harness.confinement import FOR_AF_XDP, USER, assert_confined, public_copy, run_from
from harness.traffic import Conversation, echo_flows, echo_round

from .guest import VIRTIO, Guest
from .support import NicDaemon, identity, ping

pytestmark = pytest.mark.dpdk


def group_owners(guest: Guest) -> list[str]:
    return guest.run("find", "/dev/vfio", "-name", "[0-9]*", "-printf", "%U ").stdout.split()


def test_there_and_back_and_then_a_crash(guest: Guest) -> None:
    lab, before = guest.lab(VIRTIO), identity(guest, VIRTIO)
    # The guest has no udev, which would open the first to all and the second to a group.
    guest.run("chmod", "666", "/dev/net/tun", "/dev/vhost-net")
    daemon = NicDaemon(guest, VIRTIO, "xdp", {"server.user": USER.pw_name})
    with public_copy(guest) as public, run_from(public, daemon):
        with closing(Conversation(lab)) as conversation:
            for mode in ("dpdk", "xdp", "dpdk"):
                daemon.switch(mode)
                ping(lab.client, lab.ipv4, lab.ipv6)
                with daemon.proving_mode():
                    echo_round(echo_flows(lab, 4))
                conversation.exchange()
                assert_confined(daemon, FOR_AF_XDP)
                assert group_owners(guest) == [str(USER.pw_uid)] * (mode == "dpdk")
        assert daemon.status()["bypass"]["dpdk_device"]["exception"] == "virtio-user"
        daemon.kill()
        wait_until(lambda: "gave virtio back" in daemon.log(), "the helper", guest.patience_s)
    assert guest.driver_of(VIRTIO) == "virtio-pci" and not group_owners(guest)
    assert identity(guest, VIRTIO) == before
    ping(lab.client, lab.ipv4, lab.ipv6)


def test_an_upgrade_passes_the_nic_on(guest: Guest) -> None:
    lab, before = guest.lab(VIRTIO), identity(guest, VIRTIO)
    guest.run("chmod", "666", "/dev/net/tun", "/dev/vhost-net")
    daemon = NicDaemon(guest, VIRTIO, "xdp", {"server.user": USER.pw_name})
    with public_copy(guest) as public, run_from(public, daemon):
        daemon.switch("dpdk")
        result = daemon.ask("upgrade", "--timeout", "2m")
        status = daemon.status()
        assert status["pid"] == result["new"]["pid"] != result["old"]["pid"]
        assert status["bypass"]["nic_taken"]
        ping(lab.client, lab.ipv4, lab.ipv6)
        with daemon.proving_mode(), closing(Conversation(lab)) as conversation:
            echo_round(echo_flows(lab, 4))
            conversation.exchange()
    assert guest.driver_of(VIRTIO) == "virtio-pci" and identity(guest, VIRTIO) == before
