"""`kernelrace run`"""

import os
import sys
import tempfile
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from kernelrace import plugins, reporting, suite
from kernelrace.cli import arguments as shared
from kernelrace.cli.progress import progress_bar
from kernelrace.display import plain
from kernelrace.errors import InputError
from kernelrace.machine import can_write
from kernelrace.race.options import DEFAULT_TIMEOUT_S
from kernelrace.race.runner import Race
from kernelrace.views import View

_CASES_IN_FULL = 12  # with more, a table of them all is easier to read than one for each


def command(
    target: Annotated[str, typer.Argument(help="A suite, a workload, FILE.toml or FILE.py.")] = suite.DEFAULT_SUITE,
    fields: shared.Fields = None,
    backend: shared.Backends = None,
    variant: shared.Variants = None,
    threads: shared.Threads = None,
    ranks: Annotated[shared.Names, typer.Option(metavar="1,2", help="Share each case among MPI ranks.")] = None,
    hand_out: Annotated[shared.Names, typer.Option(metavar="dynamic,static", help="Of pieces to ranks.")] = None,
    memory: shared.Memory = None,
    knobs: shared.Knobs = None,
    tune: Annotated[bool, typer.Option("--tune", help="Try every setting of the knobs, and race the best.")] = False,
    device: shared.Devices = None,
    cold: shared.Cold = False,
    timeout: shared.Timeout = DEFAULT_TIMEOUT_S,
    require: shared.Require = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Where to save the results.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Run only the cells that --out lacks.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the cells, and run none.")] = False,
    form: Annotated[str, typer.Option("--format", metavar="NAME", help="Of the table.")] = reporting.DEFAULT_FORMAT,
) -> None:
    """Verify and time every cell, then print a table. Repeat a field, or give a glob, to sweep it."""
    write_report, required = plugins.load("report", form), shared.required_backends(require)
    options = shared.race_options(
        backend,
        variant,
        threads,
        knobs,
        device,
        timeout,
        cold=cold,
        tune=tune,
        ranks=ranks,
        hand_out=hand_out,
        memory=memory,
    )
    if resume and not out:
        raise InputError("--resume needs --out, the file to resume")
    out = out or _default_file()
    with Race.of(target, shared.swept(fields), options) as race:
        if dry_run:
            for cell in race.cells:
                typer.echo(cell.id if cell.implementation else f"{cell.id}  ({cell.blank.status}: {cell.blank.reason})")
            return
        results, earlier = race.begin(out, resume)
        if earlier:
            typer.echo(f"The earlier {out} is now {earlier}", err=True)
        try:
            with progress_bar() as progress:
                race.run(results, out, progress)
        except KeyboardInterrupt:
            typer.echo(f"Interrupted. The finished cells are saved. To go on, add: --resume --out {out}", err=True)
            raise
    few = len({(row.workload, row.case) for row in results.cells}) <= _CASES_IN_FULL
    wanted = replace(reporting.request([results]), tables=[View(kind="cases")] * few, figures=(), methods=False)
    if results.cells:
        write_report(wanted, sys.stdout)
    for name, description in results.provenance.backends.items() if form == reporting.DEFAULT_FORMAT else ():
        typer.echo(plain(f"{name}: {description}"))
    typer.echo(f"Results: {out}", err=form != reporting.DEFAULT_FORMAT)
    if shared.lacks_backend(results, required) or results.failures:
        raise typer.Exit(1)


def _default_file() -> Path:
    name = f"{datetime.now():%Y-%m-%d-%H%M%S}-{os.getpid()}.json"
    folder = platformdirs.user_data_path("kernelrace", appauthor=False) / "results"
    return (folder if can_write(folder) else Path(tempfile.mkdtemp(prefix="kernelrace-results-"))) / name
