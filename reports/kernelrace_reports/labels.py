"""How cases and contenders are named and ordered, alike in tables and figures."""

import math
from collections.abc import Sequence
from typing import Any

from kernelrace_reports.cells import CONTENDER, Cell, by, is_number

Labels = tuple[str, ...]
_LONG_NAME = 48


def counted(number: float, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def label(name: str, value: Any, alone: bool = True) -> str:
    """If it stands `alone`, with no heading to say what it is, it says so itself."""
    if value is None:
        return ""
    if name == "cold":
        return "cold" if value else "warm"
    if alone and name in ("threads", "ranks"):
        return counted(value, name[:-1])
    return f"{name}={value}" if alone and name not in (*CONTENDER, "workload", "case", "status") else str(value)


def ordered(cells: Sequence[Cell], names: Sequence[str]) -> dict[tuple[Any, ...], list[Cell]]:
    """Numbers ascend, and the rest is as it was run, except that a contender with no time at all comes last."""
    groups = by(cells, names)
    first: dict[tuple[Any, ...], tuple[bool, int]] = {}
    for number, (key, group) in enumerate(groups.items()):
        for depth, name in enumerate(names, 1):
            place = (name in CONTENDER and not any(cell.timed for cell in group), number)
            first[key[:depth]] = min(first.get(key[:depth], place), place)

    def rank(key: tuple[Any, ...]) -> list[tuple[float, bool, int]]:
        return [(value if is_number(value) else math.inf, *first[key[: n + 1]]) for n, value in enumerate(key)]

    return {key: groups[key] for key in sorted(groups, key=rank)}


def series(cells: Sequence[Cell], names: Sequence[str]) -> dict[str, list[Cell]]:
    """In order, each under one line of text."""
    return {" ".join(filter(None, map(label, names, key))): group for key, group in ordered(cells, names).items()}


def short_cases(cells: Sequence[Cell]) -> tuple[dict[str, str], str]:
    """Each case's name, and the fields that long names have lost because all of them share those."""
    given = {cell["case"]: [f"{name}={text}" for name, text in cell.row.given.items()] for cell in cells}
    spelt_out = all(case == " ".join(fields) for case, fields in given.items())
    if len(given) < 2 or not spelt_out or max(map(len, given)) <= _LONG_NAME:
        return {case: case for case in given}, ""
    shared = [field for field in next(iter(given.values())) if all(field in fields for fields in given.values())]
    short = {case: " ".join(f for f in fields if f not in shared) or "default" for case, fields in given.items()}
    return short, " ".join(shared)
