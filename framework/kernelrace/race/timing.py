"""In a worker: one round's samples of a call."""

import gc
import os
import time
from collections.abc import Callable
from typing import Any

SHORTEST_SAMPLE_S = 0.001  # calls are batched up to this, so that the clock's own cost is lost in it
WARM_UP_S = 0.01, 0.2  # at least and at most, while caches, branch predictors and the clock rate settle
STEADY = 0.98  # warming up ends once two samples in a row are no faster than this share of the best before
SLOW_CALL_S = 0.05  # for a call this long, the one that verified it has been the warm-up
SAMPLING_S = 0.03
FEWEST_SAMPLES, LONGEST_SAMPLING_S = 3, 0.1
QUIET_WINDOW_S = 0.02 if os.name == "nt" else 0.01  # a tick of the scheduler, at which CPU time is counted
SPIN_LIMIT_S = 0.4  # OpenMP and BLAS threads spin for up to 0.2 s

Timer = Callable[[int], tuple[float, Any]]


def take_samples(timer: Timer, first_call_s: float) -> tuple[list[float], Any]:
    """Seconds per call, and the last result. `timer(n)` times n calls."""
    gc.freeze()  # so that collecting between samples costs next to nothing
    gc.disable()
    try:
        number = _warm_up(timer) if first_call_s < SLOW_CALL_S else 1
        samples, start = [], time.perf_counter()
        while True:
            result = None  # frees the last answer before the next is made
            gc.collect(0)
            seconds, result = timer(number)
            if first_call_s >= SLOW_CALL_S and seconds < first_call_s / 2:  # so that was not warm-up enough
                first_call_s, number, start = 0.0, _warm_up(timer), time.perf_counter()
                continue
            samples.append(max(seconds, 1e-9) / number)
            if time.perf_counter() - start > (SAMPLING_S if len(samples) >= FEWEST_SAMPLES else LONGEST_SAMPLING_S):
                return samples, result
    finally:
        gc.enable()
        gc.unfreeze()


def _warm_up(timer: Timer) -> int:
    """Call until calls stop getting faster, and return how many make a sample."""
    number, best, steady, start = 1, float("inf"), 0, time.perf_counter()
    while True:
        began = time.perf_counter()
        each = timer(number)[0] / number
        now = time.perf_counter()
        steady, best = steady + 1 if each > STEADY * best else 0, min(best, each)
        if now - began < SHORTEST_SAMPLE_S:
            number, steady = 2 * number, 0
        elif now - start > WARM_UP_S[1] or (steady >= 2 and now - start > WARM_UP_S[0]):
            return number


def falls_quiet() -> bool:
    """Wait until this process's threads have stopped spinning, or they would slow the next cell."""
    deadline = time.perf_counter() + SPIN_LIMIT_S
    while time.perf_counter() < deadline:
        before = time.process_time()
        time.sleep(QUIET_WINDOW_S)
        if time.process_time() - before < QUIET_WINDOW_S / 10:
            return True
    return False
