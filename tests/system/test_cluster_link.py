"""The link to NATS, as an operator meets it: its streams, its logins, and what is shown of it."""

import re
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import cycle
from pathlib import Path
from typing import Any

import pytest

from harness import Daemon, Lab, wait_until
from harness.build import program
from harness.certificates import Authority
from harness.cluster import Cluster, cut_off, let_back, link_state, wait_for_link
from harness.daemon import ADMIN_PORT, Options
from harness.http_client import Events, HttpClient
from harness.nats import NatsServer
from harness.resp_client import RespClient
from nats_accounts import ACCOUNT, USER, Nkey, server_config, write_credentials
from upgrade_support import REASON, install, install_ill_fated, publish, refusal

Start = Callable[..., Daemon]
URL = "nats://127.0.0.1:4222"
SECRET = "hush-hush"


def failure(lab: Lab, options: Options) -> str:
    result = Daemon(lab, options={"cluster.nats": URL, **options}).run_to_failure()
    assert result.returncode == 1, result.stderr
    return result.stderr


def metrics(lab: Lab) -> str:
    with closing(HttpClient(lab, ADMIN_PORT)) as client:
        return client.ask("GET", "/metrics").read().decode()


def trouble(node: Daemon) -> str:
    return node.status()["cluster"]["trouble"] or ""


def assert_shares(node: Daemon) -> None:
    with RespClient.connect(node.lab) as member:
        member.subscribe("news")
        assert node.ask("publish", "news", "hello")["receivers"] == 1
        assert member.read_message() == b"hello"
    assert node.stats()["cluster_records_stored"] > 0


@pytest.mark.parametrize("setting, complaint", [
    (f"nats=http://ann:{SECRET}@host", "cluster.nats: URL 1 is not like"),
    (f"nats={URL},nats://{SECRET}@host:99999", "cluster.nats: URL 2 is not like"),
    (f"nat=nats://ann:{SECRET}@host", "the nearest known is cluster.nats"),
    (f"nats={URL} nats://{SECRET}@host", "only some URLs have a login"),
    ("rooms=", "no room would be shared"),
    ("rooms=a.*, b.*", "with no commas"),
    ("stream=a.b", "cluster.stream: expected 1 to 32 letters"),
    ("name=a b", "cluster.name: expected"),
    ("retention=2s", "2s is below cluster.wait, 15s"),
    ("credentials=/dev/zero", "/dev/zero is not a regular file"),
    ("credentials=/etc/passwd", "expected a .creds file"),
    ("ca=/absent", "/absent: No such file"),
    ("key=/absent", "go together"),
])
def test_a_bad_key_is_named_and_no_secret_is(loopback: Lab, setting: str, complaint: str) -> None:
    result = loopback.server.run(program("yodeld"), "--check", "-o", f"cluster.nats={URL}",
                                 "-o", f"cluster.{setting}", check=False)
    assert result.returncode == 2
    assert complaint in result.stderr and SECRET not in result.stderr


def test_it_makes_its_streams_and_shows_the_link(nats: NatsServer, start_daemon: Start) -> None:
    node = start_daemon(workers=2, options={
        "cluster.nats": nats.url, "cluster.stream": "talk", "cluster.name": "north",
        "cluster.retention": "1h", "cluster.storage": "8M", "cluster.last_storage": "1M"})
    link = node.status()["cluster"]
    assert link | {"state": "up", "name": "north", "server": "127.0.0.1:4222", "stream": "talk",
                   "trouble": None} == link
    assert link["round_trip_ns"] > 0
    log = nats.stream("talk")["config"]
    assert (log["max_age"], log["max_bytes"], log["num_replicas"]) == (3600 * 10**9, 8 << 20, 1)
    assert nats.stream("talk-last")["config"]["max_bytes"] == 1 << 20
    assert "up, as north, on the stream talk" in node.ctl("status").stdout
    assert "has no member on this node" in node.ctl("room", "news", check=False).stderr

    assert_shares(node)
    assert nats.stream("talk")["state"]["messages"] == 1
    with RespClient.connect(node.lab) as member:
        member.subscribe("news")
        assert node.ask("room", "news")["shared"]
        assert node.ask("room", "news")["position"].startswith(log["description"][-16:])
        wanted = {"yodel_cluster_up 1", "yodel_cluster_subscriptions 1",
                  "yodel_cluster_records_stored_total 1"}
        wait_until(lambda: wanted <= set(metrics(node.lab).splitlines()), "the link's metrics")


def test_a_stream_may_be_tuned_but_not_set_up_otherwise(loopback: Lab, nats: NatsServer,
                                                        start_daemon: Start) -> None:
    start_daemon(options={"cluster.nats": URL}).stop()
    made = nats.stream()["config"]

    def edit(**changes: Any) -> None:
        assert "error" not in nats.api("STREAM.UPDATE.yodel", made | changes)

    edit(discard="new", max_msgs_per_subject=5, duplicate_window=10**9)
    complaint = failure(loopback, {})
    assert 'discard is "new" and must be "old"' in complaint
    assert "max_msgs_per_subject is 5 and must be -1" in complaint
    assert "duplicate_window is 1s and must be at least cluster.wait, 15s" in complaint
    edit(description=re.sub(r"format \d+", "format 99", made["description"]))
    assert "is in format 99" in failure(loopback, {})
    nats.api("STREAM.CREATE.theirs", {"name": "theirs", "subjects": ["orders.>"]})
    assert 'subjects is ["orders.>"]' in failure(loopback, {"cluster.stream": "theirs"})
    assert "cluster.replicas" in failure(loopback, {"cluster.stream": "x", "cluster.replicas": 3})

    edit(max_bytes=1 << 20, max_age=3600 * 10**9)
    node = start_daemon(options={"cluster.nats": URL})
    assert nats.stream()["config"]["max_bytes"] == 1 << 20
    edit(discard="new")
    wait_until(lambda: "must be" in trouble(node), "the running node to notice")
    edit()
    wait_for_link(node)


def test_it_starts_without_nats_and_outlasts_a_rejection(loopback: Lab,
                                                         start_daemon: Start) -> None:
    node = start_daemon(options={"cluster.nats": f"nats://ann:{SECRET}@127.0.0.1",
                                 "cluster.rooms": "news"})
    assert link_state(node) == "down"
    assert "no server in cluster.nats can be reached" in node.log()
    assert node.ask("publish", "local", "hello")["receivers"] == 0
    assert "the link is down" in node.ctl("publish", "news", "hello", check=False).stderr
    assert "yodel_cluster_up 0" in metrics(loopback)

    with NatsServer(loopback.server, config="authorization { user: ann, password: other }") as nats:
        wait_until(lambda: "rejects this node's credentials" in trouble(node), "the rejection")
        wait_until(lambda: nats.log().count("authentication error") >= 2, "a second rejection")
        complaint = failure(loopback, {"cluster.nats": f"nats://ann:{SECRET}@127.0.0.1",
                                       **{f"listen.{name}": "" for name in
                                          ("echo", "chat", "resp", "http", "admin")}})
        assert "rejects this node's credentials" in complaint
        nats.stop()
        nats.config = f"authorization {{ user: ann, password: {SECRET} }}"
        nats.start()
        wait_for_link(node)
        assert_shares(node)
        assert node.ask("config")["cluster"]["nats"] == "nats://<hidden>@127.0.0.1"
        shown = [node.ctl(command).stdout for command in ("status", "config")]
        assert SECRET not in "".join([*shown, complaint, node.log(), metrics(loopback)])


@pytest.mark.lengthy
def test_it_starts_while_nats_takes_connections_but_is_silent(nats: NatsServer,
                                                              start_daemon: Start) -> None:
    nats.pause()
    node = start_daemon(options={"cluster.nats": URL})
    assert link_state(node) == "down"
    nats.resume()
    wait_until(lambda: link_state(node) == "up" or "for good" in trouble(node), "an outcome")
    assert not trouble(node)
    assert_shares(node)


def test_a_small_max_payload_is_warned_of_once(nats: NatsServer, start_daemon: Start) -> None:
    node = start_daemon(options={"cluster.nats": URL})
    assert "max_payload" not in node.log()
    for connections, size in enumerate(("1MB", "512KB", "512KB"), 2):
        nats.kill()
        nats.config = f"max_payload: {size}"
        nats.start()
        wait_until(lambda: node.log().count("connected to NATS") == connections, "it to return")
    node.stop()
    assert re.findall(r"max_payload is (.*?), so", node.log()) == [
        "1M and limits.message is 1M", "512K and presence needs 600K",
        "512K and limits.message is 1M"]


@pytest.mark.parametrize("servers", [1, pytest.param(3, marks=pytest.mark.lengthy)])
def test_nodes_that_find_no_streams_together_agree_on_one_epoch(servers: int) -> None:
    with Cluster(servers) as cluster, ExitStack() as running, ThreadPoolExecutor() as pool:
        hosts = [cluster.add_host()[0] for _ in range(3)]
        nodes = [Daemon(Lab(host, host, "lo", "127.0.0.1", "::1", "127.0.0.1", "::1"),
                        options={"cluster.nats": server.url})
                 for host, server in zip(hosts, cycle(cluster.servers))]
        # Held at their first connection, they all go on at the same moment.
        for server in cluster.servers:
            server.pause()
        started = pool.map(Daemon.start, map(running.push, nodes))
        for host in hosts:
            wait_until(lambda: host.run("ss", "-Ht", "dport", "4222").stdout, "a node to dial")
        for server in cluster.servers:
            server.resume()
        wait_for_link(*started)

        members = [running.enter_context(RespClient.connect(node.lab)) for node in nodes]
        for member in members:
            member.subscribe("news")
        nodes[0].ask("publish", "news", "hello")
        assert [member.read_message() for member in members] == [b"hello"] * 3
        config = cluster.nats.stream()["config"]
        assert config["num_replicas"] == servers
        (position,) = {node.ask("room", "news")["position"] for node in nodes}
        assert position.startswith(config["description"][-16:])
        assert [node.stats()["cluster_gaps"] for node in nodes] == [0, 0, 0]


@pytest.mark.lengthy
@pytest.mark.timeout(400)
def test_a_node_leaves_a_server_that_is_cut_off_from_its_peers() -> None:
    with Cluster(servers=3) as cluster:
        node = cluster.node()
        first = node.status()["cluster"]["server"]
        server = next(server for server in cluster.servers if server.url.endswith(first))
        with RespClient.connect(node.lab) as member:
            member.subscribe("news")
            cut_off(server.host, but_for=[cluster.addresses[node.lab.server]])
            wait_until(lambda: "trying another NATS server" in node.log(), "it to leave", 100)
            wait_until(lambda: link_state(node) == "up", "the link to return", 200)
            assert node.status()["cluster"]["server"] != first
            node.ask("publish", "news", "hello")
            assert member.read_message() == b"hello"
        assert let_back(server.host)


def test_the_links_threads_are_not_pinned_and_take_no_signal(nats: NatsServer,
                                                             start_daemon: Start) -> None:
    node = start_daemon(options={"cluster.nats": nats.url})
    threads = [dict(line.split(":\t", 1) for line in status.read_text().splitlines())
               for status in Path(f"/proc/{node.pid}/task").glob("*/status")]
    control = next(thread for thread in threads if thread["Name"] == "yodeld")
    link = [thread for thread in threads if thread["Name"] in ("yodel-nats", "yodel-writer")]
    assert len(link) > 2
    for thread in link:
        assert thread["Cpus_allowed"] == control["Cpus_allowed"]
        assert int(thread["SigBlk"], 16) >> signal.SIGTERM - 1 & 1


def paste(path: Path, end: str) -> None:
    """Saves it again, as an editor might after a copy from a web page."""
    path.write_text("\ufeff" + end.join(f"  {line} " for line in path.read_text().splitlines()))


def test_a_creds_file_lets_it_in(loopback: Lab, start_daemon: Start, tmp_path: Path) -> None:
    account, user = Nkey(ACCOUNT, "ours"), Nkey(USER, "node")
    path = tmp_path / "node.creds"
    options = {"cluster.nats": URL, "cluster.credentials": str(path)}
    with NatsServer(loopback.server, config=server_config(account)) as nats:
        write_credentials(path, Nkey(ACCOUNT, "strangers"), user)
        assert "rejects this node's credentials" in failure(loopback, options)
        write_credentials(path, account, user)
        whole = path.read_text()
        for text, encoding, cause in ((whole, "utf-16", "UTF-16"),
                                      (whole[:whole.index(user.seed) + 9], "utf-8", "lacks a")):
            path.write_text(text, encoding)
            assert cause in Daemon(loopback, options=options).run_to_failure().stderr
        path.write_text(whole.replace(user.seed, user.seed[:-2]))
        assert "the seed is damaged" in failure(loopback, options)
        path.write_text(whole.replace(".", ".\n"))
        paste(path, "\r\n")
        node = start_daemon(options=options)
        assert_shares(node)

        path.unlink()
        nats.stop()
        nats.start()
        wait_until(lambda: "No such file" in trouble(node), "it to miss the file")
        path.write_text(whole)
        wait_for_link(node)


def test_tls_is_checked_both_ways(loopback: Lab, start_daemon: Start, tmp_path: Path) -> None:
    authority = Authority(tmp_path)
    server = authority.issue(hosts=["localhost"])
    client = Authority(tmp_path, "intermediate", authority).issue("node")
    options = {"cluster.nats": "tls://localhost:4222", "cluster.ca": str(authority.root),
               "cluster.cert": str(client.cert), "cluster.key": str(client.key)}
    with NatsServer(loopback.server):
        assert "NATS offers no TLS" in failure(loopback, {"cluster.nats": "tls://localhost"})
    config = (f'tls {{ cert_file: "{server.cert}", key_file: "{server.key}", '
              f'ca_file: "{authority.root}", verify: true, timeout: 30 }}')
    with NatsServer(loopback.server, config=config) as nats:
        for wrong in ({"cluster.ca": str(Authority(tmp_path, "other").root)},
                      {"cluster.nats": "tls://127.0.0.1:4222"},
                      {"cluster.cert": "", "cluster.key": ""}):
            assert "TLS with NATS failed" in failure(loopback, options | wrong), wrong
        assert "cluster.cert and cluster.key: OpenSSL says: key values mismatch" in failure(
            loopback, options | {"cluster.key": str(server.key)})
        locked = tmp_path / "locked.key"
        loopback.server.run("openssl", "pkey", "-in", client.key, "-aes128", "-passout",
                            f"pass:{SECRET}", "-out", locked)
        refused = Daemon(loopback, options=options | {"cluster.key": str(locked)}).run_to_failure()
        assert "is encrypted" in refused.stderr
        for path, end in ((authority.root, "\r"), (client.cert, "\r\n"), (client.key, "\n")):
            paste(path, end)
        assert_shares(start_daemon(options=options))
        assert all(client["tls_version"] for client in nats.monitor("/connz")["connections"])


@pytest.mark.lengthy  # a starved test could let the second that a stop waits go by
def test_a_stop_answers_the_publishes_that_are_out(nats: NatsServer, start_daemon: Start) -> None:
    node = start_daemon(options={"cluster.nats": URL})
    with RespClient.connect(node.lab) as publisher:
        nats.pause()
        publisher.send("PUBLISH", "news", "hello")
        wait_until(lambda: int(node.status()["cluster"]["queued_bytes"]), "the publish to wait")
        with RespClient.connect(node.lab) as idler:
            assert idler.ask("PING")
            node.process.terminate()
            idler.socket.recv(1)
        nats.resume()
        assert publisher.read() == 0
    node.stop()
    assert nats.stream()["state"]["messages"] == 1


def test_shared_rooms_outlast_upgrades(loopback: Lab, nats: NatsServer, tmp_path: Path) -> None:
    settings = tmp_path / "yodel.ini"
    settings.write_text(f"[cluster]\nnats = {nats.url}\nrooms = other\n")
    node = Daemon(loopback, workers=2, arguments=["-c", settings])
    node.command[0] = tmp_path / "yodeld"
    install(tmp_path)
    with node:
        publish(loopback, b"local")
        settings.write_text(f"[cluster]\nnats = {nats.url}\n")
        node.ctl("upgrade")
        assert node.ask("rooms")["rooms"] == []
        position = publish(loopback, b"first")
        for is_ill_fated in (True, False):
            with closing(Events(loopback, "/rooms/news", position)) as events:
                if is_ill_fated:
                    install_ill_fated(tmp_path, "ready", "SIGKILL")
                    refusal(node)
                else:
                    install(tmp_path)
                    node.ctl("upgrade")
                assert REASON.encode() in events.read()[1]
            earlier, position = position, publish(loopback, b"next")
            with closing(Events(loopback, "/rooms/news", earlier)) as events:
                assert events.read() == ("message", b"next")
                assert events.last_id == position
