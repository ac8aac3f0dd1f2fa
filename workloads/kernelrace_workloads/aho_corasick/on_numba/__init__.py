"""The search on Numba."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import uint32

from kernelrace import Device, Record
from kernelrace_backends.numba.jit import jit
from kernelrace_workloads.aho_corasick import automaton
from kernelrace_workloads.aho_corasick.automaton import NONE, TABLES, Automaton, Options, step_in_table
from kernelrace_workloads.aho_corasick.on_numba.pieces import Scanner
from kernelrace_workloads.aho_corasick.workload import AhoCorasick
from kernelrace_workloads.arrays import Bytes


def _scanning(options: Options) -> Callable[..., Scanner]:
    return lambda case, device, chunk: Scanner(case, device, chunk, options)


for _name, _options in {"auto": Options(compact=True), **TABLES}.items():
    AhoCorasick.on("numba", name=_name, knobs={"chunk": (0, 512, 2048, 16384)})(_scanning(_options))


@jit
def _textbook(built: Automaton, text: Bytes) -> Any:
    starts, patterns, cell = [], [], uint32(0)
    for at, byte in enumerate(text):
        cell = step_in_table(built.table, cell, built.classes[byte])
        if cell & 1:
            pattern = built.first[cell // built.columns]
            while pattern != NONE:
                starts.append(at + 1 - built.lengths[pattern])
                patterns.append(pattern)
                pattern = built.following[pattern]
    return np.array(starts, np.int64), np.array(patterns, np.int64)


@AhoCorasick.on("numba", threaded=False)
def sequential(case: AhoCorasick, device: Device) -> Callable[[Bytes], Record]:
    built, _ = automaton.build(case, device, Options())

    def run(text: Bytes) -> Record:
        starts, patterns = _textbook(built, text)
        return Record(start=starts, pattern=patterns)

    return run
