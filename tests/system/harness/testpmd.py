"""DPDK's testpmd as a memif server."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .namespace import Namespace, Unavailable
from .waiting import wait_until

# The source of what its txonly mode sends.
MEMIF_SERVER_IPV4 = "198.18.0.1"


def memif_server(socket: Path) -> str:
    """The name of such a device, for testpmd or for dpdk.device."""
    return f"net_memif0,role=server,socket={socket},socket-abstract=no"


def start_testpmd(host: Namespace, socket: Path, cpu: int,
                  options: Sequence[str]) -> subprocess.Popen[bytes]:
    """Returns once it forwards, with all its threads on `cpu`. It ends with `host`."""
    if not shutil.which("dpdk-testpmd"):
        raise Unavailable("needs dpdk-testpmd")
    with tempfile.NamedTemporaryFile(prefix="yodel-testpmd-") as output:
        log = Path(output.name)
        process = host.spawn(
            "taskset", "--cpu-list", cpu, "stdbuf", "--output=L", "dpdk-testpmd", "--no-pci",
            "--no-huge", "-m", 128, "--no-shconf", "--no-telemetry", f"--lcores=(0,1)@{cpu}",
            f"--vdev={memif_server(socket)}", "--", "--total-num-mbufs=8192", "--no-flush-rx",
            "--disable-link-check", "--stats-period=1000", *options, stdout=output, stderr=output)
        wait_until(lambda: process.poll() is not None or "nb forwarding cores" in log.read_text(),
                   "testpmd to forward")
        assert process.returncode is None, f"testpmd did not start:\n{log.read_text()}"
    return process
