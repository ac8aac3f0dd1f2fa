"""Series from files, from memory and from seeded generators."""

from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import NonNegativeFloat, PositiveInt

from kernelrace import Input, InputError
from kernelrace.generators import ARRAYS, normal
from kernelrace.inputs import as_vector, require_finite
from kernelrace.readers.arrays import read_column, stream_column
from kernelrace_workloads.arrays import LARGEST, Floats


def as_series(value: Any) -> Floats:
    series = np.require(as_vector(value), np.float64, ["C", "A", "W"])
    if not len(series):
        raise InputError("the series is empty")
    require_finite(series, LARGEST)
    return series


def walk(rng: Generator, size: PositiveInt) -> Floats:
    """A random walk, on which lower bounds prune well."""
    return np.cumsum(normal(rng, size))


def noise(rng: Generator, size: PositiveInt) -> Floats:
    """White noise, on which they prune almost nothing."""
    return normal(rng, size)


def beats(rng: Generator, size: PositiveInt, period: PositiveInt = 80, jitter: NonNegativeFloat = 0.05) -> Floats:
    """A repeating shape whose tempo drifts, like a heartbeat."""
    phase = 2 * np.pi * np.arange(size) / period + 0.05 * walk(rng, size)
    return np.sin(phase) + 0.3 * np.sin(3 * phase + 1) + jitter * normal(rng, size)


SERIES = Input(read_column, as_series, {"walk": walk, "noise": noise, "beats": beats, **ARRAYS}, stream=stream_column)
