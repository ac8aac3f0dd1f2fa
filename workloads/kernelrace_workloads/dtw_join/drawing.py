"""The picture of a join: both series, the queries, and the best matches."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from kernelrace import Record
from kernelrace_workloads.arrays import Floats

if TYPE_CHECKING:
    from kernelrace_workloads.dtw_join.workload import DtwJoin

_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7")  # the colour-blind can tell these apart
_MOST_CUTS = 2000


def draw(case: DtwJoin, answer: Record, figure: Any) -> None:
    grid = figure.add_gridspec(3, len(_COLOURS))
    above, below = figure.add_subplot(grid[0, :]), figure.add_subplot(grid[1, :])
    above.set_title(f"a, with dots at the ends of its {len(case.starts):,} queries", loc="left")
    below.set_title(f"{'a' if case.b is None else 'b'}, with the best of {len(answer.distance):,} matches", loc="left")
    for axes, series in ((above, case.a), (below, case.searched)):
        axes.plot(series, color="#999999", lw=0.6)
        axes.margins(x=0)
    ends = np.union1d(case.starts, case.starts + case.lengths - 1)[:: 1 + len(case.starts) // _MOST_CUTS]
    above.plot(ends, case.a[ends], ".", color="black", ms=3)
    nearest_first = np.argsort(answer.distance, kind="stable")
    each_query_once = nearest_first[np.sort(np.unique(answer.a_start[nearest_first], return_index=True)[1])]
    for number, (row, colour) in enumerate(zip(each_query_once, _COLOURS, strict=False), 1):
        detail = figure.add_subplot(grid[2, number - 1])
        detail.set_title(f"{number}: distance {answer.distance[row]:.3g}", size=9)
        sides = ((above, case.a, answer.a_start, "-", "query"), (below, case.searched, answer.b_start, "--", "match"))
        for axes, series, starts, dashes, name in sides:
            places = starts[row] + np.arange(answer.length[row])
            axes.plot(places, series[places], color=colour, lw=1.5)
            axes.annotate(str(number), (places.mean(), series[places].max()), ha="center", va="bottom", weight="bold")
            shown = _standardised(series[places]) if case.normalize else series[places]
            detail.plot(shown, dashes, color=colour if name == "query" else "black", lw=1, label=name)
        if number == 1:
            detail.legend(frameon=False, fontsize=8)


def _standardised(window: Floats) -> Floats:
    return (window - window.mean()) / (window.std() or 1)
