"""The admin service, as Prometheus and its tools see it."""

import ctypes
import json
import os
import re
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pytest

from harness import Daemon, Lab, loopback_lab, read_to_end, veth_lab, wait_until
from harness.daemon import ADMIN_PORT, RESP_PORT
from harness.http_client import HttpClient
from harness.resp_client import RespClient
from harness.traffic import echo_flows, echo_round
from marks import in_modes

PROMETHEUS = Path(__file__).parents[2] / "deploy" / "prometheus"
PROMETHEUS_PORT = 9090
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
WAIT_FOR_THREADS = 0x40000000


def get(lab: Lab, path: str, headers: dict[str, str] | None = None,
        port: int = ADMIN_PORT) -> tuple[int, str]:
    client = HttpClient(lab, port)
    response = client.ask("GET", path, headers=headers)
    answer = response.status, response.read().decode()
    client.close()
    return answer


def scrape(lab: Lab) -> dict[str, float]:
    lines = get(lab, "/metrics")[1].splitlines()
    samples = [line.split() for line in lines if not line.startswith("#")]
    assert len(dict(samples)) == len(samples), "a series is there twice"
    return {series: float(value) for series, value in samples}


def chat(lab: Lab, room: bytes, messages: int) -> None:
    with RespClient.connect(lab) as member, RespClient.connect(lab) as publisher:
        member.subscribe(room)
        for _ in range(messages):
            assert publisher.ask("PUBLISH", room, "hello") == 1
            assert member.read_message() == b"hello"


@pytest.fixture(scope="module")
def daemon() -> Iterator[Daemon]:
    options = {"admin.hosts": "ops.example yodel.example", "http.origins": "https://app.example"}
    with loopback_lab() as lab, Daemon(lab, workers=2, options=options) as started:
        yield started


def test_promtool_accepts_the_metrics(daemon: Daemon) -> None:
    daemon.lab.server.run("promtool", "check", "metrics", input=get(daemon.lab, "/metrics")[1])


def test_promtool_accepts_the_rules_and_each_passes_its_test() -> None:
    subprocess.run(["promtool", "check", "config", PROMETHEUS / "prometheus.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", PROMETHEUS / "alerts_test.yml"], check=True)
    alerts = re.findall(r"alert: (\w+)", (PROMETHEUS / "alerts.yml").read_text())
    assert alerts == re.findall(r"alertname: (\w+)", (PROMETHEUS / "alerts_test.yml").read_text())


def test_rules_and_manual_name_only_metrics_and_reasons_that_exist(daemon: Daemon) -> None:
    series = scrape(daemon.lab)
    manual = (PROMETHEUS.parents[1] / "docs" / "monitoring.md").read_text()
    text = (PROMETHEUS / "alerts.yml").read_text() + manual.partition("<!-- generated")[0]
    assert set(re.findall(r"yodel_\w+", text)) <= {name.partition("{")[0] for name in series}
    selectors = re.findall(r'(yodel_\w+){reason=~?"(.*?)"', text)
    assert selectors
    for family, reasons in selectors:
        for reason in reasons.split("|"):
            assert any(re.fullmatch(f'{family}{{reason="{reason}"}}', name) for name in series)


def test_every_counter_is_a_metric(daemon: Daemon) -> None:
    series = {name.replace('{worker="0"}', "") for name in scrape(daemon.lab)}
    families = {"drop": "drops", "closed": "closes", "refused": "refusals"}
    for counter in daemon.stats():
        first, _, rest = counter.partition("_")
        name = re.sub("_bytes(.*)", r"\1_bytes", re.sub("_ns$", "_seconds", counter))
        assert (f'yodel_{families[first]}_total{{reason="{rest}"}}' if first in families
                else f"yodel_{name}_total") in series


@pytest.mark.threads
def test_traffic_moves_the_figures_by_exactly_as_much(daemon: Daemon) -> None:
    lab = daemon.lab
    before = scrape(lab)
    chat(lab, b"counted", 200)
    with lab.client.connect((lab.ipv4, RESP_PORT)) as rude:
        rude.sendall(b"*1\r\n$x\r\n")
        read_to_end(rude)

    def growth(series: str) -> float:
        return scrape(lab)[series] - before[series]

    wait_until(lambda: growth("yodel_delivery_seconds_count") == 200, "every delivery's time")
    assert growth('yodel_delivery_seconds_bucket{le="+Inf"}') == 200
    assert growth("yodel_delivery_seconds_sum") > 0
    assert growth("yodel_reply_seconds_count") >= 200
    assert growth("yodel_messages_published_total") == 200
    assert growth('yodel_closes_total{reason="protocol"}') == 1
    assert before['yodel_mode_info{mode="uring"}'] == 1


@pytest.mark.threads
def test_a_workers_time_is_all_accounted_for(daemon: Daemon) -> None:
    def has_caught_up() -> bool:
        sample = json.loads(get(daemon.lab, "/sample")[1])
        times = [worker["busy_ns"] + worker["spin_ns"] + worker["sleep_ns"]
                 for worker in sample["workers"]]
        return all(-0.1e9 < sample["uptime_us"] * 1000 - time < 3e9 for time in times)

    chat(daemon.lab, b"timed", 10)
    wait_until(has_caught_up, "the times to add up to the uptime")
    workers = json.loads(get(daemon.lab, "/sample")[1])["workers"]
    assert all(worker["spin_ns"] and worker["sleep_ns"] for worker in workers)
    assert sum(worker["busy_ns"] for worker in workers) > 0


@pytest.mark.threads
def test_only_the_sample_names_the_busiest_rooms(daemon: Daemon) -> None:
    def named_rooms() -> list[str]:
        chat(daemon.lab, b'loud "\0', 40)
        chat(daemon.lab, b"\xff", 10)
        sample = json.loads(get(daemon.lab, "/sample")[1])
        names = [room.get("room") or room["room_base64"] for room in sample["busiest_rooms"]]
        return names[:2]

    wait_until(lambda: named_rooms() == ['loud "\0', "/w=="], "the rooms, in order")
    assert "loud" not in get(daemon.lab, "/metrics")[1]
    assert daemon.ask("top", "--count", "1")["mode"] == "uring", "such names must not upset top"


@pytest.mark.parametrize("headers, status", [
    ({"Host": "localhost:9081", "Origin": "http://localhost:9081"}, 200),
    ({"Host": "[::1]:9081"}, 200),
    ({"Host": "Yodel.example:9081"}, 200),
    ({"Host": "other.example:9081", "Origin": "http://other.example:9081"}, 403),
    ({"Host": "other.example", "X-Forwarded-Host": "localhost"}, 403),
    ({"Origin": "https://other.example"}, 403),
    ({"Origin": "https://app.example"}, 403),
])
def test_the_sample_is_not_for_strangers_pages(daemon: Daemon, headers: dict[str, str],
                                               status: int) -> None:
    assert get(daemon.lab, "/sample", headers)[0] == status
    assert get(daemon.lab, "/metrics", headers)[0] == 200


def test_it_is_read_only_and_has_no_rooms(daemon: Daemon) -> None:
    client = HttpClient(daemon.lab, ADMIN_PORT)
    assert client.ask("POST", "/metrics", b"x").status == 405
    client.close()
    assert get(daemon.lab, "/rooms/lobby/messages")[0] == 404


def test_it_answers_at_the_limit_on_connections_and_has_its_own(
        start_daemon: Callable[..., Daemon], loopback: Lab) -> None:
    start_daemon(options={"limits.connections": 2})
    with RespClient.connect(loopback), RespClient.connect(loopback), ExitStack() as stack:
        assert b"-ERR" in read_to_end(loopback.client.connect((loopback.ipv4, RESP_PORT)))
        for _ in range(64):
            client = HttpClient(loopback, ADMIN_PORT)
            stack.callback(client.close)
            assert b"\nyodel_connections 2\n" in client.ask("GET", "/metrics").read()
        assert b" 503 " in read_to_end(loopback.client.connect((loopback.ipv4, ADMIN_PORT)))


def test_it_answers_when_clients_have_used_up_the_descriptors(
        start_daemon: Callable[..., Daemon], loopback: Lab) -> None:
    daemon = start_daemon(wrapper=["prlimit", "-n128"])
    with ExitStack() as stack:
        for _ in range(128):
            stack.enter_context(loopback.client.connect((loopback.ipv4, RESP_PORT)))
        wait_until(lambda: daemon.stats()["refused_descriptors"], "a refusal")
        assert scrape(loopback)['yodel_refusals_total{reason="descriptors"}'] > 0


def test_a_drain_fails_health_and_leaves_the_metrics(start_daemon: Callable[..., Daemon],
                                                     loopback: Lab) -> None:
    daemon = start_daemon()
    assert scrape(loopback)["yodel_draining"] == 0
    daemon.ctl("drain")
    assert get(loopback, "/healthz")[0] == 503
    assert scrape(loopback)["yodel_draining"] == 1


@contextmanager
def halted(daemon: Daemon, worker: int) -> Iterator[None]:
    """Stops one thread, as a debugger would."""
    thread = next(int(task.name) for task in Path(f"/proc/{daemon.pid}/task").iterdir()
                  if (task / "comm").read_text() == f"yodel-worker{worker}\n")
    ptrace = ctypes.CDLL(None).ptrace
    if ptrace(PTRACE_SEIZE, thread, None, None):
        pytest.skip("this host does not allow ptrace")
    try:
        ptrace(PTRACE_INTERRUPT, thread, None, None)
        os.waitpid(thread, WAIT_FOR_THREADS)
        yield
    finally:
        ptrace(PTRACE_DETACH, thread, None, None)


@pytest.mark.threads
def test_health_fails_while_a_worker_is_stuck(start_daemon: Callable[..., Daemon],
                                              loopback: Lab) -> None:
    daemon = start_daemon(workers=2)
    client = HttpClient(loopback, ADMIN_PORT)

    def ask(path: str) -> tuple[int, bytes]:
        response = client.ask("GET", path)
        return response.status, response.read()

    assert ask("/healthz") == (200, b"ok")
    other = [worker["http_requests"] for worker in daemon.worker_stats()].index(0)
    with halted(daemon, other):
        wait_until(lambda: ask("/healthz") == (503, b"worker %d is stuck\n" % other), "a 503", 30)
        assert b'yodel_worker_stuck{worker="%d"} 1\n' % other in ask("/metrics")[1]
    wait_until(lambda: ask("/healthz")[0] == 200, "its recovery")
    client.close()


@in_modes("xdp", "dpdk")
def test_a_bypass_shows_in_the_metrics(mode: str) -> None:
    with veth_lab() as lab, Daemon(lab) as daemon:
        daemon.switch(mode)
        assert scrape(lab)[f'yodel_mode_info{{mode="{mode}"}}'] == 1
        with daemon.proving_mode():
            flows = echo_flows(lab, 4)
            echo_round(flows, window=8)
        arrivals = daemon.stats()["datagrams_in"]
        wait_until(lambda: scrape(lab)["yodel_xdp_steered_total"] == arrivals, "XDP's count")
        assert scrape(lab)['yodel_worker_bypass_receive_frames{worker="0"}'] == 0


@pytest.mark.slow
def test_prometheus_scrapes_it_under_traffic(start_daemon: Callable[..., Daemon], loopback: Lab,
                                             tmp_path: Path) -> None:
    def api(path: str) -> Any:
        status, body = get(loopback, f"/api/v1/{path}", port=PROMETHEUS_PORT)
        return json.loads(body)["data"] if status == 200 else {}

    def query(expression: str) -> list[float]:
        found = api(f"query?query={quote(expression)}").get("result", [])
        return [float(series["value"][1]) for series in found]

    def chat_until_it_has_a_rate() -> list[float]:
        chat(loopback, b"lobby", 50)
        rounds.append(50)
        return [p99 for p99 in query(
            "histogram_quantile(0.99, rate(yodel_delivery_seconds_bucket[1m]))") if p99 > 0]

    start_daemon(workers=2)
    example = (PROMETHEUS / "prometheus.yml").read_text()
    (tmp_path / "prometheus.yml").write_text(example.replace("15s", "1s"))
    (tmp_path / "alerts.yml").symlink_to(PROMETHEUS / "alerts.yml")
    loopback.server.spawn("prometheus", f"--config.file={tmp_path}/prometheus.yml",
                          f"--storage.tsdb.path={tmp_path}/data",
                          f"--web.listen-address=127.0.0.1:{PROMETHEUS_PORT}")
    wait_until(lambda: not loopback.client.socket(socket.AF_INET).connect_ex(
        (loopback.ipv4, PROMETHEUS_PORT)), "Prometheus to start", 60)
    rounds: list[int] = []
    wait_until(chat_until_it_has_a_rate, "two scrapes", 60)
    wait_until(lambda: query("yodel_delivery_seconds_count") == [sum(rounds)], "the last scrape")
    assert query("yodel_messages_published_total") == [sum(rounds)]
    assert query('up{job="yodel"}') == [1]
    assert query("count(rate(yodel_worker_busy_seconds_total[1m]))") == [2]
    assert [group["name"] for group in api("rules")["groups"]] == ["yodel"]
