"""The scan on Numba.

One scan is a chain of loads, each waiting for the last. So a thread steps STREAMS chunks in one loop, and their
cache misses overlap. A chunk starts `overlap` bytes early, and owns the matches that end inside it. The loop
only notes where the match flag was set, without a branch; a second pass turns those hits into matches.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, uint32, uint64, uintp

from kernelrace import Device, Record
from kernelrace_backends.numba.jit import inline, jit, leaf
from kernelrace_backends.numba.threads import in_threads, ranges
from kernelrace_workloads.aho_corasick import automaton
from kernelrace_workloads.aho_corasick.automaton import NONE, Automaton
from kernelrace_workloads.aho_corasick.workload import AhoCorasick
from kernelrace_workloads.arrays import Bytes, Ints

STREAMS = 16  # about as many misses as a core can have in flight
CHUNK = 2048 + 64  # not a power of two, or every stream would read from the same cache set
PIECE_BYTES = (
    1 << 17,
    1 << 22,
)  # a task is worth a thread from the first, and its hits stay in cache to the second
MOST_CHUNK = 1 << 26  # keeps a position within a piece inside the 32 bits that a hit has for it
KNOBS = {"chunk": (0, 512, 2048, 16384)}
Run = Callable[[Bytes], Record]


@inline
def _advance(table: Ints, classes: Bytes, cell: int, byte: int) -> int:
    return table[uintp(cell & uint32(0xFFFFFFFE)) + uintp(classes[byte])]


@inline
def _note(hits: Ints, found: int, position: int, cell: int) -> int:
    """Always writes, and moves on only if the cell's flag is set."""
    hits[uintp(found)] = uint64(position) << uint64(32) | uint64(cell)
    return found + int64(cell & 1)


@leaf
def _scan_one(built: Automaton, text: Bytes, origin: int, begin: int, end: int, hits: Ints, found: int) -> int:
    table, classes, cell = built.table, built.classes, uint32(0)
    for at in range(max(0, begin - built.overlap), begin):
        cell = _advance(table, classes, cell, text[at])
    for at in range(begin, end):
        cell = _advance(table, classes, cell, text[uintp(at)])
        found = _note(hits, found, at - origin, cell)
    return found


@jit
def _scan_streams(built: Automaton, text: Bytes, origin: int, begin: int, chunk: int, hits: Ints, found: int) -> int:
    table, classes, cells = built.table, built.classes, np.zeros(STREAMS, np.uint32)
    for at in range(begin - built.overlap, begin):
        for stream in range(STREAMS):
            if at + stream * chunk >= 0:
                cells[stream] = _advance(table, classes, cells[stream], text[uintp(at + stream * chunk)])
    piece = text[origin:]
    for at in range(begin - origin, begin - origin + chunk):
        position = at
        for stream in range(STREAMS):
            cell = cells[stream] = _advance(table, classes, cells[stream], piece[uintp(position)])
            found = _note(hits, found, position, cell)
            position += chunk
    return found


@jit
def _hits(built: Automaton, text: Bytes, begin: int, end: int, chunk: int) -> tuple[Ints, int]:
    """Each hit of a piece as its position above its state, and the number of matches that they stand for."""
    hits, found, at = np.empty(end - begin + 1, np.uint64), 0, begin
    while (end - at) // STREAMS >= min(chunk, built.overlap + 1):
        size = min(chunk, (end - at) // STREAMS)
        found = _scan_streams(built, text, begin, at, size, hits, found)
        at += STREAMS * size
    found = _scan_one(built, text, begin, at, end, hits, found)
    kept, matches = np.empty(found, np.uint64), 0
    for number in range(found):
        state = uint32(hits[number]) // uint32(built.columns)
        kept[number] = hits[number] >> uint64(32) << uint64(32) | uint64(state)
        matches += built.counts[state]
    return kept, matches


@leaf
def _write_matches(built: Automaton, hits: Ints, origin: int, starts: Ints, patterns: Ints) -> None:
    first, following, lengths, found = built.first, built.following, built.lengths, 0
    for hit in hits:
        end, pattern = origin + int64(hit >> uint64(32)) + 1, first[uint32(hit)]
        while pattern != NONE:
            starts[uintp(found)], patterns[uintp(found)] = end - lengths[uint32(pattern)], pattern
            found, pattern = found + 1, following[uint32(pattern)]


def _threaded_scan(built: Automaton, device: Device, chosen_chunk: int) -> Run:
    chunk = min(built.chunk_size(chosen_chunk, CHUNK), MOST_CHUNK)

    def run(text: Bytes) -> Record:
        shortest, longest = PIECE_BYTES
        parts = max(min(4 * device.threads, len(text) // shortest), -(-len(text) // longest))
        pieces = ranges(len(text), parts, STREAMS * chunk)
        scanned = in_threads(lambda piece: _hits(built, text, *piece, chunk), pieces, device.threads)
        places = np.cumsum([0, *(matches for _, matches in scanned)]).tolist()
        automaton.require_room(places[-1])
        starts, patterns = device.empty(places[-1], np.int64), device.empty(places[-1], np.int64)

        def write(n: int) -> None:
            _write_matches(built, scanned[n][0], pieces[n][0], starts[places[n] :], patterns[places[n] :])

        in_threads(write, range(len(pieces)), device.threads)
        return Record(start=starts, pattern=patterns)

    return run


@AhoCorasick.on("numba", knobs=KNOBS)
def auto(case: AhoCorasick, device: Device, chunk: int) -> Run:
    return _threaded_scan(automaton.build(case, device, compact=True), device, chunk)


@AhoCorasick.on("numba", knobs=KNOBS)
def table(case: AhoCorasick, device: Device, chunk: int) -> Run:
    return _threaded_scan(automaton.build(case, device), device, chunk)


@jit
def _textbook(built: Automaton, text: Bytes) -> Any:
    starts, patterns, cell = [], [], uint32(0)
    for at, byte in enumerate(text):
        cell = _advance(built.table, built.classes, cell, byte)
        if cell & 1:
            pattern = built.first[cell // built.columns]
            while pattern != NONE:
                starts.append(at + 1 - built.lengths[pattern])
                patterns.append(pattern)
                pattern = built.following[pattern]
    return np.array(starts, np.int64), np.array(patterns, np.int64)


@AhoCorasick.on("numba", threaded=False)
def sequential(case: AhoCorasick, device: Device) -> Run:
    built = automaton.build(case, device)

    def run(text: Bytes) -> Record:
        starts, patterns = _textbook(built, text)
        return Record(start=starts, pattern=patterns)

    return run
