"""The automaton as a state transition table, built on the host for every backend in linear time.

A cell holds the offset of the next state's row, and in its lowest bit whether a pattern ends there, so a step
is `cell = table[(cell & ~1) + classes[byte]]`. States are numbered breadth first, which puts the shallow ones,
where a scan spends most of its time, next to each other. In a compact table the deepest may have no row: their
cells lie past its end, two to a state, and a step from one follows the trie and its failure links.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uintp

from kernelrace import Device, InputError, Unsupported, require_memory
from kernelrace_backends.numba.jit import inline, jit, leaf
from kernelrace_workloads.aho_corasick.inputs import Patterns
from kernelrace_workloads.aho_corasick.workload import AhoCorasick
from kernelrace_workloads.arrays import Bytes, Ints

NONE = -1
# A compact table has this many bytes for each byte of the patterns, within these limits.
TABLE_BYTES_A_BYTE, TABLE_BYTES = 32, (1 << 26, 1 << 29)
REPLICATED_STATES, REPLICAS = 64, 8


class Options(NamedTuple):
    compact: bool = False  # a column for each byte in use and one for the rest, and rows only while there is room
    every_row: bool = False  # even if compact
    shuffled: bool = False  # the alphabet permuted, so that common bytes' columns are not neighbours
    replicated: bool = False  # copies of the shallow states, among which the cells that lead there are dealt


TABLES = {"table": Options(), "shuffled": Options(shuffled=True), "replicated": Options(replicated=True)}


class Automaton(NamedTuple):
    table: Ints  # [state, class], flat
    classes: Bytes  # each byte's column
    columns: int  # an even number, which leaves the lowest bit of an offset free
    counts: Ints  # how many patterns end in each state
    first: Ints  # the longest of them
    following: Ints  # for each pattern, the next that ends wherever it does
    lengths: Ints
    overlap: int  # the longest pattern less one: what a chunk must read before its own part


class Trie(NamedTuple):
    children: Ints  # those of state s are `children[s]` up to `children[s + 1]`
    labels: Bytes  # the class that leads to each state
    failures: Ints  # the cell of each state's longest proper suffix


def chunk_size(built: Automaton, chosen: int, usual: int) -> int:
    """The knob `chunk`, where 0 stands for `usual`, or more if the overlap would be over a quarter of it."""
    if chosen < 0:
        raise InputError(f"chunk must be a number of bytes, or 0 to have it chosen, not {chosen}")
    return chosen or max(usual, 4 * built.overlap)


def require_room(matches: int) -> None:
    require_memory(24 * matches, f"an answer of {matches:,} matches")


def folding(ignore_case: bool) -> Bytes:
    """What each byte counts as."""
    return np.frombuffer(bytes(range(256)).lower() if ignore_case else bytes(range(256)), np.uint8).copy()


def build(case: AhoCorasick, device: Device, options: Options, backwards: bool = False) -> tuple[Automaton, Trie]:
    """`backwards`, it is for a text that is read from its end, and so finds patterns where they start."""
    classes, lengths = _classes(case.patterns, case.ignore_case, options), case.patterns.lengths.astype(np.int32)
    columns, content = (int(classes.max()) + 2) // 2 * 2, classes[case.patterns.content]
    origins, step = (case.patterns.ends - 1, -1) if backwards else (case.patterns.ends - lengths, 1)
    children, labels, first, following = _trie(content, origins, step, lengths)
    rows = states = len(labels)
    if options.compact and not options.every_row:
        rows = min(states, int(np.clip(TABLE_BYTES_A_BYTE * len(content), *TABLE_BYTES)) // (4 * columns))
    copied = min(states, REPLICATED_STATES) * (REPLICAS - 1) * options.replicated
    if (rows + copied) * columns + 2 * (states - rows) >= 2**32:
        raise Unsupported(f"a table of {states:,} states by {columns} columns is past 32-bit offsets")
    require_memory(4 * rows * columns, f"a table of {states:,} states by {columns} columns")
    table, trie = np.empty((rows + copied) * columns, np.uint32), Trie(children, labels, np.zeros(states, np.uint32))
    counts, overlap = np.zeros(states, np.int32), int(lengths.max()) - 1
    built = Automaton(table[: rows * columns], classes, columns, counts, first, following, lengths, overlap)
    _fill(built, trie)
    if copied:
        _replicate(table, columns, states)
        originals = np.concatenate([np.arange(states), np.arange(copied) % min(states, REPLICATED_STATES)])
        built = built._replace(table=table, counts=counts[originals], first=first[originals])
    device.note(states=states, table_bytes=table.nbytes)
    return built, trie


def _classes(patterns: Patterns, ignore_case: bool, options: Options) -> Bytes:
    classes = folding(ignore_case)
    if options.compact:
        uses = np.bincount(classes, np.bincount(patterns.content, minlength=256), 256)
        by_use = np.argsort(np.argsort(-uses, kind="stable"))  # common bytes share a cache line
        return np.minimum(by_use, np.count_nonzero(uses))[classes].astype(np.uint8)
    return np.random.default_rng(0).permutation(256).astype(np.uint8)[classes] if options.shuffled else classes


@jit
def _trie(content: Bytes, origins: Ints, step: int, lengths: Ints) -> tuple[Ints, Bytes, Ints, Ints]:
    """Each state deals the patterns that reach it to its children.

    A pattern is always on one list, linked through `following`: that of the state it has reached or ends in.
    """
    most = len(content) + 1
    children, labels, first = np.empty(most + 1, np.int32), np.zeros(most, np.uint8), np.empty(most, np.int32)
    following = np.empty(len(lengths), np.int32)
    for pattern in range(len(lengths)):
        following[pattern] = pattern + 1
    following[-1], first[0] = NONE, 0
    child_of = np.zeros(256, np.int64)  # valid only if it is among this state's children
    states, state, depth, level_end = 1, 0, 0, 1
    while state < states:
        if state == level_end:
            depth, level_end = depth + 1, states
        children[state] = states
        pattern, first[state] = first[state], NONE
        while pattern != NONE:
            target = state
            if lengths[pattern] > depth:
                label = content[origins[pattern] + step * depth]
                if child_of[label] < children[state]:
                    child_of[label], labels[states], first[states] = states, label, NONE
                    states += 1
                target = child_of[label]
            rest = following[pattern]
            following[pattern], first[target] = first[target], pattern
            pattern = rest
        state += 1
    children[states] = states
    return children[: states + 1], labels[:states], first[:states], following


@inline
def state_of(built: Automaton, cell: int) -> int:
    columns, size = uint32(built.columns), uint32(len(built.table))
    if cell < size:
        return int64(uint32(cell) // columns)
    return int64(size // columns) + ((int64(cell) - int64(size)) >> 1)


@inline
def _cell_of(built: Automaton, state: int) -> int:
    rows = int64(uint32(len(built.table)) // uint32(built.columns))
    return uint32(min(state, rows) * built.columns + 2 * max(0, state - rows) + (built.counts[state] > 0))


@inline
def step_in_table(table: Ints, cell: int, column: int) -> int:
    return table[uintp(cell & uint32(0xFFFFFFFE)) + uintp(column)]


@inline
def step_anywhere(built: Automaton, trie: Trie, cell: int, column: int) -> int:
    while cell >= len(built.table):
        state = state_of(built, cell)
        for child in range(trie.children[state], trie.children[state + 1]):
            if trie.labels[child] == column:
                return _cell_of(built, child)
        cell = trie.failures[state]
    return step_in_table(built.table, cell, column)


@leaf
def _fill(built: Automaton, trie: Trie) -> None:
    """A row is its failure state's row with its own children written over it.

    Each state's list of patterns is joined to its failure state's, so suffixes take no more memory.
    """
    table, columns, counts, first, following = built.table, built.columns, built.counts, built.first, built.following
    for column in range(columns):
        table[column] = 0
    for state in range(len(counts)):
        row, failure = table[state * columns :][:columns], trie.failures[state]
        inherited = table[failure & ~1 :]
        for column in range(uintp(len(row))):
            row[column] = inherited[column]
        for child in range(trie.children[state], trie.children[state + 1]):
            trie.failures[child] = step_anywhere(built, trie, failure, trie.labels[child]) if state else 0
            suffix = state_of(built, trie.failures[child]) if trie.failures[child] & 1 else 0
            pattern, last, count = first[child], NONE, counts[suffix]
            while pattern != NONE:
                pattern, last, count = following[pattern], pattern, count + 1
            if last == NONE:
                first[child] = first[suffix]
            else:
                following[last] = first[suffix]
            counts[child] = count
            if len(row):
                row[trie.labels[child]] = _cell_of(built, child)


@leaf
def _replicate(table: Ints, columns: int, states: int) -> None:
    shallow, whole = min(states, REPLICATED_STATES) * columns, states * columns
    for at in range(whole, len(table)):
        table[at] = table[(at - whole) % shallow]
    for at in range(len(table)):
        copy = (at * 0x9E3779B1 >> 20) % REPLICAS
        if copy and table[at] < shallow:
            table[at] += whole + (copy - 1) * shallow
