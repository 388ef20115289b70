"""The Debian packages, from their installation to their purge, under the guest's systemd."""

import http.client
import re
import subprocess
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from harness import Lab, build, hold_thread, program, wait_until
from harness.confinement import threads_of
from harness.traffic import Conversation, repeating

from .guest import VIRTIO, Guest
from .service import LONG_S, Service, systemd_guest
from .support import identity, link, ping

NAMES = ("yodel", "yodel-dpdk", "libyodel0", "libyodel-dev")

pytestmark = pytest.mark.dpdk


def build_packages(folder: Path, version: str) -> list[Path]:
    inherited = build.fresh_environment()
    subprocess.run(["make", "deb-packages", f"DEB_FOLDER={folder}", f"DEB_VERSION={version}"],
                   cwd=build.ROOT, env=inherited | {"DEB_BUILD_OPTIONS": "noautodbgsym"},
                   check=True)
    return [next(folder.glob(f"{name}_{version}_*.deb")) for name in NAMES]


@pytest.fixture(scope="module")
def packages(tmp_path_factory: pytest.TempPathFactory) -> list[Path]:
    return build_packages(tmp_path_factory.mktemp("first"), "1.0")


@pytest.fixture(scope="module")
def later_packages(tmp_path_factory: pytest.TempPathFactory) -> list[Path]:
    return build_packages(tmp_path_factory.mktemp("later"), "1.1")


def dpkg(guest: Guest, *arguments: str | Path) -> str:
    done = guest.run("dpkg", *arguments, timeout_s=LONG_S)
    return done.stdout + done.stderr


def dependencies(package: Path) -> list[str]:
    field = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    return [entry.split()[0] for entry in re.split("[,|]", field)]


def forget_unrelated_packages(guest: Guest, packages: list[Path]) -> None:
    """Emulated, dpkg would take minutes to read the host's whole database."""
    needed = {name for package in packages for name in dependencies(package)} - set(NAMES)
    known = subprocess.run(["dpkg-query", "--status", *needed], capture_output=True, text=True)
    guest.run("sh", "-ec", "mount -t tmpfs tmpfs /var/lib/dpkg; cd /var/lib/dpkg; "
              "mkdir info updates; echo 1 >info/format; cat >status", input=known.stdout)


@pytest.fixture(scope="module")
def service(packages: list[Path], later_packages: list[Path]) -> Iterator[Service]:
    """The guest caches the host's folders, so it boots once all the packages are there."""
    with systemd_guest() as guest:
        forget_unrelated_packages(guest, packages)
        dpkg(guest, "--install", *packages)
        yield Service(guest, "/usr", "/etc")


def request(lab: Lab, method: str, path: str, body: str = "") -> tuple[int, bytes]:
    with lab.client.connect((lab.ipv4, 80)) as stream:
        stream.settimeout(LONG_S)
        stream.sendall(f"{method} {path} HTTP/1.1\r\nHost: {lab.ipv4}\r\n"
                       f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        with http.client.HTTPResponse(stream) as response:
            response.begin()
            return response.status, response.read()


def test_lintian_finds_no_error(packages: list[Path]) -> None:
    subprocess.run(["lintian", "--fail-on=error", *packages], check=True)


def test_only_the_module_needs_dpdk(packages: list[Path]) -> None:
    for name, package in zip(NAMES, packages):
        assert ("librte" in str(dependencies(package))) == (name == "yodel-dpdk")


def test_as_installed_it_serves_loopback_without_privilege(service: Service) -> None:
    assert (service.show("ActiveState"), service.show("UnitFileState")) == ("active", "enabled")
    status = service.ask("status")
    assert (status["mode"], status["user"], status["capabilities"]) == ("uring", "yodel", [])
    assert service.guest.exchange(("127.0.0.1", 9000), "hello\n") == "hello\n"
    assert all(thread["Seccomp"] == "2" for thread in threads_of(service.guest, status["pid"]))
    assert "-lyodel" in service.guest.run("pkg-config", "--libs", "yodel").stdout


def test_a_reload_applies_a_change_or_fails_and_changes_nothing(service: Service) -> None:
    with service.running("uring"), closing(Conversation(service.lab)) as conversation:
        service.configure("uring", "[filter]\ndeny = 203.0.113.0/24")
        service.systemctl("reload")
        assert "203.0.113.0/24" in str(service.ask("filter", "list"))
        service.configure("uring", "[filter]\ndney = 192.0.2.0/24")
        assert service.systemctl("reload", check=False) != 0
        assert "203.0.113.0/24" in str(service.ask("filter", "list"))
        assert service.show("ActiveState") == "active"
        conversation.exchange()


def test_a_wrong_configuration_is_not_tried_again(service: Service) -> None:
    service.configure("xpd")
    assert service.systemctl("restart", check=False) != 0
    assert (service.show("ActiveState"), service.show("NRestarts")) == ("failed", "0")
    assert "/etc/yodel/yodel.ini:3: " in service.journal()


def test_the_sandbox_allows_every_switch_and_its_files(service: Service) -> None:
    files = "[http]\nroot = /usr/share/doc/yodel\n[log]\nfile = /var/log/yodel/yodel.log"
    with (service.running("uring", files),
          closing(Conversation(service.lab, room="tour")) as conversation):
        for mode in ("xdp", "dpdk", "uring"):
            service.ask("mode", mode)
            service.assert_serves(mode)
            conversation.exchange()
        assert request(service.lab, "GET", "/copyright")[1].startswith(b"MIT License")
        assert "switched from dpdk" in service.guest.read_text("/var/log/yodel/yodel.log")


def test_the_watchdog_restarts_a_daemon_with_one_hung_worker(service: Service) -> None:
    with service.running("uring"):
        pid = service.show("MainPID")
        worker, = (thread["Pid"] for thread in threads_of(service.guest, int(pid))
                   if thread["Name"] == "yodel-worker1")
        service.guest.run(*hold_thread.command(worker))
        service.await_restart(pid)
        assert "Watchdog timeout" in service.journal()
        service.assert_serves("uring")


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_the_nic_is_back_once_the_service_has_ended(service: Service, ending: str) -> None:
    """A kill takes the root helper too, which leaves only the unit's last command."""
    guest = service.guest
    before = identity(guest, VIRTIO)
    with service.running("dpdk"):
        service.assert_serves("dpdk")
        if ending == "kill":
            for name in ("STOP", "KILL"):  # so that none acts on another's death
                guest.run("systemctl", "kill", f"--signal={name}", "yodel")
            wait_until(lambda: "back to virtio-pci" in service.journal(), "the release", LONG_S)
    assert guest.driver_of(VIRTIO) == "virtio-pci" and "xdp" not in link(guest, VIRTIO)
    ping(service.lab.client, service.lab.ipv4, service.lab.ipv6)
    assert identity(guest, VIRTIO) == before


@pytest.mark.parametrize("mode", ["uring", "xdp", "dpdk"])
def test_a_later_package_takes_over_under_load(service: Service, later_packages: list[Path],
                                               mode: str, tmp_path: Path) -> None:
    lab, numbers, heard = service.lab, count(1), tmp_path / "heard"

    def publish() -> int:
        """Gives its number if it was acknowledged. A refused connection fails the test."""
        number = next(numbers)
        try:
            return number if request(lab, "POST", "/rooms/load", str(number))[0] == 200 else 0
        except (ConnectionResetError, BrokenPipeError):
            return 0

    def numbers_heard() -> list[int]:
        return [int(word) for word in heard.read_text().split()]

    with service.running(mode), heard.open("w") as output:
        pid = service.ask("status")["pid"]
        ping(lab.client, lab.ipv4)
        member = lab.client.spawn(program("yodel"), "sub", f"udp://{lab.ipv4}:9002", "load",
                                  "--wait", f"{LONG_S}s", stdout=output, stderr=subprocess.PIPE)
        wait_until(lambda: publish() and numbers_heard(), "the member to join")
        with repeating(publish, pause_s=0.05) as acknowledged:
            said = dpkg(service.guest, "--install", *later_packages[:2])
        acknowledged.append(wait_until(publish))
        assert "still serves" not in said
        wait_until(lambda: acknowledged[-1] in numbers_heard(), "the member", LONG_S)
        member.terminate()
        assert b"gap" not in member.communicate()[1]
        assert numbers_heard() == sorted(set(numbers_heard()))
        assert set(acknowledged) - {0} <= set(numbers_heard())
        assert service.ask("status")["pid"] != pid and service.show("NRestarts") == "0"
        service.assert_serves(mode)
        fed = service.show("WatchdogTimestampMonotonic")
        wait_until(lambda: service.show("WatchdogTimestampMonotonic") != fed, "a feed", LONG_S)
        service.systemctl("reload")
    assert service.guest.driver_of(VIRTIO) == "virtio-pci"


def test_a_purge_leaves_nothing_but_the_user(service: Service) -> None:
    guest = service.guest
    installed = [path for path in dpkg(guest, "--listfiles", *NAMES).splitlines()
                 if path.startswith("/") and "yodel" in path]
    service.configure("xdp")
    service.systemctl("restart")
    dpkg(guest, "--purge", *NAMES)
    made = "/etc/yodel /run/yodel* /var/log/yodel /etc/systemd/system/*/yodel*"
    left = guest.run("sh", "-c", f'ls -d "$@" {made}', "sh", *installed, check=False)
    assert left.stdout == ""
    assert service.show("LoadState") == "not-found" and "xdp" not in link(guest, VIRTIO)
    assert guest.run("busybox", "pidof", "yodeld", check=False).stdout == ""
