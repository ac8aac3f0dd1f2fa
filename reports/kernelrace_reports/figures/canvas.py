"""What all figures share: their look, and keeping users' text as text."""

import functools
import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from anyascii import anyascii
from matplotlib import font_manager, ticker
from matplotlib.figure import Figure
from matplotlib.text import Text

from kernelrace.display import plain

# Okabe and Ito's, which the colour-blind can tell apart. Markers, dashes and hatching repeat every distinction.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#000000")
_MARKERS, _DASHES = "osD^vPX*<>h", ("-", "--", "-.", ":")
WIDTH = 7.0  # inches: the text of a two-column page
_STYLE: Any = {
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.markersize": 4.5,
    "hatch.linewidth": 0.5,
}
_NO_METADATA = {"svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]), "pdf": {"CreationDate": None}, "png": {}}


@dataclass(eq=False)
class Panel:
    title: str
    caption: str
    height: float  # inches
    draw: Callable[[Any], None]  # takes a Matplotlib figure or subfigure


def look(number: int) -> dict[str, Any]:
    dashes = _DASHES[(number + number // len(COLOURS)) % len(_DASHES)]
    return {"color": COLOURS[number % len(COLOURS)], "marker": _MARKERS[number % len(_MARKERS)], "linestyle": dashes}


def short(text: str, most: int = 44) -> str:
    """Cut in the middle, since names tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def legend(axes: Any, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Beside the axes. Matplotlib drops a label that starts with _, so the texts are set afterwards."""
    box = axes.legend(handles, ["-"] * len(handles), loc="upper left", bbox_to_anchor=(1.01, 1), handlelength=3)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(short(name, 36))


def logarithmic(axes: Any, which: str, text: Callable[[float], str] = lambda value: f"{value:,.12g}") -> None:
    """With plain numbers, at 1, 2 and 5 where there is room. Call it after plotting."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    low, high = sorted(axis.get_view_interval())
    steps = (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8) if high < 4 * low else (1, 2, 5) if high < 150 * low else (1,)
    axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=8))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: text(value)))
    axis.set_minor_formatter(ticker.NullFormatter())


def render(panels: Sequence[Panel], kind: str, titled: bool = True) -> bytes:
    """The panels one above the other, as `svg`, `pdf` or `png`."""
    heights, stream = [panel.height for panel in panels], io.BytesIO()
    with matplotlib.rc_context(_STYLE | {"svg.hashsalt": panels[0].title}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in SVG, the reader's own fonts supply it
        figure = Figure(figsize=(WIDTH, sum(heights)), layout="constrained")
        parts = figure.subfigures(len(panels), squeeze=False, height_ratios=heights)[:, 0]
        for panel, part in zip(panels, parts, strict=True):
            panel.draw(part)
            if titled:
                part.suptitle(textwrap.fill(plain(panel.title), 90, max_lines=2), fontsize=10)
        for text in figure.findobj(Text):
            lines = map(plain, text.get_text().split("\n"))
            text.set_text("\n".join(lines if kind == "svg" else map(_in_our_font, lines)))
        figure.savefig(stream, format=kind, dpi=min(200, 30_000 / sum(heights)), metadata=_NO_METADATA[kind])
    return stream.getvalue()


@functools.cache
def _glyphs() -> set[int]:
    return set(font_manager.get_font(font_manager.findfont(_STYLE["font.family"])).get_charmap())


def _in_our_font(text: str) -> str:
    return "".join(letter if ord(letter) in _glyphs() else anyascii(letter) for letter in text)
