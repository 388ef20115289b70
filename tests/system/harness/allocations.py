"""Counts a daemon's allocations, and makes chosen ones fail, through ../meter_allocations.c."""

import itertools
import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from .build import program

T = TypeVar("T")

FOR_GOOD = 1 << 60
_METERS, _WORDS, _WORD_BYTES = 4, 3, 8
_COUNT, _FAIL_FROM, _FAIL_UNTIL = range(_WORDS)


class Meter:
    def __init__(self, words: memoryview) -> None:
        self._words = words

    @property
    def count(self) -> int:
        return self._words[_COUNT]

    @contextmanager
    def failing(self, after: int = 0, failures: int = FOR_GOOD) -> Iterator[None]:
        """Within the block, `after` allocations succeed and then `failures` fail."""
        self._words[_FAIL_FROM] = first = self.count + after
        self._words[_FAIL_UNTIL] = first + failures
        try:
            yield
        finally:
            self._words[_FAIL_UNTIL] = 0

    def sweep(self, action: Callable[[], T], failures: int, stride: int = 1) -> Iterator[T]:
        """Repeats an action, failing a later allocation each time, until it does not get so far."""
        for after in itertools.count(0, stride):
            start = self.count
            with self.failing(after, failures):
                outcome = action()
            has_failed = self.count > start + after
            assert has_failed or after, "the action allocates nothing"
            yield outcome
            if not has_failed:
                return


class Allocations:
    """Give `wrapper` to a Daemon."""

    def __init__(self, folder: Path) -> None:
        path = folder / "meters"
        path.write_bytes(bytes(_METERS * _WORDS * _WORD_BYTES))
        with path.open("r+b") as file:
            words = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")
        self.control, self.routes, self.worker_malloc, self.worker_mmap = (
            Meter(words[start:start + _WORDS]) for start in range(0, len(words), _WORDS))
        self.wrapper = ["env", f"LD_PRELOAD={program('tests/meter_allocations.so')}",
                        f"ALLOCATION_METERS={path}"]
