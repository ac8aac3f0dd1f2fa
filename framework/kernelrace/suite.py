"""What to race: a suite file, a Python file or one workload, expanded into cases that are not yet loaded."""

import itertools
import os
import runpy
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError, field_validator, model_validator
from pydantic import Field as Constraint

from kernelrace import implementations, plugins
from kernelrace.errors import InputError, describe, first_complaint, unknown
from kernelrace.fields import Field
from kernelrace.jobs import find_workload
from kernelrace.machine import usable_cores
from kernelrace.pieces.jobs import HandOut, Memory
from kernelrace.readers.files import read_text, reading
from kernelrace.sweeps import Sweep, values_of
from kernelrace.views import View, Views
from kernelrace.workload import Workload

Target = str | os.PathLike[str] | type[Workload]
DEFAULT_SUITE = "quick"
MOST_CASES = 100_000


class Selection(BaseModel):
    """Which cells of a case to run. None leaves the choice open."""

    model_config = ConfigDict(extra="forbid")
    backends: list[str] | None = Constraint(default=None, min_length=1)
    variants: list[str] | None = Constraint(default=None, min_length=1)
    threads: list[PositiveInt] | None = Constraint(default=None, min_length=1)
    ranks: list[PositiveInt] | None = Constraint(default=None, min_length=1)
    hand_out: list[HandOut] | None = Constraint(default=None, min_length=1)
    memory: Memory | None = None
    knobs: dict[str, Any] | None = None
    tune: bool | None = None

    @field_validator("threads", "ranks", mode="before")
    @classmethod
    def _sweep(cls, given: Any) -> Any:
        """`sweep` is the powers of two below this machine's cores, and the cores."""
        cores = usable_cores()
        return sorted({cores, *(1 << n for n in range(cores.bit_length()))}) if given in ("sweep", ["sweep"]) else given

    def over(self, other: "Selection") -> "Selection":
        """This selection, with `other` filling what it leaves open."""
        mine = {name: getattr(self, name) for name in Selection.model_fields}
        return Selection(**{name: getattr(other, name) if v is None else v for name, v in mine.items()})


class _Entry(Selection):
    workload: str
    name: str | None = None
    fields: dict[str, Any] = {}


class _SuiteFile(Selection, Views):
    version: Literal[1] = 1
    description: str = ""
    case: list[_Entry] = Constraint(min_length=1)

    @model_validator(mode="after")
    def _views_are_named(self) -> Self:
        """Their names become those of files."""
        for kind, views in (("table", self.table), ("figure", self.figure)):
            for number, view in enumerate(views, 1):
                view.name = view.name or f"{kind}-{number}"
            names = ["report", *(str(view.name).casefold() for view in views)]
            if len(set(names)) < len(names):
                raise ValueError(f"each {kind} needs a name of its own, other than 'report'")
        return self


@dataclass(frozen=True)
class CaseSpec:
    workload: type[Workload]
    given: Mapping[str, Any]
    selection: Selection = field(default_factory=Selection)
    name: str | None = None


def expand(target: Target, overrides: Mapping[str, Any]) -> list[CaseSpec]:
    """The cases of a suite, a Python file or a workload, with `overrides` set wherever they fit."""
    specs = _read(target)
    known = [name for spec in specs for name in spec.workload.declared_fields]
    for name in overrides:
        if name not in known:
            raise unknown("field", name, known)
    cases = []
    for spec in specs:
        fields = spec.workload.declared_fields
        changed = {name: value for name, value in overrides.items() if name in fields}
        given = {**spec.given, **changed}
        if not any(fields[name].required for name in given):
            given = {**spec.workload.example, **given}
        choices = {name: values_of(fields[name], value) for name, value in given.items()}
        for values in itertools.product(*choices.values()):
            chosen = dict(zip(choices, values, strict=True))
            label = None if changed or any(len(c) > 1 for c in choices.values()) else spec.name
            cases.append(CaseSpec(spec.workload, chosen, spec.selection, label))
            if len(cases) > MOST_CASES:
                raise InputError(f"the sweep has more than {MOST_CASES:,} cases")
    return cases


def _read(target: Target) -> list[CaseSpec]:
    if isinstance(target, type):
        return [CaseSpec(find_workload(target), {})]
    name, path = str(target), Path(target)
    if file := _suite_file(target):
        return _read_suite(file)
    if path.suffix.lower() == ".py":
        return [CaseSpec(workload, {}) for workload in workloads_in(path)]
    if name in plugins.names("workload"):
        return [CaseSpec(find_workload(name), {})]
    raise unknown("suite or workload", name, plugins.names("suite") + plugins.names("workload"))


def _suite_file(target: Target) -> Path | None:
    if isinstance(target, type):
        return None
    if Path(target).suffix.lower() == ".toml":
        return Path(target)
    return installed(str(target)) if target in plugins.names("suite") else None


def views_of(target: Target) -> Views:
    """The tables and figures that it declares, if it is a suite."""
    if not (path := _suite_file(target)):
        return Views()
    with reading(path):
        suite = _parse_suite(path)
    return Views(table=suite.table, figure=suite.figure)


def _parse_suite(path: Path) -> _SuiteFile:
    try:
        return _SuiteFile.model_validate(tomllib.loads(read_text(path)))
    except ValidationError as error:
        tables: dict[str, type[BaseModel]] = {"": _SuiteFile, "case": _Entry, "table": View, "figure": View}
        raise InputError(first_complaint(error, {name: model.model_fields for name, model in tables.items()})) from None


def installed(name: str) -> Path:
    plugin = plugins.load("suite", name)
    with plugins.loading("suite", name):
        return Path(plugin)


def suite_description(name: str) -> str:
    path = installed(name)
    with reading(path):
        return _parse_suite(path).description


def _read_suite(path: Path) -> list[CaseSpec]:
    specs = []
    with reading(path):
        suite = _parse_suite(path)
        named = {name: workloads_named(name, path.parent) for name in dict.fromkeys(e.workload for e in suite.case)}
        for entry in suite.case:
            for workload in named[entry.workload]:
                given = {k: _beside(path, workload.declared_field(k), v) for k, v in entry.fields.items()}
                specs.append(CaseSpec(workload, given, entry.over(suite), entry.name))
    return specs


def _beside(suite: Path, declared: Field, value: Any) -> Sweep:
    """Paths in a suite are relative to the suite."""
    return Sweep(values_of(declared, value, suite.parent))


def workloads_named(name: str, folder: Path = Path()) -> list[type[Workload]]:
    """An installed workload, or those of a Python file."""
    return workloads_in(folder / name) if name.lower().endswith(".py") else [find_workload(name)]


def workloads_in(path: Path) -> list[type[Workload]]:
    """Run a Python file, and return the workloads for which it registers an implementation."""
    with reading(path):
        path.open("rb").close()
    folder = str(path.resolve().parent)
    if folder not in sys.path:
        sys.path.insert(0, folder)  # as Python does for a script; workers inherit it
    before = implementations.registrations()
    try:
        runpy.run_path(str(path.resolve()), run_name="__kernelrace_file__")
    except (Exception, SystemExit) as error:
        raise InputError(f"{path}: {describe(error)}") from error
    added = [workload for each, workload in implementations.registrations().items() if each not in before]
    if not added:
        raise InputError(f"{path} registers no implementation: decorate one with @YourWorkload.on(...)")
    return list(dict.fromkeys(added))
