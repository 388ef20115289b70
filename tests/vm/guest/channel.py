"""The host's end of the serial port that agent.py serves."""

import itertools
import marshal
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from harness import PATIENCE_S


def in_background(job: Callable[[], object]) -> threading.Thread:
    """For a job that moves bytes until one of its ends, or the guest, has gone."""
    def work() -> None:
        with suppress(OSError):
            job()

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


class Channel:
    """Any thread may call. Once the guest has gone, every call raises ConnectionError."""

    def __init__(self, port: socket.socket) -> None:
        self._port = port
        self._lock = threading.Lock()
        self._sending = threading.Lock()
        self._numbers = itertools.count(1)
        self._is_open = True
        self.greeting: Future[Any] = Future()
        self._pending = {0: self.greeting}
        in_background(self._receive)

    def start(self, function: str, *arguments: Any) -> Future[Any]:
        answer: Future[Any] = Future()
        with self._lock:
            if not self._is_open:
                raise ConnectionError("the guest has gone")
            number = next(self._numbers)
            self._pending[number] = answer
        message = marshal.dumps((number, function, arguments))
        with self._sending:
            self._port.sendall(len(message).to_bytes(4) + message)
        return answer

    def call(self, function: str, *arguments: object) -> Any:
        return self.start(function, *arguments).result(PATIENCE_S)

    def copy_out(self, descriptor: int, take: Callable[[bytes], object]) -> None:
        """Reads a descriptor of the guest's to its end."""
        while data := self.start("read", descriptor).result():
            take(data)

    def _receive(self) -> None:
        try:
            with self._port, self._port.makefile("rb") as answers:
                while length := int.from_bytes(answers.read(4)):
                    self._settle(*marshal.loads(answers.read(length)))
        finally:
            with self._lock:
                self._is_open = False
            for answer in self._pending.values():
                answer.set_exception(ConnectionError("the guest has gone"))

    def _settle(self, number: int, error: int, result: object) -> None:
        answer = self._pending.pop(number)
        if error:
            answer.set_exception(OSError(error, result))
        else:
            answer.set_result(result)
