"""What the switch on a PCI device says where there is none. tests/vm moves real ones."""

from harness import Daemon, Lab
from harness.build import program
from harness.traffic import echo_flows, echo_round
from marks import needs

NO_DEVICE = "ffff:ff:1f.7"

pytestmark = needs("dpdk")


def pose_as_nic(lab: Lab, driver: str) -> None:
    """Covers parts of the lab's own /sys, so that its veth seems to be a PCI device's."""
    lab.server.run("sh", "-ec", f"""
        mount -t tmpfs tmpfs /sys/bus
        mount -t tmpfs tmpfs /sys/class/net/{lab.interface}/
        device=/sys/bus/pci/devices/{NO_DEVICE}
        mkdir -p $device/net/{lab.interface}
        echo 0x020000 >$device/class
        ln -s ../../drivers/{driver} $device/driver
        ln -s $device /sys/class/net/{lab.interface}/device""")


def test_a_wrong_call_changes_nothing(veth: Lab) -> None:
    with Daemon(veth, "xdp", options={"dpdk.device": NO_DEVICE}) as daemon:
        for words, status, cause in (
                (("dpdk", "--force"), 1, f"dpdk.device: {NO_DEVICE}: no such PCI device"),
                (("confirm",), 1, "there is no switch to confirm, and xdp serves"),
                (("--force",), 2, "--force needs a mode")):
            result = daemon.ctl("mode", *words, check=False)
            assert result.returncode == status and cause in result.stderr
        with daemon.proving_mode():
            echo_round(echo_flows(veth, 4))
    assert veth.server.run(program("yodelctl"), "nic", "release").stdout == (
        "there is no NIC to give back\n")


def test_a_nic_that_shares_its_driver_runs_dpdk_over_af_xdp(veth: Lab) -> None:
    pose_as_nic(veth, "mlx5_core")
    with Daemon(veth, options={"dpdk.device": NO_DEVICE}) as daemon:
        assert (f"{NO_DEVICE} must stay bound to mlx5_core, so DPDK runs over AF_XDP"
                in daemon.ctl("mode", "dpdk").stderr)
        daemon.mode = "dpdk"
        with daemon.proving_mode():
            echo_round(echo_flows(veth, 4))
        assert not daemon.status()["bypass"]["nic_taken"]
