"""`kernelrace doctor`"""

import contextlib
import tempfile
from pathlib import Path

import typer

from kernelrace import machine, plugins
from kernelrace.errors import InputError
from kernelrace.race.probes import probe
from kernelrace.race.workers import Pool


def command() -> None:
    """Say which backends run on this machine, why the others do not, and which plugins are broken."""
    for name, value in {**machine.description(), "cache": machine.cache_folder()}.items():
        typer.echo(f"{name:<13} {value}")
    typer.echo()
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Pool(Path(folder))) as pool:
        for name in plugins.names("backend"):
            found = probe(pool, name)
            typer.echo(f"{name:<13} {'available' if found.available else 'unavailable':<12} {found.text}")
    for kind in ("workload", "implementation", "suite", "report"):
        for name in plugins.names(kind):
            try:
                plugins.load(kind, name)
            except InputError as error:
                typer.echo(f"{name:<13} {'broken':<12} {error}")
