"""libyodel as a C programmer meets it: the files, the symbols and the example."""

import ctypes
import errno
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from harness import CHAT_PORT, Daemon, program
from harness.build import BUILD, ROOT
from harness.tokens import key_file, token, token_for_all

pytestmark = pytest.mark.unsanitized

CLIENT = ROOT / "dataplane/client"


def output_of(*command: str | Path, **environment: str) -> str:
    return subprocess.run(command, env=os.environ | environment, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def assert_says_hello(daemon: Daemon, example: str | Path) -> None:
    hello = daemon.lab.client.spawn(example, f"udp://localhost:{CHAT_PORT}", "lobby",
                                    stdout=subprocess.PIPE)
    assert hello.stdout and hello.stdout.readline().endswith(b": hello\n")


@pytest.mark.parametrize("library, table", [("libyodel.so.0", "--dynamic"),
                                            ("libyodel.a", "--extern-only")])
def test_it_exports_what_the_header_declares_and_no_more(library: str, table: str) -> None:
    header = (CLIENT / "yodel.h").read_text()
    declared = re.findall(r"^(?!typedef)\w.*\b(yodel_\w+)\(", header, re.M)
    listing = output_of("nm", "--defined-only", table, program(library))
    assert sorted(re.findall(r"^\w+ [^A] (\w+)", listing, re.M)) == sorted(declared) != []


def test_the_shared_library_is_versioned_and_needs_only_libc_and_openssl() -> None:
    headers = output_of("objdump", "--private-headers", program("libyodel.so"))
    assert re.findall(r"SONAME +(\S+)", headers) == ["libyodel.so.0"]
    assert [name for name in re.findall(r"NEEDED +(\S+)", headers)
            if not name.startswith(("libc.", "ld-", "libssl.", "libcrypto."))] == []
    assert "YODEL_0.1" in headers


def test_the_header_is_plain_c99() -> None:
    assert output_of("cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wpadded", "-Werror",
                     "-fsyntax-only", CLIENT / "yodel.h") == ""


def test_the_example_finds_a_server_at_any_address_of_its_host(
        start_daemon: Callable[..., Daemon], tmp_path: Path) -> None:
    daemon = start_daemon(options={"listen.chat": f"udp://[::1]:{CHAT_PORT}"})
    (tmp_path / "hosts").write_text("127.0.0.1 localhost\n::1 localhost\n")
    daemon.lab.client.run("mount", "--bind", tmp_path / "hosts", "/etc/hosts")
    assert_says_hello(daemon, program("examples/hello"))


def test_an_installed_copy_links_statically(start_daemon: Callable[..., Daemon],
                                            tmp_path: Path) -> None:
    output_of("make", "-C", ROOT, "install-libyodel", f"BUILD={os.path.relpath(BUILD, ROOT)}",
              f"DESTDIR={tmp_path}", "PREFIX=/opt/y", MAKEFLAGS="")
    assert (tmp_path / "opt/y/lib/libyodel.so").is_file()
    flags = output_of("pkg-config", "--cflags", "--libs", "--static", "yodel",
                      PKG_CONFIG_PATH=f"{tmp_path}/opt/y/lib/pkgconfig",
                      PKG_CONFIG_SYSROOT_DIR=str(tmp_path))
    output_of("cc", "-o", tmp_path / "hello", CLIENT / "example/hello.c", "-Wl,-Bstatic",
              *flags.split(), "-Wl,-Bdynamic")
    assert_says_hello(start_daemon(), tmp_path / "hello")


@pytest.mark.parametrize("size, last_word, failure", [
    (8, 1, 0), (256, 0, 0), (256, 1, errno.ENOTSUP), (0, 0, errno.EINVAL),
], ids=["older", "newer", "newer-and-used", "unsized"])
def test_options_from_other_versions(size: int, last_word: int, failure: int) -> None:
    """The handle is closed before it is run, so it sends nothing."""
    library = ctypes.CDLL(program("libyodel.so.0"), use_errno=True)
    library.yodel_open.restype = ctypes.c_void_p
    options = (ctypes.c_uint64 * 32)(size, *[0] * 30, last_word)
    handle = library.yodel_open(b"udp://127.0.0.1:9002", options, None, ctypes.c_size_t(0))
    assert (0 if handle else ctypes.get_errno()) == failure
    library.yodel_close(ctypes.c_void_p(handle))


RENEWER = r"""
#include <poll.h>
#include <stdio.h>
#include <yodel.h>

static struct yodel *yodel;
static char **tokens;

static void on_event(void *context, const struct yodel_event *event)
{
    printf("%u %s %#x\n", event->type, event->room, event->reason);
    if (*tokens && (event->type == YODEL_JOINED || event->type == YODEL_DISCONNECTED))
        yodel_set_token(yodel, *tokens++, 0);
}

int main(int argc, char **argv)
{
    struct yodel_options options = { sizeof(options), on_event, .token = argv[2] };

    tokens = argv + 3;
    yodel = yodel_open(argv[1], &options, NULL, 0);
    yodel_join(yodel, "r", NULL);
    while (yodel_process(yodel) == 0)
        poll(&(struct pollfd){ yodel_fd(yodel), POLLIN }, 1, yodel_timeout_ms(yodel));
}
"""


def test_a_new_token_serves_the_session_and_the_next(start_daemon: Callable[..., Daemon],
                                                     tmp_path: Path) -> None:
    (tmp_path / "renewer.c").write_text(RENEWER)
    output_of("cc", "-o", tmp_path / "renewer", tmp_path / "renewer.c", f"-I{CLIENT}",
              program("libyodel.a"), "-lssl", "-lcrypto")
    lab = start_daemon(options={"auth.key_file": key_file(tmp_path)}).lab
    events = lab.client.run(tmp_path / "renewer", f"udp://{lab.ipv4}:{CHAT_PORT}",
                            token_for_all("ann"), token("ann", lasts_s=3),
                            token("ann", lasts_s=-1)).stdout
    connected, joined, evicted, done = "1  0", "4 r 0", "5 r 0x3", "14  0"
    ran_out, unsent, refused = "2  0x1000a", "15  0x1000a", "3  0x1000a"
    assert events.splitlines() == [connected, joined, evicted, done, ran_out, unsent, refused]
