"""What this machine has: cores, memory, a cache folder and a description."""

import functools
import os
import platform
from pathlib import Path

import platformdirs
import psutil

from kernelrace.errors import Unsupported

# Asking the system for its free memory costs more than allocating this much.
_ALWAYS_FITS = 1 << 26


def usable_cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def require_memory(size: float, what: str) -> None:
    """Decline the case, before allocating, if `size` bytes would take over half of the free memory."""
    if size > _ALWAYS_FITS and size > (free := psutil.virtual_memory().available) / 2:
        raise Unsupported(f"{what} needs {size / 1e9:,.1f} GB, over half of the {free / 1e9:.1f} GB free")


def cache_folder() -> Path:
    """Holds compiled kernels and references. Deleting it loses nothing but time."""
    chosen = os.environ.get("KERNELRACE_CACHE")
    return Path(chosen).resolve() if chosen else platformdirs.user_cache_path("kernelrace", appauthor=False)


@functools.cache
def description() -> dict[str, str | int]:
    """The machine as a results file records it, with nothing that identifies its owner."""
    import cpuinfo

    return {
        "cpu": cpuinfo.get_cpu_info().get("brand_raw", platform.machine()),
        "cores": usable_cores(),
        "memory_bytes": psutil.virtual_memory().total,
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }
