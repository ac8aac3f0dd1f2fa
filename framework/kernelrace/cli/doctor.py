"""`kernelrace doctor`"""

from collections.abc import Callable

import typer

from kernelrace import machine, plugins, provenance
from kernelrace.backend import load_backend
from kernelrace.errors import InputError
from kernelrace.jobs import find_workload
from kernelrace.race.pool import Pool
from kernelrace.race.probes import probe
from kernelrace.suite import suite_description


def command() -> None:
    """Say which backends run on this machine, why the others do not, and which plugins are broken."""
    for name, value in {**provenance.machine(), "cache": machine.cache_folder()}.items():
        typer.echo(f"{name:<13} {value}")
    typer.echo()
    targets: set[str] = set()
    with Pool() as pool:
        for name in plugins.names("backend"):
            found = probe(pool, name)
            typer.echo(f"{name:<13} {'available' if found.available else 'unavailable':<12} {found.text}")
            targets.update(load_backend(name).targets if found.available else ())
            for number, device in enumerate(found.devices):
                typer.echo(f"{'':<13} --device {name}:{number}  {device}")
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
                typer.echo(f"{name:<13} {'broken':<12} {error}")
