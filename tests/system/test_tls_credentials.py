"""Certificates: checking them, replacing them, asking clients for them, and resuming without."""

import shutil
import ssl
import subprocess
from pathlib import Path

import pytest

from harness import Lab, program, read_to_end, wait_until
from harness.browser import Browser, Tab
from harness.certificates import Authority, Identity
from sockets_support import Start
from tls_support import HTTP, TLS_1_2, TLS_1_3, Server, assert_echoes, serving


@pytest.fixture
def authority(tmp_path: Path) -> Authority:
    return Authority(tmp_path)


def complaint(*options: str) -> str:
    done = subprocess.run([program("yodeld"), "--check", *(f"-o{option}" for option in options)],
                          capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 2, done
    return done.stderr


def test_check_names_what_is_wrong_with_a_file(authority: Authority, tmp_path: Path) -> None:
    good, other = authority.issue(), authority.issue("other")
    weak = authority.issue("weak", key=["rsa:1024"])
    encrypted, cut, weak_chain = tmp_path / "encrypted", tmp_path / "cut", tmp_path / "chain"
    subprocess.run(["openssl", "pkey", "-in", good.key, "-aes128", "-passout", "pass:words",
                    "-out", encrypted], check=True)
    cut.write_text(good.cert.read_text() + other.cert.read_text()[:300])
    weak_chain.write_text(good.cert.read_text() + weak.cert.read_text())
    for cert, key, cause in (
        (good.cert, other.key, f"tls.key: {other.key} does not match"),
        (weak.cert, weak.key, "too weak, as RSA with 1024 bits"),
        (weak_chain, good.key, "tls.cert: OpenSSL refuses it: ca key too small"),
        (good.cert, encrypted, f"tls.key: {encrypted} is encrypted"),
        (good.cert, tmp_path / "absent", "absent: No such file or directory"),
        (tmp_path, good.key, "is not a regular file"),
        (cut, good.key, "certificate 2 is damaged"),
        (good.key, good.cert, "holds no certificate"),
        (good.cert, good.cert, "holds no whole private key"),
        (good.cert, "", "tls.cert and tls.key go together"),
    ):
        assert cause in complaint(f"tls.cert={cert}", f"tls.key={key}")
    assert "set tls.cert and tls.key" in complaint("listen.echo=tls://127.0.0.1:9400")
    assert "set tls.client_ca" in complaint("tls.client_certs=required")


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_pem_is_read_as_people_save_it(authority: Authority, tmp_path: Path, end: str) -> None:
    def pasted(path: Path) -> str:
        return "\ufeff" + end.join(f"  {line} " for line in path.read_text().splitlines())

    good, weak = authority.issue(), authority.issue("weak", key=["rsa:1024"])
    both = tmp_path / "both"
    options = [f"tls.cert={both}", f"tls.key={both}"]
    both.write_text(pasted(good.cert) + end + pasted(good.key))
    subprocess.run([program("yodeld"), "--check", *(f"-o{each}" for each in options)], check=True)
    subprocess.run([program("yodelctl"), "token", "issue", "ann", "--key-file", both], check=True)
    # The complaint proves that the indented certificate was not passed over.
    both.write_text(good.cert.read_text() + pasted(weak.cert) + end + good.key.read_text())
    assert "ca key too small" in complaint(*options)
    both.write_text(good.cert.read_text(), "utf-16")
    assert "UTF-16" in complaint(*options)


def served_name(server: Server) -> str:
    with server.connect() as client:
        assert_echoes(client)
        return str(client.tls.getpeercert()["subject"][0][0][1])  # type: ignore[index]


def first_session(server: Server, context: ssl.SSLContext) -> ssl.SSLSession | None:
    with server.connect(context=context) as client:
        assert_echoes(client)
        return client.tls.session


def install(identity: Identity, over: Identity) -> None:
    shutil.copy(identity.cert, over.cert)
    shutil.copy(identity.key, over.key)


@pytest.mark.threads
def test_reload_changes_the_certificate_and_drops_nobody(start_daemon: Start,
                                                         authority: Authority) -> None:
    served, renewed = authority.issue("old"), authority.issue("new", key=["rsa:2048"])
    server = Server(start_daemon(workers=2, options=serving(served)), authority)
    established = [server.connect() for _ in range(8)]
    under_way = [server.dial().shake_hands(flush=False) for _ in range(8)]
    assert server.daemon.ask("reload")["applied"] == []

    shutil.copy(renewed.cert, served.cert)
    refusal = server.daemon.ctl("reload", check=False)
    assert refusal.returncode and "does not match" in refusal.stderr
    assert served_name(server) == "old"

    install(renewed, over=served)
    assert server.daemon.ask("reload")["applied"] == ["tls.cert", "tls.key"]
    assert {served_name(server) for _ in range(16)} == {"new"}
    for client in (*established, *under_way):
        with client:
            assert_echoes(client)


@pytest.mark.threads
@pytest.mark.parametrize("version", [TLS_1_2, TLS_1_3], ids=["1.2", "1.3"])
def test_a_session_resumes_on_every_worker_and_after_a_reload(
        start_daemon: Start, authority: Authority, version: ssl.TLSVersion) -> None:
    served, context = authority.issue(), authority.client_context(version=version)
    server = Server(start_daemon(workers=2, options=serving(served)), authority)
    session = first_session(server, context)
    install(authority.issue("new"), over=served)
    server.daemon.ctl("reload")
    for _ in range(32):
        with server.connect(context=context, session=session) as client:
            assert_echoes(client)
            assert client.tls.session_reused
            session = client.tls.session
            client.shutdown(0)
    assert all(worker["tls_resumptions"] for worker in server.daemon.worker_stats())


def is_admitted(server: Server, context: ssl.SSLContext,
                session: ssl.SSLSession | None = None) -> bool:
    with server.dial(context=context, session=session) as client:
        try:
            assert_echoes(client.shake_hands())
        except ssl.SSLError as error:
            assert "ALERT" in str(error)
            return False
    return True


@pytest.mark.parametrize("rule", ["required", "optional"])
def test_client_certificates(start_daemon: Start, authority: Authority, rule: str) -> None:
    staff, others = (Authority(authority.folder, name) for name in ("staff", "others"))
    ann, stranger = staff.issue("ann"), others.issue("stranger")
    options = serving(authority.issue(), tls__client_ca=str(staff.root), tls__client_certs=rule)
    server = Server(start_daemon(options=options), authority)
    for version in (TLS_1_2, TLS_1_3):
        assert is_admitted(server, authority.client_context(ann, version))
        assert not is_admitted(server, authority.client_context(stranger, version))
        assert is_admitted(server, authority.client_context(None, version)) == (rule == "optional")
    assert server.counted("tls_client_cert_failures") == (4 if rule == "required" else 2)

    context = authority.client_context(ann)
    session = first_session(server, context)
    shutil.copy(others.root, staff.root)
    assert server.daemon.ask("reload")["applied"] == ["tls.client_ca"]
    assert not is_admitted(server, context, session)


@pytest.mark.parametrize("verifies", [False, True])
def test_resuming_does_not_prolong_trust_in_a_certificate(
        start_daemon: Start, authority: Authority, verifies: bool) -> None:
    options = serving(authority.issue(), tls__client_ca=str(authority.root) if verifies else "")
    server = Server(start_daemon(options=options), authority)
    context = authority.client_context(authority.issue("ann"), TLS_1_3)
    session = first_session(server, context)
    with server.connect(context=context, session=session) as client:
        assert_echoes(client)
        assert session and client.tls.session and client.tls.session_reused
        assert (client.tls.session.id == session.id) == verifies


def test_min_version_and_the_time_for_a_handshake(start_daemon: Start,
                                                  authority: Authority) -> None:
    options = serving(authority.issue(), tls__min_version="1.3", limits__request_time="1s")
    server = Server(start_daemon(options=options), authority)
    with server.lab.client.connect(("127.0.0.1", HTTP)) as silent:
        assert not is_admitted(server, authority.client_context(version=TLS_1_2))
        assert read_to_end(silent) == b""
    assert server.counted("tls_handshakes_unfinished") == server.counted("closed_stalled") == 1


@pytest.mark.slow
def test_chromium_chats_over_wss(loopback: Lab, start_daemon: Start, authority: Authority) -> None:
    daemon = start_daemon(options=serving(authority.issue()))
    with Browser(loopback.client) as browser, Tab(browser) as tab:
        browser.call("Security.setIgnoreCertificateErrors", ignore=True)
        tab.open(f"https://localhost:{HTTP}/")
        tab.wait_for("document.activeElement.id === 'name'")
        tab.enter("ann")
        tab.expect("#members .name", ["ann"])
        tab.click("#text")
        tab.enter("hello")
        wait_until(lambda: tab.texts(".message:not([data-outcome]) .text") == ["hello"],
                   "the message to be stored")
    stats = daemon.stats()
    assert stats["websocket_opened"] == 1 and stats["tls_not_tls"] == stats["tls_errors"] == 0
