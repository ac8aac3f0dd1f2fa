"""`kernelrace check`"""

import reprlib
import shlex
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
import typer

from kernelrace.checks.runner import Effort, Verdict, verdicts
from kernelrace.cli import arguments as shared
from kernelrace.display import plain
from kernelrace.race.options import DEFAULT_TIMEOUT_S

_USUAL = Effort()


def command(
    target: Annotated[str, typer.Argument(help="A workload, or FILE.py.")],
    fields: shared.Fields = None,
    backend: shared.Backends = None,
    variant: shared.Variants = None,
    threads: shared.Threads = None,
    knobs: shared.Knobs = None,
    device: shared.Devices = None,
    timeout: shared.Timeout = DEFAULT_TIMEOUT_S,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the random cases.")] = _USUAL.seed,
    cases: Annotated[int, typer.Option(metavar="N", help="How many random cases.")] = _USUAL.cases,
    seconds: Annotated[float, typer.Option(metavar="S", help="For each variant and setting.")] = _USUAL.seconds,
    case: Annotated[str | None, typer.Option(metavar="NAME", help="Only this one, as a failure names it.")] = None,
) -> None:
    """Try every variant on edge cases and random small cases, with no timing. A failure is shrunk."""
    options = shared.race_options(backend, variant, threads, knobs, device, timeout)
    effort = Effort.of(seed=seed, cases=cases, seconds=seconds, case=case)
    repeat = ["kernelrace", "check", target, *(fields or ()), *(f"--device={each}" for each in device or ())]
    repeat += [
        f"--{name}={value}" for name, value in effort if name in ("seed", "cases") and value != vars(_USUAL)[name]
    ]
    found = []
    for verdict in verdicts(target, shared.single(fields), options, effort):
        found.append(verdict)
        for line in _lines(verdict, repeat):
            typer.echo(plain(line))
    failed, passed = sum(each.failed for each in found), sum(each.status == "verified" for each in found)
    typer.echo(f"\n{passed} passed, {failed} failed" if passed or failed else "\nNothing could be checked")
    if failed or not passed:
        raise typer.Exit(1)


def _lines(verdict: Verdict, repeat: list[str]) -> Iterator[str]:
    knobs = [f"{name}={value}" for name, value in verdict.knobs.items()]
    words = [verdict.workload, verdict.backend, verdict.variant, *knobs]
    who = " ".join(filter(None, words)) + (verdict.sanitizer and f", under {verdict.sanitizer}")
    if verdict.status == "verified":
        rest = f", and no time for the {verdict.left_out} largest" if verdict.left_out else ""
        yield f"{'passed':<12} {who}: {verdict.passed} cases{rest}"
        return
    yield f"{verdict.status:<12} {who}: {verdict.reason}"
    if verdict.case:
        for name, value in verdict.fields.items():
            yield from (f"    {line}" for line in f"{name} = {_shown(value)}".splitlines() if value is not None)
        chosen = [f"--backend={verdict.backend}", f"--variant={verdict.variant}", f"--threads={verdict.threads}"]
        command = [*repeat, *chosen, *(f"--set={knob}" for knob in knobs), f"--case={verdict.case}"]
        yield f"    Repeat it with: {shlex.join(command)}"


def _shown(value: Any) -> str:
    value = value.toarray() if hasattr(value, "toarray") and np.prod(value.shape) < 1e6 else value
    if not isinstance(value, np.ndarray):
        return reprlib.Repr().repr(value) if len(repr(value)) > 400 else repr(value)
    digits = np.array2string(value, separator=", ", threshold=100, floatmode="unique", max_line_width=100)
    return f"{value.dtype} of shape {value.shape}\n{digits}"
