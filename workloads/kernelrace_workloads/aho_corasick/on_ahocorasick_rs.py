"""Rust's aho-corasick, as a full table and in its compact form."""

from collections.abc import Callable

import numpy as np
from ahocorasick_rs import BytesAhoCorasick, Implementation

from kernelrace import Device, Record, Unsupported, require_memory
from kernelrace_workloads.aho_corasick.lazy import Column
from kernelrace_workloads.aho_corasick.workload import AhoCorasick
from kernelrace_workloads.arrays import Bytes

Run = Callable[[Bytes], Record]


def _search(case: AhoCorasick, kind: Implementation) -> Run:
    if case.ignore_case:
        raise Unsupported("it cannot ignore case")
    try:
        find = BytesAhoCorasick(case.patterns.words(), implementation=kind).find_matches_as_indexes
    except ValueError as error:
        raise Unsupported(f"it cannot build these patterns: {error}") from error

    def run(text: Bytes) -> Record:
        found = find(text.data, overlapping=True)

        def column(place: int) -> Column:
            return Column(lambda: np.fromiter((match[place] for match in found), np.int64, len(found)))

        return Record(start=column(1), pattern=column(0))

    return run


@AhoCorasick.on("ahocorasick-rs", threaded=False)
def dfa(case: AhoCorasick, device: Device) -> Run:
    columns = 1 << len(np.unique(case.patterns.content)).bit_length()
    require_memory(4 * min(256, columns) * len(case.patterns.content), "its table")
    return _search(case, Implementation.DFA)


@AhoCorasick.on("ahocorasick-rs", threaded=False)
def nfa(case: AhoCorasick, device: Device) -> Run:
    return _search(case, Implementation.ContiguousNFA)
