"""The registry behind `Workload.on`."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from kernelrace import plugins
from kernelrace.errors import InputError, first_complaint, unknown

if TYPE_CHECKING:
    from kernelrace.workload import Workload


@dataclass(frozen=True, eq=False)
class Implementation:
    set_up: Callable[..., Callable[..., Any]]
    variant: str
    target: str
    knobs: Mapping[str, Sequence[Any]]
    threaded: bool
    pace: float | None

    def settings(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """Every knob's value: the chosen one, in the type of the default, or else the default."""
        settings = {name: values[0] for name, values in self.knobs.items()}
        for name, value in chosen.items():
            if name not in settings:
                raise unknown(f"knob of {self.variant}", name, settings)
            try:
                settings[name] = TypeAdapter(type(settings[name])).validate_python(value)
            except ValidationError as error:
                raise InputError(f"{name}: {first_complaint(error)}") from None
        return settings


# Kept apart from the classes, so that sending a workload to a worker does not send every backend's code.
_registry: weakref.WeakKeyDictionary[type, dict[tuple[str, str], Implementation]] = weakref.WeakKeyDictionary()


def register(workload: type[Workload], implementation: Implementation) -> None:
    """A second registration under one name replaces the first, as running a notebook's cell again does."""
    _registry.setdefault(workload, {})[implementation.target, implementation.variant] = implementation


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
    """The variants that a backend runs, in the order declared. For each, its first target wins."""
    variants = {}
    for target in reversed(backend_targets):
        for base in _lineage(workload):
            plugins.import_implementations(base.name, target)
            variants.update({v: each for (t, v), each in _registry.get(base, {}).items() if t == target})
    return variants
