"""Launching the scan, on CUDA and OpenCL alike."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kernelrace import Device, Record
from kernelrace_workloads.aho_corasick import automaton
from kernelrace_workloads.aho_corasick.workload import AhoCorasick

CHUNK = 256  # short, so that a text of a few megabytes gives a GPU tens of thousands of threads


@AhoCorasick.on("gpu", knobs={"chunk": (0, 256, 2048)})
def table(case: AhoCorasick, device: Device, chunk: int) -> Callable[[Any], Record]:
    scan = device.compile(Path(__file__).with_name("kernels.cl")).scan
    built = device.upload(automaton.build(case, device))
    chosen = built.chunk_size(chunk, CHUNK)
    no_output = device.empty(1, np.int64), device.empty(1, np.int32)

    def run(text: Any) -> Record:
        size = min(chosen, max(1, text.size))
        chunks = -(-text.size // size)
        counts = device.empty(chunks, np.int64)
        scan(chunks, *built, text, text.size, size, False, counts, *no_output)
        counts = device.download(counts)
        automaton.require_room(total := int(counts.sum()))
        found = Record(start=device.empty(total, np.int64), pattern=device.empty(total, np.int32))
        if total:
            places = device.upload(np.cumsum(counts) - counts)
            scan(chunks, *built, text, text.size, size, True, places, found.start, found.pattern)
        return found

    return run
