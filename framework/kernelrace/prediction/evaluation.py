"""How well each method predicts cases that it has not seen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kernelrace.reporting import Location
from kernelrace.results import Results

if TYPE_CHECKING:
    import pandas as pd

NOISE = "noise floor"
_CONTENDER = ["backend", "threads", "variant"]


@dataclass(frozen=True)
class Evaluation:
    cells: pd.DataFrame  # a row for each tested cell and method, with `error` as a share of the measured time

    @property
    def errors(self) -> pd.DataFrame:
        """The noise floor is the error that a perfect model would show, from the spread of each cell's rounds."""
        return self.cells.groupby([*_CONTENDER, "method"], sort=False).error.agg(
            cases="size",
            mean="mean",
            median="median",
            p90=lambda errors: errors.quantile(0.9),
            worst="max",
            under_5=lambda errors: (errors < 0.05).mean(),
        )

    @property
    def choices(self) -> pd.DataFrame:
        """The time lost by running the variant that is predicted fastest, where there is a choice."""
        keys = ["backend", "threads", "method", "case"]
        cases = self.cells[self.cells.method != NOISE].sort_values("predicted_s").groupby(keys).measured_s
        lost = (cases.first() / cases.min() - 1)[cases.size() > 1]
        return lost.groupby(keys[:-1]).agg(cases="size", lost="mean", worst="max", right=lambda x: (x == 0).mean())

    def draw(self, figure: Any) -> None:
        """For each contender, the share of the cases that are within each error."""
        groups = self.cells.groupby(_CONTENDER, sort=False)
        grid = figure.subplots(-(-len(groups) // 2), min(2, len(groups)), sharey=True, squeeze=False).ravel()
        for axes, (names, cells) in zip(grid, groups, strict=False):
            for (method, tested), dashes in zip(
                cells.groupby("method", sort=False), [":", "--", "-.", "-", (0, (1, 4))], strict=True
            ):
                axes.ecdf(100 * tested.error, label=method, linestyle=dashes)
            axes.set(xlim=(0, 30), xlabel="relative error (%)", ylabel="share of the cases")
            axes.set_title("{} @{} {}".format(*names), parse_math=False)
        grid[0].legend()
        for axes in grid[len(groups) :]:
            axes.remove()


def evaluate(
    *results: Results | Location, holdout: str | Sequence[str] = (), study: bool = False, fastest: bool = False
) -> Evaluation:
    """By 5-fold cross-validation, or on the cases that `holdout` names. Their near twins are kept out of training."""
    import pandas as pd

    from kernelrace.prediction import corpus as corpora
    from kernelrace.prediction import fitting

    corpus, frames = corpora.gather(results, study, fastest), []
    tests = [corpus.named([holdout] if isinstance(holdout, str) else holdout)] if holdout else fitting.folds(corpus)
    for contender, series in corpus.series.items():
        labels = contender._asdict() | {"variant": f"{contender.variant} {contender.setting}".strip()}
        shared = {**labels, "case": np.array(corpus.cases)[series.cases], "measured_s": series.seconds}
        for method in fitting.METHODS:
            predicted = fitting.unseen(method, corpus, series, tests)
            own = {"method": method, "predicted_s": predicted, "error": np.abs(predicted / series.seconds - 1)}
            frames.append(pd.DataFrame(shared | own)[~np.isnan(predicted)])
        noise = {"method": NOISE, "predicted_s": np.nan, "error": series.noise}
        frames.append(pd.DataFrame(shared | noise)[~np.isnan(predicted)])
    return Evaluation(pd.concat(frames, ignore_index=True).drop(columns="setting"))
