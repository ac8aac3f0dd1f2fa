"""One worker process, from the runner's side: ask it to call a function, and survive whatever it does."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from kernelrace import machine
from kernelrace.errors import Unavailable, Unsupported, describe
from kernelrace.race.janitor import kill_tree
from kernelrace.race.parcels import pack
from kernelrace.results import Status

MEMORY_SHARE = 0.8  # of what was free when a task began. A worker that grows by more is stopped
_WATCH_EVERY_S = 0.05  # in which a process can touch half a gigabyte or so
_LAST_WORDS = 300  # characters of a dead worker's output that go into the reason


class Failed(Exception):
    """A worker's task ended without a result."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(status, reason)
        self.status, self.reason = status, reason

    def __str__(self) -> str:
        return self.reason


def outcome(request: bytes) -> Any:
    """The result of a packed call, or how it failed."""
    try:
        function, arguments = pickle.loads(request)
        return function(*arguments)
    except Failed as failure:
        return failure
    except Unsupported as error:
        return Failed("unsupported", str(error))
    except Unavailable as error:
        return Failed("unavailable", str(error))
    except Exception as error:
        return Failed("error", describe(error))


class Worker:
    def __init__(self, environment: Mapping[str, str], folder: Path, prefix: Sequence[str] = ()) -> None:
        descriptor, log = tempfile.mkstemp(".log", dir=folder)
        self._log = Path(log)
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._process = subprocess.Popen(
            [*prefix, sys.executable, "-P", "-m", "kernelrace.race.serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=descriptor,
            env={**os.environ, **environment},
        )
        os.close(descriptor)
        self.pid = self._process.pid
        self._handle = psutil.Process(self.pid)
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(stream))
        self._replies.put(None)

    def ask[T](self, limit_s: float, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments)`, run in the worker. Raises Failed if it raises, dies or takes too much."""
        assert self._process.stdin
        with contextlib.suppress(OSError):  # a dead worker is reported below
            pickle.dump(pack((function, arguments)), self._process.stdin)
            self._process.stdin.flush()
        reply = self._await_reply(limit_s)
        if reply is None:
            raise Failed("error", self._cause_of_death())
        result = pickle.loads(reply)
        if isinstance(result, Failed):
            raise result
        return result

    def _await_reply(self, limit_s: float) -> bytes | None:
        deadline, free = time.monotonic() + limit_s, machine.free_memory()
        most = self._resident() + MEMORY_SHARE * free
        while time.monotonic() < deadline:
            with contextlib.suppress(queue.Empty):
                return self._replies.get(timeout=_WATCH_EVERY_S)
            # The second test catches what the worker's own child processes take.
            if self._resident() > most or machine.free_memory() < (1 - MEMORY_SHARE) * free / 2:
                raise Failed("error", f"it was stopped before it could exhaust the {free / 1e9:.1f} GB of free memory")
        raise Failed("timeout", f"still running after {limit_s:g} s")

    def _resident(self) -> int:
        try:
            return self._handle.memory_info().rss
        except psutil.Error:
            return 0

    def output(self) -> str:
        """All that it has printed."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    def _cause_of_death(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=5)
        self.stop()
        code = self._process.returncode
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        output = " ".join(self.output().split())[-_LAST_WORDS:]
        return f"the worker died ({cause})" + (f". Its last output: {output}" if output else "")

    def stop(self) -> None:
        assert self._process.stdin
        if self._process.poll() is None:
            kill_tree(self._handle)
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
