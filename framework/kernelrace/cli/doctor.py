"""`kernelrace doctor`"""

import typer

from kernelrace import machine, plugins, provenance
from kernelrace.errors import InputError
from kernelrace.race.pool import Pool
from kernelrace.race.probes import probe


def command() -> None:
    """Say which backends run on this machine, why the others do not, and which plugins are broken."""
    for name, value in {**provenance.machine(), "cache": machine.cache_folder()}.items():
        typer.echo(f"{name:<13} {value}")
    typer.echo()
    with Pool() as pool:
        for name in plugins.names("backend"):
            found = probe(pool, name)
            typer.echo(f"{name:<13} {'available' if found.available else 'unavailable':<12} {found.text}")
            for number, device in enumerate(found.devices):
                typer.echo(f"{'':<13} --device {name}:{number}  {device}")
    for kind in ("workload", "implementation", "suite", "report"):
        for name in plugins.names(kind):
            try:
                plugins.load(kind, name)
            except InputError as error:
                typer.echo(f"{name:<13} {'broken':<12} {error}")
