"""The guest tests' fixtures. guest/ has the parts that they are made of."""

import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import privilege

from .guest import NICS, Guest

TEST_LIMIT_S = 600


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.timeout(TEST_LIMIT_S))


@pytest.fixture(scope="session")
def session_guest() -> Iterator[Guest]:
    if not privilege.is_real_root():
        pytest.skip("needs root")
    with Guest(NICS) as booted:
        booted.run("modprobe", "-a", "vfio-pci", "vfio_iommu_type1", "vhost-net")
        yield booted


@pytest.fixture
def guest(session_guest: Guest) -> Iterator[Guest]:
    """Has every one of NICS. Other tests use it afterwards, so leave it as it was."""
    said = len(session_guest.console())
    yield session_guest
    # pytest shows this when the test has failed.
    print(session_guest.console()[said:], end="", file=sys.stderr)
