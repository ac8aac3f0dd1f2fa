"""In a worker: what a case's cells must return, cached on disk for packaged workloads."""

import contextlib
import copy
import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from kernelrace import fingerprints, machine, plugins
from kernelrace.answers import map_leaves
from kernelrace.backend import Backend
from kernelrace.race.parcels import fetch, store
from kernelrace.race.timing import falls_quiet
from kernelrace.workload import Sample, Workload

CACHE_BYTES = 4 << 30  # past this, the references used longest ago are deleted


class Expected(NamedTuple):
    answer: Any
    other_values: dict[str, Any]
    other_answer: Any


def reference_of(case: Workload) -> Any:
    case = copy.deepcopy(case)  # a reference may work in place
    answer = case.sample_reference() or case.reference()
    if answer is None:
        raise TypeError("reference() returned nothing")
    return answer if isinstance(answer, Sample) else map_leaves(Backend().download, answer)


def expected_of(case: Workload) -> Expected:
    others = case.other_values()
    return Expected(reference_of(case), others, reference_of(case.with_values(others)) if others else None)


def _cache_file(workload: type[Workload], digest: str) -> Path | None:
    """Only a packaged workload has one, as only there is all of the reference's code known to be in files."""
    if workload.name not in plugins.names("workload") or plugins.load("workload", workload.name) is not workload:
        return None
    code = fingerprints.of_module(workload.__module__)
    return machine.cache_folder() / "references" / f"{workload.name}-{code}-{digest}" if code else None


def write_expected(case_file: Path, digest: str, file: Path) -> bool:
    """Returns whether this process's threads came to rest afterwards."""
    case = fetch(case_file)
    cached = _cache_file(type(case), digest)
    if cached:
        with contextlib.suppress(Exception):  # absent or damaged: compute it again
            shutil.copyfile(cached, file)
            fetch(file)
            os.utime(cached)
            return True
    store(expected_of(case), file)
    if cached:
        with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
            cached.parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copyfile(file, cached.with_name(f"{cached.name}.{os.getpid()}"))).replace(cached)
            _trim(cached.parent)
    return falls_quiet()


def _trim(folder: Path) -> None:
    kept = 0
    for file in sorted(folder.iterdir(), key=lambda file: -file.stat().st_mtime):
        kept += file.stat().st_size
        if kept > CACHE_BYTES:
            file.unlink()
