"""`kernelrace solve`"""

import csv
import io
import itertools
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from kernelrace.backend import load_backend
from kernelrace.cli.arguments import Fields, Knobs, single
from kernelrace.display import inert
from kernelrace.errors import InputError
from kernelrace.jobs import make_job
from kernelrace.suite import workloads_named
from kernelrace.workload import Workload

_ROWS_AT_ONCE = 1 << 16


def command(
    workload: Annotated[str, typer.Argument(help="A workload, or the FILE.py that declares one.")],
    fields: Fields = None,
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="Default: numba.")] = None,
    variant: Annotated[str | None, typer.Option(metavar="NAME", help="Default: auto.")] = None,
    threads: Annotated[int | None, typer.Option(metavar="N", help="Default: all cores.")] = None,
    knobs: Knobs = None,
    device: Annotated[str | None, typer.Option(metavar="N|NAME", help="A device that doctor lists.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw the answer: PNG, SVG or PDF.")] = None,
) -> None:
    """Compute one answer, without the harness, and print it as CSV."""
    found = workloads_named(workload)
    if len(found) > 1:
        raise InputError(f"{workload} has several workloads: {', '.join(each.name for each in found)}")
    if backend and threads and threads > 0:  # this process is ours, and some runtimes can only be told as they start
        os.environ.update(load_backend(backend).environment(threads))
    case = found[0](**single(fields))
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot writes .png, .svg or .pdf, not {plot.name}")
    answer = make_job(case, backend, variant, threads, single(knobs), device, once=True)()
    for name, figure in case.figures(answer).items():
        print(f"{name}: {figure}", file=sys.stderr)
    if plot:
        _draw(case, answer, plot)
    columns = case.answer_columns(answer)
    _print_rows([map(inert, columns)])
    arrays = [np.asarray(column) for column in columns.values()]
    for start in range(0, max(map(len, arrays)), _ROWS_AT_ONCE):
        _print_rows(itertools.zip_longest(*(_cells(array[start : start + _ROWS_AT_ONCE]) for array in arrays)))


def _draw(case: Workload, answer: Any, file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 7), layout="constrained")
    case.draw(answer, figure)
    try:
        figure.savefig(file, dpi=150)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from error


def _print_rows(rows: Iterable[Iterable[Any]]) -> None:
    """In one write, which matters where the output is unbuffered."""
    block = io.StringIO()
    csv.writer(block, lineterminator="\n").writerows(rows)
    sys.stdout.write(block.getvalue())


def _cells(column: NDArray[Any]) -> Iterable[Any]:
    return column.tolist() if column.dtype.kind in "biufc" else map(inert, column.tolist())
