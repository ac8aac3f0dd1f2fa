"""The registry behind `Workload.on`."""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import PydanticSchemaGenerationError, TypeAdapter, ValidationError

from kernelrace import plugins
from kernelrace.errors import InputError, first_complaint, unknown

if TYPE_CHECKING:
    from kernelrace.workload import Workload

MOST_SETTINGS = 10_000


@dataclass(frozen=True, eq=False)
class Implementation:
    set_up: Callable[..., Callable[..., Any]]
    variant: str
    target: str
    knobs: Mapping[str, Sequence[Any]]
    threaded: bool
    pace: float | None
    precision: str | None = None
    direct: bool = False

    def __post_init__(self) -> None:
        for name, values in self.knobs.items():
            if isinstance(values, str) or not isinstance(values, Sequence) or not values:
                raise InputError(f"the knob {name!r} of {self.variant} needs a list of values, with its default first")

    @property
    def origin(self) -> str:
        """Its file, or the notebook's module."""
        return getattr(self.set_up, "__globals__", {}).get("__file__") or self.set_up.__module__

    def sweep(self, chosen: Mapping[str, Any], every: bool) -> list[dict[str, Any]]:
        """Each combination of the values chosen for its knobs. The others take `every` value, or their default."""
        swept = dict(self.knobs) if every else {}
        swept |= {k: v if isinstance(v, list) else [v] for k, v in chosen.items() if k in self.knobs}
        if (count := math.prod(map(len, swept.values()))) > MOST_SETTINGS:
            raise InputError(f"{self.variant} has {count:,} settings, past the limit of {MOST_SETTINGS:,}")
        return [self.settings(dict(zip(swept, each, strict=True))) for each in itertools.product(*swept.values())]

    def settings(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """Every knob's value: the chosen one, as declared or in the type of the default, or else the default."""
        settings = {name: values[0] for name, values in self.knobs.items()}
        for name, value in chosen.items():
            if name not in settings:
                raise unknown(f"knob of {self.variant}", name, settings)
            declared = [each for each in self.knobs[name] if each is value or str(each) == str(value)]
            try:
                settings[name] = declared[0] if declared else TypeAdapter(type(settings[name])).validate_python(value)
            except PydanticSchemaGenerationError:
                raise unknown(f"value of {name}", str(value), map(str, self.knobs[name])) from None
            except ValidationError as error:
                raise InputError(f"{name}: {first_complaint(error)}") from None
        return settings


# Kept apart from the classes, so that sending a workload to a worker does not send every backend's code.
_registry: weakref.WeakKeyDictionary[type, dict[tuple[str, str], Implementation]] = weakref.WeakKeyDictionary()


def register(workload: type[Workload], implementation: Implementation) -> None:
    """A second one of a name and origin replaces the first, as running a notebook's cell again does.

    Of two from different origins both stay, and the one from outside the workload's package is NAME.FILE.
    """
    table = _registry.setdefault(workload, {})
    key = implementation.target, implementation.variant
    if key in table and table[key].origin != implementation.origin:
        package = workload.__module__.partition(".")[0]
        if implementation.set_up.__module__.partition(".")[0] == package:
            table[key], implementation = implementation, table[key]
        name = f"{implementation.variant}.{Path(implementation.origin).stem.strip('_')}"
        key, implementation = (implementation.target, name), replace(implementation, variant=name)
    table[key] = implementation


def registrations() -> dict[Implementation, type]:
    """Everything registered so far, with its workload."""
    return {each: workload for workload, table in _registry.items() for each in table.values()}


def _lineage(workload: type[Workload]) -> list[Any]:
    return [base for base in reversed(workload.__mro__) if hasattr(base, "name")]


def targets(workload: type[Workload]) -> list[str]:
    """The targets that a workload has implementations for, as declared, found without importing any."""
    found = []
    for base in _lineage(workload):
        found += [*plugins.implemented_targets(base.name), *(target for target, _ in _registry.get(base, {}))]
    return list(dict.fromkeys(found))


def find(workload: type[Workload], backend_targets: Sequence[str]) -> dict[str, Implementation]:
    """The variants that a backend runs, in the order declared. For each, its first target wins.

    A module that does not load is an error only if that leaves none.
    """
    problems, variants = broken(workload, backend_targets), {}
    for target in reversed(backend_targets):
        for base in _lineage(workload):
            variants.update({v: each for (t, v), each in _registry.get(base, {}).items() if t == target})
    if problems and not variants:
        raise InputError("; ".join(problems.values()))
    return variants


def broken(workload: type[Workload], backend_targets: Sequence[str]) -> dict[str, str]:
    """Import the modules for these targets, and say what is wrong with each that does not load."""
    problems: dict[str, str] = {}
    for target, base in itertools.product(backend_targets, _lineage(workload)):
        problems |= plugins.import_implementations(base.name, target)
    return problems
