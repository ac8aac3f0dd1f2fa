"""Taking samples of a call, and summing them up."""

import gc
import math
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

BUDGET_S = 0.4  # spent on the samples of a quick call
WARM_UP_S = 0.05  # thrown away first, while caches, branch predictors and the clock rate settle
SHORTEST_SAMPLE_S = 0.002  # calls are batched up to this, so that the clock's own cost is lost in it
FEWEST_SAMPLES = 6  # the fewest whose range is a 95% interval of the median
SLOW_BUDGET_S = 5.0  # a slow call gets fewer than that once this is spent
MOST_SAMPLES = 200

Timer = Callable[[int], tuple[float, Any]]


def take_samples(timer: Timer, deadline: float) -> tuple[list[float], Any]:
    """Seconds per call, and the last result. `timer(n)` times n calls. No sample is begun that would overrun."""
    gc.collect()
    gc.disable()
    try:
        number, start = 1, time.perf_counter()
        while True:
            seconds, result = timer(number)
            if seconds < SHORTEST_SAMPLE_S and time.perf_counter() - start < BUDGET_S:
                number *= 2
            elif time.perf_counter() - start >= WARM_UP_S:
                break
        if seconds > BUDGET_S:  # too dear to throw away, and the verifying calls have warmed it up
            samples = [seconds / number]
        else:
            samples, start = [], time.perf_counter()
        while len(samples) < MOST_SAMPLES:
            now = time.perf_counter()
            budget = BUDGET_S if len(samples) >= FEWEST_SAMPLES else SLOW_BUDGET_S
            if samples and (now - start > budget or now + 2 * seconds > deadline):
                break
            result = None  # frees the last answer before the next is made
            gc.collect(0)
            seconds, result = timer(number)
            samples.append(seconds / number)
        return samples, result
    finally:
        gc.enable()


def summarise(samples: Sequence[float]) -> tuple[float, float, float]:
    """The median, and the order statistics that hold it with 95% confidence if samples are independent."""
    ordered, n = sorted(samples), len(samples)
    rank, tail = 0, 1  # `tail` counts the ways for at most `rank` samples to fall below the median
    while (tail := tail + math.comb(n, rank + 1)) <= 0.025 * 2**n:
        rank += 1
    return statistics.median(ordered), ordered[rank], ordered[-1 - rank]
