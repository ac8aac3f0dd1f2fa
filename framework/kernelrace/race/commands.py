"""The command that repeats a run. It is published with the results, so it names no folder outside the current one."""

import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kernelrace import plugins
from kernelrace.generators import PREFIX, Generated
from kernelrace.provenance import without_home
from kernelrace.race.options import DEFAULT_TIMEOUT_S, Options
from kernelrace.suite import CaseSpec, Target
from kernelrace.sweeps import is_sweep


def command_line(target: Target, fields: Mapping[str, Any], chosen: Options, specs: list[CaseSpec]) -> str | None:
    """None if the workload or an input exists only in memory."""
    if isinstance(target, type):
        if target.name not in plugins.names("workload") or plugins.load("workload", target.name) is not target:
            return None
        target = target.name
    words = ["kernelrace", "run", _local(target)]
    declared = {name: field for spec in specs for name, field in spec.workload.declared_fields.items()}
    for name, given in fields.items():
        for value in given if is_sweep(declared[name], given) else [given]:
            if not isinstance(value, str | int | float | np.generic | os.PathLike | Generated | None):
                return None
            file = isinstance(value, os.PathLike) or (declared[name].input and isinstance(value, str))
            words += [] if value is None else [f"{name}={_local(value) if file else value}"]
    return without_home(shlex.join([*words, *_options(chosen)]))


def _local(name: Any) -> str:
    if str(name).startswith(PREFIX):
        return str(name)
    path = Path(os.path.abspath(Path(name).expanduser()))  # noqa: PTH100
    return path.relative_to(Path.cwd()).as_posix() if path.is_relative_to(Path.cwd()) else path.name


def _options(chosen: Options) -> Iterator[str]:
    selection = chosen.selection
    lists = {"backend": selection.backends, "variant": selection.variants, "threads": selection.threads}
    for name, values in (
        lists | {"ranks": selection.ranks, "hand-out": selection.hand_out, "device": chosen.device}
    ).items():
        yield from (f"--{name}", ",".join(map(str, values))) if values else ()
    yield from ("--memory", str(int(selection.memory))) if selection.memory else ()
    for name, given in (selection.knobs or {}).items():
        for value in given if isinstance(given, list) else [given]:
            yield from ("--set", f"{name}={value}")
    yield from ["--tune"] * bool(selection.tune) + ["--cold"] * chosen.cold
    yield from ("--timeout", f"{chosen.timeout:g}") if chosen.timeout != DEFAULT_TIMEOUT_S else ()
