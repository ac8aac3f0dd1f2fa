"""Worker processes, from the runner's side: ask one to call a function, and survive whatever it does."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import psutil

from kernelrace.backend import load_backend
from kernelrace.race.parcels import pack
from kernelrace.results import Status

T = TypeVar("T")
START_LIMIT_S = 120.0  # for starting Python or probing a backend, neither of which counts against a cell
_LAST_WORDS = 300  # characters of a dead worker's output that go into the reason


class Failed(Exception):
    """A worker's task ended without a result."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(status, reason)
        self.status, self.reason = status, reason


class Worker:
    def __init__(self, environment: Mapping[str, str], folder: Path) -> None:
        descriptor, log = tempfile.mkstemp(".log", dir=folder)
        self._log = Path(log)
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "kernelrace.race.serve", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=descriptor,
            env={
                **os.environ,
                **environment,
                "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path),
                # Numba's own cache misses an edit to a helper in another file, so it lasts one run only.
                "NUMBA_CACHE_DIR": str(folder / "numba"),
            },
        )
        os.close(descriptor)
        threading.Thread(target=self._listen, daemon=True).start()
        self.ask(START_LIMIT_S, os.getpid)

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(stream))
        self._replies.put(None)

    def ask(self, limit_s: float, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments)`, run in the worker. Raises Failed if it raises, dies or takes too long."""
        assert self._process.stdin
        try:
            request = pack((function, arguments))
        except Exception as error:
            raise Failed("error", f"it cannot be sent to a worker process: {error}") from error
        try:
            with contextlib.suppress(OSError):  # a dead worker is reported below
                pickle.dump(request, self._process.stdin)
                self._process.stdin.flush()
            reply = self._replies.get(timeout=min(limit_s, threading.TIMEOUT_MAX))
        except BaseException as error:
            self.stop()
            if isinstance(error, queue.Empty):
                raise Failed("timeout", f"still running after {limit_s:g} s") from None
            raise
        if reply is None:
            raise Failed("error", self._cause_of_death())
        result = pickle.loads(reply)
        if isinstance(result, Failed):
            raise result
        return result

    def _cause_of_death(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=5)
        self.stop()
        code = self._process.returncode
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        output = " ".join(self._log.read_text(encoding="utf-8", errors="replace").split())[-_LAST_WORDS:]
        return f"the worker died ({cause})" + (f". Its last output: {output}" if output else "")

    def stop(self) -> None:
        assert self._process.stdin
        if self._process.poll() is None:
            with contextlib.suppress(psutil.Error):
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    child.kill()
            self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()


class Pool:
    """One worker for each backend and thread count, kept until it fails. Only one works at a time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._workers: dict[tuple[str | None, int], Worker] = {}

    def ask(self, backend: str | None, threads: int, limit_s: float, function: Callable[..., T], *arguments: Any) -> T:
        key = (backend, threads)
        if key not in self._workers:
            environment = load_backend(backend).environment(threads) if backend else {}
            self._workers[key] = Worker(environment, self._folder)
        try:
            return self._workers[key].ask(limit_s, function, *arguments)
        except BaseException as error:
            # Wrong code may have damaged the process, so the next cell gets a new one.
            if not (isinstance(error, Failed) and error.status == "unsupported"):
                self._workers.pop(key).stop()
            raise

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].stop()
