"""Running yodel-bench, for its tests."""

import json
import socket
import subprocess
from typing import Any

from harness import PATIENCE_S, Lab, program

Report = dict[str, Any]

MOCK = ("127.0.0.1", 7000)
SIZE = 64


def start_bench(lab: Lab, call: str) -> subprocess.Popen[bytes]:
    return lab.client.spawn(program("yodel-bench"), "--json", *call.split(),
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def outcome_of(bench: subprocess.Popen[bytes]) -> tuple[Report, str]:
    """Its report, and what it said on stderr."""
    output, complaint = bench.communicate(timeout=PATIENCE_S)
    report: Report = json.loads(output)
    assert bench.returncode == (0 if report["ok"] else 1) and b"Sanitizer" not in complaint
    return report, complaint.decode()


def report_of(bench: subprocess.Popen[bytes]) -> Report:
    return outcome_of(bench)[0]


def listen(lab: Lab) -> socket.socket:
    listener = lab.server.socket()
    listener.bind(MOCK)
    listener.listen()
    return listener
