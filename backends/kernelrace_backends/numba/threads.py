"""Handing uneven tasks to threads as they come free. Kernels from `jit` release the GIL, so they overlap.

It costs tens of microseconds a call. Where that matters and the work is even, use `numba.prange`.
"""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Any


@functools.cache
def _pool(helpers: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(helpers, thread_name_prefix="kernelrace")


def in_threads[Task, Result](function: Callable[[Task], Result], tasks: Sequence[Task], threads: int) -> list[Result]:
    """`[function(task) for task in tasks]` on at most `threads` threads, of which the caller's is one."""
    if threads == 1 or len(tasks) < 2:
        return [function(task) for task in tasks]
    results: list[Any] = [None] * len(tasks)
    pending = iter(range(len(tasks)))

    def work() -> None:
        try:
            for number in pending:
                results[number] = function(tasks[number])
        finally:
            list(pending)  # after an error or Ctrl-C, no thread starts another task

    pool = _pool(threads - 1, os.getpid())
    helpers = [pool.submit(work) for _ in range(min(threads, len(tasks)) - 1)]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return results


def ranges(size: int, parts: int, multiple: int = 1) -> list[tuple[int, int]]:
    """`range(size)` cut into at most `parts` even (start, stop) pairs, at multiples of `multiple`."""
    units = -(-size // multiple)
    parts = max(1, min(parts, units))
    return list(pairwise(min(size, units * part // parts * multiple) for part in range(parts + 1)))
