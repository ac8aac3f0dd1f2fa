"""Comparing two runs, cell by cell, without crying wolf."""

from dataclasses import dataclass
from typing import Literal

from kernelrace.results import FAILURES, Results, Row
from kernelrace.uncertainty import CONFIDENCE, Estimate, holm

DEFAULT_THRESHOLD = 0.05
Verdict = Literal["slower", "faster", "same", "inconclusive", "inputs differ", "missing", "broken", "new"]


@dataclass(frozen=True)
class Change:
    id: str
    verdict: Verdict
    old: Row | None
    new: Row | None
    ratio: Estimate | None = None  # of the new time to the old


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    differences: list[str]  # between the machines, the libraries and the settings

    @property
    def compared(self) -> int:
        return sum(change.ratio is not None for change in self.changes)

    @property
    def failed(self) -> bool:
        return not self.compared or any(change.verdict in ("slower", "missing", "broken") for change in self.changes)


def compare(old: Results, new: Results, threshold: float = DEFAULT_THRESHOLD, interleaved: bool = False) -> Comparison:
    """A change counts if it is over `threshold` and significant, allowing for the number of cells compared.

    Results that are `interleaved` shared their rounds, so the machine cannot have drifted between them.
    """

    def estimate(row: Row) -> Estimate:
        return Estimate.of_rounds(row.rounds) if interleaved else row.estimate

    before, after = ({row.id: row for row in results.cells} for results in (old, new))
    pairs = {id: (before.get(id), after.get(id)) for id in before | after}
    ratios = {
        id: estimate(b) / estimate(a)
        for id, (a, b) in pairs.items()
        if a and b and a.rounds and b.rounds and a.same_inputs(b)
    }
    adjusted = dict(zip(ratios, holm([ratio.p_value for ratio in ratios.values()]), strict=True))
    changes = []
    for id, (a, b) in pairs.items():
        verdict = _timed(ratios[id], adjusted[id], threshold) if id in ratios else _untimed(a, b)
        if verdict:
            changes.append(Change(id, verdict, a, b, ratios.get(id)))
    return Comparison(changes, _differences(old, new))


def _timed(ratio: Estimate, p_value: float, threshold: float) -> Verdict:
    if p_value < 1 - CONFIDENCE and max(ratio.value, 1 / ratio.value) > 1 + threshold:
        return "slower" if ratio.value > 1 else "faster"
    low, high = ratio.interval
    return "same" if max(high, 1 / low) <= 1 + threshold else "inconclusive"


def _untimed(old: Row | None, new: Row | None) -> Verdict | None:
    """None for a cell that was verified in neither run, unless it has only now gone wrong."""
    if old and old.rounds:
        return "missing" if new is None else "inputs differ" if new.rounds else "broken"
    if new and new.status in FAILURES and not (old and old.status in FAILURES):
        return "broken"
    return "new" if new and new.rounds else None


def _differences(old: Results, new: Results) -> list[str]:
    found = []
    for kind in ("machine", "backends", "libraries", "settings"):
        a, b = getattr(old.provenance, kind), getattr(new.provenance, kind)
        names = a.keys() | b.keys() if kind == "settings" else a.keys() & b.keys()
        found += [
            f"{kind}, {name}: was {a.get(name)}, is {b.get(name)}"
            for name in sorted(names)
            if a.get(name) != b.get(name)
        ]
    return found
