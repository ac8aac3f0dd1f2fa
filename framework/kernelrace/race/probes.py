"""Finding out what a backend can do here. It happens in a worker, where a bad driver can crash safely."""

from typing import NamedTuple

from kernelrace import machine, provenance
from kernelrace.backend import load_backend
from kernelrace.errors import InputError
from kernelrace.provenance import Peak, anonymous
from kernelrace.race.pool import START_LIMIT_S, Pool, Seat, opened, own_path
from kernelrace.race.workers import Failed

_PEAK_CALLS = 6  # of which the fastest counts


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


def _peaks_here(seat: Seat) -> dict[str, float]:
    backend = opened(seat.backend or "", seat.device)[0].with_threads(seat.threads)
    with backend.bound():
        timer = backend.timer()
        calls = backend.roof_probes().items()
        return {
            name: amount / 1e9 / min(timer(call, 1)[0] for _ in range(_PEAK_CALLS)) for name, (amount, call) in calls
        }


def measure_peaks(pool: Pool, name: str, device: str | None) -> list[Peak]:
    """On one thread, on all, and on the powers of four between."""
    found = probe(pool, name, device)
    cores, peaks = machine.usable_cores() if found.threaded else 1, []
    for threads in sorted({cores, *(4**n for n in range(cores.bit_length()) if 4**n < cores)}, reverse=True):
        seat = Seat(own_path(), name, threads, device)
        rates = pool.ask(seat, START_LIMIT_S, _peaks_here, seat)
        cpu, host = (provenance.machine()["cpu"], machine.usable_cores()), not load_backend(name).has_devices
        peaks.append(Peak(cpu=cpu, backend=name, device=anonymous(found.text), host=host, threads=threads, **rates))
    pool.dismiss()
    return peaks
