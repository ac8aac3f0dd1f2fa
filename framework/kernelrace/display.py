"""Numbers and users' text, as a person reads them."""


def plain(text: str) -> str:
    """Users' text, with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else " " for c in text)


def figure(value: float) -> str:
    """Three significant digits, written out in full where that is readable."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if 100 <= rounded < 1e12 else f"{rounded:#.3g}"


def seconds(value: float) -> str:
    rounded = float(f"{value:.3g}")
    unit, size = next((u for u in (("s", 1), ("ms", 1e-3), ("us", 1e-6)) if rounded >= u[1]), ("ns", 1e-9))
    return f"{figure(rounded / size)} {unit}"
