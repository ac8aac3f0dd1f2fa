"""HTML: a whole page, and tables for a notebook."""

import functools
from typing import Any, TextIO

import jinja2

from kernelrace import Report
from kernelrace.display import plain
from kernelrace_reports import Document
from kernelrace_reports.tables import TABLES

_MOST_FIGURES = 14  # that nobody has asked for, since each takes some tenths of a second
_NOTEBOOK_ROWS = 60


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("kernelrace_reports", "formats")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["plain"] = plain
    return environment


def write(report: Report, stream: TextIO) -> None:
    """One page that works offline, with sortable tables and every figure that fits the results."""
    from kernelrace_reports.figures.canvas import render

    document = Document(report)
    tables = document.tables()
    details = [] if report.asked else [kind for kind in TABLES if kind not in ("comparison", "cases")]
    panels = document.figures(None, _MOST_FIGURES)
    drawings = [render([panel], "svg", titled=False).decode() for panel in panels]
    context: dict[str, Any] = {
        "title": ", ".join(dict.fromkeys(row.workload for run in report.runs.values() for row in run.cells)),
        "tables": tables,
        "details": document.unasked_tables(details),
        "figures": [(panel, svg[svg.index("<svg") :]) for panel, svg in zip(panels, drawings, strict=True)],
        "methods": document.methods,
    }
    stream.write(_templates().get_template("page.html").render(context))


def notebook(report: Report, stream: TextIO) -> None:
    """Tables as a piece of HTML, which is how results show in a notebook."""
    table = _templates().get_template("table.html")
    for each in Document(report).tables():
        stream.write(table.render(table=each, most=_NOTEBOOK_ROWS))
