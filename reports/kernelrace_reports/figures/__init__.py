"""The kinds of figure. Each is a function of the cells to show, all the cells, and the view."""

from kernelrace_reports.figures import bars, curves

FIGURES = {
    "comparison": bars.comparison,
    "costs": bars.costs,
    "sweep": curves.sweep,
    "scaling": curves.scaling,
    "profile": curves.profile,
    "roofline": curves.roofline,
}
