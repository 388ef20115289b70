"""Marks for tests that choose their own modes."""

from typing import Any

import pytest

from harness import BYPASS_MODES
from harness.allocations import FOR_GOOD

once_or_for_good = pytest.mark.parametrize("failures", [
    pytest.param(1, id="once"), pytest.param(FOR_GOOD, id="for-good", marks=pytest.mark.lengthy)])


def needs(mode: str, workers: int = 1) -> list[pytest.MarkDecorator]:
    conditions = {"root": mode in BYPASS_MODES, "dpdk": mode == "dpdk", "threads": workers > 1}
    return [getattr(pytest.mark, name) for name, holds in conditions.items() if holds]


def in_modes(*modes: str) -> Any:
    """Runs a test with each of these as its `mode`, skipping those that cannot run here."""
    return pytest.mark.parametrize("mode", [pytest.param(m, marks=needs(m)) for m in modes])
