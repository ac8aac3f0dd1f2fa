"""`kernelrace solve`"""

import csv
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from kernelrace.backend import load_backend
from kernelrace.cli.arguments import Fields, Knobs, assignments
from kernelrace.errors import InputError
from kernelrace.jobs import find_workload, make_job
from kernelrace.suite import workloads_in

_ROWS_AT_ONCE = 1 << 16
_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?!\d*\.?\d+([eE][-+]?\d+)?$)|[\t\r]")


def command(
    workload: Annotated[str, typer.Argument(help="A workload, or the FILE.py that declares one.")],
    fields: Fields = None,
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="Default: numba.")] = None,
    variant: Annotated[str | None, typer.Option(metavar="NAME", help="Default: auto.")] = None,
    threads: Annotated[int | None, typer.Option(metavar="N", help="Default: all cores.")] = None,
    knobs: Knobs = None,
) -> None:
    """Compute one answer, without the harness, and print it as CSV."""
    found = workloads_in(Path(workload)) if workload.lower().endswith(".py") else [find_workload(workload)]
    if len(found) > 1:
        raise InputError(f"{workload} has several workloads: {', '.join(each.name for each in found)}")
    if backend and threads and threads > 0:  # this process is ours, and some runtimes can only be told as they start
        os.environ.update(load_backend(backend).environment(threads))
    case = found[0](**_single(fields))
    columns = case.answer_columns(make_job(case, backend, variant, threads, _single(knobs))())
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_as_text, columns))
    writer.writerows(itertools.zip_longest(*map(_cells, columns.values())))


def _single(words: Iterable[str] | None) -> dict[str, str]:
    values = assignments(words)
    for name, given in values.items():
        if len(given) > 1:
            raise InputError(f"{name} is given {len(given)} times: solve takes one case, and run takes a sweep")
    return {name: given[0] for name, given in values.items()}


def _cells(column: Any) -> Iterator[Any]:
    column = np.asarray(column)
    blocks = (column[start : start + _ROWS_AT_ONCE].tolist() for start in range(0, len(column), _ROWS_AT_ONCE))
    cells = itertools.chain.from_iterable(blocks)
    return cells if column.dtype.kind in "biufc" else map(_as_text, cells)


def _as_text(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running a label as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
