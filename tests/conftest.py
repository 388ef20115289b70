"""What every test shares: when it is skipped, and when a skip is a failure."""

import os
from collections.abc import Generator
from typing import Any

import pytest

pytest.register_assert_rewrite("harness")

from harness import build, privilege  # noqa: E402

NOT_APPLICABLE = "not applicable"


def pytest_configure() -> None:
    privilege.enter_user_namespace()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("root") and not privilege.is_real_root():
        pytest.skip("needs root")
    if item.get_closest_marker("dpdk") and not build.has_dpdk():
        pytest.skip("needs DPDK")
    if item.get_closest_marker("unsanitized") and build.SANITIZE:
        pytest.skip(f"{NOT_APPLICABLE} under a sanitizer")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    """CI has all that the tests need, so there only a test that cannot apply may skip."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") and NOT_APPLICABLE not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
