"""The check of includes catches each kind of violation, and passes what is allowed."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).with_name("check_includes.py")


def check(tree: Path, path: str, include: str) -> subprocess.CompletedProcess[str]:
    source = tree / path
    source.parent.mkdir(parents=True)
    source.write_text(f"/* A comment. */\n#include {include}\n")
    return subprocess.run([sys.executable, CHECKER, path], cwd=tree, capture_output=True, text=True)


@pytest.mark.parametrize("path, include", [
    ("dataplane/base/a.c", '"core/hub.h"'),
    ("dataplane/core/a.c", '"proto/services.h"'),
    ("dataplane/core/a.c", '"../proto/services.h"'),
    ("dataplane/core/a.h", '"base/clock.h"'),
    ("dataplane/core/a.c", "<unistd.h>"),
    ("dataplane/proto/datagram/a.c", "<time.h>"),
    ("dataplane/worker/a.c", '"uring/engines.h"'),
    ("dataplane/client/a.c", '"proto/datagram/server.h"'),
    ("dataplane/xsk/a.c", '"core/member.h"'),
    ("uring/a.c", '"proto/services.h"'),
])
def test_names_the_line_of_a_violation(tmp_path: Path, path: str, include: str) -> None:
    result = check(tmp_path, path, include)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{path}:2: ") and include[1:-1] in result.stderr


@pytest.mark.parametrize("path, include", [
    ("dataplane/core/a.c", '"base/list.h"'),
    ("dataplane/proto/a.c", "<string.h>"),
    ("dataplane/client/a.c", '"proto/datagram/wire.h"'),
    ("uring/a.c", "<unistd.h>"),
    ("control/a.c", '"uring/engines.h"'),
])
def test_passes_what_points_the_right_way(tmp_path: Path, path: str, include: str) -> None:
    result = check(tmp_path, path, include)
    assert (result.returncode, result.stderr) == (0, "")


def test_refuses_a_part_that_has_no_rule(tmp_path: Path) -> None:
    assert "new part" in check(tmp_path, "dataplane/novel/a.c", "<string.h>").stderr
