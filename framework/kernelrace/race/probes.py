"""Finding out what a backend can do here. It happens in a worker, where a bad driver can crash safely."""

from typing import NamedTuple

from kernelrace import machine
from kernelrace.backend import load_backend
from kernelrace.errors import InputError
from kernelrace.race.pool import START_LIMIT_S, Pool, Seat, opened, own_path
from kernelrace.race.workers import Failed


class Probe(NamedTuple):
    available: bool
    text: str  # the device and its runtime, or why there is none
    threaded: bool = False
    pace: float | None = None
    devices: tuple[str, ...] = ()


def _probe_here(name: str, device: str | None) -> Probe:
    backend, text = opened(name, device)
    return Probe(True, text, backend.threaded, backend.pace, tuple(backend.devices()))


def probe(pool: Pool, name: str, device: str | None = None, sanitized: bool = False) -> Probe:
    try:
        threads = machine.usable_cores() if load_backend(name).threaded else 1
        return pool.ask(Seat(own_path(), name, threads, device, sanitized), START_LIMIT_S, _probe_here, name, device)
    except Failed as failure:
        return Probe(False, failure.reason)
    except InputError as error:
        return Probe(False, str(error))
