"""Sharing a text among threads in pieces, and choosing for each between the prefilter and the table."""

import threading
import time

import numpy as np

from kernelrace import Device, Record
from kernelrace_backends.numba.threads import in_threads, ranges
from kernelrace_workloads.aho_corasick import automaton
from kernelrace_workloads.aho_corasick.automaton import Options
from kernelrace_workloads.aho_corasick.on_numba import hits, prefilter, scan
from kernelrace_workloads.aho_corasick.workload import AhoCorasick
from kernelrace_workloads.arrays import Bytes, Ints

PIECE = 1 << 21  # bytes, which take long enough that Python's part is lost in them
SHORTEST_PIECE = 1 << 17  # that is worth a thread
TRIAL = 1 << 16  # bytes on which the way that has been slower is tried again
BYTES_BETWEEN_TRIALS = 1 << 23
MOST_CHUNK = 1 << 26  # keeps a position within a piece inside the 32 bits that a hit has for it
FILTER, TABLE = range(2)
Part = tuple[int, Ints, int]  # where it begins, its hits, and how many matches they stand for


class Scanner:
    def __init__(self, case: AhoCorasick, device: Device, chunk: int, options: Options) -> None:
        self._device = device
        self._built, self._trie = automaton.build(case, device, options, backwards=True)
        self._lists = hits.lists(self._built)
        self._filter = prefilter.build(case.patterns, case.ignore_case) if options.compact else None
        self._chunk = min(automaton.chunk_size(self._built, chunk, scan.CHUNK), MOST_CHUNK)
        self._own = threading.local()
        # Seconds a byte, as last seen. They decide how an answer is found, and never what it is.
        self._paces, self._untried = [0.0, 0.0], BYTES_BETWEEN_TRIALS

    def __call__(self, text: Bytes) -> Record:
        device, entries, following = self._device, self._lists.entries, self._built.following
        shares = min(4 * device.threads, len(text) // SHORTEST_PIECE) if device.threads > 1 else 1
        pieces = ranges(len(text), max(shares, len(text) // PIECE), scan.STREAMS * self._chunk)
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
        parts, paces = [], self._paces
        filterable = min(end, len(text) - prefilter.READS_AHEAD) if self._filter else 0
        while filterable - begin >= 1024:
            self._untried += filterable - begin
            trying = filterable - begin > 2 * TRIAL and self._untried > BYTES_BETWEEN_TRIALS > 64 * self._built.overlap
            for way in (FILTER, TABLE) if trying else ():
                parts.append(self._part(way, text, begin, TRIAL))
                begin, self._untried = begin + TRIAL, 0
            way, size = FILTER if paces[FILTER] <= paces[TABLE] else TABLE, (filterable - begin) // 64 * 64
            before = paces[way]
            parts.append(self._part(way, text, begin, size))
            begin += size
            if paces[way] > 2 * before:  # the text has changed its kind
                self._untried = BYTES_BETWEEN_TRIALS
        return [*parts, self._part(TABLE, text, begin, end - begin)] if begin < end else parts

    def _part(self, way: int, text: Bytes, begin: int, size: int) -> Part:
        cells, room = self._scratch(size)
        start, count = time.perf_counter(), prefilter.GAVE_UP
        if way == FILTER and self._filter:
            count = prefilter.scan(self._filter, text[begin:], size, cells, room)
        if count == prefilter.GAVE_UP:
            if way == FILTER:
                way, self._paces[FILTER], start = TABLE, np.inf, time.perf_counter()
            count = scan.scan(self._built, self._trie, self._lists, text[begin:], size, self._chunk, cells, room)
        if size >= TRIAL // 8:
            self._paces[way] = (time.perf_counter() - start) / size
        found = room[:count].copy()
        return begin, found, hits.count_matches(self._lists.entries, found)

    def _scratch(self, size: int) -> tuple[Ints, Ints]:
        """Each thread keeps its own, since fresh pages would cost more than the scan."""
        if getattr(self._own, "size", -1) < size:
            cells = np.empty(max(scan.cells_needed(self._chunk, size), prefilter.BLOCK), np.uint32)
            self._own.size, self._own.arrays = size, (cells, np.empty(size + 64, np.uint64))
        return self._own.arrays
