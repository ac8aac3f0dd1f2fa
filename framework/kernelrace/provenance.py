"""What a results file records of where it was made. These files get published, so it never says by whom."""

import contextlib
import functools
import importlib.metadata
import os
import platform
import re
import subprocess
from pathlib import Path

import psutil
from pydantic import BaseModel, ConfigDict, PositiveFloat

from kernelrace.machine import usable_cores

Scalar = bool | int | float | str | None
_SETTINGS = re.compile(
    r"(OMP|GOMP|KMP|MKL|OPENBLAS|VECLIB|NUMBA|POCL|PYOPENCL|DPCPP|CUPY|CUDA|MALLOC)_\w+|KERNELRACE_ROUNDS"
)
_PRIVATE = re.compile("TOKEN|SECRET|PASS|KEY|USER|HOST|LICEN")
_SYSTEM_SETTINGS = {
    "cpu_governor": "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor",
    "cpu_boost": "/sys/devices/system/cpu/cpufreq/boost",
    "smt": "/sys/devices/system/cpu/smt/active",
    "huge_pages": "/sys/kernel/mm/transparent_hugepage/enabled",
}


class Peak(BaseModel):
    """The most that one device does, as measured."""

    model_config = ConfigDict(extra="forbid")
    cpu: tuple[Scalar, Scalar]  # the machine's, and its cores
    backend: str
    device: str
    host: bool  # whether it also stands for the backends that measure none
    threads: int
    bandwidth: PositiveFloat  # GB/s
    float32: PositiveFloat  # GFLOP/s
    float64: PositiveFloat | None = None


class Provenance(BaseModel):
    model_config = ConfigDict(extra="forbid")
    machine: dict[str, Scalar] = {}
    backends: dict[str, str] = {}  # each available backend's device, driver and runtime
    libraries: dict[str, str] = {}  # those that a worker had loaded
    settings: dict[str, str] = {}
    commit: str | None = None  # of the folder that the run started in, with -dirty after it if that had changes
    seed: int | None = None  # of the order of the cells in each round
    commands: list[str] = []  # which repeat the run; several if it was resumed
    peaks: list[Peak] = []


@functools.cache
def machine() -> dict[str, Scalar]:
    import cpuinfo

    return {
        "cpu": cpuinfo.get_cpu_info().get("brand_raw", platform.machine()),
        "cores": usable_cores(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }


def settings() -> dict[str, str]:
    """The variables and system settings that change timings. One that holds a path is left out."""
    found = {
        name: anonymous(value)
        for name, value in sorted(os.environ.items())
        if _SETTINGS.fullmatch(name) and not _PRIVATE.search(name) and not re.search(r"[/\\]", value)
    }
    for name, file in _SYSTEM_SETTINGS.items():
        with contextlib.suppress(OSError):
            found[name] = Path(file).read_text().strip().rpartition("[")[2].partition("]")[0]  # of a [marked] list
    return found


@functools.cache
def _distributions() -> dict[str, list[str]]:
    return dict(importlib.metadata.packages_distributions())


@functools.cache
def versions(module: str) -> dict[str, str]:
    """The installed distributions that provide a top-level module."""
    return {name: importlib.metadata.version(name) for name in _distributions().get(module, ())}


def commit(folder: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def without_home(text: str) -> str:
    """Without the home folder, or the user's name in any other path."""
    home = Path.home()
    if not home.name:
        return text
    text = text.replace(str(home), "~").replace(repr(str(home))[1:-1], "~")
    return re.sub(rf"(?<=[/\\])([\w.]+-of-)?{re.escape(home.name)}(?=[/\\])", "USER", text)


def anonymous(message: str) -> str:
    """Also without the host's name. It is not for names of cases, which must be the same on every host."""
    host, message = platform.node(), without_home(message)
    return re.sub(rf"(?<![\w-]){re.escape(host)}(?![\w-])", "HOST", message) if host else message
