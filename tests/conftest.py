"""What every test shares: when it is skipped, when a skip is a failure, and the conformance suite's
fixtures. system/ and vm/ each say where `unproven_daemon` and `module_daemon` run.
"""

import os
import uuid
from collections.abc import Generator, Iterator
from typing import Any

import pytest

pytest.register_assert_rewrite("harness", "protocols_support")

from harness import Daemon, Unavailable, build, privilege  # noqa: E402
from harness.cast import Cast  # noqa: E402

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
def pytest_runtest_makereport(item: pytest.Item,
                              call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    """CI has all that the tests need, so there only a test that cannot apply may skip."""
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(Unavailable):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 0, str(call.excinfo.value))
    if report.skipped and os.environ.get("CI") and NOT_APPLICABLE not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"


@pytest.fixture
def daemon(unproven_daemon: Daemon) -> Iterator[Daemon]:
    """A new daemon. `unproven_daemon` is for what a bypass rightly leaves to the kernel."""
    with unproven_daemon.proving_mode():
        yield unproven_daemon


@pytest.fixture
def shared_daemon(module_daemon: Daemon) -> Iterator[Daemon]:
    """Like `daemon`, but quicker: it has served other tests, and keeps their rooms and counts."""
    with module_daemon.proving_mode():
        yield module_daemon


@pytest.fixture
def cast(shared_daemon: Daemon) -> Iterator[Cast]:
    with Cast(shared_daemon) as clients:
        yield clients


@pytest.fixture
def room() -> str:
    """A name that no other test on a shared daemon has used."""
    return f"room-{uuid.uuid4().hex[:8]}"
