"""Getting MPI ranks: starting them on this machine, or using those that `mpiexec` or `srun` has started.

Under a launcher every process runs the command. Rank 0 goes on with it, and the others wait here to be called.
"""

import contextlib
import os
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from kernelrace.errors import Unavailable, Unsupported
from kernelrace.machine import usable_cores

_LAUNCHERS = ("PMI_", "PMIX_", "OMPI_COMM_WORLD_")
world: Any = None  # the launcher's communicator, if there is one
stuck = False  # whether one of its ranks has failed to answer


def cores_a_rank(ranks: int) -> int:
    """A launcher has already bound each rank to its own."""
    return usable_cores() if world else max(1, usable_cores() // ranks)


def _mpi() -> Any:
    scripts, path = sysconfig.get_path("scripts"), os.environ.get("PATH", "")
    if scripts not in path.split(os.pathsep):  # where the MPI wheel has its launcher
        os.environ["PATH"] = scripts + os.pathsep + path
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise Unavailable(f'ranks need MPI ({error}). Get it with: pip install "kernelrace[mpi]"') from error
    return MPI


def under_launcher(command: Callable[[], None]) -> None:
    global world
    with contextlib.suppress(Unavailable):
        if any(f"{prefix}RANK" in os.environ for prefix in _LAUNCHERS) and _mpi().COMM_WORLD.size > 1:
            world = _mpi().COMM_WORLD
    if not world:
        return command()
    for name in [name for name in os.environ if name.startswith(_LAUNCHERS)]:
        del os.environ[name]  # workers are not ranks
    while world.rank and (ranks := _announced(None)):
        with _among_launched(ranks):
            pass
    try:
        return None if world.rank else command()
    finally:
        if stuck:
            sys.stdout.flush()
            world.Abort(1)
        if not world.rank:
            _announced(0)


def meet(team: Any) -> None:
    """MPI's own barrier spins, which would slow whatever is being timed."""
    meeting, start = team.Ibarrier(), time.perf_counter()
    while not meeting.Test():
        time.sleep(min(0.005, (time.perf_counter() - start) / 10))


def _announced(ranks: int | None) -> int:
    meet(world)
    return world.bcast(ranks)


@contextlib.contextmanager
def _among_launched(ranks: int) -> Iterator[Any]:
    from mpi4py.futures import MPICommExecutor

    team = world.Split(0 if world.rank <= ranks else _mpi().UNDEFINED)
    with MPICommExecutor(team, use_pkl5=True) if team else contextlib.nullcontext() as executor:
        yield executor
    if team:
        team.Free()


@contextlib.contextmanager
def executor(ranks: int, environment: Mapping[str, str]) -> Iterator[tuple[Any, int]]:
    """With its number of workers. That is one short if the launcher started no spare, and this process must work."""
    if not world and sys.platform != "win32" and os.getpgrp() != os.getpid():
        os.setpgid(0, 0)  # when MPICH cleans up, it kills the whole process group of whoever started the ranks
    _mpi()
    from mpi4py.futures import MPIPoolExecutor

    if not world:
        with MPIPoolExecutor(ranks, main=False, env=dict(environment), use_pkl5=True) as pool:
            yield pool, ranks
        return
    if stuck or ranks > world.size:
        raise Unsupported(
            "an earlier cell has left a rank stuck" if stuck else f"the launcher started {world.size} ranks"
        )
    with _among_launched(_announced(ranks)) as pool:
        yield pool, min(ranks, world.size - 1)
