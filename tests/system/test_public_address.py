"""The manual's configuration for a public address, as a client elsewhere finds it."""

import secrets
import shutil

import pytest

from harness import Daemon, Lab
from harness.build import program
from harness.certificates import Authority
from harness.confinement import USER, assert_confined, public_copy
from harness.manual import example_in

pytestmark = pytest.mark.root

LEFT_TO_THE_FILE = dict.fromkeys(("listen.echo", "listen.chat", "listen.resp", "listen.http",
                                  "listen.admin", "auth.anonymous", "bypass.interface"))


def test_only_a_token_over_tls_gets_in(veth: Lab) -> None:
    with public_copy(veth.server) as folder:
        authority, keys, file = Authority(folder), folder / "token-keys", folder / "yodel.ini"
        identity = authority.issue(hosts=[veth.ipv4])
        keys.write_text(secrets.token_hex(32))
        file.write_text(example_in("security.md", "ini").replace("/etc/yodel", str(folder))
                        .replace("user = yodel", f"user = {USER.pw_name}"))
        for path in (identity.cert, identity.key, keys, file):
            shutil.chown(path, group=USER.pw_gid)
            path.chmod(0o640)
        token = veth.server.run(program("yodelctl"), "token", "issue", "ann", "--key-file", keys,
                                "--publish", "lobby").stdout.strip()

        def publish(room: str, *more: str) -> str:
            return veth.client.run("curl", "--silent", "--noproxy", "*", "--cacert", authority.root,
                                   "--output", "/dev/null", "--write-out", "%{http_code}", "--data",
                                   "hello", *more, f"https://{veth.ipv4}/rooms/{room}").stdout

        with Daemon(veth, options=LEFT_TO_THE_FILE, arguments=["-c", file]) as daemon:
            daemon.ctl("reload")
            assert publish("lobby") == "401"
            assert publish("other", "--oauth2-bearer", token) == "403"
            assert publish("lobby", "--oauth2-bearer", token) == "200"
            assert_confined(daemon, [])
            assert "warning" not in daemon.log()
