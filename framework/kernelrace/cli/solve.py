"""`kernelrace solve`"""

import functools
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

import typer

from kernelrace import jobs
from kernelrace.backend import load_backend
from kernelrace.cli import plots
from kernelrace.cli.arguments import Fields, Knobs, Memory, one_workload, single
from kernelrace.cli.printing import print_columns
from kernelrace.errors import InputError
from kernelrace.pieces.jobs import WHOLE, SplitJob
from kernelrace.readers import pipes
from kernelrace.workload import Workload


def command(
    workload: Annotated[str, typer.Argument(help="A workload, or the FILE.py that declares one.")],
    fields: Fields = None,
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="Default: numba.")] = None,
    variant: Annotated[str | None, typer.Option(metavar="NAME", help="Default: auto.")] = None,
    threads: Annotated[int | None, typer.Option(metavar="N", help="Default: all cores.")] = None,
    ranks: Annotated[int | None, typer.Option(metavar="N", help="Share the case among MPI ranks.")] = None,
    memory: Memory = None,
    knobs: Knobs = None,
    device: Annotated[str | None, typer.Option(metavar="N|NAME", help="A device that doctor lists.")] = None,
    plot: plots.Plot = None,
) -> None:
    """Compute one answer, without the harness, and print it as CSV. FIELD=- reads a pipe."""
    found, given = one_workload(workload), single(fields)
    if backend and threads and threads > 0:  # this process is ours, and some runtimes can only be told as they start
        os.environ.update(load_backend(backend).environment(threads))
    choice = {"backend": backend, "variant": variant, "threads": threads, "knobs": single(knobs), "device": device}
    spread = jobs.spread_of(ranks, memory)
    piped = [
        name for name, value in given.items() if value.partition("#")[0] == "-" and found.declared_field(name).input
    ]
    if piped:
        if plot or spread != WHOLE:
            raise InputError("a pipe is read once, a block at a time: --plot, --ranks and --memory need a file")
        return _stream(found, given, piped[0], choice)
    case = found(**given)
    answer = jobs.answer_once(case, spread, **choice)
    for name, figure in case.figures(answer).items():
        print(f"{name}: {figure}", file=sys.stderr)
    if plot:
        plots.save(functools.partial(case.draw, answer), plot)
    return print_columns(case.answer_columns(answer), header=True)


def _stream(workload: type[Workload], given: dict[str, str], name: str, choice: dict[str, Any]) -> None:
    source, selector = workload.declared_fields[name].input, given[name].partition("#")[2] or None
    if not (source and source.stream and workload.declared_fields[name].per_call):
        raise InputError(f"{name} of {workload.name} cannot be read from a pipe: give a file")
    case = workload.awaiting(name, given)
    implementation, device = jobs.chosen(
        case, choice["backend"], choice["variant"], choice["threads"], choice["device"]
    )
    job = SplitJob(case, implementation, device, choice["knobs"], WHOLE)
    pieces = case.stream(source.stream(pipes.blocks(sys.stdin.fileno()), selector))
    with ThreadPoolExecutor(1) as printer:  # reading, solving and printing overlap
        printing = printer.submit(sys.stdout.flush)
        for number, portion in enumerate(job.portions(case, pipes.Ahead(pieces, 2))):
            printing.result()
            printing = printer.submit(print_columns, case.answer_columns(portion), header=not number)
        printing.result()
