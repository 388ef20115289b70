"""A real nginx in front of the http service, set up as the manual says."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .lab import Lab
from .manual import example_in
from .waiting import wait_until

NGINX_PORT = 8080


@contextmanager
def nginx(lab: Lab, folder: Path) -> Iterator[None]:
    temporary = "".join(f"{kind}_temp_path {folder};"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; user root; pid {folder}/pid; events {{}}
        http {{
            access_log off; {temporary}
            server {{ listen 127.0.0.1:{NGINX_PORT}; {example_in("http.md", "nginx")} }}
        }}""")
    process = lab.server.spawn("/usr/sbin/nginx", "-e", "stderr", "-c", folder / "nginx.conf")
    try:
        wait_until(lambda: not lab.client.socket(socket.AF_INET).connect_ex((lab.ipv4, NGINX_PORT)),
                   "nginx to start")
        yield
    finally:
        process.terminate()
        process.wait()
