"""Numbers and users' text, as a person reads them."""

import re
from typing import Any

SECONDS = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?!\d*\.?\d+([eE][-+]?\d+)?$)|[\t\r]")


def plain(text: str) -> str:
    """Users' text, with nothing in it that a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def inert(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def figure(value: float) -> str:
    """Three significant digits, written out in full where that is readable."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if 100 <= rounded < 1e12 else f"{rounded:#.3g}"


def seconds(value: float) -> str:
    rounded = float(f"{value:.3g}")
    unit, size = next((unit for unit in SECONDS if rounded >= unit[1]), SECONDS[-1])
    return f"{figure(rounded / size)} {unit}"
