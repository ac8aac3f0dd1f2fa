"""A pipe in blocks, as its bytes arrive."""

import contextlib
import os
import queue
import threading
from collections.abc import Iterator

from kernelrace.errors import InputError

_READ, _READS_A_BLOCK = 1 << 20, 4


def blocks(descriptor: int) -> Iterator[bytes]:
    """A thread reads a few megabytes ahead. A block is whatever has come, so a slow pipe's is short and prompt."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _READ)
    arrived: queue.Queue[bytes | OSError] = queue.Queue(2 * _READS_A_BLOCK)

    def read() -> None:
        try:
            while content := os.read(descriptor, _READ):
                arrived.put(content)
            arrived.put(b"")
        except OSError as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    ended = False
    while not ended:
        contents: list[bytes] = []
        while not (ended or len(contents) == _READS_A_BLOCK or (contents and arrived.empty())):
            if isinstance(content := arrived.get(), OSError):
                raise InputError(f"cannot read the pipe: {content.strerror}")
            contents.append(content)
            ended = not content
        yield b"".join(contents)
