"""The scan of the table.

One scan is a chain of loads, each waiting for the last. So a thread steps STREAMS chunks in one loop, and their
cache misses overlap. The loop has no branch: it writes down the cell at every byte, and a vector pass then picks out
those whose flag is set. Chunks are read backwards, from `overlap` bytes past their end. That finds each pattern at its
start, and so in the order of the answer.
"""

from numba import uint32, uint64, uintp

from kernelrace_backends.numba.jit import inline, leaf
from kernelrace_backends.numba.simd import bits, load, lowest_bit, odd, prefetch
from kernelrace_workloads.aho_corasick.automaton import Automaton, Trie, state_of, step_anywhere, step_in_table
from kernelrace_workloads.aho_corasick.on_numba.hits import Lists, hit
from kernelrace_workloads.arrays import Bytes, Ints

STREAMS = 16  # about as many misses as a core can have in flight
CHUNK = 1024 + 16  # not a power of two, or every stream would use the same cache set


def cells_needed(chunk: int, size: int) -> int:
    return min(STREAMS * chunk, size) + 64


@inline
def _step_streams(built: Automaton, trie: Trie, text: Bytes, chunk: int, cells: Ints, all_rows: bool) -> None:
    table, classes = built.table, built.classes
    for at in range(chunk - 2, -1, -1):
        place = uintp(at)
        for _ in range(STREAMS):
            cell, column = cells[place + uintp(1)], classes[text[place]]
            cells[place] = step_in_table(table, cell, column) if all_rows else step_anywhere(built, trie, cell, column)
            place += uintp(chunk)


@leaf
def _cells(built: Automaton, trie: Trie, text: Bytes, size: int, chunk: int, cells: Ints) -> int:
    """Of a block at the start of `text`, of at most `size` bytes. Returns its length."""
    chunk, streams = min(chunk, size // STREAMS), STREAMS
    if not chunk or (size < STREAMS * CHUNK and built.overlap > 4 * chunk):
        chunk, streams = min(size, len(cells) - 64), 1
    for stream in range(1, streams + 1):
        cells[stream * chunk - 1] = 0
    for ahead in range(min(built.overlap, len(text) - chunk), -1, -1):
        for last in range(chunk - 1, min(streams * chunk, len(text) - ahead), chunk):
            column = built.classes[text[uintp(last + ahead)]]
            cells[uintp(last)] = step_anywhere(built, trie, cells[uintp(last)], column)
    if streams == 1:
        for at in range(chunk - 2, -1, -1):
            cells[at] = step_anywhere(built, trie, cells[at + 1], built.classes[text[at]])
    elif len(built.table) >= len(built.counts) * built.columns:
        _step_streams(built, trie, text, chunk, cells, True)
    else:
        _step_streams(built, trie, text, chunk, cells, False)
    return streams * chunk


@leaf
def scan(
    built: Automaton, trie: Trie, lists: Lists, text: Bytes, size: int, chunk: int, cells: Ints, hits: Ints
) -> int:
    """The hits in the first `size` bytes of `text`. Returns how many."""
    found = origin = 0
    while origin < size:
        block, before = _cells(built, trie, text[origin:], size - origin, chunk, cells), found
        for first in range(0, block, 64):
            prefetch(text, origin + block + first)  # chunks read backwards defeat the CPU's own prefetcher
            flags = bits(odd(load(cells, first, 64))) & (-1 if block - first >= 64 else (1 << block - first) - 1)
            while flags:
                at, flags = first + lowest_bit(flags), flags & (flags - 1)
                hits[uintp(found)], found = hit(origin + at, cells[uintp(at)]), found + 1
        for n in range(uintp(before), uintp(found)):  # apart, so that no mispredicted branch delays these loads
            hits[n] = hit(hits[n] >> uint64(32), lists.places[uintp(state_of(built, uint32(hits[n])))])
        origin += block
    return found
