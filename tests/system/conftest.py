"""The system tests' fixtures. harness/ has the parts that they are made of."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import MODES, Daemon, Lab, loopback_lab, veth_lab
from harness.allocations import Allocations
from harness.browser import Browser
from harness.build import BUILD
from harness.cluster import Cluster
from harness.daemon import Options
from harness.nats import NatsServer
from harness.stage import Stage, lab_with_browser
from marks import needs

MODES_AND_WORKERS = [
    pytest.param((mode, workers), id=f"{mode}-{workers}w", marks=needs(mode, workers))
    for mode in MODES for workers in (1, 2)
]


@pytest.fixture
def loopback() -> Iterator[Lab]:
    with loopback_lab() as lab:
        yield lab


@pytest.fixture
def veth() -> Iterator[Lab]:
    with veth_lab(queues=2) as lab:
        yield lab


@pytest.fixture
def start_daemon(loopback: Lab) -> Iterator[Callable[..., Daemon]]:
    """Starts daemons on `loopback` from Daemon's other arguments, and stops them afterwards."""
    with ExitStack() as daemons:
        yield lambda *args, **kwargs: daemons.enter_context(Daemon(loopback, *args, **kwargs))


@pytest.fixture
def allocations(tmp_path: Path) -> Allocations:
    return Allocations(tmp_path)


@pytest.fixture
def nats(loopback: Lab) -> Iterator[NatsServer]:
    """For one node: start_daemon(options={"cluster.nats": nats.url}), then wait_for_link()."""
    with NatsServer(loopback.server) as server:
        yield server


@pytest.fixture
def cluster() -> Iterator[Cluster]:
    """One NATS server, `cluster.nats`. Each cluster.node() starts a daemon."""
    with Cluster() as made:
        yield made


def serve(mode: str, workers: int, options: Options) -> Iterator[Daemon]:
    with veth_lab(queues=workers) as lab, Daemon(lab, mode, workers, options) as daemon:
        assert daemon.status()["workers"] == workers
        yield daemon


@pytest.fixture(params=MODES_AND_WORKERS)
def unproven_daemon(request: pytest.FixtureRequest) -> Iterator[Daemon]:
    """A new daemon on a veth pair, in each mode with one worker and with two."""
    marker = request.node.get_closest_marker("options")
    mode, workers = request.param
    yield from serve(mode, workers, marker.args[0] if marker else {})


@pytest.fixture(scope="module", params=MODES_AND_WORKERS)
def module_daemon(request: pytest.FixtureRequest) -> Iterator[Daemon]:
    mode, workers = request.param
    yield from serve(mode, workers, {})


@pytest.fixture(scope="module")
def module_browser() -> Iterator[tuple[Lab, Browser]]:
    with lab_with_browser() as both:
        yield both


@pytest.fixture
def stage(module_browser: tuple[Lab, Browser]) -> Iterator[Stage]:
    with Stage(*module_browser) as made:
        yield made


@pytest.fixture(scope="session")
def scripts() -> Path:
    """npm/, with its packages. Each pytest process has a copy, as several may install at once."""
    folder = BUILD / "npm" / os.environ.get("PYTEST_XDIST_WORKER", "main")
    shutil.copytree(Path(__file__).parent / "npm", folder, dirs_exist_ok=True)
    subprocess.run(["npm", "update", "--no-package-lock", "--no-audit", "--no-fund",
                    "--ignore-scripts"], cwd=folder, check=True)
    return folder
