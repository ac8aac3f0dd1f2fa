"""What this machine has: cores, memory and a cache folder."""

import contextlib
import os
from pathlib import Path

import platformdirs
import psutil

from kernelrace.errors import Unsupported

# For the processes that are ours. At Python's default, searching for garbage takes a fifth of loading Numba.
GC_THRESHOLD = 50_000
_ALWAYS_FITS = 1 << 26  # asking the system for its free memory costs more than allocating this much
_CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def free_memory() -> int:
    """In bytes. In a Linux container the limit is the container's, which psutil does not see."""
    free = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError, KeyError):
        limit = int((_CGROUP / "memory.max").read_text())
        used = dict(line.split() for line in (_CGROUP / "memory.stat").read_text().splitlines())
        free = min(free, limit - int(used["anon"]))
    return free


def require_memory(size: float, what: str) -> None:
    """Decline the case, before allocating, if `size` bytes would take over half of the free memory."""
    if size > _ALWAYS_FITS and size > (free := free_memory()) / 2:
        raise Unsupported(f"{what} needs {size / 1e9:,.1f} GB, over half of the {free / 1e9:.1f} GB free")


def cache_folder() -> Path:
    """Holds compiled kernels and references. Deleting it loses nothing but time."""
    chosen = os.environ.get("KERNELRACE_CACHE")
    return Path(chosen).resolve() if chosen else platformdirs.user_cache_path("kernelrace", appauthor=False)


def can_write(folder: Path) -> bool:
    """Makes the folder if need be."""
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        return os.access(folder, os.W_OK)
    return False
