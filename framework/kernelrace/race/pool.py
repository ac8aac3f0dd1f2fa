"""The workers of a race, and the scratch folder that they share."""

import contextlib
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, Self

from kernelrace import machine
from kernelrace.backend import Backend, Sanitizer, load_backend
from kernelrace.race import janitor
from kernelrace.race.workers import Failed, Worker

START_LIMIT_S = 120.0  # for starting Python and probing a backend, which counts against no cell


class Seat(NamedTuple):
    """What a worker is bound to. With no backend, it computes references."""

    path: tuple[str, ...]  # its `sys.path`
    backend: str | None = None
    threads: int = 1
    device: str | None = None
    sanitized: bool = False


def own_path() -> tuple[str, ...]:
    return tuple(str(Path(entry).resolve()) for entry in sys.path)


@functools.cache
def opened(name: str, device: str | None) -> tuple[Backend, str]:
    """In a worker: the backend, ready for use, and its description."""
    backend = load_backend(name, device)
    return backend, str(backend.probe() or name)


def _open(seat: Seat) -> None:
    if seat.backend:
        opened(seat.backend, seat.device)


class Pool:
    """One worker for each seat, kept until it fails or is dismissed. Only one works at a time."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="kernelrace-"))
        self._workers: dict[Seat, Worker] = {}
        command = [sys.executable, "-P", janitor.__file__, str(self.folder)]
        # In a session of its own, where that exists, so that a signal to our whole group spares it.
        self._janitor = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, start_new_session=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.dismiss()
        self._janitor.communicate()

    def _tell_janitor(self, line: str) -> None:
        print(line, file=self._janitor.stdin, flush=True)

    def _environment(self, seat: Seat, backend: Backend) -> dict[str, str]:
        """Compilers' own caches miss edits and hide the cold cost, so they last for one race."""
        folder = self.folder / "sanitized" if seat.sanitized else self.folder
        caches = {name: str(folder / name) for name in backend.cache_variables}
        if not machine.can_write(machine.cache_folder()):  # or every round would compile again
            caches |= dict.fromkeys(("KERNELRACE_CACHE", "XDG_CACHE_HOME"), str(self.folder / "cache"))
        threads = backend.environment(seat.threads) if seat.backend else {}
        return {**threads, **caches, "PYTHONPATH": os.pathsep.join(seat.path)}

    def _hire(self, seat: Seat) -> None:
        backend = load_backend(seat.backend) if seat.backend else Backend()
        sanitizer = (backend.sanitizer() if seat.sanitized else None) or Sanitizer("")
        environment = {**self._environment(seat, backend), **sanitizer.environment}
        worker = self._workers[seat] = Worker(environment, self.folder, sanitizer.command)
        self._tell_janitor(f"+{worker.pid}")

    def start(self, seats: Iterable[Seat]) -> None:
        """Start several workers side by side. One that fails is tried again when it is asked."""

        def ready(seat: Seat) -> None:
            with contextlib.suppress(Failed):
                self._ask(seat, START_LIMIT_S, _open, seat)

        new = [seat for seat in dict.fromkeys(seats) if seat not in self._workers][: 2 * machine.usable_cores()]
        for seat in new:
            self._hire(seat)
        threads = ThreadPoolExecutor(max(1, len(new)))
        try:
            list(threads.map(ready, new))
        finally:
            threads.shutdown(wait=False)

    def ask[T](self, seat: Seat, limit_s: float, function: Callable[..., T], *arguments: Any) -> T:
        if seat not in self._workers:
            self._hire(seat)
            self._ask(seat, START_LIMIT_S, _open, seat)
        return self._ask(seat, limit_s, function, *arguments)

    def _ask[T](self, seat: Seat, limit_s: float, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return self._workers[seat].ask(limit_s, function, *arguments)
        except BaseException as error:
            # Wrong code may have damaged the process, so the next cell gets a new one.
            if not (isinstance(error, Failed) and error.status == "unsupported"):
                self.dismiss([seat])
            raise

    def output(self, seat: Seat) -> str:
        return self._workers[seat].output()

    def dismiss(self, seats: Iterable[Seat] | None = None) -> None:
        for seat in list(self._workers if seats is None else seats):
            if worker := self._workers.pop(seat, None):
                worker.stop()
                self._tell_janitor(f"-{worker.pid}")
