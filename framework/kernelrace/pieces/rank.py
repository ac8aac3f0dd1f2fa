"""In a rank: pieces are answered on a thread of their own, so the next one arrives and the last leaves meanwhile."""

import pickle
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from kernelrace.backend import load_backend
from kernelrace.device import Device
from kernelrace.pieces import launch
from kernelrace.pieces.cutting import Piece
from kernelrace.pieces.running import PieceRunner


class Done(NamedTuple):
    number: int  # of the piece
    rank: int
    seconds: float
    answer: Any


class _Rank:
    def __init__(self, number: int, runner: PieceRunner, team: Any) -> None:
        self.number, self.runner, self.team = number, runner, team
        self.thread, self.queued = ThreadPoolExecutor(1), deque[Future[Done]]()

    def answer(self, number: int, piece: Piece) -> Done:
        start = time.perf_counter()
        answer = self.runner(piece.values, piece.part)
        return Done(number, self.number, time.perf_counter() - start, answer)


_own: _Rank


def adopt(parcel: bytes, number: int = -1) -> tuple[int, str]:
    """Ranks meet here, so each takes exactly one of these calls. Those on one machine share out its like GPUs."""
    global _own
    from mpi4py import MPI, futures

    team = futures.get_comm_workers() if number < 0 else None
    number, local = (team.rank, team.Split_type(MPI.COMM_TYPE_SHARED).rank) if team else (number, -1)
    case, implementation, knobs, keep, name, choice, threads = pickle.loads(parcel)
    backend = load_backend(name, choice)
    description = backend.probe()
    alike = [n for n, each in enumerate(backend.devices()) if description.startswith(each)]
    if len(alike) > 1 and choice is None and not backend.threaded:
        backend = load_backend(name, str(alike[local % len(alike)]))
        description = f"{backend.device}: {backend.probe()}"
    _own = _Rank(number, PieceRunner(case, implementation, Device(backend.with_threads(threads)), knobs, keep), team)
    return number, description


def exchange(pieces: Sequence[tuple[int, Piece]], held: int) -> list[Done]:
    """Queue these pieces, and wait for the answers to all but the newest `held`."""
    _own.queued.extend(_own.thread.submit(_own.answer, *each) for each in pieces)
    return [_own.queued.popleft().result() for _ in range(len(_own.queued) - held)]


def drain() -> list[Done]:
    """The last answers of a call. Ranks meet here too."""
    try:
        return exchange([], 0)
    finally:
        _own.runner.forget_values()
        if _own.team:
            launch.meet(_own.team)
