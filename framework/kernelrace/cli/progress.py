"""The progress bar of a race."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from kernelrace.race import runner
from kernelrace.race.cells import Cell


@contextmanager
def progress_bar() -> Iterator[runner.Progress]:
    """It is drawn between turns only, since a thread that redraws it would compete with them."""
    label = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    columns = (BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), label)
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, auto_refresh=False, expand=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def show(cell: Cell, round_number: int, unfinished: int) -> None:
            total = bar.tasks[0].total or unfinished
            text = "".join(filter(str.isprintable, f"round {round_number}: {cell.id}"))
            bar.update(task, description=text, total=total, completed=total - unfinished, refresh=True)

        bar.refresh()
        yield show
