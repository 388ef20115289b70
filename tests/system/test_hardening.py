"""The compiler's and the linker's defences, as read from what was built."""

import os
import platform
import re
import subprocess

import pytest

from harness.build import ROOT, program

PROGRAMS = ["yodeld", "yodelctl", "yodel", "yodel-bench"]
LIBRARIES = ["libyodel.so", pytest.param("yodel-dpdk.so", marks=pytest.mark.dpdk)]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, cwd=ROOT,
                          env={"PATH": os.environ["PATH"]}).stdout


@pytest.mark.parametrize("name", [*PROGRAMS, *LIBRARIES])
def test_it_is_hardened(name: str) -> None:
    elf = output_of("readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", program(name))
    assert "Elf file type is DYN" in elf and "TEXTREL" not in elf
    assert bool(re.search(r"FLAGS_1.* PIE", elf)) == (name in PROGRAMS)
    assert "GNU_RELRO" in elf and "BIND_NOW" in elf
    assert re.search(r"GNU_STACK.* RW +0x", elf)
    assert "__stack_chk_fail" in elf


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", [*PROGRAMS, *LIBRARIES])
def test_its_calls_are_fortified(name: str) -> None:
    assert re.search(r"__\w+_chk@", output_of("readelf", "--wide", "--dyn-syms", program(name)))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_our_code_marks_its_branch_targets() -> None:
    """An object, since a program has the note only if the C library's start files do."""
    assert "IBT, SHSTK" in output_of("readelf", "--notes", program("obj/control/cli.o"))


@pytest.mark.parametrize("setting, levels", [
    ("CFLAGS=-O2", ["3"]), ("CFLAGS=-O2 -O0", []), ("CFLAGS=-g", []), ("SANITIZE=address", []),
    ("CPPFLAGS=-D_FORTIFY_SOURCE=2", ["2"])])
def test_a_packagers_flags_win(setting: str, levels: list[str]) -> None:
    plan = output_of("make", "--dry-run", "BUILD=unbuilt", setting, "unbuilt/obj/control/cli.o")
    assert re.findall(r"-D_FORTIFY_SOURCE=(\d)", plan) == levels
    assert "-fstack-clash-protection" in plan
