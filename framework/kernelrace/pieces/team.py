"""Handing pieces to MPI ranks. Everything that a rank needs travels through MPI."""

import contextlib
import pickle
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kernelrace.backend import load_backend
from kernelrace.device import Device
from kernelrace.implementations import Implementation
from kernelrace.pieces import launch
from kernelrace.pieces.cutting import Piece, cuts
from kernelrace.pieces.running import PieceRunner
from kernelrace.race.parcels import pack
from kernelrace.workload import Workload

IN_FLIGHT = 2  # pieces for each rank: one that it works on, and one that is cut and queued behind it
Done = tuple[int, float, list[Any]]  # by which rank, in how many seconds, and the answers
_own: tuple[int, PieceRunner]  # in a rank


def _adopt(parcel: bytes, number: int = -1) -> tuple[int, str]:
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
    _own = number, PieceRunner(case, implementation, Device(backend.with_threads(threads)), knobs, keep)
    return _own[0], description


def _work(pieces: Sequence[Piece]) -> Done:
    (number, runner), start = _own, time.perf_counter()
    runner.forget_values()
    answers = [runner(piece.values, piece.part) for piece in pieces]
    return number, time.perf_counter() - start, answers


class Team:
    def __init__(
        self,
        ranks: int,
        case: Workload,
        implementation: Implementation,
        device: Device,
        knobs: Mapping[str, Any],
        keep: bool,
    ) -> None:
        backend, self._device = device.backend, device
        set_up_only = case.replaced(**dict.fromkeys(case.per_call_values()))
        parcel = pack((set_up_only, implementation, knobs, keep, backend.name, backend.device, backend.threads))
        with contextlib.ExitStack() as stack:
            pool, remote = stack.enter_context(launch.executor(ranks, backend.environment(backend.threads)))
            adopted = dict(pool.map(_adopt, [parcel] * remote)) | dict(
                [_adopt(parcel, remote)] if remote < ranks else []
            )
            self.close = stack.pop_all().close
        device.note(**{f"rank_{number}_device": adopted[number] for number in range(ranks)})
        self._remote: list[Callable[[Sequence[Piece]], Done]] = [
            lambda task: pool.submit(_work, task).result()
        ] * remote
        self._local = [_work] * (ranks - remote)

    def answers(self, pieces: Iterable[Piece], static: bool) -> list[tuple[Any, Any]]:
        """In order. A static hand-out gives each rank one run of pieces, a dynamic one the next as it comes free."""
        start, lock, ranks = time.perf_counter(), threading.Lock(), len(self._remote + self._local)
        every = list(pieces) if static else []
        tasks = enumerate((every[slice(*run)] for run in cuts(len(every), ranks)) if static else ([p] for p in pieces))
        found: dict[int, list[tuple[Any, Any]]] = {}
        worked: defaultdict[int, float] = defaultdict(float)
        failed = threading.Event()

        def feed(hand: Callable[[Sequence[Piece]], Done]) -> None:
            try:
                while not failed.is_set():
                    with lock:
                        number, task = next(tasks, (0, []))
                    if not task:
                        return
                    rank, seconds, answers = hand(task)
                    with lock:
                        worked[rank] += seconds
                    found[number] = [(piece.place, answer) for piece, answer in zip(task, answers, strict=True)]
            except BaseException:
                failed.set()
                raise

        hands = self._local + self._remote * (1 if static else IN_FLIGHT)
        with ThreadPoolExecutor(len(hands)) as threads:
            list(threads.map(feed, hands))
        elapsed = time.perf_counter() - start
        for rank in range(ranks):
            self._device.note(**{f"rank_{rank}_work_s": worked[rank], f"rank_{rank}_waiting_s": elapsed - worked[rank]})
        return [each for number in sorted(found) for each in found[number]]
