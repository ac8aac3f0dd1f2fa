"""The kinds of table. Each is a function of the cells to show, all the cells, and the view."""

from kernelrace_reports.tables import analyses, comparison, listings

TABLES = {
    "comparison": comparison.comparison,
    "cases": listings.cases,
    "costs": listings.costs,
    "figures": listings.figures,
    "break-even": analyses.break_even,
    "overtaking": analyses.overtaking,
    "scaling": analyses.scaling,
    "spread": analyses.spread,
    "roofline": analyses.roofline,
}
