"""The argument forms that several verbs share."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from kernelrace import plugins
from kernelrace.errors import InputError
from kernelrace.race.options import Options, options
from kernelrace.results import Results
from kernelrace.suite import workloads_named
from kernelrace.sweeps import Sweep
from kernelrace.workload import Workload

Names = list[str] | None
Backends = Annotated[Names, typer.Option(metavar="A,B", help="Only these backends.")]
Variants = Annotated[Names, typer.Option(metavar="A,B", help="Only these variants.")]
Threads = Annotated[Names, typer.Option(metavar="1,2", help="Upper limits. Default: all cores.")]
Devices = Annotated[Names, typer.Option(metavar="[BACKEND:]N|NAME", help="A device that doctor lists.")]
Memory = Annotated[str | None, typer.Option(metavar="SIZE", help="Run in batches that fit this, as in 2GB.")]
Cold = Annotated[bool, typer.Option("--cold", help="Clear the caches before each call.")]
Timeout = Annotated[float, typer.Option(metavar="SECONDS", help="For each cell.")]
Require = Annotated[Names, typer.Option(metavar="BACKEND", help="Fail unless a cell is verified on it.")]
Fields = Annotated[
    list[str] | None,
    typer.Argument(metavar="[FIELD=VALUE]...", help="An input is a path, or gen:NAME,key=value."),
]
Knobs = Annotated[list[str] | None, typer.Option("--set", metavar="KNOB=VALUE", help="Set a variant's knob.")]


def assignments(words: Iterable[str] | None) -> dict[str, list[str]]:
    """Every value given for each name."""
    values: dict[str, list[str]] = {}
    for word in words or ():
        name, equals, value = word.partition("=")
        if not (name and equals and value):
            raise InputError(f"expected NAME=VALUE, got {word!r}")
        values.setdefault(name.replace("-", "_"), []).append(value)
    return values


def single(words: Iterable[str] | None) -> dict[str, str]:
    values = assignments(words)
    for name, given in values.items():
        if len(given) > 1:
            raise InputError(f"{name} is given {len(given)} times, and only `run` takes a sweep")
    return {name: given[0] for name, given in values.items()}


def one_workload(name: str) -> type[Workload]:
    found = workloads_named(name)
    if len(found) > 1:
        raise InputError(f"{name} has several workloads: {', '.join(each.name for each in found)}")
    return found[0]


def commas(given: Iterable[str] | None) -> list[str] | None:
    """`--backend a,b` and `--backend a --backend b` mean the same."""
    return [item.strip() for option in given for item in option.split(",")] if given else None


def swept(fields: Iterable[str] | None) -> dict[str, Sweep]:
    return {name: Sweep(values) for name, values in assignments(fields).items()}


def race_options(
    backend: Names, variant: Names, threads: Names, knobs: Names, device: Names, timeout: float, **others: Any
) -> Options:
    lists = {"backends": backend, "variants": variant, "threads": threads, "device": device}
    chosen = {name: commas(values) for name, values in lists.items()}
    raised = {name: commas(value) if isinstance(value, list) else value for name, value in others.items() if value}
    return options(**chosen, **raised, knobs=assignments(knobs) or None, timeout=timeout)


def required_backends(require: Names) -> set[str]:
    names = set(commas(require) or ())
    for name in names:
        plugins.load("backend", name)
    return names


def lacks_backend(results: Results, required: set[str]) -> bool:
    """Says so, if a required backend has no verified cell."""
    absent = required - {row.backend for row in results.cells if row.status == "verified"}
    if absent:
        typer.echo(f"Required, but no cell was verified on: {', '.join(sorted(absent))}", err=True)
    return bool(absent)
