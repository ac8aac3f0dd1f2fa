"""A planned cell. It holds none of the user's objects, only files of them, so any process can schedule it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernelrace.provenance import anonymous
from kernelrace.race.pool import Seat
from kernelrace.results import Row, Status


@dataclass(frozen=True, eq=False)
class Cell:
    blank: Row  # its row without times, which is final if there is no implementation to run
    seat: Seat
    case_file: Path
    case_digest: str
    work: Mapping[str, float]
    implementation: bytes | None  # packed, with its knobs

    @property
    def id(self) -> str:
        return self.blank.id

    def row(self, status: Status, reason: str = "", /, **measured: Any) -> Row:
        return Row.model_validate(dict(self.blank) | {"status": status, "reason": anonymous(reason)} | measured)
