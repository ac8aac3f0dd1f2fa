"""Launching the scan, on CUDA and OpenCL alike."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kernelrace import Device, Record
from kernelrace_workloads.aho_corasick import automaton
from kernelrace_workloads.aho_corasick.automaton import TABLES, Options
from kernelrace_workloads.aho_corasick.workload import AhoCorasick

CHUNK = 256  # short, so that a text of a few megabytes gives a GPU tens of thousands of threads
HOT_ROWS = 28  # of 1 kB each, within the 32 kB of local memory that every device has


def _scanning(options: Options, hot_rows: int = 0, transposed: bool = False) -> Callable[..., Any]:
    def set_up(case: AhoCorasick, device: Device, chunk: int) -> Callable[[Any], Record]:
        built = device.upload(automaton.build(case, device, options)[0])
        hot = min(hot_rows * built.columns, len(built.table))
        program = device.compile(Path(__file__).with_name("kernels.cl"), HOT=hot, TRANSPOSED=transposed)
        chosen = automaton.chunk_size(built, chunk, CHUNK)
        no_output = device.empty(1, np.int64), device.empty(1, np.int32)

        def run(text: Any) -> Record:
            size = min(chosen, max(1, text.size))
            chunks = -(-text.size // size)
            words = device.empty(chunks * -(-size // 4) if transposed else 0, np.uint32)
            program.transpose(words.size, text, text.size, size, chunks, words.size, words)
            counts, read = device.empty(chunks, np.int64), (text, text.size, size, chunks, words)
            program.scan(chunks, *built, *read, False, counts, *no_output)
            counts = device.download(counts)
            automaton.require_room(total := int(counts.sum()))
            found = Record(start=device.empty(total, np.int64), pattern=device.empty(total, np.int32))
            if total:
                places = device.upload(np.cumsum(counts) - counts)
                program.scan(chunks, *built, *read, True, places, found.start, found.pattern)
            return found

        return run

    return set_up


_VARIANTS = {name: _scanning(options) for name, options in TABLES.items()}
_VARIANTS |= {"hot-rows": _scanning(Options(), HOT_ROWS), "transposed": _scanning(Options(), transposed=True)}
for _name, _set_up in _VARIANTS.items():
    AhoCorasick.on("gpu", name=_name, knobs={"chunk": (0, 256, 2048)})(_set_up)
