"""yodel-bench over TLS."""

from collections.abc import Iterator

import pytest

from bench_support import outcome_of, start_bench
from harness import Daemon, loopback_lab
from harness.certificates import Authority
from tls_support import CHAT, ECHO, Server, serving


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    authority = Authority(tmp_path_factory.mktemp("keys"))
    identity = authority.issue(hosts=["127.0.0.1"])
    with loopback_lab() as lab, Daemon(lab, options=serving(identity)) as daemon:
        yield Server(daemon, authority)


@pytest.mark.parametrize("call, deliveries", [
    (f"echo tls://127.0.0.1:{ECHO} -c 3 -s 32 -w 1000 -n 9000", 9000),
    (f"echo tls://127.0.0.1:{ECHO} -s 60K -w 200 -n 400", 400),
    (f"fanout tls://127.0.0.1:{CHAT} -c 5 -w 64 -n 1000", 5000),
])
def test_everything_arrives(server: Server, call: str, deliveries: int) -> None:
    report, _ = outcome_of(start_bench(server.lab, f"{call} -t 20s --ca {server.authority.root}"))
    assert report["ok"] and report["received"] == deliveries


@pytest.mark.parametrize("call, complaint", [
    (f"127.0.0.1:{ECHO}", "use --ca, or --insecure"),
    (f"localhost:{ECHO} --ca ROOT", "hostname mismatch"),
    (f"localhost:{ECHO} --insecure", ""),
    ("127.0.0.1:9002 --insecure -t 1s", "is it a tls:// listener?"),
])
def test_the_server_is_verified(server: Server, call: str, complaint: str) -> None:
    call = call.replace("ROOT", str(server.authority.root))
    report, said = outcome_of(start_bench(server.lab, f"echo -n 1 tls://{call}"))
    assert report["ok"] == (not complaint) and complaint in said
