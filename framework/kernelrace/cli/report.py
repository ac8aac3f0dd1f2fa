"""`kernelrace report`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kernelrace import plugins
from kernelrace.cli.arguments import Report
from kernelrace.results import load


def command(
    files: Annotated[list[Path], typer.Argument(help="Results, or pytest-benchmark's JSON.")],
    report: Report = "terminal",
) -> None:
    """Print the tables of saved results."""
    write_report = plugins.load("report", report)
    for results in [load(file) for file in files]:
        write_report(results, sys.stdout)
