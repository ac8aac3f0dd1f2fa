"""`kernelrace report`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from kernelrace import plugins, reporting
from kernelrace.cli.arguments import Names, commas
from kernelrace.errors import InputError

_Name = str | None


def command(
    files: Annotated[list[Path], typer.Argument(help="Results, or pytest-benchmark's JSON.")],
    out: Annotated[Names, typer.Option(metavar="FILE|FOLDER", help="md, tex, csv, html, svg, pdf or png.")] = None,
    form: Annotated[_Name, typer.Option("--format", metavar="NAME", help="Default: by the extension.")] = None,
    rows: Annotated[Names, typer.Option(metavar="A,B", help="Default: case.")] = None,
    columns: Annotated[Names, typer.Option(metavar="A,B", help="Default: backend,variant.")] = None,
    value: Annotated[_Name, typer.Option(metavar="NAME", help="time, throughput, speed-up or a column.")] = None,
    baseline: Annotated[_Name, typer.Option(metavar="BACKEND/VARIANT", help="Of speed-ups.")] = None,
    where: Annotated[Names, typer.Option(metavar="NAME=A,B", help="Only these cells. Also != < > <= >=.")] = None,
    x: Annotated[_Name, typer.Option("--x", metavar="NAME", help="The size of a sweep.")] = None,
    table: Annotated[Names, typer.Option(metavar="KIND", help="Or a table that the suite declares.")] = None,
    figure: Annotated[Names, typer.Option(metavar="KIND", help="Or a figure that the suite declares.")] = None,
    suite: Annotated[_Name, typer.Option(metavar="NAME", help="Take the tables and figures from it.")] = None,
) -> None:
    """Turn results into tables and figures.

    Tables: comparison, cases, costs, figures, break-even, overtaking, scaling, spread, roofline.
    Figures: comparison, costs, sweep, scaling, profile, roofline.
    """
    view = {"rows": rows, "columns": columns, "value": value, "baseline": baseline, "where": where, "x": x}
    wanted = reporting.request(files, commas(table) or (), commas(figure) or (), suite, **view)
    for place in out or ():
        if Path(place).exists() and any(map(Path(place).samefile, files)):
            raise InputError(f"{place} holds the results: write the report elsewhere")
        for file in reporting.save(wanted, place, form):
            typer.echo(f"Wrote {file}")
    if not out:
        if figure and not form:
            raise InputError("a figure needs --out FILE.svg, FILE.pdf, FILE.png or FILE.html")
        plugins.load("report", form or reporting.DEFAULT_FORMAT)(wanted, sys.stdout)
