"""Sharing a text among threads in pieces, and choosing for each between the prefilter and the table."""

import threading

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.numba.threads import in_threads, ranges
from kernelrace_workloads.aho_corasick import automaton
from kernelrace_workloads.aho_corasick.automaton import Automaton, Options
from kernelrace_workloads.aho_corasick.on_numba import hits, prefilter, scan
from kernelrace_workloads.aho_corasick.workload import AhoCorasick
from kernelrace_workloads.arrays import Bytes, Ints

PIECE = 1 << 21  # bytes, which take long enough that Python's part is lost in them
SHORTEST_PIECE = 1 << 17  # that is worth a thread
UNFILTERED = 1 << 19  # bytes that the table scans before the prefilter is tried again
MOST_CHUNK = 1 << 26  # keeps a position within a piece inside the 32 bits that a hit has for it
Part = tuple[int, Ints, int]  # where it begins, its hits, and how many matches they stand for


def _step_cost(built: Automaton) -> int:
    """In probes of the prefilter, for a text that gets past it. It grows as the table falls out of the caches."""
    whole = 4 * len(built.counts) * built.columns  # states with no row are slower still
    return int(np.interp(np.log2(whole), (19, 23, 25, 28, 30), (4, 6, 12, 50, 150)))


class Scanner:
    def __init__(self, case: AhoCorasick, device: Device, chunk: int, options: Options) -> None:
        self._device = device
        self._built, self._trie = automaton.build(case, device, options, backwards=True)
        self._lists = hits.lists(self._built)
        self._filter = prefilter.build(case.patterns, case.ignore_case) if options.compact else None
        self._chunk = min(automaton.chunk_size(self._built, chunk, scan.CHUNK), MOST_CHUNK)
        self._own = threading.local()
        self._worth = _step_cost(self._built)

    def __call__(self, text: Bytes) -> Record:
        device, entries, following = self._device, self._lists.entries, self._built.following
        shares = min(4 * device.threads, len(text) // SHORTEST_PIECE) if device.threads > 1 else 1
        piece = max(PIECE, scan.STREAMS * self._chunk)
        pieces = ranges(len(text), max(shares, len(text) // piece), prefilter.BLOCK)
        scanned = in_threads(lambda piece: self._piece(text, *piece), pieces, device.threads)
        places = [0]
        for parts in scanned:
            places.append(places[-1] + sum(matches for _, _, matches in parts))
        automaton.require_room(places[-1])
        starts, patterns = device.empty(places[-1], np.int64), device.empty(places[-1], np.int64)

        def write(n: int) -> None:
            at = places[n]
            for origin, found, matches in scanned[n]:
                hits.write_matches(entries, following, found, origin, starts[at : at + matches], patterns[at:])
                at += matches

        in_threads(write, range(len(pieces)), device.threads if places[-1] > SHORTEST_PIECE // 8 else 1)
        return Record(start=starts, pattern=patterns)

    def _piece(self, text: Bytes, begin: int, end: int) -> list[Part]:
        (cells, room), parts = self._scratch(end - begin), []
        filtering = end - begin > prefilter.BLOCK
        while begin < end:
            if self._filter and filtering:
                done, count = prefilter.scan(self._filter, text[begin:], end - begin, self._worth, cells, room)
            else:
                done = min(end - begin, max(UNFILTERED, scan.STREAMS * self._chunk))
                count = scan.scan(self._built, self._trie, self._lists, text[begin:], done, self._chunk, cells, room)
            if count:
                parts.append((begin, room[:count].copy(), hits.count_matches(self._lists.entries, room[:count])))
            begin, filtering = begin + done, not filtering
        return parts

    def _scratch(self, size: int) -> tuple[Ints, Ints]:
        """Each thread keeps its own, since fresh pages would cost more than the scan."""
        if getattr(self._own, "size", -1) < size:
            cells = np.empty(max(scan.cells_needed(self._chunk, size), prefilter.SCRATCH), np.uint32)
            self._own.size, self._own.arrays = size, (cells, np.empty(size + 64, np.uint64))
        return self._own.arrays
