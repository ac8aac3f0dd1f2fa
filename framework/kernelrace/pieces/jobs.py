"""A job that splits its case, and merges the answers."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import ByteSize, Field

from kernelrace.answers import bytes_in
from kernelrace.device import Device
from kernelrace.errors import Unsupported
from kernelrace.implementations import Implementation
from kernelrace.pieces.cutting import Piece, joined
from kernelrace.pieces.running import PieceRunner
from kernelrace.workload import Workload

Memory = Annotated[ByteSize, Field(gt=0)]
HandOut = Literal["dynamic", "static"]
INPUT_SHARE = 1 / 4  # of the memory. Converted inputs, working space and the answer take the rest
PIECES_A_RANK = 16  # so that a rank that gets slow ones does not keep the others waiting


class Spread(NamedTuple):
    ranks: int = 1
    hand_out: HandOut = "dynamic"
    memory: int | None = None  # in bytes, if less than the device has

    def room(self, device: Device) -> float:
        """For the inputs of one piece."""
        return INPUT_SHARE * min(self.memory or math.inf, device.backend.memory())

    def splits(self, case: Workload, device: Device) -> bool:
        if self.ranks > 1 or (room := self.room(device)) == math.inf:
            return self.ranks > 1
        size = bytes_in(getattr(case, name) for name in case.declared_fields)
        return size > room and (self.memory is not None or can_split(case))


WHOLE = Spread()


def can_split(case: Workload) -> bool:
    return type(case).split is not Workload.split and not any(field.mutable for field in case.declared_fields.values())


class SplitJob:
    """As a Job, except that `run` takes a whole case on the host, so that copying is part of its time."""

    mutates = False

    def __init__(
        self, case: Workload, implementation: Implementation, device: Device, knobs: Mapping[str, Any], spread: Spread
    ) -> None:
        if not can_split(case):
            raise Unsupported(f"to run in pieces, {case.name} needs a split() and no mutable field")
        self.case, self.device, self._spread, self._team = case, device, spread, None
        self._here = PieceRunner(case, implementation, device, knobs, keep=False)
        if spread.ranks > 1:
            from kernelrace.pieces.team import Team

            fits = not spread._replace(ranks=1).splits(case, device)
            self._team = Team(spread.ranks, case, implementation, device, knobs, keep=fits)

    def __call__(self, /, **values: Any) -> Any:
        case = self.case.with_values(values) if values else self.case
        return case.finish(self.run(case))

    def run(self, case: Workload) -> Any:
        parts = self._spread.ranks * PIECES_A_RANK if self._team else 1
        return joined(list(self.portions(case, case.split(parts, self._spread.room(self.device)))))

    def portions(self, case: Workload, pieces: Iterable[Piece]) -> Iterator[Any]:
        """The answer in as many portions as `merge` gives it in, each as soon as it can."""
        whole = (piece._replace(values={**case.per_call_values(), **piece.values}) for piece in pieces)
        static = self._spread.hand_out == "static"
        merged = case.merge(self._team.answers(whole, static) if self._team else self._answers(whole))
        return merged if isinstance(merged, Iterator) else iter([merged])

    def _answers(self, pieces: Iterable[Piece]) -> Iterator[tuple[Any, Any]]:
        self._here.forget_values()
        for count, piece in enumerate(pieces, 1):
            yield piece.place, self._here(piece.values, piece.part)
            self.device.note(pieces=count)

    def arguments(self, case: Workload) -> list[Any]:
        return [case]

    def download(self, result: Any, arguments: list[Any]) -> Any:
        return result

    def close(self) -> None:
        if self._team:
            self._team.close()
