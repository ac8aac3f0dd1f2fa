"""The cases that a workload is checked on. Each follows from its name and the seed, so a command can repeat it."""

import itertools
import math
import typing
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from kernelrace.checks import cutting
from kernelrace.checks.cutting import Fields, Tie
from kernelrace.errors import InputError, unknown
from kernelrace.fields import Derived
from kernelrace.workload import Workload

# Either side of the usual vectors, groups and chunks. The last is the first whose square is past 32 bits.
EDGE_SIZES = (1, 2, 3, *(2**power + step for power in (3, 4, 5, 6, 7, 8, 10) for step in (-1, 0, 1)), 4097, 65_537)
LARGEST_RANDOM = 300
MOST_ELEMENTS = 300_000  # in a case cut from the example
FIXED_UP_TO = 4  # a table's side this short is what the data means, as with x, y and z


class Specimen(NamedTuple):
    name: str
    fields: Fields
    # A declared case must be valid. One from `random_case` may be refused. One cut from the example may even lie
    # outside what the reference is meant for.
    source: Literal["declared", "drawn", "cut"]


class Samples:
    def __init__(self, workload: type[Workload], given: Fields, seed: int, count: int) -> None:
        self._workload, self._given, self._seed = workload, given, seed
        self._draws = workload.random_case(np.random.default_rng(0), 1) is not None
        self._example: Fields = {}
        self._ties: list[Tie] = []
        self.specimens = {each.name: each for each in self._all(count)}

    def _all(self, count: int) -> Iterator[Specimen]:
        declared = list(self._workload.edge_cases())
        yield from (Specimen(f"edge-{n}", {**fields, **self._given}, "declared") for n, fields in enumerate(declared))
        fields, stated = self._workload.declared_fields, {**self._workload.example, **self._given}
        if not (self._draws or declared) or all(name in stated for name in fields if fields[name].required):
            self._load_example(stated)
            yield Specimen("example", self._example, "declared")
        if self._draws:
            yield from (self._draw(f"size-{size}", size) for size in EDGE_SIZES)
            yield from (self._draw(f"random-{n}") for n in range(count))
        elif self._example:
            for (n, tie), size in itertools.product(enumerate(self._ties), EDGE_SIZES):
                yield from self._cut(f"size-{size}-{n}", tie, size)
                yield from self._cut(f"greatest-{size}-{n}", tie, size, np.max) if size > 1024 else ()
                yield from self._cut(f"least-{size}-{n}", tie, size, np.min) if size > 1024 else ()
            for n in range(count if self._ties else 0):
                yield from self._cut(f"random-{n}")

    def _load_example(self, stated: Fields) -> None:
        """A whole number is a size only if an array is that long, or if there is no array."""
        case = self._workload(**stated)
        example = {
            name: value if isinstance(value := getattr(case, name), np.ndarray) else stated.get(name, field.default)
            for name, field in case.declared_fields.items()
            if name in stated or not isinstance(field.default, Derived)
        }
        arrays = {name: value for name, value in example.items() if isinstance(value, np.ndarray)}
        numbers = {name: value for name, value in example.items() if type(value) is int and name not in self._given}
        self._example = example
        for tie in cutting.by_length(arrays | numbers):
            dimensions = [arrays[name].ndim for name, _ in tie if name in arrays]
            if cutting.length(example, tie) > (0 if set(dimensions) == {1} else FIXED_UP_TO) and (
                dimensions or not arrays
            ):
                self._ties.append(tie)

    def _rng(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self._seed, zlib.crc32(name.encode())])

    def _draw(self, name: str, size: int | None = None) -> Specimen:
        rng = self._rng(name)
        fields = self._workload.random_case(rng, size or _random_size(rng, LARGEST_RANDOM)) or {}
        return Specimen(name, {**fields, **self._given}, "drawn")

    def _cut(self, name: str, edge: Tie = (), edge_size: int = 0, extreme: Any = None) -> Iterator[Specimen]:
        """Its values are all from the example, so it stays within whatever range the kernels count on."""
        rng, fields = self._rng(name), self._example
        sizes = [edge_size if tie == edge else _random_size(rng, 8 if edge else LARGEST_RANDOM) for tie in self._ties]
        new = {axis: size for tie, size in zip(self._ties, sizes, strict=True) for axis in tie}
        shapes = ([new.get((n, d), old) for d, old in enumerate(cutting.shape(value))] for n, value in fields.items())
        # A sum of float32 that is far longer than the example's may drift out of tolerance, and be no fault.
        narrow = any(getattr(fields[name], "dtype", None) in (np.float32, np.complex64) for name, _ in edge)
        grows = narrow and edge_size > cutting.length(fields, edge)
        if edge_size > LARGEST_RANDOM and (grows or max(map(math.prod, shapes)) > MOST_ELEMENTS):
            return
        for tie, size in sorted(zip(self._ties, sizes, strict=True), key=lambda pair: pair[1]):
            fields = cutting.cut(fields, tie, size, int(rng.integers(max(0, cutting.length(fields, tie) - size) + 1)))
        if extreme:
            whole = {n: v for n, v in self._example.items() if isinstance(v, np.ndarray) and v.dtype.kind in "iu"}
            if not whole:
                return
            fields = {**fields, **{n: np.full_like(fields[n], extreme(values)) for n, values in whole.items()}}
        yield Specimen(name, {**fields, **self._choices(rng)}, "cut")

    def _choices(self, rng: np.random.Generator) -> dict[str, Any]:
        chosen = {}
        for name, field in self._workload.declared_fields.items():
            literal = typing.get_origin(field.annotation) is Literal
            values = typing.get_args(field.annotation) if literal else (False, True) * (field.annotation is bool)
            if values and name not in self._given:
                chosen[name] = values[rng.integers(len(values))]
        return chosen

    def smaller(self, specimen: Specimen) -> Iterator[Specimen]:
        """Each is named by the steps that lead to it: `size-65-0.3.1`."""
        ties: Sequence[Tie] = self._ties
        own = self._draws or specimen.name.startswith("edge")
        if own:  # such a workload refuses what is not valid, so anything may be tried
            together = cutting.by_length(specimen.fields)
            ties = [*together, *([axis] for tie in together if len(tie) > 1 for axis in tie)]
        for step, fields in enumerate(cutting.smaller(specimen.fields, ties)):
            yield Specimen(f"{specimen.name}.{step}", fields, "drawn" if self._draws else "cut")

    def named(self, name: str) -> Specimen:
        first, *steps = name.split(".")
        if first not in self.specimens:
            raise unknown("case", first, list(self.specimens)[:5])
        specimen: Specimen | None = self.specimens[first]
        for step in steps:
            wanted = f"{specimen.name}.{step}" if specimen else ""
            specimen = specimen and next((each for each in self.smaller(specimen) if each.name == wanted), None)
        if specimen is None:
            raise InputError(f"there is no case {name!r}: the workload's fields or example have changed")
        return specimen


def _random_size(rng: np.random.Generator, most: int) -> int:
    return int(most ** rng.random()) + int(rng.integers(2))
