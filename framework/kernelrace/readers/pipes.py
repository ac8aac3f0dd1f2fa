"""A pipe in blocks, as its bytes arrive."""

import contextlib
import itertools
import os
import queue
import threading
from collections.abc import Iterable, Iterator

from kernelrace.errors import InputError

_READ, _READS_A_BLOCK = 1 << 20, 4


class Ahead[T](Iterator[T]):
    """Items that a thread makes before they are asked for."""

    def __init__(self, items: Iterable[T], most: int) -> None:
        self._made: queue.Queue[T | Exception] = queue.Queue(most)
        threading.Thread(target=self._make, args=[items], daemon=True).start()

    def _make(self, items: Iterable[T]) -> None:
        try:
            for item in items:
                self._made.put(item)
            raise StopIteration
        except Exception as end:
            self._made.put(end)

    def __next__(self) -> T:
        if isinstance(item := self._made.get(), Exception):
            self._made.put(item)  # for whoever asks again
            raise item
        return item

    def ready(self, most: int) -> Iterator[T]:
        """Those that need no waiting for."""
        return itertools.islice(self, min(most, self._made.qsize()))


def blocks(descriptor: int) -> Iterator[bytes]:
    """A block is whatever has come, so a slow pipe's is short and prompt."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _READ)
    reads = Ahead(iter(lambda: os.read(descriptor, _READ), b""), 2 * _READS_A_BLOCK)
    try:
        for first in reads:
            yield b"".join([first, *reads.ready(_READS_A_BLOCK - 1)])
    except OSError as error:
        raise InputError(f"cannot read the pipe: {error.strerror}") from error
    yield b""  # so that an empty pipe is an empty input
