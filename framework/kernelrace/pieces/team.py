"""Handing pieces to MPI ranks. Everything that a rank needs travels through MPI."""

import contextlib
import operator
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kernelrace.answers import bytes_in
from kernelrace.device import Device
from kernelrace.implementations import Implementation
from kernelrace.pieces import launch, rank
from kernelrace.pieces.cutting import Piece, cuts
from kernelrace.race.parcels import pack
from kernelrace.workload import Workload

IN_FLIGHT = 2  # pieces in each rank: one that it works on, and one that arrives meanwhile
Hand = Callable[..., list[rank.Done]]  # calls a function in whichever rank is free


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
            adopted = dict(pool.map(rank.adopt, [parcel] * remote))
            adopted |= dict([rank.adopt(parcel, remote)] if remote < ranks else [])
            self.close = stack.pop_all().close
        device.note(set_up_bytes=len(parcel), **{f"rank_{number}_device": adopted[number] for number in range(ranks)})

        def send(*call: Any) -> list[rank.Done]:
            return pool.submit(*call).result()

        self._hands: list[Hand] = [send if number < remote else operator.call for number in range(ranks)]

    def answers(self, pieces: Iterable[Piece], static: bool) -> list[tuple[Any, Any]]:
        """In order. A static hand-out gives each rank one run of pieces, a dynamic one the next as it comes free."""
        start, lock, failed = time.perf_counter(), threading.Lock(), threading.Event()
        every = list(enumerate(pieces)) if static else []
        runs = (every[slice(*run)] for run in cuts(len(every), len(self._hands)))
        tasks = runs if static else ([each] for each in enumerate(pieces))
        places: dict[int, Any] = {}
        sent: list[int] = []
        done: list[rank.Done] = []

        def feed(hand: Hand) -> None:
            try:
                while not failed.is_set():
                    with lock:
                        task = next(tasks, None)
                    if not task:
                        return
                    places.update((number, piece.place) for number, piece in task)
                    sent.extend(bytes_in(piece.values.values()) for _, piece in task)
                    done.extend(hand(rank.exchange, task, 0 if static else IN_FLIGHT - 1))
            except BaseException:
                failed.set()
                raise
            finally:
                done.extend(hand(rank.drain))

        with ThreadPoolExecutor(len(self._hands)) as threads:
            list(threads.map(feed, self._hands))
        self._note(done, sum(sent), time.perf_counter() - start)
        return [(places[each.number], each.answer) for each in sorted(done)]

    def _note(self, done: list[rank.Done], sent: int, elapsed: float) -> None:
        self._device.note(sent_bytes=sent, returned_bytes=bytes_in(each.answer for each in done))
        for number in range(len(self._hands)):
            worked = sum(each.seconds for each in done if each.rank == number)
            self._device.note(**{f"rank_{number}_work_s": worked, f"rank_{number}_waiting_s": elapsed - worked})
