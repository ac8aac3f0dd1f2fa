"""Medians, ratios and their intervals, built from rounds.

Samples from one stretch of one process are not independent, so a round counts as one observation: its median.
Noise multiplies times, so everything is done on their logarithms.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

CONFIDENCE = 0.95
# The standard error is that of a mean with this share of the rounds trimmed from each end (Tukey and McLaughlin),
# so that a round hit by a burst of other work does not decide it.
TRIM = 0.2
# Machines drift between runs in ways that no round of one run sees, and this standard error is added for it. A
# call on several cores drifts more: a virtual machine's cores are moved nearer each other or further apart.
DRIFT, PARALLEL_DRIFT = 0.015, 0.03
PARALLEL_FROM = 1.2  # busy cores


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float  # the standard error of its logarithm
    freedom: float

    @classmethod
    def of_rounds(cls, rounds: Sequence[Sequence[float]]) -> "Estimate":
        medians = sorted(map(statistics.median, rounds))
        count, cut = len(medians), int(TRIM * len(medians))
        if count < 2:
            return cls(medians[0], math.inf, 1)
        logs, kept = [math.log(median) for median in medians], count - 2 * cut
        clipped = [min(max(log, logs[cut]), logs[-1 - cut]) for log in logs]
        mean = statistics.fmean(clipped)
        seen = math.fsum((log - mean) ** 2 for log in clipped) / (kept * (kept - 1))
        return cls(statistics.median(medians), max(math.sqrt(seen), 1e-9), kept - 1)

    def with_drift(self, busy_cores: float) -> "Estimate":
        """As an estimate of what any run gives, and not only of what this one would with more rounds."""
        drift = PARALLEL_DRIFT if busy_cores > PARALLEL_FROM else DRIFT
        return _combined(self.value, self.doubt, (drift, math.inf))

    def __truediv__(self, other: "Estimate") -> "Estimate":
        return _combined(self.value / other.value, self.doubt, other.doubt)

    @property
    def doubt(self) -> tuple[float, float]:
        return self.error, self.freedom

    @cached_property
    def spread(self) -> float:
        """How far the interval reaches above the value, as a share of it."""
        from scipy.special import stdtrit

        return math.expm1(min(700, stdtrit(self.freedom, (1 + CONFIDENCE) / 2) * self.error))

    @property
    def interval(self) -> tuple[float, float]:
        return self.value / (1 + self.spread), self.value * (1 + self.spread)

    @property
    def p_value(self) -> float:
        """For a ratio: the chance of one this far from 1, either way, if nothing has changed."""
        from scipy.special import stdtr

        return float(2 * stdtr(self.freedom, -abs(math.log(self.value)) / self.error))


def _combined(value: float, *parts: tuple[float, float]) -> Estimate:
    """Independent errors add in squares, with Welch's degrees of freedom."""
    variance = sum(error**2 for error, _ in parts)
    doubt = sum(error**4 / freedom for error, freedom in parts)
    return Estimate(value, math.sqrt(variance), variance**2 / doubt if 0 < doubt < math.inf else math.inf)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false alarm among them all is no more than that of one."""
    adjusted, highest = list(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[place] = highest = min(1.0, max(highest, (len(p_values) - rank) * p_values[place]))
    return adjusted
