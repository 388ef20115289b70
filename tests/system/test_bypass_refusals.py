"""What a bypass says when it cannot run, and that the sockets serve on."""

import shutil
from pathlib import Path

import pytest

from harness import BYPASS_MODES, Daemon, Lab, program, veth_lab
from harness.traffic import echo_flows, echo_round
from marks import in_modes

pytestmark = pytest.mark.root


def refusal(daemon: Daemon, mode: str) -> str:
    """Asks for a switch that must fail and leave the earlier mode serving."""
    result = daemon.ctl("mode", mode, check=False)
    assert result.returncode == 1
    with daemon.proving_mode():
        echo_round(echo_flows(daemon.lab, 8))
    return result.stderr


def without(*capabilities: str) -> list[str]:
    return ["setpriv", "--bounding-set", ",".join(f"-{name}" for name in capabilities)]


@in_modes(*BYPASS_MODES)
def test_a_missing_interface(veth: Lab, mode: str) -> None:
    result = Daemon(veth, mode, options={"bypass.interface": "eth9"}).run_to_failure()
    assert result.returncode == 1
    assert "eth9: no such interface; set bypass.interface" in result.stderr


def test_an_interface_that_is_not_ethernet(veth: Lab) -> None:
    with Daemon(veth, options={"bypass.interface": "lo"}) as daemon:
        assert "lo: not an Ethernet interface" in refusal(daemon, "xdp")


def test_an_interface_with_none_of_the_listeners_addresses(veth: Lab) -> None:
    veth.server.ip("link add spare type veth peer name spare_peer")
    with Daemon(veth, options={"bypass.interface": "spare"}) as daemon:
        assert "spare: no udp:// listener is on an address" in refusal(daemon, "xdp")


def test_no_privilege_to_load_a_program(veth: Lab) -> None:
    with Daemon(veth, wrapper=without("bpf", "sys_admin", "net_admin")) as daemon:
        assert "run yodeld as root, or give it CAP_BPF" in refusal(daemon, "xdp")


@in_modes(*BYPASS_MODES)
def test_no_privilege_to_open_a_socket(veth: Lab, mode: str) -> None:
    with Daemon(veth, wrapper=without("net_raw")) as daemon:
        assert "give it CAP_NET_RAW" in refusal(daemon, mode)


@in_modes(*BYPASS_MODES)
def test_too_little_locked_memory(veth: Lab, mode: str) -> None:
    wrapper = ["prlimit", f"--memlock={8 << 20}", *without("ipc_lock")]
    with Daemon(veth, "epoll", wrapper=wrapper) as daemon:
        assert "raise 'ulimit -l'" in refusal(daemon, mode)


def test_the_capabilities_that_it_asks_for_are_enough(veth: Lab) -> None:
    wrapper = ["setpriv", "--bounding-set", "-all,+bpf,+net_admin,+net_raw,+ipc_lock"]
    with Daemon(veth, "xdp", wrapper=wrapper) as daemon, daemon.proving_mode():
        echo_round(echo_flows(veth, 2))


def test_a_large_mtu_until_it_is_lowered(veth: Lab) -> None:
    for side in (veth.server, veth.client):
        side.ip(f"link set {veth.interface} mtu 9000")
    with Daemon(veth) as daemon:
        veth.server.ip(f"link set {veth.interface} mtu 3499")
        assert "MTU 3499 is above the 3498" in refusal(daemon, "xdp")
        veth.server.ip(f"link set {veth.interface} mtu 1500")
        assert "of its peer" in refusal(daemon, "xdp")
        veth.client.ip(f"link set {veth.interface} mtu 1500")
        daemon.switch("xdp")


@in_modes(*BYPASS_MODES)
def test_a_driver_without_native_xdp_gets_generic(veth: Lab, mode: str) -> None:
    veth.server.ip("link add bridge0 type bridge", f"link set {veth.interface} master bridge0",
                   f"address flush {veth.interface}", f"address add {veth.ipv4}/24 dev bridge0",
                   f"address add {veth.ipv6}/64 dev bridge0 nodad", "link set bridge0 up")
    veth.client.run("ethtool", "--offload", veth.interface, "tx", "off")
    with Daemon(veth, mode, options={"bypass.interface": "bridge0"}) as daemon:
        assert "bridge0: its driver offers no native XDP" in daemon.log()
        assert daemon.status()["bypass"]["xdp_attachment"] == "generic"
        with daemon.proving_mode():
            echo_round(echo_flows(veth, 1))


@in_modes(*BYPASS_MODES)
@pytest.mark.parametrize("attachment", ["xdp", "xdpgeneric"])
def test_another_program_is_left_alone(veth: Lab, mode: str, attachment: str,
                                       tmp_path: Path) -> None:
    other = tmp_path / "other.o"
    veth.server.run("clang", "-target", "bpf", "-O2", "-xc", "-c", "-o", other, "-",
                    input='__attribute__((section("xdp"))) int pass_all(void) { return 2; }')
    veth.server.ip(f"link set {veth.interface} {attachment} object {other} section xdp")
    with Daemon(veth) as daemon:
        complaint = refusal(daemon, mode)
        assert "another XDP program" in complaint and f"{attachment} off" in complaint
        assert "pass_all" in veth.server.ip(f"link show {veth.interface}")
        veth.server.ip(f"link set {veth.interface} {attachment} off")
        daemon.switch(mode)


@pytest.mark.dpdk
def test_a_switch_that_fails_midway_reopens_the_earlier_mode() -> None:
    with veth_lab(queues=33) as lab, Daemon(lab, "xdp", workers=2) as daemon:
        assert "33 receive queues, and this mode takes at most 32" in refusal(daemon, "dpdk")


@pytest.mark.dpdk
def test_a_device_that_cannot_be_made(veth: Lab) -> None:
    options = {"dpdk.device": "net_nonesuch0", "dpdk.address": f"{veth.ipv4}/24",
               "listen.echo": "udp://0.0.0.0:9001 udp://[::]:9001", "listen.chat": "",
               "listen.resp": "", "listen.http": "", "listen.admin": ""}
    with Daemon(veth, "xdp", workers=2, options=options) as daemon:
        assert "net_nonesuch0: DPDK cannot make the device" in refusal(daemon, "dpdk")


@pytest.mark.dpdk
def test_a_wrong_eal_argument(veth: Lab) -> None:
    with Daemon(veth, "xdp", options={"dpdk.eal": "--iova-mode=nonsense"}) as daemon:
        for _ in range(2):
            complaint = refusal(daemon, "dpdk")
            assert "iova-mode" in complaint and "check dpdk.eal and restart" in complaint


@pytest.mark.dpdk
def test_the_module_is_missing_until_it_is_installed(veth: Lab, tmp_path: Path) -> None:
    for folder in ("bin", "lib/yodel"):
        (tmp_path / folder).mkdir(parents=True)
    daemon = Daemon(veth, "xdp")
    daemon.command[0] = shutil.copy(program("yodeld"), tmp_path / "bin")
    with daemon:
        assert "dpdk mode needs yodel-dpdk.so" in refusal(daemon, "dpdk")
        shutil.copy(program("yodel-dpdk.so"), tmp_path / "lib/yodel")
        daemon.switch("dpdk")
