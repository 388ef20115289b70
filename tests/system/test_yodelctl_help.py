"""yodelctl's help, suggestions and bash completion, none of which needs a daemon."""

import os
import pty
import re
import select
import shlex
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from harness import PATIENCE_S, program
from harness.build import ROOT

COMPLETION = program("yodelctl.bash")


def yodelctl(*words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([program("yodelctl"), "-s", "/dev/null/none", *words],
                          capture_output=True, text=True, timeout=PATIENCE_S)


def documented_usages() -> list[str]:
    page = (ROOT / "docs/control.md").read_text()
    table = page.partition("<!-- generated: commands -->")[2].partition("<!-- end -->")[0]
    return [usage.replace("\\|", "|") for usage in re.findall(r"^\| `(.*?)` \|", table, re.M)]


def test_each_command_has_help_with_an_example_that_parses() -> None:
    overview = yodelctl("help").stdout
    assert overview == yodelctl("--help").stdout and len(documented_usages()) > 15
    for usage in documented_usages():
        name = usage.split()[0]
        text = yodelctl("help", name).stdout
        assert text == yodelctl(name, "--help").stdout and "(null)" not in text
        assert f"  {usage}" in overview and text.splitlines()[0].endswith(usage)
        example = shlex.split(text.partition("Example: yodelctl ")[2].partition(">")[0])
        assert yodelctl(*example, "--help").stdout == text


@pytest.mark.parametrize("words, message", [
    ("sesions", "the nearest is 'sessions'"),
    ("help kik", "the nearest is 'kick'"),
    ("filter deyn 192.0.2.1", "the nearest is 'deny'"),
    ("mode xpd", "the nearest is 'xdp'"),
    ("nic relase", "the nearest is 'release'"),
    ("stats --wrokers", "the nearest is --workers"),
    ("ban ada --fro=1h", "the nearest is --for"),
    ("--jsno", "the nearest is --json"),
    ("rooms --cursor 1", "'yodelctl help rooms' lists the options"),
    ("rooms lobby", "unexpected argument 'lobby'"),
    ("stats --workers=2", "--workers takes no value"),
    ("publish lobby", "publish needs TEXT; the use is: yodelctl publish ROOM TEXT [--escaped]"),
    ("token issue ada", "token needs --key-file FILE"),
])
def test_a_wrong_call_gets_advice(words: str, message: str) -> None:
    result = yodelctl(*words.split())
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


@pytest.fixture
def press_tab(tmp_path: Path) -> Iterator[Callable[[str], str]]:
    """Types a line and a tab at an interactive bash, and gives the words that it then runs."""
    (tmp_path / "keys.pem").touch()
    (tmp_path / ".rc").write_text(f'. {COMPLETION}\nyodelctl() {{ echo "ran<$*>"; }}\n')
    ours, theirs = pty.openpty()

    def press(line: str) -> str:
        os.write(ours, f"yodelctl {line}\t\n".encode())
        shown = b""
        while not (ran := re.search(rb"ran<(.*)>", shown)):
            assert select.select([ours], [], [], PATIENCE_S)[0], shown
            shown += os.read(ours, 4096)
        return ran[1].decode()

    with subprocess.Popen(["bash", "--rcfile", ".rc", "-i"], stdin=theirs, stdout=theirs,
                          stderr=theirs, cwd=tmp_path, start_new_session=True,
                          env={"HOME": str(tmp_path), "TERM": "dumb"}) as bash:
        yield press
        bash.kill()
    os.close(ours)
    os.close(theirs)


def test_bash_completes(press_tab: Callable[[str], str]) -> None:
    for typed, added in [
        ("sess", "ions"), ("--js", "on"), ("help pub", "lish"), ("mode x", "dp"),
        ("-s @name --json filter de", "ny"), ("-s mode conf", "ig"), ("stats --w", "orkers"),
        ("token --for=1h i", "ssue"), ("token issue ada --key-file ke", "ys.pem"),
        ("-s ke", "ys.pem"), ("status --w", ""), ("filter deny al", ""), ("ban --for ke", ""),
    ]:
        assert press_tab(typed) == typed + added
