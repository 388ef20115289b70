"""`make guest`: boots a guest with the NICs named, or all, and runs each line of input in it."""

import sys

from . import NICS, Guest

HOST_PREFIX = "host:"
LINE_LIMIT_S = 600


def main(names: list[str]) -> int:
    known = {nic.name: nic for nic in NICS}
    if not known.keys() >= set(names):
        print(f"NICS takes any of: {' '.join(known)}", file=sys.stderr)
        return 2
    status = 0
    with Guest([known[name] for name in names or known]) as guest:
        print(f"The guest is up. A line that starts with '{HOST_PREFIX}' runs beside its taps.",
              file=sys.stderr)
        for line in sys.stdin:
            side = guest.outside if line.startswith(HOST_PREFIX) else guest
            done = side.run("sh", "-c", f"exec 2>&1; {line.removeprefix(HOST_PREFIX)}", check=False,
                            timeout_s=LINE_LIMIT_S)
            print(done.stdout, end="", flush=True)
            status = done.returncode
        print(guest.console(), end="", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
