"""Figures as files."""

import functools
from typing import TextIO

from kernelrace import Report
from kernelrace_reports import Document

MOST_PANELS = 12


def _write(kind: str, report: Report, stream: TextIO) -> None:
    from kernelrace_reports.figures.canvas import render

    panels = Document(report).figures()
    if len(panels) > MOST_PANELS:
        report.warn(f"Only the first {MOST_PANELS} of {len(panels)} panels are drawn. Choose others with --where")
    if panels:
        stream.buffer.write(render(panels[:MOST_PANELS], kind))


svg, pdf, png = (functools.partial(_write, kind) for kind in ("svg", "pdf", "png"))
svg.__doc__, pdf.__doc__, png.__doc__ = (f"Figures, as {kind}." for kind in ("SVG", "PDF", "PNG"))
