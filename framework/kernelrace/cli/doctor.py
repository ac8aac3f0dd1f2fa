"""`kernelrace doctor`"""

from collections.abc import Callable
from typing import Annotated

import typer

from kernelrace import machine, peaks, plugins, provenance
from kernelrace.backend import Backend, load_backend
from kernelrace.display import figure, plain
from kernelrace.errors import InputError
from kernelrace.jobs import find_workload
from kernelrace.provenance import Provenance
from kernelrace.race.pool import Pool
from kernelrace.race.probes import measure_peaks, probe
from kernelrace.race.workers import Failed
from kernelrace.suite import suite_description


def command(
    measure: Annotated[bool | None, typer.Option(help="Each device's peaks, for the roofline. Default: once.")] = None,
) -> None:
    """Say which backends run on this machine and how to get the others, and which plugins are broken."""
    for name, value in {**provenance.machine(), "cache": machine.cache_folder()}.items():
        _say(name, str(value))
    typer.echo()
    targets: set[str] = set()
    with Pool() as pool:
        for name in plugins.names("backend"):
            found = probe(pool, name)
            _say(name, f"{'available' if found.available else 'unavailable':<12} {found.text}")
            targets.update(load_backend(name).targets if found.available else ())
            for number, device in enumerate(found.devices):
                _say("", f"--device {name}:{number}  {device}")
                _show_peaks(pool, name, device, str(number), measure)
            if found.available and not found.devices:
                _show_peaks(pool, name, found.text, None, measure)
    _show_broken(targets)


def _say(name: str, text: str) -> None:
    typer.echo(plain(f"{name:<14} {text}"))


def _show_peaks(pool: Pool, name: str, description: str, device: str | None, measure: bool | None) -> None:
    here = Provenance(machine=provenance.machine(), backends={name: provenance.anonymous(description)})
    known = [peak for peak in peaks.fitting(peaks.stored(), here) if peak.backend == name]
    if (not known if measure is None else measure) and type(load_backend(name)).roof_probes is not Backend.roof_probes:
        try:
            peaks.store(known := measure_peaks(pool, name, device))
        except Failed as failure:
            _say("", f"  its peaks could not be measured: {failure.reason}")
    for peak in known:
        rates = [f"{figure(rate)} GFLOP/s in {dtype}" for dtype, rate in peak if dtype.startswith("float") and rate]
        _say("", f"  threads={peak.threads}: {figure(peak.bandwidth)} GB/s, {', '.join(rates)}")


def _show_broken(targets: set[str]) -> None:
    """Implementations are imported only for the backends that are available."""
    loaders: dict[str, Callable[[str], object]] = {
        "workload": find_workload,
        "implementation": lambda name: not targets.isdisjoint(name.split(".")) and plugins.load("implementation", name),
        "suite": suite_description,
        "report": lambda name: plugins.load("report", name),
    }
    for kind, load in loaders.items():
        for name in plugins.names(kind):
            try:
                load(name)
            except InputError as error:
                _say(name, f"{'broken':<12} {error}")
