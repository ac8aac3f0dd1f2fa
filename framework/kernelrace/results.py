"""Results: one row per cell, and the versioned JSON file that holds them."""

from __future__ import annotations

import itertools
import json
import os
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from kernelrace.errors import InputError, first_complaint
from kernelrace.provenance import Provenance, Scalar
from kernelrace.readers.files import read_text, reading, write_whole
from kernelrace.uncertainty import Estimate
from kernelrace.views import Views

if TYPE_CHECKING:
    import pandas as pd

FORMAT, VERSION = "kernelrace-results", 1
EMBEDDED = "kernelrace"  # the key under which pytest-benchmark's JSON holds our results
Status = Literal["verified", "mismatch", "error", "timeout", "unsupported", "unavailable", "skipped"]
FAILURES = ("mismatch", "error", "timeout")
_LABELS = ("workload", "case", "variant", "backend", "threads", "ranks", "status", "reason", "checked")
_TIMES = ("median_s", "low_s", "high_s", "compile_s", "prepare_s", "upload_s", "download_s", "throughput")
_COSTS = ("whole_s", "peak_bytes", "device_bytes", "busy_cores")
_COLUMNS = (*_LABELS, *_TIMES, "unit")
_LAST_COLUMNS = (*_COSTS, "noisy", "cold", "device", "tuning")
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Round = Annotated[list[Annotated[float, Field(gt=0, allow_inf_nan=False)]], Field(min_length=1)]


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="constants")


class Source(_Stored):
    """Where one input came from."""

    hash: str  # of its content as loaded
    origin: str | None = None  # a file's name or a generator
    seed: int | None = None


class Row(_Stored):
    """One cell and what became of it. Only a verified cell has times."""

    id: str
    workload: str
    case: str
    variant: str
    backend: str
    threads: PositiveInt
    ranks: PositiveInt = 1
    cold: bool = False
    device: str | None = None  # as chosen, if it was
    tuning: Literal["trial", "best"] | None = None  # one setting that was tried, or the best of them timed afresh
    peer: bool = False
    status: Status
    reason: str = ""
    checked: Literal["full", "sample"] | None = None
    median_s: _Amount | None = None
    low_s: _Amount | None = None
    high_s: _Amount | None = None
    noisy: bool | None = None
    busy_cores: float | None = None  # CPU time over elapsed time, while it was sampled
    compile_s: _Amount | None = None
    prepare_s: _Amount | None = None
    upload_s: _Amount | None = None
    download_s: _Amount | None = None
    whole_s: _Amount | None = None
    peak_bytes: int | None = None
    device_bytes: int | None = None
    throughput: _Amount | None = None
    unit: str
    operations: float | None = None  # the workload's estimate of the size of the case
    features: dict[str, _Amount] = {}  # of the case, for prediction
    given: dict[str, str] = {}  # the fields as the case's name has them
    fields: dict[str, Scalar] = {}
    knobs: dict[str, Scalar] = {}
    notes: dict[str, Scalar] = {}
    inputs: dict[str, Source] = {}
    code: str | None = None  # a hash of the implementation's source
    rounds: list[_Round] = []  # seconds per call; one list of samples from each process

    @model_validator(mode="after")
    def _has_samples(self) -> Self:
        if not (self.status == "verified") == bool(self.rounds) == bool(self.median_s):
            raise ValueError("a cell has samples and a median if, and only if, it is verified")
        return self

    @property
    def failed(self) -> bool:
        """A peer's wrong answer is not this run's failure."""
        return self.status in FAILURES and not (self.peer and self.status == "mismatch")

    @property
    def estimate(self) -> Estimate:
        return Estimate.of_rounds(self.rounds).with_drift(self.busy_cores or 1)

    @property
    def round_medians(self) -> list[float]:
        return list(map(statistics.median, self.rounds))

    def same_inputs(self, other: Row) -> bool:
        mine, theirs = ({name: source.hash for name, source in row.inputs.items()} for row in (self, other))
        shared = self.fields.keys() & other.fields.keys()
        return mine == theirs and all(repr(self.fields[name]) == repr(other.fields[name]) for name in shared)

    def flat(self) -> dict[str, Scalar]:
        """The row as a frame has it. A name that is taken gets its kind in front, as in `field_unit`."""
        flat, last = ({name: getattr(self, name) for name in names} for names in (_COLUMNS, _LAST_COLUMNS))
        for kind, values in (("field", self.fields), ("knob", self.knobs), ("note", self.notes)):
            flat |= {f"{kind}_{name}" if name in flat | last else name: value for name, value in values.items()}
        return flat | last


class Results(_Stored):
    format: Literal["kernelrace-results"] = "kernelrace-results"
    version: int = VERSION
    kernelrace: str
    started: str
    provenance: Provenance = Provenance()
    views: Views = Views()  # the tables and figures of the suite
    pending: list[str] = []  # the ids of the cells that an interrupted run did not finish
    cells: list[Row] = []

    @property
    def failures(self) -> list[Row]:
        return [row for row in self.cells if row.failed]

    def to_frame(self) -> pd.DataFrame:
        return frame_of(self.cells)

    def _repr_html_(self) -> str:
        from kernelrace.reporting import report

        return str(report(self, format="notebook"))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_whole(Path(path), self.model_dump_json())


def frame_of(cells: Sequence[Row]) -> pd.DataFrame:
    import pandas as pd

    rows = [row.flat() for row in cells]
    names = [name for name in dict.fromkeys(itertools.chain(_COLUMNS, *rows)) if name not in _LAST_COLUMNS]
    return pd.DataFrame(rows, columns=[*names, *_LAST_COLUMNS]).astype(dict.fromkeys(_TIMES + _COSTS, float))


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
    """Open a results file, or the JSON that pytest-benchmark wrote for kernelrace's tests."""
    with reading(Path(path)):
        try:
            stored = json.loads(read_text(Path(path)))
        except json.JSONDecodeError as error:
            raise InputError(f"damaged, or not a results file: it stops being JSON at character {error.pos}") from None
        if isinstance(stored, dict) and "benchmarks" in stored:
            stored = _embedded(stored)
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise InputError("not a kernelrace results file")
        if not (isinstance(stored.get("version"), int) and stored["version"] > 0):
            raise InputError("damaged results: they have no format version")
        if stored["version"] > VERSION:
            raise InputError(f"format version {stored['version']} needs a newer kernelrace than this one")
        try:
            return Results.model_validate(stored)
        except ValidationError as error:
            raise InputError(f"damaged results: {first_complaint(error)}") from None


def _embedded(stored: dict[str, Any]) -> Any:
    if EMBEDDED not in stored:
        raise InputError("none of its benchmarks came from kernelrace, so none is verified or timed in rounds")
    return stored[EMBEDDED]
