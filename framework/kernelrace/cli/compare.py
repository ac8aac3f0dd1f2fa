"""`kernelrace compare`"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from kernelrace.cli import arguments as shared
from kernelrace.cli.progress import progress_bar
from kernelrace.comparison import DEFAULT_THRESHOLD, Change, Comparison, compare
from kernelrace.display import plain, seconds
from kernelrace.errors import InputError
from kernelrace.race.options import DEFAULT_TIMEOUT_S, Options
from kernelrace.race.revisions import race_against
from kernelrace.results import load


def command(
    files: Annotated[list[str], typer.Argument(metavar="OLD.json NEW.json | FILE.py [FIELD=VALUE]...")],
    against: Annotated[str | None, typer.Option(metavar="GIT_REF", help="Race FILE.py with that revision.")] = None,
    threshold: Annotated[str, typer.Option(metavar="5%", help="Smaller changes pass.")] = f"{DEFAULT_THRESHOLD:.0%}",
    require: shared.Require = None,
    backend: shared.Backends = None,
    variant: shared.Variants = None,
    threads: shared.Threads = None,
    knobs: shared.Knobs = None,
    device: shared.Devices = None,
    cold: shared.Cold = False,
    timeout: shared.Timeout = DEFAULT_TIMEOUT_S,
) -> None:
    """Compare two runs. Exit 1 if a cell got slower, went missing or broke, or if no cells match."""
    share, required = _share(threshold), shared.required_backends(require)
    options = shared.race_options(backend, variant, threads, knobs, device, timeout, cold=cold)
    if against:
        with progress_bar() as progress:
            old, new = race_against(against, Path(files[0]), shared.swept(files[1:]), options, progress)
    elif len(files) != 2 or options != Options():
        raise InputError("compare takes OLD.json NEW.json. Options that choose cells need --against GIT_REF FILE.py")
    else:
        old, new = map(load, files)
    comparison = compare(old, new, share, interleaved=bool(against))
    _show(comparison)
    if shared.lacks_backend(new, required) or comparison.failed:
        raise typer.Exit(1)


def _share(text: str) -> float:
    """5% and 0.05 are the same. A bare 5 could be either 5% or 500%."""
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share < (float("inf") if text.endswith("%") else 1):
        raise InputError(f"write the threshold as 5% or 0.05, not {text!r}")
    return share


def _show(comparison: Comparison) -> None:
    for change in comparison.changes:
        typer.echo(plain(f"{change.verdict:<13} {change.id}  {_detail(change)}".rstrip()))
    if comparison.differences:
        typer.echo("\nThe runs differ in more than their code, which may explain a change:")
        for difference in comparison.differences:
            typer.echo(f"  {plain(difference)}")
    counts = Counter(change.verdict for change in comparison.changes)
    typer.echo("\n" + (", ".join(f"{count} {verdict}" for verdict, count in counts.items()) or "No verified cells"))
    if counts["inconclusive"]:
        typer.echo("Inconclusive: noise leaves room both for no change and for one over the threshold.")
    if not comparison.compared:
        typer.echo("No cells match, so nothing was compared.")


def _detail(change: Change) -> str:
    if change.ratio and change.old and change.new:
        low, high = change.ratio.interval
        times = " -> ".join(seconds(row.estimate.value) for row in (change.old, change.new))
        return f"{times}, {change.ratio.value - 1:+.1%} ({low - 1:+.1%} to {high - 1:+.1%})"
    return f"{change.new.status}: {change.new.reason}" if change.new and change.new.reason else ""
