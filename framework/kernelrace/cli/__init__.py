"""The command line: one module for each verb."""

import atexit
import gc
import io
import sys

import typer

from kernelrace.cli import check, compare, doctor, listing, new, predict, report, run, solve
from kernelrace.errors import CompileError, InputError, Unavailable, Unsupported
from kernelrace.machine import GC_THRESHOLD
from kernelrace.pieces.launch import under_launcher

BAD_INPUT = 2

app = typer.Typer(
    help="Prove a computation right on every backend, and time it fairly.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("run")(run.command)
app.command("solve")(solve.command)
app.command("check")(check.command)
app.command("new")(new.command)
app.command("report")(report.command)
app.command("compare")(compare.command)
app.command("predict")(predict.command)
app.command("list")(listing.command)
app.command("doctor")(doctor.command)


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)  # or Python searches all of Numba for garbage on its way out
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe has the locale's encoding, which may not hold a label
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        under_launcher(lambda: app(prog_name="kernelrace"))
    except (InputError, CompileError, Unavailable, Unsupported, MemoryError) as error:
        typer.echo(f"kernelrace: {error}", err=True)
        sys.exit(BAD_INPUT)
