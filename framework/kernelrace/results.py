"""Results: one row per cell, and the versioned JSON file that holds them."""

from __future__ import annotations

import itertools
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from kernelrace.errors import InputError, first_complaint
from kernelrace.readers.files import read_text, reading

if TYPE_CHECKING:
    import pandas as pd

FORMAT, VERSION = "kernelrace-results", 1
Status = Literal["verified", "mismatch", "error", "timeout", "unsupported", "unavailable", "skipped"]
FAILURES = ("mismatch", "error", "timeout")
Scalar = bool | int | float | str | None
_TIMES = ("median_s", "low_s", "high_s", "compile_s", "prepare_s", "upload_s", "download_s", "throughput")
_COLUMNS = ("workload", "case", "variant", "backend", "threads", "ranks", "status", "reason", "checked")


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="constants")


class Row(_Stored):
    """One cell and what became of it. Only a verified cell has times."""

    id: str
    workload: str
    case: str
    variant: str
    backend: str
    threads: int
    ranks: int = 1
    status: Status
    reason: str = ""
    checked: Literal["full", "sample"] | None = None
    median_s: float | None = None
    low_s: float | None = None
    high_s: float | None = None
    compile_s: float | None = None
    prepare_s: float | None = None
    upload_s: float | None = None
    download_s: float | None = None
    throughput: float | None = None
    unit: str
    fields: dict[str, Scalar] = {}
    knobs: dict[str, Scalar] = {}
    notes: dict[str, Scalar] = {}
    rounds: list[list[float]] = []  # seconds per call; one list of samples for each stretch of timing

    def flat(self) -> dict[str, Scalar]:
        """The row as a frame has it. A name that is taken gets its kind in front, as in `field_unit`."""
        flat = {name: getattr(self, name) for name in (*_COLUMNS, *_TIMES, "unit")}
        for kind, values in (("field", self.fields), ("knob", self.knobs), ("note", self.notes)):
            flat |= {f"{kind}_{name}" if name in flat else name: value for name, value in values.items()}
        return flat


class Results(_Stored):
    format: Literal["kernelrace-results"] = "kernelrace-results"
    version: int = VERSION
    kernelrace: str
    started: str
    machine: dict[str, Scalar]
    backends: dict[str, str]  # each available backend's device and runtime
    cells: list[Row] = []

    @property
    def failures(self) -> list[Row]:
        return [row for row in self.cells if row.status in FAILURES]

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        rows = [row.flat() for row in self.cells]
        columns = dict.fromkeys(itertools.chain(_COLUMNS, _TIMES, ["unit"], *rows))
        return pd.DataFrame(rows, columns=list(columns)).astype(dict.fromkeys(_TIMES, float))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file whole or not at all."""
        path = Path(path)
        draft = path.with_name(f".{path.name}.{os.getpid()}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_text(self.model_dump_json(), encoding="utf-8")
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error


def set_aside(path: Path) -> Path | None:
    """Rename an existing `results.json` to the first free `results.N.json`, so that no run destroys another."""
    if not path.exists():
        return None
    if not path.is_file():
        raise InputError(f"cannot write results to {path}: it is not a regular file")
    numbered = (path.with_name(f"{path.stem}.{n}{path.suffix}") for n in itertools.count(1))
    try:
        return path.rename(next(name for name in numbered if not name.exists()))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def load(path: str | os.PathLike[str]) -> Results:
    """Open a results file."""
    with reading(Path(path)):
        stored = json.loads(read_text(Path(path)))
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise InputError("not a kernelrace results file")
        if stored.get("version") != VERSION:
            raise InputError(f"format version {stored.get('version')} needs a newer kernelrace than this one")
        try:
            return Results.model_validate(stored)
        except ValidationError as error:
            raise InputError(f"damaged results: {first_complaint(error)}") from None
