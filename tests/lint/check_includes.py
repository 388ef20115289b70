"""Checks that includes point one way. Takes C files, by their paths from the top of the tree."""

import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

BASE = ["base/*"]
CORE = [*BASE, "core/*"]
PROTO = [*CORE, "proto/*"]
# An engine or a port carries bytes: it knows neither protocols nor rooms.
CARRIER = [*BASE, "worker/engine.h", "worker/port.h", "core/datagram.h", "core/hub.h",
           "core/listener.h", "core/session.h", "core/settings.h", "core/shard.h", "core/stream.h",
           "core/timer.h", "core/file.h", "core/door.h"]

# What each part may include from the others.
MAY_INCLUDE: dict[str, list[str]] = {
    "base": [],
    "filter": BASE,
    "core": [*BASE, "filter/*"],
    "proto": CORE,
    "worker": PROTO,
    "cluster": [*CORE, "tls/pem.h"],
    "client": [*BASE, "proto/datagram/wire*.h", "proto/datagram/link*.h",
               "tls/dtls_pipe.h", "tls/dtls_record.h"],
    "bpf": [*BASE, "filter/*", "core/listener.h", "core/settings.h"],
    "tls": [*CARRIER, "core/sources.h", "proto/datagram/cookie.h"],
    "uring": [*CARRIER, "tls/*"],
    "packet": CARRIER,
    "xsk": [*CARRIER, "packet/*", "bpf/*"],
    "dpdk": [*CARRIER, "packet/*", "xsk/xsk_socket.h"],
    "control": [*PROTO, "tls/*",
                "filter/*", "worker/*", "uring/*", "bpf/*", "packet/*", "xsk/*", "dpdk/*",
                "cluster/*"],
    "tests": ["*"],
}

# These parts make no system call and read no clock, so they get only headers that compute.
FREE_OF_IO = ("core", "proto")
COMPUTING_HEADERS = [
    "assert.h", "ctype.h", "endian.h", "errno.h", "inttypes.h", "limits.h", "stdalign.h",
    "stdarg.h", "stdatomic.h", "stdbool.h", "stddef.h", "stdint.h", "stdlib.h", "string.h",
    "strings.h", "openssl/*", "jansson.h", "jwt.h", "llhttp.h", "xxhash.h",
    "pthread.h",  # the rooms' locks
    "stdio.h",  # snprintf
    "sys/uio.h",  # struct iovec
]
CLOCK = "base/clock.h"

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.+?)[>"]')


def part_of(path: str) -> str:
    return path.removeprefix("dataplane/").partition("/")[0]


def matches(header: str, globs: list[str]) -> bool:
    return any(fnmatch(header, glob) for glob in globs)


def objection(part: str, header: str, is_system: bool) -> str | None:
    if part in FREE_OF_IO and (header == CLOCK
                               or is_system and not matches(header, COMPUTING_HEADERS)):
        return f"{part} makes no system call and reads no clock, so it may not include {header}"
    if is_system:
        return None
    if ".." in header or header.startswith("dataplane/"):
        return f"name {header} from its part, as in base/bytes.h"
    if "/" in header and not matches(header, [f"{part}/*", *MAY_INCLUDE[part]]):
        return f"{part} may not include {header}"
    return None


def violations(path: str) -> Iterator[str]:
    part = part_of(path)
    if part not in MAY_INCLUDE:
        yield f"{path}:1: {part} is a new part; give it a row in {Path(__file__).name}"
        return
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        if include and (reason := objection(part, include[2], is_system=include[1] == "<")):
            yield f"{path}:{number}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(found for path in sys.argv[1:] for found in violations(path)) or 0)
