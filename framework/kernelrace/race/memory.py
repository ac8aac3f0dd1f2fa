"""In a worker: how far its resident memory rises."""

import contextlib
import ctypes
import re
from pathlib import Path

import psutil


class Peak:
    """Linux keeps a high-water mark that can be reset. Elsewhere the memory in use when asked has to do."""

    def __init__(self) -> None:
        with contextlib.suppress(OSError, AttributeError, TypeError):
            ctypes.CDLL(None).malloc_trim(0)  # or what an earlier cell freed would be reused unseen
        try:
            Path("/proc/self/clear_refs").write_text("5")
            self._marked = True
        except OSError:
            self._marked = False
        self._start = psutil.Process().memory_info().rss

    def rise(self) -> int:
        mark = self._marked and re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        return max(0, (1024 * int(mark[1]) if mark else psutil.Process().memory_info().rss) - self._start)
