"""What `make install` puts beside the programs. tests/vm runs it all under systemd."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import build, program

SAMPLES = sorted((build.ROOT / "deploy/examples").glob("*.ini"))

pytestmark = pytest.mark.unsanitized


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    inherited = build.fresh_environment()
    return subprocess.run(command, env=inherited | {"MANWIDTH": "80", "LC_ALL": "C.UTF-8"},
                          capture_output=True, text=True)


def make(*arguments: str) -> None:
    result = run("make", "-C", build.ROOT, *arguments)
    assert result.returncode == 0, result.stderr


def words_of(text: str) -> str:
    """With no regard for where lines break."""
    return "".join(text.split())


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


def manual_page(prefix: Path, name: str) -> str:
    result = run("man", "--warnings", "--manpath", prefix / "share/man", name)
    assert (result.returncode, result.stderr) == (0, "")
    assert not re.search(r"@[A-Z]+@|^ *@[a-z]+ ", result.stdout, re.MULTILINE)
    return words_of(result.stdout)


def first_cells(page: str) -> list[str]:
    """Of a generated table in docs/, which another test keeps true to the code."""
    table = (build.ROOT / "docs" / page).read_text().split("<!-- generated")[1].split("<!-- end")[0]
    cells = re.findall(r"^\| `(.+?)` \|", table, re.MULTILINE)
    assert cells
    return [words_of(cell.replace("\\|", "|")) for cell in cells]


@pytest.mark.parametrize("name", ["yodeld", "yodelctl", "yodel", "yodel-bench"])
def test_a_program_has_all_its_help_in_its_page(prefix: Path, name: str) -> None:
    page = manual_page(prefix, name)
    for line in run(program(name), "--help").stdout.removeprefix("Usage:").splitlines():
        assert words_of(line) in page


@pytest.mark.parametrize(("name", "reference"), [
    ("yodel.ini", "configuration.md"), ("yodel-counters", "counters.md"),
    ("yodel-counters", "monitoring.md"), ("yodelctl", "control.md")])
def test_a_page_has_every_row_of_its_table(prefix: Path, name: str, reference: str) -> None:
    page = manual_page(prefix, name)
    assert [cell for cell in first_cells(reference) if cell not in page] == []


def test_systemd_accepts_the_unit_and_would_not_accept_a_typo(prefix: Path, tmp_path: Path) -> None:
    def verify(unit: Path) -> subprocess.CompletedProcess[str]:
        return run("env", f"MANPATH={prefix}/share/man", "systemd-analyze", "verify",
                   "--recursive-errors=no", unit)

    unit, spoilt = prefix / "lib/systemd/system/yodel.service", tmp_path / "yodel.service"
    result = verify(unit)
    assert (result.returncode, result.stderr) == (0, "")
    spoilt.write_text(unit.read_text().replace("ProtectHome", "ProtectHoem"))
    assert verify(spoilt).returncode == 1


@pytest.mark.parametrize("sample", SAMPLES, ids=[path.stem for path in SAMPLES])
def test_a_sample_passes_the_check(prefix: Path, sample: Path) -> None:
    result = run(program("yodeld"), "--check", "-c",
                 prefix / "share/doc/yodel/examples" / sample.name)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(("under", "settings"), [("/opt/y", "/opt/y/etc"), ("/usr", "/etc")])
def test_a_staged_service_names_its_final_paths_and_keeps_a_configuration(
        tmp_path: Path, under: str, settings: str) -> None:
    install = ("install-service", f"PREFIX={under}", f"DESTDIR={tmp_path}")
    make(*install)
    unit = Path(f"{tmp_path}{under}/lib/systemd/system/yodel.service").read_text()
    assert f"\nExecStart={under}/bin/yodeld -c {settings}/yodel/yodel.ini " in unit
    assert str(tmp_path) not in unit and "DIR@" not in unit
    configuration = Path(f"{tmp_path}{settings}/yodel/yodel.ini")
    assert "[listen]" in configuration.read_text()
    configuration.write_text("; mine\n")
    make(*install)
    assert configuration.read_text() == "; mine\n"
