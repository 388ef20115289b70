"""Switches one yodeld through every mode under traffic, in a network of its own: `make demo`."""

import io
import json
import signal
import sys
import time
from contextlib import closing, redirect_stderr
from typing import Any

from harness import ECHO_UDP_PORT, Daemon, Lab, Unavailable, program, veth_lab
from harness.build import has_dpdk
from harness.traffic import Conversation, echo_flows, echo_round, repeating

INTRODUCTION = """
One yodeld, with one worker, is on a veth pair between two private network namespaces.
A TCP member and a UDP member chat in a room, and UDP echoes flow, through every switch.
In each mode yodel-bench adds 64-byte UDP echoes: 128 at a time, then one at a time.
"""
CAVEAT = """
On veth the client's kernel does much of the work in every mode, so this understates a bypass.
"""
ROW = "{:<6} {:>10} {:>11} {:>11} {:>11} {:>19}"
HEADING = ROW.format("mode", "switch", "echoes/s", "p50", "p99", "seen by the kernel")


def bench(lab: Lab, *options: str | int) -> Any:
    url = f"udp://{lab.ipv4}:{ECHO_UDP_PORT}"
    report = lab.client.run(program("yodel-bench"), "echo", url, "--json", *options)
    return json.loads(report.stdout)


def show_mode(daemon: Daemon, mode: str) -> None:
    lab = daemon.lab
    began_s = time.monotonic()
    daemon.ctl("mode", mode)
    switch = "" if mode == daemon.mode else f"{(time.monotonic() - began_s) * 1000:.0f} ms"
    daemon.mode = mode

    arrivals = lab.server.udp_arrivals()
    rate = bench(lab, "--connections", 8, "--window", 16, "--duration", "2s")["received_per_second"]
    latency_ns = bench(lab, "--duration", "1s")["latency_ns"]
    print(ROW.format(daemon.status()["mode"], switch, f"{rate:,.0f}",
                     *(f"{latency_ns[name] / 1000:.1f} us" for name in ("p50", "p99")),
                     f"{lab.server.udp_arrivals() - arrivals:,}"), flush=True)


def tour(daemon: Daemon) -> None:
    sockets = daemon.status()["engine"]
    modes = [sockets, "xdp", *(["dpdk"] if has_dpdk() else []), sockets]
    flows = echo_flows(daemon.lab, 4)
    print(INTRODUCTION, HEADING, sep="\n", flush=True)
    with closing(Conversation(daemon.lab)) as conversation:
        with (repeating(lambda: echo_round(flows), pause_s=0.01) as echoes,
              repeating(conversation.exchange, pause_s=0.01) as messages):
            for mode in modes:
                show_mode(daemon, mode)
        print(f"\nAcross {len(modes) - 1} switches all {sum(messages):,} chat messages and "
              f"{sum(echoes):,} echoes arrived; sessions closed: "
              f"{daemon.stats()['sessions_closed']}.", CAVEAT, sep="\n")


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log = io.StringIO()  # the daemon's, which matters only if something fails
    try:
        with (redirect_stderr(log), veth_lab() as lab,
              Daemon(lab, options={"server.fallback": "yes"}) as daemon):
            tour(daemon)
    except KeyboardInterrupt:
        print("\nInterrupted.")
    except (AssertionError, OSError, Unavailable) as error:
        print(f"{log.getvalue()}The demo failed: {error}", file=sys.stderr)
        return 1
    print("The daemon has stopped, and its network is gone.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
