"""The handshake and the link of docs/datagram-protocol.md. A test's sequences never wrap."""

import os
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from . import datagram_wire as wire
from .datagram_wire import Packet, Reader, Type
from .waiting import PATIENCE_S

_TICK_S = 0.05
_IN_FLIGHT = 32
_DOUBLINGS_MAX = 4


@dataclass
class Closed(Exception):
    """The session is over, or was refused. `reason` is None after a RESET."""
    reason: int | None
    try_again: bool = True
    text: str = ""


def closed_by(packet: Packet) -> Closed:
    if packet.type == Type.RESET:
        return Closed(None)
    body = Reader(packet.body)
    try_again = bool(body.number(1) & 0x01)
    return Closed(body.number(2), try_again, body.text())


@dataclass
class _Unacknowledged:
    frames: bytes
    due: float = 0
    tries: int = 0


class DatagramSession:
    """Takes over a connected UDP socket. Its thread acknowledges, repairs and keeps alive.

    `deliver` gets each packet's frames, and whether they came loose, with `changed` held.
    """

    def __init__(self, udp: socket.socket, deliver: Callable[[Reader, bool], None], name: str = "",
                 datagram_size: int = 0, parity_group: int = 0, token: str = "") -> None:
        self.socket = udp
        self.changed = threading.Condition()
        self.ending: Exception | None = None
        # A test's own loss: packets from the server for which this is true never came.
        self.loses: Callable[[Packet], bool] = lambda packet: False
        self._deliver = deliver
        self._unsent: deque[bytes] = deque()
        self._flight: dict[int, _Unacknowledged] = {}
        self._held: dict[int, bytes] = {}
        self._next_out = self._acked = self._next_in = self._loose_out = self._loose_in = 0
        self._stopping = False
        udp.settimeout(_TICK_S)
        self._shake_hands(name, datagram_size, parity_group, token)
        self._ping_due = time.monotonic() + self.timeout_s / 4
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _shake_hands(self, name: str, datagram_size: int, parity_group: int, token: str) -> None:
        nonce = os.urandom(16)
        self.id = self._insist(wire.hello(nonce), nonce, Type.COOKIE).take(16)
        terms = self._insist(wire.connect(self.id, nonce, name, datagram_size, parity_group, token),
                             self.id, Type.WELCOME)
        self.datagram_size, self.parity_group = terms.number(2), terms.number(1)
        self.message_max, self.timeout_s = terms.number(4), terms.number(4) / 1000
        self.name = terms.text()

    def _insist(self, datagram: bytes, session: bytes, answer: Type) -> Reader:
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            self._send(datagram)
            while packet := self._receive():
                if packet.id == session and packet.type == answer:
                    return Reader(packet.body)
                if packet.id == session and packet.type in (Type.CLOSE, Type.RESET):
                    raise closed_by(packet)
        raise TimeoutError(f"waited {PATIENCE_S:g} s for {answer.name}")

    def send(self, frames: Iterable[bytes]) -> None:
        """Queues frames, as many to a packet as fit. An oversized one gets a packet to itself."""
        room = self.datagram_size - wire.DATA_HEAD_BYTES
        with self.changed:
            for frame in frames:
                if self._unsent and len(self._unsent[-1]) + len(frame) <= room:
                    self._unsent[-1] += frame
                else:
                    self._unsent.append(frame)
            self._transmit()

    def send_loose(self, frames: bytes) -> None:
        self._send(Packet(Type.LOOSE, self.id, self._loose_out.to_bytes(4) + frames).encode())
        self._loose_out += 1

    def move(self, udp: socket.socket) -> None:
        """Goes on by another socket, as after a change of address. The old one stays open."""
        udp.settimeout(_TICK_S)
        with self.changed:
            self.socket = udp
            self._ping_due = 0

    def vanish(self) -> None:
        """Stops without a word. The socket stays open."""
        self._stopping = True
        self._thread.join()

    def close(self) -> None:
        """Says so once, and does not wait for the answer."""
        self.vanish()
        if not self.ending:
            self._send(Packet(Type.CLOSE, self.id, bytes(5)).encode())
            self.ending = Closed(0, try_again=False)
        self.socket.close()

    def _send(self, datagram: bytes) -> None:
        with suppress(ConnectionRefusedError, TimeoutError):
            self.socket.send(datagram)

    def _receive(self) -> Packet | None:
        try:
            return Packet.from_server(self.socket.recv(1 << 16))
        except (ConnectionRefusedError, TimeoutError):
            return None

    def _run(self) -> None:
        try:
            while not self._stopping:
                packet = self._receive()
                with self.changed:
                    if packet and packet.id == self.id and not self.loses(packet):
                        self._take(packet)
                        self.changed.notify_all()
                    self._transmit()
        except Exception as error:  # for the test's own thread to raise
            with self.changed:
                self.ending = error
                self.changed.notify_all()

    def _take(self, packet: Packet) -> None:
        body = Reader(packet.body)
        if packet.type == Type.DATA:
            sequence = body.number(4)
            self._take_ack(body.number(4), 0)
            self._take_data(sequence, body.rest)
        elif packet.type in (Type.ACK, Type.PING):
            self._take_ack(body.number(4), int.from_bytes(body.rest, "little"))
        elif packet.type == Type.LOOSE and (counter := body.number(4)) >= self._loose_in:
            self._loose_in = counter + 1
            self._deliver(body, True)
        elif packet.type == Type.CHALLENGE:
            self._send(Packet(Type.PROOF, self.id, body.take(8)).encode())
        elif packet.type in (Type.CLOSE, Type.RESET):
            raise closed_by(packet)
        if packet.type in (Type.DATA, Type.PING):
            self._acknowledge(Type.ACK)

    def _take_ack(self, ack: int, bitmap: int) -> None:
        self._acked = max(self._acked, ack)
        self._flight = {sequence: packet for sequence, packet in self._flight.items()
                        if sequence >= ack and not bitmap >> (sequence - ack) & 1}

    def _take_data(self, sequence: int, frames: bytes) -> None:
        assert sequence < self._next_in + wire.WINDOW, "beyond the window"
        assert wire.DATA_HEAD_BYTES + len(frames) <= self.datagram_size, "over the datagram size"
        if sequence >= self._next_in:
            self._held[sequence] = frames
        while self._next_in in self._held:
            self._deliver(Reader(self._held.pop(self._next_in)), False)
            self._next_in += 1

    def _acknowledge(self, kind: Type) -> None:
        bitmap = sum(1 << (sequence - self._next_in) for sequence in self._held)
        self._send(wire.ack(kind, self.id, self._next_in, bitmap))

    def _transmit(self) -> None:
        now = time.monotonic()
        while (self._unsent and len(self._flight) < _IN_FLIGHT
               and self._next_out < self._acked + wire.WINDOW):
            self._flight[self._next_out] = _Unacknowledged(self._unsent.popleft())
            self._next_out += 1
        for sequence, packet in self._flight.items():
            if packet.due <= now:
                self._send(wire.data(self.id, sequence, self._next_in, packet.frames))
                packet.due = now + _TICK_S * 2 ** min(packet.tries, _DOUBLINGS_MAX)
                packet.tries += 1
        if self._acked < self._next_out and not self._flight:
            self._ping_due = min(self._ping_due, now + _TICK_S)
        if self._ping_due <= now:
            self._acknowledge(Type.PING)
            self._ping_due = now + self.timeout_s / 4
