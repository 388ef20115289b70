"""First inputs for the targets that read text, and the words that a mutation may put in."""

import json
import struct

# A stream's first byte: reads of up to eight bytes, and the same from a slow client.
CUTTINGS = (b"\x03", b"\x83")
POSITION = "00000000000003e8-0"


def streams(*texts: str | bytes) -> list[bytes]:
    return [cutting + (text.encode() if isinstance(text, str) else text)
            for text in texts for cutting in CUTTINGS]


def resp(commands: str) -> str:
    return "".join(
        f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)
        for words in map(str.split, commands.split(";")))


def http(line: str, *headers: str, body: str = "") -> str:
    length = [f"Content-Length: {len(body)}"] if body else []
    return "\r\n".join([f"{line} HTTP/1.1", "Host: localhost", *headers, *length, "", body])


def frame(first: int, payload: bytes, mask: bytes = bytes(4)) -> bytes:
    size = len(payload)
    length = bytes([0x80 | size]) if size < 126 else struct.pack(">BH", 0xfe, size)
    return bytes([first]) + length + mask + bytes(b ^ mask[i % 4] for i, b in enumerate(payload))


def requests(*objects: tuple[str, dict[str, object]]) -> str:
    return "\n".join(json.dumps({"type": kind, "id": 1, **fields}) for kind, fields in objects)


def call(method: str, params: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


def proxy_v2(command: int, family: int, addresses: bytes) -> bytes:
    head = struct.pack(">BBH", 0x20 | command, family, len(addresses))
    return b"\r\n\r\n\0\r\nQUIT\n" + head + addresses + b"hi"


FRAMES = [
    frame(0x81, "hé".encode(), b"mask") + frame(0x89, b"ping") + frame(0x88, b"\x03\xe8bye"),
    frame(0x01, b'{"type":') + frame(0x8a, b"") + frame(0x80, b'"ping"}') + frame(0x82, bytes(130)),
]

SEEDS = {
    "line": streams(
        "/nick ann\r\n/join r\r\nhé\n/who\n/history 2\n/rooms\n/leave r\n/quit\n",
        "/help\n/join s\n//a\tb\x1b\n/join r\n/who s\n/auth a.b.c\n/leave\n" + "x" * 1020),
    "resp": streams(
        resp("HELLO 3 SETNAME ann;SUBSCRIBE r s;PSUBSCRIBE [q-s]*;PUBLISH r hi;UNSUBSCRIBE;RESET"),
        resp("SET r v EX 1;GET r;DEL r s;PUBSUB CHANNELS *;PUBSUB NUMSUB r;PUBSUB NUMPAT;QUIT"),
        resp("SSUBSCRIBE c;PING a;SUNSUBSCRIBE c;SPUBLISH c hi;PUBSUB SHARDNUMSUB c;AUTH a b"),
        "ECHO \"a\\x41\\n\" 'b'\r\nCLIENT SETNAME a\nCLIENT GETNAME\nCLIENT ID\nSELECT 0\n",
        resp("ECHO a;CLIENT HELP;PUBSUB HELP;GET;SET r v PX 5;PUBSUB SHARDCHANNELS;PUNSUBSCRIBE"),
        "INFO server\nCONFIG GET *\nCOMMAND INFO get\nCOMMAND DOCS set\nCOMMAND COUNT\n"),
    "http": streams(
        http("GET /healthz") + http("GET /yodel.js")
        + http("HEAD /", "Accept-Encoding: gzip", 'If-None-Match: "a"'),
        http("POST /rooms/r?name=a%20b", body="hi") + http("GET /rooms/r/members")
        + http(f"GET /rooms/r/messages?after={POSITION}&limit=2"),
        http("PUT /rooms/r/last?ttl=1s", "Expect: 100-continue", body="v")
        + http("GET /rooms/r/last") + http("DELETE /rooms/r/last", "Connection: close"),
        http("POST /echo", "Transfer-Encoding: chunked") + "2;a=b\r\nhi\r\n0\r\nA: b\r\n\r\n",
        http("GET /rooms/r?delivery=latest", f"Last-Event-ID: {POSITION}"),
        http("OPTIONS /rooms/r", "Origin: https://a.example")
        + http("POST /rooms/r", "Origin: http://localhost", "Authorization: Bearer a.b.c",
               "X-Forwarded-For: 192.0.2.2, [::1]:2", body="hi"),
        http("GET /ws") + http("PATCH /echo") + http("GET http://localhost/rooms/%/last")
        + http("POST /rooms/r", "Origin: http://b.example", "Transfer-Encoding: gzip, chunked"),
        http("GET /rooms/r?after=last&binary=1", "Upgrade: websocket", "Connection: Upgrade",
             "Sec-WebSocket-Version: 13", "Sec-WebSocket-Protocol: a, b",
             f"Sec-WebSocket-Key: {'A' * 22}==").encode() + FRAMES[0]),
    "scanners": [
        b"PROXY TCP4 192.0.2.2 192.0.2.1 40000 9000\r\n", proxy_v2(1, 0x21, bytes(range(36))),
        resp("SET r v").encode(), b"ECHO \"a\\x41\\n\" 'b'\r\n", *FRAMES,
        requests(("publish", {"room": "r", "text": "hé\n\U0001f600", "last": True})).encode(),
        requests(("publish", {"room_base64": "cg==", "base64": "AP8=", "own": [1.5]})).encode()],
    "static": [
        b"/a%20b/c.css\n*\nSun, 06 Nov 2044 08:49:37 GMT\nW/\"a\", \"b\"\n\n\nbytes=5-9",
        b"/.well-known/\n\n\n\nSunday, 06-Nov-94 08:49:37 GMT\n\"6553f100-0-3e8\"\nbytes=-5",
        b"/a/%2e%2e/b\n\n\n\n\nTue Nov 14 22:13:20 2023\nbytes=999-"],
    "token": [
        b'{"sub":"ann","join":["r","[a-c]*"],"publish":["?"],"nbf":1,"exp":1700000005.5}\n'
        b"/join r\nhi\n/join b1\nhi\n/who s\n/nick bob\n",
        b"e30.e30." + b"A" * 43 + b"\n/join r\n"],
    "admin": streams(*(http(f"GET /{path}") for path in ("", "healthz", "metrics", "sample"))),
    "websocket": [bytes([path]) + seed for path in range(3) for seed in streams(*FRAMES)],
    "websocket-json": streams(
        requests(("name", {"name": "ann"}), ("join", {"room": "r", "history": 2, "presence": True}),
                 ("publish", {"room": "r", "text": "hé\n"}), ("members", {"room": "r"}),
                 ("leave", {"room": "r"})),
        requests(("publish", {"room": "s", "base64": "AP8=", "last": True, "lifetime_ms": 9}),
                 ("get", {"room": "s"}), ("clear", {"room": "s"}), ("ping", {})),
        requests(("join", {"pattern": "*", "own": False, "delivery": "latest"}),
                 ("join", {"room": "r", "after": POSITION}), ("auth", {"token": "a.b.c"})),
        requests(("join", {"room": "r", "presence": True, "after": "0000000000000001-5"}))),
    "proxy": streams(
        "PROXY TCP4 192.0.2.2 192.0.2.1 40000 9000\r\nhi", "PROXY UNKNOWN\r\nhi",
        "PROXY TCP6 2001:db8::2 ::1 1 65535\r\nhi", proxy_v2(0, 0, b""),
        proxy_v2(1, 0x11, bytes(range(12)) + b"\x04\0\x01a"), proxy_v2(1, 0x21, bytes(range(36)))),
    "control": [
        call("status", {}), call("mode", ["XDP"]), call("stats", {"workers": True}),
        call("publish", ["a\\x00", "hi"]), call("filter", ["deny", ["192.0.2.0/24"]]),
        call("ban", {"name": "eve", "for": "24h"}), call("sessions", {"room": "r"}),
        call("doctor", []), b'{"jsonrpc":"2.0","method":"reload"}'],
    "config": [
        b"\xef\xbb\xbf[Server]\r\nworkers = 2 ; two\r\ncpus = 0-1,0\r\nspin = 50us\r\n"
        b"fallback = no",
        b"[listen]\necho = tcp://[::1]:1?proxy=yes&anonymous=all udp://0.0.0.0:2\n",
        b"listen.chat=unix:/a?mode=0660 unix:@a", b"listen.http=tls://127.0.0.1:3 dtls://[::]:4",
        b"[server]\nmode = 'uring' # quoted\ncontrol = \"@a b\"\n", b"server.mode=xpd",
        b"[limits]\nmessage = 1.5M\nbacklog = 8 MiB\n[room a.*]\ndelivery = latest\nhistory = 5\n",
        b"[http]\norigins = https://a.example:8 *\ntrusted_proxies = 10.0.0.0/8\n"
        b"[filter]\ndeny = 192.0.2.0/24, 2001:db8::/32\nallow = ::1\nrate = 5\n",
        b"[cluster]\nnats = nats://a:b@127.0.0.1:4222\nrooms = a.* b\nstream = s\nname = n\n",
        b"[dpdk]\ndevice = 0000:00:01.0\naddress = 192.0.2.1/24\neal = -a b\nmtu = 1500\n"
        b"[listen]\necho = udp://192.0.2.1:1\n",
        b"bypass.interface=eth0", b"log.level=debug",
        b"s" * 32 + b"\r\n-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n"],
    "values": [b"1200", b"1.5 GiB", b"200us", b"a\\x00\\n\\\\ ", b"192.0.2.0/24, 2001:db8::/32",
               b"nats://a:b@host secret=c", b"::ffff:192.0.2.1/120", "é\u202e".encode()],
}

# Besides the words of a target's own seeds.
WORDS = ["\r\n", "18446744073709551615", "9223372036854775807", "4294967296", "65536", "-1", "1e9",
         "null", "\\u0000", "\\ud800", "%00", "%2F", "..", "\u2028", "\U0001f600"]
