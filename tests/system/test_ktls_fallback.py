"""tls.ktls where the kernel has no TLS to offer. tests/vm/test_ktls.py has the offload."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import Daemon, Lab, loopback_lab
from harness.certificates import Authority
from tls_support import TLS_1_2, TLS_1_3, Server, assert_echoes, serving


@pytest.fixture
def lab() -> Iterator[Lab]:
    if Path("/proc/net/tls_stat").exists():
        pytest.skip("this kernel has TLS")
    with loopback_lab() as made:
        yield made


@pytest.mark.parametrize("use, fallbacks", [("auto", 3), ("off", 0)])
def test_user_space_serves(lab: Lab, tmp_path: Path, use: str, fallbacks: int) -> None:
    authority = Authority(tmp_path)
    with Daemon(lab, options=serving(authority.issue(), tls__ktls=use)) as daemon:
        server = Server(daemon, authority)
        for version in (TLS_1_2, TLS_1_3):
            assert_echoes(server.connect(context=authority.client_context(version=version)))
        assert server.counted("ktls_fallbacks") == fallbacks
        assert server.counted("ktls_send_offloads") == server.counted("ktls_receive_offloads") == 0


def test_on_refuses_to_start(lab: Lab, tmp_path: Path) -> None:
    options = serving(Authority(tmp_path).issue(), tls__ktls="on")
    refusal = Daemon(lab, options=options).run_to_failure()
    assert refusal.returncode != 0
    assert "tls.ktls" in refusal.stderr and "modprobe tls" in refusal.stderr
