"""What a flood from a denied source costs the clients that are allowed."""

import select
import socket
import time
from dataclasses import dataclass

from harness.traffic import repeating

from .company import AHEAD_OF_THE_FLOOD
from .generator import Generator, finish
from .model import Effort, Metric, Reading, RunFailed, Server

FLOOD_RATE = Metric("thousands denied a second")

# The flood is the client's IPv6, and what is measured is its IPv4.
DENY_THE_FLOOD = (("filter.deny", "::/0"),)

UDP_SEGMENT = 103
PAYLOAD_BYTES, BURST = 64, 64
BURSTS_AT_ONCE, PAUSE_S = 16, 0.0002


class _Flood:
    def __init__(self, server: Server, per_second: int) -> None:
        lab = server.lab
        # Or a burst could cross the veth pair as one packet.
        lab.client.run("ethtool", "--offload", lab.interface, "tx-udp-segmentation", "off")
        self.socket = lab.client.connect((lab.ipv6, server.ports["udp-echo"]), socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, PAYLOAD_BYTES)
        self.per_second, self.started, self.sent = per_second, time.monotonic(), 0

    def catch_up(self) -> int:
        owed = int((time.monotonic() - self.started) * self.per_second) - self.sent
        for _ in range(min(owed // BURST, BURSTS_AT_ONCE)):
            self.sent += self.socket.send(bytes(PAYLOAD_BYTES * BURST)) // PAYLOAD_BYTES
        return self.sent


@dataclass(frozen=True)
class BesideDeniedFlood:
    """Measures `generator` while UDP echo gets `per_second` datagrams, if they can be sent."""
    generator: Generator
    per_second: int
    in_xdp: bool

    def __call__(self, server: Server, effort: Effort) -> Reading:
        seconds, xdp_drops = effort.seconds * self.generator.length, server.lab.xdp_drops()
        flood = _Flood(server, self.per_second)
        with flood.socket:
            with repeating(flood.catch_up, PAUSE_S):
                generator = self.generator.start(server, effort, seconds, AHEAD_OF_THE_FLOOD)
                reading = finish(generator, seconds)
            rate = flood.sent / (time.monotonic() - flood.started)
            if select.select([flood.socket], [], [], 0)[0]:
                raise RunFailed("the flood was answered")
        if flood.sent and self.in_xdp != (server.lab.xdp_drops() > xdp_drops):
            raise RunFailed("the flood was not dropped where it was meant to be")
        return Reading({**reading.figures, FLOOD_RATE: rate / 1000},
                       reading.generator_was_the_limit)
