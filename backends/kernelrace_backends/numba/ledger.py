"""What each cached kernel cost to compile, so that `compile_s` is the cold cost whoever has paid it.

When a kernel is compiled, its own seconds and those of every kernel that it calls are saved beside its code. A
cell is charged once for each kernel that it uses, whether compiled now, loaded from disk or already in memory.
"""

import contextlib
import json
import time
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numba.core import event, sigutils
from numba.core.compiler_lock import global_compiler_lock

from kernelrace import fingerprints


@dataclass
class _Bill:
    cold: dict[str, float] = field(default_factory=dict)  # each kernel's own seconds
    spent: float = 0.0  # what getting them took this time


_open_bills: list[_Bill] = []  # a cell's, and then that of each kernel being compiled inside another
_accounts: weakref.WeakSet["Account"] = weakref.WeakSet()


class Account:
    """Stands in for one kernel's `compile`, which Numba calls on meeting a signature that it cannot dispatch."""

    def __init__(self, kernel: Any, folder: Path) -> None:
        self._kernel, self._folder, self._compile = kernel, folder, kernel.compile
        self._hidden: set[Any] = set()
        kernel.compile = self
        _accounts.add(self)

    def hide_compiled_code(self) -> None:
        """Make the next call with each signature come through here again. The code itself is kept."""
        self._hidden = set(self._kernel.overloads)
        self._kernel._clear()

    def __call__(self, signature: Any) -> Any:
        kernel, types = self._kernel, tuple(sigutils.normalize_signature(signature)[0])
        function, machine = kernel.py_func, kernel.targetctx.codegen().magic_tuple()
        name = f"{function.__name__}-{fingerprints.of_value(repr((function.__module__, types, machine)))}"
        with global_compiler_lock:
            bill, misses, start = _Bill(), kernel.stats.cache_misses.total(), time.perf_counter()
            _open_bills.append(bill)
            try:
                entry_point = self._compile(signature)
            finally:
                _open_bills.pop()
            if types in self._hidden:
                self._hidden.remove(types)
                kernel.add_overload(kernel.overloads[types])
            spent, file = time.perf_counter() - start, self._folder / f"{name}.json"
            bill.cold[name] = spent - bill.spent
            with contextlib.suppress(OSError, ValueError):  # without the file, what it took now has to do
                if kernel.stats.cache_misses.total() > misses:
                    file.write_text(json.dumps(bill.cold))
                else:
                    bill.cold = json.loads(file.read_text())
            for outer in _open_bills[-1:]:
                outer.cold |= bill.cold
                outer.spent += spent
        return entry_point


class _Watch(event.Listener):  # type: ignore[misc]
    """Numba holds its compiler's lock to compile and to load from the cache, and takes it again when nested."""

    def __init__(self, bill: _Bill, record: Callable[[float, float], None]) -> None:
        self._bill, self._record, self._depth = bill, record, 0

    def on_start(self, _: Any) -> None:
        if not self._depth:
            self._before = time.perf_counter(), self._bill.spent, sum(self._bill.cold.values())
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            start, billed, cold = self._before
            spent = time.perf_counter() - start
            self._record(spent, spent - (self._bill.spent - billed) + sum(self._bill.cold.values()) - cold)


@contextlib.contextmanager
def watch(record: Callable[[float, float], None]) -> Iterator[None]:
    """Tells `record` the seconds that Numba's compiler takes meanwhile, and what they would be with no cache."""
    for account in _accounts:
        account.hide_compiled_code()
    _open_bills.append(_Bill())
    try:
        with event.install_listener("numba:compiler_lock", _Watch(_open_bills[-1], record)):
            yield
    finally:
        _open_bills.pop()
