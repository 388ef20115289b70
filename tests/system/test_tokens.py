"""Tokens on line chat and RESP, against a real daemon. unit/test_access.c has the breadth."""

import base64
import hmac
import json
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import jwt
import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from harness import Daemon, LineClient, program
from harness.daemon import RESP_PORT
from harness.tokens import OTHER_SECRET, SECRET, key_file, token, token_for_all

Start = Callable[..., Daemon]


def halves(key: Any) -> tuple[str, str]:
    """The private and the public one."""
    return (key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8,
                              pem.NoEncryption()).decode(),
            key.public_key().public_bytes(pem.Encoding.PEM,
                                          pem.PublicFormat.SubjectPublicKeyInfo).decode())


def run(name: str, *words: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([program(name), *words], capture_output=True, text=True, check=False)


def encode(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def malformed_tokens() -> list[str]:
    """With signatures as long as each kind of key's, so that they get as far as the library."""
    headers = [b"{}", b"[]", b'{"alg":5}', b'{"alg":"ES256"}', b'{"alg":"RS256"}', b"[" * 2500]
    return [b".".join(map(encode, (header, claims, bytes(size)))).decode()
            for header in headers for claims in (b"{}", b"[" * 2500) for size in (32, 64, 256)]


def signed_by_hand(algorithm: str, digest: str, secret: str) -> str:
    """PyJWT would refuse to take a public key for a secret."""
    text = b".".join(encode(json.dumps(part).encode())
                     for part in ({"alg": algorithm, "typ": "JWT"}, {"sub": "ann"}))
    return (text + b"." + encode(hmac.digest(secret.encode(), text, digest))).decode()


def bearer(daemon: Daemon, its_token: str, room: str = "") -> LineClient:
    client = LineClient.connect(daemon.lab)
    assert client.ask(f"/auth {its_token}").startswith("* authenticated as ")
    if room:
        client.join(room)
    return client


def test_a_key_file_keeps_strangers_out(start_daemon: Start, tmp_path: Path) -> None:
    daemon = start_daemon(options={"auth.key_file": key_file(tmp_path)})
    with LineClient.connect(daemon.lab) as ann, bearer(daemon, token_for_all("bob"), "a") as bob:
        assert "/auth TOKEN" in ann.greeting
        assert "auth.anonymous" in ann.ask("/join a")
        assert "auth.key_file" in ann.ask(f"/auth {token_for_all('ann', key=OTHER_SECRET)}")
        assert "expired" in ann.ask(f"/auth {token_for_all('ann', lasts_s=-5)}")
        assert ann.ask(f"/auth {token('ann', join=['a'], publish=['a'])}").endswith(" as ann")
        assert "join list" in ann.ask("/join b")
        ann.join("a")
        ann.send("hello")
        assert bob.read_message() == "[a] ann: hello"
    assert daemon.stats()["refused_token"] == 2


def test_each_key_has_one_algorithm(start_daemon: Start, tmp_path: Path) -> None:
    pairs = {"RS256": halves(rsa.generate_private_key(65537, 2048)),
             "ES256": halves(ec.generate_private_key(ec.SECP256R1())),
             "ES384": halves(ec.generate_private_key(ec.SECP384R1())),
             "ES512": halves(ec.generate_private_key(ec.SECP521R1()))}
    as_saved = "\ufeff# the issuers' keys, as a comment that is long\n\n"
    as_saved += "".join(public for _, public in pairs.values())
    (tmp_path / "public").write_bytes(as_saved.replace("\n", "\r\n").encode())
    files = f"{tmp_path / 'public'} {key_file(tmp_path, SECRET + chr(13))}"
    daemon = start_daemon(options={"auth.key_file": files})

    bearer(daemon, token("ann")).close()
    wrong = [token("ann", key="", algorithm="none"), token("ann", algorithm="HS512"),
             token("ann", key=pairs["RS256"][0], algorithm="RS512"),
             signed_by_hand("none", "sha256", SECRET), signed_by_hand("RS256", "sha256", SECRET),
             token("ann", key=as_saved.splitlines()[0][1:]), *malformed_tokens()]
    for algorithm, (private, public) in pairs.items():
        bearer(daemon, token("ann", key=private, algorithm=algorithm)).close()
        (tmp_path / "private").write_text(private)
        issued = run("yodelctl", "token", "issue", "ann", "--key-file", tmp_path / "private")
        assert jwt.decode(issued.stdout.strip(), public, [algorithm]) == {"sub": "ann"}
        wrong += [signed_by_hand(f"HS{bits}", f"sha{bits}", public) for bits in (256, 384, 512)]
    with LineClient.connect(daemon.lab) as client:
        for its_token in wrong:
            assert client.ask(f"/auth {its_token}").startswith("! "), its_token
    assert daemon.stats()["refused_token"] == len(wrong)


def test_check_names_what_is_wrong_with_a_key_file(tmp_path: Path) -> None:
    private, public = halves(ec.generate_private_key(ec.SECP256R1()))
    for text, cause in [
        (f"{SECRET}\nhunter2", "line 2: the secret is weak"), ("# none", "holds no key"),
        ("\x01" + SECRET, "a line of text"), (private, "openssl pkey -pubout"),
        (public[:80], "not a whole PEM"), ("".join(public.splitlines()[1:-1]), "is no secret"),
        (halves(rsa.generate_private_key(65537, 1024))[1], "1024 bits is weak"),
        (halves(ed25519.Ed25519PrivateKey.generate())[1], "P-256"),
        (f"{SECRET}\n" * 9, "more than 8 keys"), (SECRET * 100, "at most 2048 bytes"),
        (SECRET * 1000, "larger than 32K"),
    ]:
        result = run("yodeld", "--check", "-o", f"auth.key_file={key_file(tmp_path, text)}")
        assert result.returncode == 2 and cause in result.stderr, result.stderr
        assert SECRET not in result.stderr and "hunter2" not in result.stderr
    for path, cause in [(tmp_path / "absent", "No such file"), (tmp_path, "Is a directory")]:
        assert cause in run("yodeld", "--check", "-o", f"auth.key_file={path}").stderr


def test_an_issued_token_serves_redis_cli_until_it_expires(start_daemon: Start,
                                                           tmp_path: Path) -> None:
    keys = key_file(tmp_path, SECRET, OTHER_SECRET)
    daemon = start_daemon(options={"auth.key_file": keys})

    def issue(lifetime: str) -> str:
        return run("yodelctl", "token", "issue", "ann", "--key-file", keys, "--join", "a",
                   "--join=b", "--publish", "a", "--for", lifetime).stdout.strip()

    def redis_cli(*words: str) -> str:
        return daemon.lab.client.run("redis-cli", "-p", str(RESP_PORT), *words, check=False).stdout

    lasting = issue("1h")
    assert jwt.decode(lasting, SECRET, ["HS256"])["join"] == ["a", "b"]
    assert redis_cli("publish", "a", "x").startswith("NOAUTH")
    assert redis_cli("--pass", lasting, "publish", "a", "x") == "0\n"
    assert redis_cli("-3", "--user", "x", "--pass", lasting, "set", "b", "x").startswith("NOPERM")
    assert "proto 3" in redis_cli("hello", "3", "auth", "default", lasting)
    assert redis_cli("auth", lasting + "x").startswith("WRONGPASS")
    with bearer(daemon, lasting, "b") as ann:
        ann.send(f"/auth {issue('3s')}")
        assert ann.read_message() == "! closing: the token has expired; try again with a new one"


@pytest.mark.parametrize("words, cause", [
    ([], "the use is"), (["a b"], "sub is"), (["ann", "--for", "7"], "--for takes a time"),
    (["ann", "--join", ""], "lists of globs"), (["ann", "--join"], "needs a value"),
    (["ann", *["--join", "x" * 250] * 28], "8192 bytes"),
])
def test_wrong_calls_of_token_issue(tmp_path: Path, words: list[str], cause: str) -> None:
    result = run("yodelctl", "token", "issue", "--key-file", key_file(tmp_path), *words)
    assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr


def test_keys_rotate_on_reload(start_daemon: Start, tmp_path: Path) -> None:
    daemon = start_daemon(workers=2, options={"auth.key_file": key_file(tmp_path),
                                              "log.level": "debug"})
    old, new = token_for_all("ann"), token_for_all("ann", key=OTHER_SECRET)
    with bearer(daemon, old) as stale, bearer(daemon, old) as fresh:
        assert daemon.ask("reload")["applied"] == []
        key_file(tmp_path, "hunter2")
        assert "weak" in daemon.ctl("reload", check=False).stderr
        bearer(daemon, old).close()
        key_file(tmp_path, OTHER_SECRET, SECRET)
        assert daemon.ask("reload")["applied"] == ["auth.key_file"]
        assert fresh.ask(f"/auth {new}") == "* authenticated as ann"
        stale.join("a")
        key_file(tmp_path, OTHER_SECRET)
        daemon.ctl("reload")
        assert "key was withdrawn; try again" in stale.read_line()
        assert "auth.key_file" in fresh.ask(f"/auth {old}")
        fresh.join("b")
    told = daemon.log() + json.dumps(daemon.status())
    assert not any(secret in told for secret in (SECRET, OTHER_SECRET, "hunter2", old, new))


def test_a_reload_cannot_turn_tokens_off(start_daemon: Start, tmp_path: Path) -> None:
    config = tmp_path / "yodel.ini"
    config.write_text(f"[auth]\nkey_file = {key_file(tmp_path)}\n")
    daemon = start_daemon(arguments=["-c", config])
    config.write_text("")
    assert "needs a restart" in daemon.ctl("reload", check=False).stderr
    bearer(daemon, token("ann")).close()


def test_a_ban_ends_and_refuses_a_name_on_every_worker(start_daemon: Start, tmp_path: Path) -> None:
    daemon = start_daemon(workers=2, options={"auth.key_file": key_file(tmp_path),
                                              "auth.anonymous": "local"})
    with ExitStack() as stack:
        anns = [stack.enter_context(bearer(daemon, token("ann"))) for _ in range(32)]
        assert all(worker["tokens_accepted"] for worker in daemon.worker_stats())
        anns.append(stack.enter_context(LineClient.connect(daemon.lab, nick="ann")))
        other = stack.enter_context(LineClient.connect(daemon.lab, nick="anne"))
        assert daemon.ctl("ban", "ann", "--for", "10m").stdout == "ann is banned for 10m\n"
        for ann in anns:
            assert ann.read_line() == "! closing: this name is banned; do not try again"
        assert daemon.ask("ban", "al")["bans"][0] == {"name": "al", "seconds_left": None}
        daemon.ctl("reload")
        assert other.ask(f"/auth {token('ann')}") == "! that name is banned"
        assert daemon.ctl("unban", "ann").stdout == daemon.ctl("ban").stdout == "al is banned\n"
        assert other.ask(f"/auth {token('ann')}") == "* authenticated as ann"
    assert daemon.ctl("unban", "ann", check=False).returncode == 1
    assert daemon.ctl("ban", "--for", "1h", check=False).returncode == 2
