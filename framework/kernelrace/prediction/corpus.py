"""Measured cells as tables of features and times, with the cases that are near twins marked as one family."""

import fnmatch
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from kernelrace import plugins
from kernelrace.errors import InputError
from kernelrace.jobs import find_workload
from kernelrace.reporting import Location
from kernelrace.results import Results, Row, load
from kernelrace.workload import Study

Array = NDArray[Any]
FEWEST_FAMILIES = 15
TWINS_WITHIN = 0.1  # the mean difference between the logarithms of their features
_RESAMPLES = 200


class Contender(NamedTuple):
    backend: str
    variant: str
    threads: int
    setting: str  # the knobs, and anything else that is not the default

    def __str__(self) -> str:
        return f"{self.backend} {self.variant} @{self.threads} {self.setting}".strip()


@dataclass(frozen=True)
class Series:
    """One contender's cells."""

    cases: Array  # their rows in the corpus
    seconds: Array
    noise: Array  # how far each is expected to lie from its true value, as a share
    published: list[int]  # the columns that the literature uses, of which the first is the work


@dataclass(frozen=True)
class Corpus:
    workload: str
    machine: dict[str, Any]
    names: list[str]  # of the features
    cases: list[str]
    features: Array  # [case, feature]
    families: Array
    series: dict[Contender, Series]

    def named(self, patterns: Sequence[str]) -> Array:
        """Which cases have one of these names, or a file or a generator of that name. Globs work."""
        chosen = np.zeros(len(self.cases), bool)
        for pattern in patterns:
            forms = [form for tail in ("", ".*", " *") for form in (pattern + tail, f"*={pattern}{tail}")]
            found = [any(fnmatch.fnmatchcase(case, form) for form in forms) for case in self.cases]
            if not any(found):
                raise InputError(f"no measured case is named {pattern!r}. One is {self.cases[0]!r}")
            chosen |= found
        return chosen


def gather(sources: Sequence[Results | Location], study: bool = False, fastest: bool = False) -> Corpus:
    """With `study`, cells past the limits of the workload's published study are left out.

    With `fastest`, a cell's time is its fastest sample, and not its median.
    """
    runs = [source if isinstance(source, Results) else load(source) for source in sources]
    rows = [row for run in runs for row in run.cells if row.rounds and row.features and row.tuning != "trial"]
    if not rows:
        raise InputError("the results have no verified cell of a workload that declares features()")
    if len({(run.provenance.machine.get("cpu"), run.provenance.machine.get("cores")) for run in runs}) > 1:
        raise InputError("the results come from several machines, and a model is of one")
    if len({(row.workload, *row.features) for row in rows}) > 1:
        raise InputError("the results have several workloads, or several sets of features, and a model is of one")
    workload, names = rows[0].workload, list(rows[0].features)
    declared = find_workload(workload).study if workload in plugins.names("workload") else Study()
    places: dict[str, tuple[int, Row]] = {}
    cells: defaultdict[Contender, list[tuple[int, Row]]] = defaultdict(list)
    for row in rows:
        limits = declared.limits.get(row.variant, {}) if study else {}
        if all(row.features[name] <= most for name, most in limits.items()):
            content = repr(([source.hash for source in row.inputs.values()], row.fields))
            cells[_contender(row)].append((places.setdefault(content, (len(places), row))[0], row))
    features = np.array([list(row.features.values()) for _, row in places.values()]).reshape(-1, len(names))
    logs = np.log1p(features)
    families = connected_components(cdist(logs, logs, "cityblock") < TWINS_WITHIN * len(names))[1]
    series = {}
    for contender, group in cells.items():
        own = np.array([place for place, _ in group])
        if len(set(families[own])) >= FEWEST_FAMILIES:
            seconds, noise = np.transpose([_time_and_noise(row, fastest) for _, row in group])
            published = [names.index(name) for name in declared.features.get(contender.variant, names) if name in names]
            series[contender] = Series(own, seconds, noise, published)
    if not series:
        raise InputError(
            f"too few cases: a variant needs {FEWEST_FAMILIES} that are not near twins of each other,"
            f" and the results have {len(set(families))}"
        )
    cases = [row.case for _, row in places.values()]
    return Corpus(workload, runs[0].provenance.machine, names, cases, features, families, series)


def _time_and_noise(row: Row, fastest: bool) -> tuple[float, float]:
    """The noise is found by resampling the rounds. On a shared machine they fall into clusters, and are not normal."""
    summary: Any = np.min if fastest else np.median
    rounds = np.array([summary(samples) for samples in row.rounds])
    others = summary(np.random.default_rng(0).choice(rounds, (_RESAMPLES, len(rounds))), axis=1)
    return summary(rounds), np.abs(summary(rounds) / others - 1).mean()


def _contender(row: Row) -> Contender:
    settings = {**row.knobs, "ranks": row.ranks > 1 and row.ranks, "cold": row.cold, "device": row.device}
    shown = " ".join(f"{name}={value}" for name, value in settings.items() if value or name in row.knobs)
    return Contender(row.backend, row.variant, row.threads, shown)
