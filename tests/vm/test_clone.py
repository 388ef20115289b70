"""Cloned, installed under another prefix, and with the checkout gone, Yodel runs in every mode."""

import shutil
import subprocess
from collections.abc import Iterator

import pytest

from harness import MODES, build

from .service import Service, systemd_guest

PREFIX = "/opt/elsewhere"

pytestmark = pytest.mark.dpdk


@pytest.fixture(scope="module")
def service(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Service]:
    if not (build.ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    checkout, staged = tmp_path_factory.mktemp("checkout"), tmp_path_factory.mktemp("staged")
    afresh = build.fresh_environment() | {"BUILD": "build"}
    subprocess.run(["git", "clone", "--quiet", build.ROOT.as_uri(), checkout], check=True)
    subprocess.run(["make", "--silent", "install", f"PREFIX={PREFIX}", f"DESTDIR={staged}"],
                   cwd=checkout, env=afresh, check=True)
    shutil.rmtree(checkout)
    with systemd_guest() as guest:
        guest.run("cp", "--archive", f"{staged}{PREFIX}", PREFIX)
        guest.run("systemd-sysusers", f"{PREFIX}/lib/sysusers.d/yodel.conf")
        guest.run("systemctl", "enable", f"{PREFIX}/lib/systemd/system/yodel.service")
        yield Service(guest, PREFIX, f"{PREFIX}/etc")


@pytest.mark.parametrize("mode", MODES)
def test_it_serves_from_its_own_files(service: Service, mode: str) -> None:
    with service.running(mode):
        service.assert_serves(mode)
        maps = service.guest.read_text(f"/proc/{service.show('MainPID')}/maps")
        ours = {line.split()[-1] for line in maps.splitlines() if "yodel" in line and " /" in line}
        assert {path for path in ours if not path.startswith("/memfd:")} == {
            f"{PREFIX}/bin/yodeld", *[f"{PREFIX}/lib/yodel/yodel-dpdk.so"] * (mode == "dpdk")}
