"""The roofs of this machine's devices. `kernelrace doctor` measures them, and results take a copy."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter

from kernelrace import machine
from kernelrace.provenance import Peak, Provenance

_LIST = TypeAdapter(list[Peak])


def _file() -> Path:
    return machine.cache_folder() / "peaks.json"


def stored() -> list[Peak]:
    try:
        return _LIST.validate_json(_file().read_bytes())
    except (OSError, ValueError):
        return []


def store(peaks: Sequence[Peak]) -> None:
    """Beside those of other devices, and of other machines that share the folder."""
    others = [old for old in stored() if all((old.cpu, old.device) != (new.cpu, new.device) for new in peaks)]
    with contextlib.suppress(OSError):
        _file().parent.mkdir(parents=True, exist_ok=True)
        _file().write_bytes(_LIST.dump_json([*others, *peaks]))


def fitting(peaks: Sequence[Peak], run: Provenance) -> list[Peak]:
    """Those that were measured on the devices of a run."""
    here = (peak for peak in peaks if peak.cpu == (run.machine.get("cpu"), run.machine.get("cores")))
    return [peak for peak in here if peak.host or run.backends.get(peak.backend) == peak.device]
