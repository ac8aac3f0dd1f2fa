"""A planned cell. It holds none of the user's objects, only files of them, so any process can schedule it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kernelrace.pieces.jobs import WHOLE, Spread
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
    spread: Spread = WHOLE
    trials: tuple["Cell", ...] = ()  # the settings of which it takes the best

    @property
    def id(self) -> str:
        return self.blank.id

    def tuned(self, rows: Mapping[str, Row]) -> "Cell":
        """With the knobs of its fastest verified trial. The time that won is too good by luck, and is not reused."""
        best = min(self.trials, key=lambda trial: rows[trial.id].median_s or math.inf, default=self)
        blank = self.blank.model_copy(update={"knobs": best.blank.knobs})
        return replace(self, blank=blank, implementation=best.implementation)

    def row(self, status: Status, reason: str = "", /, **measured: Any) -> Row:
        return Row.model_validate(dict(self.blank) | {"status": status, "reason": anonymous(reason)} | measured)
