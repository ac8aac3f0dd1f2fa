"""Timing between two events on the device.

A short kernel finishes before the host has queued the next, so plain events would time the host. The device is
therefore held while the calls are queued, and then runs them back to back. A call that copies or waits cannot be
queued ahead like that: it is timed unheld, with its copies and the gaps around them.
"""

import time
from collections.abc import Callable
from typing import Any, Protocol


class Queue(Protocol):
    copies: int  # uploads and downloads so far

    def mark(self) -> Any:
        """Queue an event."""

    def has_passed(self, event: Any) -> bool: ...

    def seconds_between(self, start: Any, end: Any) -> float: ...

    def hold(self, seconds: float) -> Callable[[], None]:
        """Stall the queue for about this long at most. The function returned may end that early."""

    def on_device(self, result: Any) -> bool: ...

    def wait(self, result: Any) -> None: ...


class Clock:
    """For one cell, whose first timing is unheld and shows whether holding can work and for how long."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._queueing_s: float | None = None  # for one call
        self._tries = 3  # a hold can also run out because the host was interrupted

    def __call__(self, call: Callable[[], Any], number: int) -> tuple[float, Any]:
        queue, copies = self._queue, self._queue.copies
        held = self._queueing_s is not None and self._tries > 0
        release = queue.hold(1e-3 + 3 * number * (self._queueing_s or 0)) if held else None
        try:
            start, began, result = queue.mark(), time.perf_counter(), None
            for _ in range(number):
                result = call()
            self._queueing_s, end = (time.perf_counter() - began) / number, queue.mark()
            if held:
                self._tries = self._tries - 1 if queue.has_passed(start) else 3
        finally:
            if release:
                release()
        queue.wait(result)
        if not queue.on_device(result):  # the host made the answer, so only the host's clock saw all of the work
            self._tries = 0
            return time.perf_counter() - began, result
        if queue.copies != copies:
            self._tries = 0
        return queue.seconds_between(start, end), result
