"""`kernelrace run`"""

import os
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import platformdirs
import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from kernelrace import plugins
from kernelrace.cli.arguments import Fields, Knobs, assignments, commas
from kernelrace.race.cells import Cell
from kernelrace.race.runner import DEFAULT_TIMEOUT_S, Race, select
from kernelrace.results import Results, set_aside
from kernelrace.suite import DEFAULT_SUITE, Sweep

Names = list[str] | None


def command(
    target: Annotated[str, typer.Argument(help="A suite, a workload, FILE.toml or FILE.py.")] = DEFAULT_SUITE,
    fields: Fields = None,
    backend: Annotated[Names, typer.Option(metavar="A,B", help="Only these backends.")] = None,
    variant: Annotated[Names, typer.Option(metavar="A,B", help="Only these variants.")] = None,
    threads: Annotated[Names, typer.Option(metavar="1,2", help="Limits. Default: all cores.")] = None,
    knobs: Knobs = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="For each cell.")] = DEFAULT_TIMEOUT_S,
    require: Annotated[Names, typer.Option(metavar="BACKEND", help="Fail unless it runs.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Where to save the results.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the cells, and run none.")] = False,
    report: Annotated[str, typer.Option(metavar="NAME", help="The report to print.")] = "terminal",
) -> None:
    """Verify and time every cell, then print a table. Repeat a field, or give a glob, to sweep it."""
    write_report, required = plugins.load("report", report), commas(require) or []
    for name in required:
        plugins.load("backend", name)
    selection = select(
        backends=commas(backend),
        variants=commas(variant),
        threads=commas(threads),
        knobs=assignments(knobs) or None,
    )
    swept = {name: Sweep(values) for name, values in assignments(fields).items()}
    console = Console(stderr=True)
    with console.status("Loading the cases and probing the backends"):
        race = Race(target, swept, selection, timeout)
    with race:
        if dry_run:
            for cell in race.cells:
                typer.echo(f"{cell.id}  ({': '.join(cell.verdict)})" if cell.verdict else cell.id)
            return
        out = out or _default_file()
        if earlier := set_aside(out):
            typer.echo(f"The earlier {out} is now {earlier}", err=True)
        try:
            results = _run_with_progress(race, out, console)
        except KeyboardInterrupt:
            typer.echo(f"Interrupted. The finished cells are in {out}", err=True)
            raise
    write_report(results, sys.stdout)
    typer.echo(f"Results: {out}")
    absent = set(required) - {row.backend for row in results.cells if row.status == "verified"}
    if absent:
        typer.echo(f"Required, but no cell was verified on: {', '.join(sorted(absent))}", err=True)
    if absent or results.failures:
        raise typer.Exit(1)


def _default_file() -> Path:
    name = f"{datetime.now():%Y-%m-%d-%H%M%S}-{os.getpid()}.json"
    return platformdirs.user_data_path("kernelrace", appauthor=False) / "results" / name


def _run_with_progress(race: Race, out: Path, console: Console) -> Results:
    label = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    columns = (BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), label)
    # It is drawn between cells only, since a thread that redraws it would compete with them.
    with Progress(*columns, console=console, transient=True, auto_refresh=False, expand=True) as progress:
        task = progress.add_task("", total=len(race.cells), completed=-1)

        def starting(cell: Cell) -> None:
            progress.update(task, description=cell.id, advance=1, refresh=True)

        return race.run(out, starting)
