"""What all our backends share: on any of them, set-up may run Numba on the host, as the automaton's builder does."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from kernelrace import Backend


class Host(Backend):
    def watch_compiler(self, record: Callable[[float, float], None]) -> AbstractContextManager[Any]:
        if "numba" not in sys.modules:
            return nullcontext()
        from kernelrace_backends.numba import ledger, probe

        probe.add_one(1)
        return ledger.watch(record)
