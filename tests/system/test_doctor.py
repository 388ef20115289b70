"""`yodelctl doctor` on veths: each fault is made, and the command that it prints mends it."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import Daemon, Lab, program
from harness.doctor import Doctor

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture
def doctor(veth: Lab) -> Doctor:
    return Doctor(veth.server, veth.interface)


@pytest.fixture
def installed() -> Iterator[Path]:
    """Copies of the programs that anybody may run, with no DPDK module."""
    with tempfile.TemporaryDirectory(prefix="yodel-") as folder:
        os.chmod(folder, 0o755)
        for name in ("yodeld", "yodelctl"):
            shutil.copy(program(name), folder)
        yield Path(folder)


@pytest.mark.root
@pytest.mark.dpdk
def test_the_modes_that_it_says_can_run_do(veth: Lab, doctor: Doctor) -> None:
    before = veth.server.ip("address show")
    verdicts = {name: mode["runs"] for name, mode in doctor.report()["modes"].items()}
    assert verdicts == {"uring": True, "epoll": True, "xdp": True, "dpdk": True, "dpdk-pci": False}
    assert veth.server.ip("address show") == before
    with Daemon(veth, "xdp") as daemon:
        bypass, checks = daemon.status()["bypass"], doctor.checks()
        assert (bypass["xdp_attachment"], checks["native-xdp"]["result"]) == ("native", "ok")
        assert (bypass["zero_copy"], checks["zero-copy"]["result"]) == (False, "warning")
        assert "a running yodeld's" in checks["xdp-program"]["finding"]
        daemon.switch("dpdk")


@pytest.mark.parametrize("fault, check, result", [
    ("ip link set eth0 mtu 9000", "mtu", "failed"),
    ("ip link set eth0 down", "link", "failed"),
    ("ip link add br0 type bridge && ip link set eth0 master br0", "bond", "warning"),
])
def test_its_command_mends_the_interface(veth: Lab, doctor: Doctor, fault: str, check: str,
                                         result: str) -> None:
    veth.server.run("sh", "-c", fault)
    assert (check in doctor.report()["modes"]["xdp"]["failed"]) == (result == "failed")
    doctor.cure(check, result=result)


def test_its_command_gives_each_worker_a_queue(veth: Lab) -> None:
    two_cpus = sorted(os.sched_getaffinity(0))[:2]
    doctor = Doctor(veth.server, veth.interface,
                    ["taskset", "-c", ",".join(map(str, two_cpus)), program("yodelctl")])
    if "auto is 2" not in doctor.checks()["queues"]["finding"]:
        pytest.skip("needs two CPUs")
    veth.server.run("ethtool", "-L", veth.interface, "rx", 1)
    doctor.cure("queues", result="warning")


@pytest.mark.root
@pytest.mark.parametrize("attachment", ["xdp", "xdpgeneric"])
def test_its_command_detaches_another_program(veth: Lab, doctor: Doctor, attachment: str,
                                              tmp_path: Path) -> None:
    source = '__attribute__((section("xdp"))) int strangers(void) { return 2; }'
    veth.server.run("clang", "-target", "bpf", "-xc", "-c", "-o", tmp_path / "o", "-", input=source)
    veth.server.ip(f"link set {veth.interface} {attachment} object {tmp_path}/o section xdp")
    assert "strangers" in doctor.checks()["xdp-program"]["finding"]
    doctor.cure("xdp-program")


def test_an_odd_name_stays_a_name_in_a_command(loopback: Lab) -> None:
    name = "a';b$(c)"
    loopback.server.run("ip", "link", "add", name, "mtu", 9000, "type", "veth")
    Doctor(loopback.server, name).cure("mtu")


@pytest.mark.parametrize("chain, result", [
    ("type filter hook input priority 0; policy drop;", "warning"),
    ("type filter hook prerouting priority 0; udp dport 9001 drop;", "warning"),
    ("type filter hook input priority 0;", "ok"),
    ("type filter hook output priority 0; policy drop;", "ok"),
])
def test_it_finds_a_firewall_that_a_bypass_would_skip(veth: Lab, doctor: Doctor, chain: str,
                                                      result: str) -> None:
    veth.server.run("nft", f"table inet wall {{ chain gate {{ {chain} }}; }}")
    check = doctor.checks()["firewall"]
    assert check["result"] == result
    assert ("gate of the table wall" in check["finding"]) == (result == "warning")


@pytest.mark.parametrize("setup", [
    ["route add default via 192.0.2.2"],
    ["link add br0 up type bridge", "link set eth0 master br0", "route add ::/0 dev br0"],
], ids=["directly", "through-a-bridge"])
def test_it_finds_a_default_route(veth: Lab, doctor: Doctor, setup: list[str]) -> None:
    assert doctor.checks()["default-route"]["result"] == "ok"
    veth.server.ip(*setup)
    assert "--force" in doctor.checks()["default-route"]["finding"]


@pytest.mark.root
def test_a_user_learns_what_to_grant_and_what_was_unseen(veth: Lab, installed: Path) -> None:
    doctor = Doctor(veth.server, veth.interface,
                    ["prlimit", "--memlock=1048576", *AS_NOBODY, installed / "yodelctl"])
    report = doctor.report()
    assert report["modes"]["xdp"] == {"runs": False, "failed": ["capabilities", "xdp-memlock"],
                                      "unseen": ["af-xdp", "bpf"]}
    assert "dpdk-module" in report["modes"]["dpdk"]["failed"]
    assert doctor.checks()["firewall"]["result"] == "unseen"
    doctor.cure("capabilities")
    assert doctor.runs("xdp") is None
    assert "xdp       may run; unseen: af-xdp, bpf\n" in doctor.text()


def test_people_get_each_command_on_a_line_of_its_own(veth: Lab, doctor: Doctor) -> None:
    veth.server.ip(f"link set {veth.interface} mtu 9000")
    lines = [" ".join(line.split()) for line in doctor.text().splitlines()]
    assert any(line.startswith("FAILED mtu 9000 is above") for line in lines)
    assert "as root: ip link set dev eth0 mtu 1500" in lines
    assert "epoll can run" in lines


def test_with_no_name_it_looks_at_the_host_alone(loopback: Lab) -> None:
    output = loopback.server.run(program("yodelctl"), "doctor").stdout
    assert "hugepages" in output and "No NIC was looked at" in output and " mtu " not in output


@pytest.mark.parametrize("words, status, complaint", [
    (["doctor", "absent0"], 1, "absent0: no such interface"),
    (["doctor", "../../x\x1b[2J"], 1, "\\x1b[2J: no such interface"),
    (["doctor", "ffff:ff:1f.7"], 1, "no such PCI device"),
    (["doctor", "lo", "lo"], 2, "unexpected argument"),
    (["nic", "lsit"], 2, "'lsit'"),
])
def test_a_wrong_call_is_refused(loopback: Lab, words: list[str], status: int,
                                 complaint: str) -> None:
    done = loopback.server.run(program("yodelctl"), *words, check=False)
    assert (done.returncode, done.stdout) == (status, "")
    assert complaint in done.stderr


def test_the_daemon_leaves_local_commands_to_yodelctl(loopback: Lab) -> None:
    with Daemon(loopback) as daemon, loopback.server.connect(daemon.control) as control:
        control.sendall(b'{"jsonrpc":"2.0","id":1,"method":"doctor"}\n')
        assert json.loads(control.recv(1000))["error"]["code"] == -32601
