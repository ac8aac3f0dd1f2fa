"""What has to be said under any table of these cells."""

from collections.abc import Iterator, Sequence

from kernelrace.results import FAILURES
from kernelrace_reports.cells import Cell, by
from kernelrace_reports.labels import counted
from kernelrace_reports.model import NOISY, Entry

_MOST_REASONS, _REASON_LENGTH = 12, 400  # the results file has the rest


def status(cell: Cell) -> Entry:
    return Entry(cell.row.status, failed=cell.row.status in FAILURES)


def threads(cells: Sequence[Cell]) -> str:
    groups = sorted(by((cell for cell in cells if cell.timed), ["threads"]).items(), reverse=True)
    if len(groups) < 2:
        return "".join(f"On {counted(count, 'thread')}." for (count,), _ in groups)
    return "Threads: " + "; ".join(f"{count} for {_who(group, cells)}" for (count,), group in groups) + "."


def _who(group: Sequence[Cell], among: Sequence[Cell]) -> str:
    """Whole backends where that is exact, and otherwise their variants too."""
    names = []
    for (backend,), own in by(group, ["backend"]).items():
        variants = dict.fromkeys(cell.row.variant for cell in own)
        whole = all(cell.row.variant in variants for cell in among if cell.row.backend == backend)
        names.append(backend if whole else f"{backend} {', '.join(variants)}")
    return ", ".join(names)


def remarks(cells: Sequence[Cell]) -> Iterator[str]:
    if any(cell.row.noisy for cell in cells):
        yield f"{NOISY} marks a noisy cell, whose rounds disagree."
    if all(cell.row.cold for cell in cells):
        yield "Caches were cleared before each call."
    if any(cell.row.checked == "sample" for cell in cells):
        yield "Where a full reference would take minutes, every result was recomputed and a sample solved in full."
    for (precision,), held in by((cell for cell in cells if cell["held_to"]), ["held_to"]).items():
        yield f"Held to {precision} rounding only: {_who(held, cells)}."
    for (backend, variant), tuned in by((c for c in cells if c.row.tuning == "best"), ["backend", "variant"]).items():
        settings = dict.fromkeys(" ".join(f"{k}={v}" for k, v in cell.row.knobs.items()) for cell in tuned)
        yield f"{backend} {variant} was tuned to {' or '.join(settings)}."
    reasons = by((cell for cell in cells if cell.row.reason), ["backend", "status", "reason"])
    for backend, outcome, reason in sorted(reasons, key=lambda key: key[1] not in FAILURES)[:_MOST_REASONS]:
        variants = dict.fromkeys(cell.row.variant for cell in reasons[backend, outcome, reason])
        yield f"{backend} {', '.join(variants)}".strip() + f": {outcome}: {reason[:_REASON_LENGTH]}"
    if len(reasons) > _MOST_REASONS:
        yield f"The results file has {counted(len(reasons) - _MOST_REASONS, 'more reason')}."
