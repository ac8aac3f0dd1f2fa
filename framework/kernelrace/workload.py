"""The contract of a workload. The class is the problem, and an instance of it is a case."""

import inspect
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self, dataclass_transform

import numpy as np

from kernelrace import implementations
from kernelrace.agreement import default_disagreement
from kernelrace.answers import parts
from kernelrace.errors import InputError, unknown
from kernelrace.fields import Derived, Field, Mark
from kernelrace.pieces.cutting import Piece


class Sample(NamedTuple):
    """The right answer to some of a case's queries, where all of them would take too long."""

    queries: Any
    answer: Any


class Study(NamedTuple):
    """A published way to predict a workload's time, by variant."""

    features: Mapping[str, Sequence[str]] = {}  # the first stands for the work
    limits: Mapping[str, Mapping[str, float]] = {}  # the most of a feature that it admits


@dataclass_transform(kw_only_default=True)
class Workload:
    """Annotate the fields and write `reference`. Every other method has a default."""

    name: ClassVar[str]
    # The inputs that `run` uses when it is given none of the required ones.
    example: ClassVar[Mapping[str, Any]] = {}
    study: ClassVar[Study] = Study()
    declared_fields: ClassVar[Mapping[str, Field]] = {}
    # Whose rounding `disagreement` must allow for, where the variant being verified claims less than float64.
    held_to: ClassVar[str] = "float64"
    _cached: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()
        hints = typing.get_type_hints(cls, include_extras=True)
        own = [name for name in inspect.get_annotations(cls) if name not in Workload.__annotations__]
        fields = {}
        for name in [*cls.declared_fields, *own]:
            if ClassVar in (hints[name], typing.get_origin(hints[name])):
                continue
            if hasattr(Workload, name):
                raise InputError(f"{cls.__name__} needs another name for its field {name!r}: it is a method")
            fields[name] = Field.declared(name, hints[name], getattr(cls, name, Mark.REQUIRED))
        cls.declared_fields = fields
        cls._cached = tuple(n for n, v in inspect.getmembers(cls) if isinstance(v, cached_property))

    def __init__(self, /, **given: Any) -> None:
        self._load(given)
        self.admit()

    def _load(self, given: Mapping[str, Any], awaited: str | None = None) -> None:
        for name in given:
            self.declared_field(name)
        for name, field in self.declared_fields.items():
            value = field.default if given.get(name) is None else given[name]
            if value is Mark.REQUIRED:
                raise InputError(f"{self.name} needs the field {name!r}")
            value = value.compute(self) if isinstance(value, Derived) else value
            setattr(self, name, None if name == awaited else field.load(value))
        self.resolve()

    @classmethod
    def on[SetUp: Callable[..., Any]](
        cls,
        target: str,
        *,
        name: str | None = None,
        knobs: Mapping[str, Sequence[Any]] | None = None,
        threaded: bool = True,
        pace: float | None = None,
        precision: Literal["float32"] | None = None,
        direct: bool = False,
    ) -> Callable[[SetUp], SetUp]:
        """Register a function of `(case, device)` that returns the call to time.

        `target` is a backend, or `gpu` for CUDA and OpenCL. The variant is the function's name, with - for _.
        Each knob is passed as a keyword, and its first value is its default. `pace` overrides the backend's.
        With `precision`, a peer is held to no more than it claims, and its row says so.
        `direct` lets a job pass an array straight to the call, if it has the type and shape of the case's own.
        """

        def register(set_up: SetUp) -> SetUp:
            variant = name or set_up.__name__.replace("_", "-")
            implementation = implementations.Implementation(
                set_up, variant, target, knobs or {}, threaded, pace, precision, direct
            )
            implementations.register(cls, implementation)
            return set_up

        return register

    # What a workload may override.

    def resolve(self) -> None:
        """Check the fields that are not per-call against each other, and work out what follows from them."""

    def admit(self) -> None:
        """Check the per-call fields against the rest. Runs after `resolve`, and for each new value."""

    def reference(self) -> Any:
        """The right answer, computed plainly and sharing no code with any variant."""
        raise NotImplementedError(f"{self.name} has no reference() to verify against")

    def sample_reference(self) -> Sample | None:
        """A stand-in for `reference` where that would take minutes. `disagreement` must then accept it."""
        return None

    def finish(self, answer: Any) -> Any:
        """Turn what `run` returned, downloaded, into the answer: order its rows, say. Never timed."""
        return answer

    def disagreement(self, expected: Any, actual: Any) -> str | None:
        """The first place where `actual` is wrong, with both values; None if it is right."""
        return default_disagreement(expected, actual, held_to=self.held_to)

    def other_values(self) -> dict[str, Any]:
        """Per-call values with another answer, to catch a variant that remembers its last one.

        The default resamples rows in order, which keeps shapes, ranges and sortedness.
        """
        others = {}
        for name, value in self.per_call_values().items():
            if isinstance(value, np.ndarray) and value.ndim and len(value) > 1:
                rows = np.sort(np.random.default_rng(0).integers(0, len(value), len(value)))
                others[name] = value[rows if len(np.unique(rows)) < len(rows) else np.zeros_like(rows)]
        return others

    def work(self) -> dict[str, float]:
        """What one call gets done, by the unit of its rate: `{"GFLOP/s": 2e-9 * n}`. The first is throughput."""
        return {"calls/s": 1.0}

    def operations(self) -> float:
        """Roughly how many inner-loop steps the plain algorithm takes. It decides which cells are skipped."""
        values = (getattr(self, name) for name in self.declared_fields)
        return sum(value.size for value in values if isinstance(value, np.ndarray))

    def features(self) -> Mapping[str, float]:
        """Numbers, none negative, from which `kernelrace predict` learns the time. The first stands for the work."""
        return {}

    def answer_columns(self, answer: Any) -> dict[str, Any]:
        """The answer as named columns, for `kernelrace solve`."""
        columns = {}
        for name, part in (parts(answer) or {"value": answer}).items():
            array = np.atleast_1d(part)
            for place in np.ndindex(array.shape[1:]):
                columns["_".join([name, *map(str, place)])] = array[:, *place]
        return columns

    def split(self, parts: int, room: float) -> Iterable[Piece]:
        """About `parts` pieces, or more if the inputs of one would take over `room` bytes."""
        raise NotImplementedError

    def stream(self, blocks: Iterable[Any]) -> Iterable[Piece]:
        """The pieces of a per-call field that arrives in blocks."""
        raise NotImplementedError

    def narrowed(self, part: Any) -> Self:
        """This case with the share of its set-up that a piece's `part` names. See `replaced`."""
        raise NotImplementedError

    def merge(self, answers: Iterable[tuple[Any, Any]]) -> Any:
        """From each piece's place and answer, in order: the answer, or an iterator of portions to put end to end."""
        return (answer for _, answer in answers)

    def figures(self, answer: Any) -> dict[str, Any]:
        """Columns of the results that follow from a verified answer, such as an accuracy."""
        return {}

    def draw(self, answer: Any, figure: Any) -> None:
        """Draw the answer on a Matplotlib figure, for `kernelrace solve --plot`."""
        raise InputError(f"{self.name} has no plot")

    @staticmethod
    def edge_cases() -> Iterable[Mapping[str, Any]]:
        """The fields of awkward small cases, for `kernelrace check`."""
        return ()

    @staticmethod
    def random_case(rng: np.random.Generator, size: int) -> Mapping[str, Any] | None:
        """The fields of a case about `size` long, for `kernelrace check`. By default it cuts the example to size."""
        return None

    # What the framework calls.

    @classmethod
    def declared_field(cls, name: str) -> Field:
        if name not in cls.declared_fields:
            raise unknown(f"field of {cls.name}", name, cls.declared_fields)
        return cls.declared_fields[name]

    def per_call_values(self) -> dict[str, Any]:
        """The arguments of `run`, in the order of their declaration."""
        return {name: getattr(self, name) for name, field in self.declared_fields.items() if field.per_call}

    @classmethod
    def awaiting(cls, name: str, given: Mapping[str, Any]) -> Self:
        """A case whose per-call field `name` is still to come."""
        case = object.__new__(cls)
        case._load(given, name)
        return case

    def replaced(self, **attributes: Any) -> Self:
        """A copy with these attributes, which are not checked."""
        case = object.__new__(type(self))
        vars(case).update(vars(self), **attributes)
        for name in self._cached:
            vars(case).pop(name, None)
        return case

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """This case with new per-call values."""
        case = self.replaced()
        for name, value in values.items():
            field = self.declared_field(name)
            if not field.per_call:
                raise InputError(f"{name} is part of the set-up of {self.name}: prepare a new job to change it")
            setattr(case, name, field.load(value))
        case.admit()
        return case
