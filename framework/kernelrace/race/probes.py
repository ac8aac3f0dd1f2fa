"""Finding out what a backend can do here. It happens in a worker, where a bad driver can crash safely."""

import functools
from typing import NamedTuple

from kernelrace import machine
from kernelrace.backend import Backend, load_backend
from kernelrace.errors import InputError
from kernelrace.race.workers import START_LIMIT_S, Failed, Pool


class Probe(NamedTuple):
    available: bool
    text: str  # the device and its runtime, or why there is none
    threaded: bool = False
    pace: float | None = None


@functools.cache
def opened(name: str) -> tuple[Backend, str]:
    """In a worker: the backend, ready for use, and its description."""
    backend = load_backend(name)
    return backend, str(backend.probe() or name)


def probe_here(name: str) -> Probe:
    backend, text = opened(name)
    return Probe(True, text, backend.threaded, backend.pace)


def probe(pool: Pool, name: str) -> Probe:
    try:
        threads = machine.usable_cores() if load_backend(name).threaded else 1
        return pool.ask(name, threads, START_LIMIT_S, probe_here, name)
    except Failed as failure:
        return Probe(False, failure.reason)
    except InputError as error:
        return Probe(False, str(error))
