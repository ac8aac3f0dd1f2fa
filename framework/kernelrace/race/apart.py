"""Where work on ranks is led from.

A rank that dies takes down the process that started it, so that is a worker. A launcher's ranks can only be led from
its rank 0, which is this process.
"""

import contextlib
import math
import queue
import threading
from collections.abc import Callable, Mapping
from typing import Any

from kernelrace.device import Device
from kernelrace.errors import InputError
from kernelrace.implementations import Implementation
from kernelrace.pieces import launch
from kernelrace.pieces.jobs import SplitJob, Spread
from kernelrace.race.parcels import pack
from kernelrace.race.pool import Pool, Seat, opened, own_path
from kernelrace.race.workers import Failed, outcome
from kernelrace.workload import Workload


def answer_apart(
    case: Workload, implementation: Implementation, device: Device, knobs: Mapping[str, Any], spread: Spread
) -> Any:
    seat = Seat(own_path(), device.backend.name, device.threads, device.backend.device)
    try:
        with Pool() as pool:
            return pool.ask(seat, math.inf, _answer, seat, case, implementation, knobs, spread)
    except Failed as failure:
        raise InputError(f"the ranks gave no answer: {failure}") from None


def _answer(
    seat: Seat, case: Workload, implementation: Implementation, knobs: Mapping[str, Any], spread: Spread
) -> Any:
    device = Device(opened(seat.backend, seat.device)[0].with_threads(seat.threads))
    with contextlib.closing(SplitJob(case, implementation, device, knobs, spread)) as job:
        return job()


def ask_here[T](limit_s: float, function: Callable[..., T], *arguments: Any) -> T:
    """As a worker is asked."""
    replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=lambda: replies.put(outcome(pack((function, arguments)))), daemon=True).start()
    try:
        result = replies.get(timeout=limit_s)
    except queue.Empty:
        launch.stuck = True
        raise Failed("timeout", f"still running after {limit_s:g} s") from None
    if isinstance(result, Failed):
        raise result
    return result
