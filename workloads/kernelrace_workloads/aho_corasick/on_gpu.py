"""Launching the scan, on CUDA and OpenCL alike."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.gpu.sources import GROUP
from kernelrace_workloads.aho_corasick import automaton
from kernelrace_workloads.aho_corasick.automaton import TABLES, Options
from kernelrace_workloads.aho_corasick.workload import AhoCorasick

CHUNK = 256  # short, so that a text of a few megabytes gives a GPU tens of thousands of threads
LONGEST_CHUNK = 1 << 31  # offsets within one have 32 bits
BYTES_A_HIT = 6  # in a chunk with denser hits, noting them would cost more than a second scan
HOT_ROWS = 28  # of 1 kB each, within the 32 kB of local memory that every device has


def _scanning(options: Options, hot_rows: int = 0, transposed: bool = False, wide: bool = False) -> Callable[..., Any]:
    def set_up(case: AhoCorasick, device: Device, chunk: int) -> Callable[[Any], Record]:
        built = device.upload(automaton.build(case, device, options)[0])
        defines = {"HOT": min(hot_rows * built.columns, len(built.table)), "TRANSPOSED": transposed, "WIDE": wide}
        source = Path(__file__).with_name("kernels.cl")
        counting, writing = (device.compile(source, WRITING=each, **defines) for each in (False, True))
        chosen = automaton.chunk_size(built, chunk, CHUNK)
        no_output = device.empty(1, np.int64), device.empty(1, np.int32)

        def run(text: Any) -> Record:
            size = min(chosen, max(1, text.size), LONGEST_CHUNK)
            chunks, slots = -(-text.size // size), size // BYTES_A_HIT
            groups, words = -(-chunks // GROUP), device.empty(chunks * -(-size // 4) if transposed else 0, np.uint32)
            counting.transpose(words.size, text, text.size, size, chunks, words.size, words)
            hits = device.empty((slots, chunks, 2), np.uint32), device.empty(groups * GROUP, np.uint32)
            shared = (
                *built,
                text,
                text.size,
                size,
                chunks,
                words,
                slots,
                *hits,
                device.empty(groups * GROUP, np.int64),
            )
            counting.scan(chunks, *shared, totals := device.empty(groups, np.int64), *no_output)
            totals = device.download(totals)
            automaton.require_room(total := int(totals.sum()))
            found = Record(start=device.empty(total, np.int64), pattern=device.empty(total, np.int32))
            if total:
                writing.scan(chunks, *shared, device.upload(np.cumsum(totals) - totals), found.start, found.pattern)
            return found

        return run

    return set_up


_VARIANTS = {name: _scanning(options) for name, options in TABLES.items()}
_VARIANTS["auto"] = _scanning(Options(compact=True, every_row=True), wide=True)
_VARIANTS |= {"hot-rows": _scanning(Options(), HOT_ROWS), "transposed": _scanning(Options(), transposed=True)}
for _name, _set_up in _VARIANTS.items():
    AhoCorasick.on("gpu", name=_name, knobs={"chunk": (0, 256, 2048)})(_set_up)
