"""Certificates made on the spot with the openssl command."""

import ipaddress
import ssl
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

P256 = ("ec", "-pkeyopt", "ec_paramgen_curve:P-256")
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Identity:
    """`cert` holds its own certificate and then any intermediates."""

    cert: Path
    key: Path

    def options(self) -> dict[str, str]:
        """For a Daemon that serves with it."""
        return {"tls.cert": str(self.cert), "tls.key": str(self.key)}


def _alternative_name(name: str) -> str:
    try:
        return f"IP:{ipaddress.ip_address(name)}"
    except ValueError:
        return f"DNS:{name}"


class Authority:
    """A root, or with `parent` an intermediate, whose files are in `folder`.

    A client trusts `root`. Those that it issues can serve and can be clients.
    """

    def __init__(self, folder: Path, name: str = "root", parent: "Authority | None" = None) -> None:
        self.folder = folder
        self.identity = self._make(name, parent, P256, ["basicConstraints=critical,CA:TRUE",
                                                        "keyUsage=keyCertSign"])
        self.root: Path = parent.root if parent else self.identity.cert

    def issue(self, name: str = "server", hosts: Sequence[str] = LOOPBACK_NAMES,
              key: Sequence[str] = P256) -> Identity:
        """`key` is what follows -newkey, such as ["rsa:2048"]."""
        names = ",".join(map(_alternative_name, hosts))
        return self._make(name, self, key, ["basicConstraints=CA:FALSE", f"subjectAltName={names}"])

    def client_context(self, identity: Identity | None = None,
                       version: ssl.TLSVersion | None = None) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.root)
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        if identity:
            context.load_cert_chain(identity.cert, identity.key)
        if version:
            context.minimum_version = context.maximum_version = version
        return context

    def _make(self, name: str, issuer: "Authority | None", key: Sequence[str],
              extensions: list[str]) -> Identity:
        made = Identity(self.folder / f"{name}.crt", self.folder / f"{name}.key")
        command: list[str | Path] = [
            "openssl", "req", "-x509", "-config", "/dev/null", "-days", "30", "-noenc",
            "-subj", f"/CN={name}", "-newkey", *key, "-keyout", made.key, "-out", made.cert]
        for extension in extensions:
            command += ["-addext", extension]
        if issuer:
            command += ["-CA", issuer.identity.cert, "-CAkey", issuer.identity.key]
        subprocess.run(command, check=True, capture_output=True)
        if issuer and issuer.identity.cert != issuer.root:
            made.cert.write_text(made.cert.read_text() + issuer.identity.cert.read_text())
        return made
