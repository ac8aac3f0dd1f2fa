"""The cells of several results files, each with every name that a table can be arranged or filtered by."""

import contextlib
import fnmatch
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kernelrace import InputError, Results, fingerprints
from kernelrace.errors import unknown
from kernelrace.generators import PREFIX, Generated
from kernelrace.provenance import Provenance
from kernelrace.results import FAILURES, Row
from kernelrace.uncertainty import Estimate

# What tells the cells of one case apart, in the order in which it is called upon.
CONTENDER = ("machine", "backend", "variant", "threads", "ranks", "setting", "cold", "device", "run", "id")
_CONDITION = re.compile(r"\s*([^=!<>]+?)\s*(==|!=|<=|>=|=|<|>)\s*(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(eq=False)
class Cell:
    row: Row
    provenance: Provenance
    names: dict[str, Any]
    parameters: dict[str, Any]  # the fields as they were given, with each generator's own apart: `b.size`

    def __getitem__(self, name: str) -> Any:
        return self.names.get(name)

    def key(self, names: Iterable[str]) -> tuple[Any, ...]:
        return tuple(map(self.names.get, names))

    @property
    def timed(self) -> bool:
        return bool(self.row.rounds)

    @cached_property
    def time(self) -> Estimate:
        return self.row.estimate

    @property
    def problem(self) -> tuple[str, str]:
        return self.row.workload, self.names["case"]


def gather(runs: Mapping[str, Results]) -> list[Cell]:
    machines, cells = _machine_names(runs), []
    for run, results in runs.items():
        for row in results.cells:
            knobs = " ".join(f"{name}={value}" for name, value in row.knobs.items())
            parameters = _parameters(row)
            own = {
                "machine": machines[run],
                "run": run,
                "id": row.id,
                "setting": "tuned" if row.tuning == "best" else knobs,
            }
            flat = row.flat() | ({} if row.variant else {"threads": None})
            displaced = {f"field_{name}": flat[name] for name in own.keys() & flat.keys()}
            names = {"operations": row.operations, **parameters, **flat, **displaced, **own}
            cells.append(Cell(row, results.provenance, names, parameters))
    for same_name in grouped(cells, lambda cell: cell.problem).values():
        if not all(cell.row.same_inputs(same_name[0].row) for cell in same_name):
            for cell in same_name:  # their times must not be compared
                content = ([source.hash for source in cell.row.inputs.values()], cell.row.fields)
                cell.names["case"] += f" [{fingerprints.of_value(repr(content))[:8]}]"
    return cells


def _machine_names(runs: Mapping[str, Results]) -> dict[str, str]:
    """The CPU, and whatever else tells two machines apart."""
    machines = {run: results.provenance.machine for run, results in runs.items()}
    extras = {"cores": "{} cores", "memory_gib": "{} GiB", "system": "{}"}
    names = {}
    for run, machine in machines.items():
        alike = [other for other in machines.values() if other.get("cpu") == machine.get("cpu")]
        telling = (key for key in extras if any(other.get(key) != machine.get(key) for other in alike))
        names[run] = ", ".join(
            [str(machine.get("cpu", "")), *(extras[key].format(machine.get(key)) for key in telling)]
        )
    return names


def _parameters(row: Row) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, text in row.given.items():
        found[name] = _number(text)
        if text.startswith(PREFIX):
            with contextlib.suppress(InputError):
                generator = Generated.parse(text)
                found[name] = generator.name
                found |= {f"{name}.{key}": _number(value) for key, value in generator.parameters.items()}
    return found


def _number(text: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and value == value


def grouped[Key: Hashable](cells: Iterable[Cell], key: Callable[[Cell], Key]) -> dict[Key, list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return dict(groups)


def by(cells: Iterable[Cell], names: Sequence[str]) -> dict[tuple[Any, ...], list[Cell]]:
    return grouped(cells, lambda cell: cell.key(names))


def varies(cells: Iterable[Cell], name: str, within: Sequence[str] = ()) -> bool:
    seen: dict[Any, Any] = {}
    return any(seen.setdefault(cell.key(within), cell[name]) != cell[name] for cell in cells)


def require_names(cells: Sequence[Cell], names: Iterable[str]) -> None:
    for name in names:
        if not any(name in cell.names for cell in cells):
            raise unknown("column", name, (known for cell in cells for known in cell.names))


def contender_names(cells: Sequence[Cell], given: Sequence[str] = ("backend", "variant")) -> list[str]:
    """`given`, and whatever else it takes for no two cells of a case to share a label. Nothing is ever averaged."""
    names = list(given)
    for name in CONTENDER:
        chosen = [each for each in names if each in CONTENDER]
        if name == "setting" and any(cell.row.knobs.keys() & set(names) for cell in cells):
            chosen = names  # a knob that is a heading already tells its settings apart
        within = {"machine": [], "run": [*names, "case", "workload"], "id": [*names, "case", "workload"]}.get(
            name, chosen
        )
        if name not in names and varies(cells, name, within):
            names.insert(0 if name == "machine" else len(names), name)
    return names


def selected(cells: Sequence[Cell], where: Sequence[str]) -> list[Cell]:
    """Those that meet every condition. A tuning trial that was right shows only if one asks about `tuning`."""
    kept, asked = list(cells), []
    for condition in where:
        parts = _CONDITION.fullmatch(condition)
        if not parts:
            raise InputError(f"write a condition as NAME=A,B, NAME!=A or NAME<5, not {condition!r}")
        name, sign, text = parts.groups()
        require_names(cells, [name])
        asked.append(name)
        meets = _test(sign, text)
        kept = [cell for cell in kept if meets(cell[name])]
    return [c for c in kept if "tuning" in asked or c.row.tuning != "trial" or c.row.status in FAILURES]


def _test(sign: str, text: str) -> Callable[[Any], bool]:
    if sign in _ORDERS:
        if not is_number(bound := _number(text)):
            raise InputError(f"{sign} needs a number, not {text!r}")
        return lambda value: is_number(value) and _ORDERS[sign](value, bound)
    choices = [text, *(choice.strip() for choice in text.split(","))]  # a case's own name may hold commas

    def matches(value: Any) -> bool:
        if is_number(value):
            return value in map(_number, choices)
        shown = "" if value is None else str(value)
        if isinstance(value, bool):
            return shown.lower() in map(str.lower, choices)
        return any(shown == choice or ("*" in choice and fnmatch.fnmatchcase(shown, choice)) for choice in choices)

    return lambda value: matches(value) != (sign == "!=")
