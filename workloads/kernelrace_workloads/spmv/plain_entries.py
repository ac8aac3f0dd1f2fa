"""Whether every line of a Matrix Market body is a row, a column and a value, as programs write them.

A small automaton decides that in a fraction of the time that parsing takes. The next states for each byte are packed
into one word, so that a step is a shift, and need not wait for a load.
"""

import mmap
from functools import partial
from itertools import pairwise

import numpy as np
from numba import uint64

from kernelrace.machine import usable_cores
from kernelrace_backends.numba.jit import leaf
from kernelrace_backends.numba.threads import in_threads, ranges
from kernelrace_workloads.arrays import Bytes, Ints

DEAD, START, ROW, GAP, COLUMN, VALUE, WHOLE, FRACTION, E, E_SIGN, EXPONENT, END, RETURN = range(13)
_DIGITS, _BLANKS = b"0123456789", b" \t"
_ENDING = {_BLANKS: END, b"\r": RETURN, b"\n": START}
_PATTERN = {
    START: {_BLANKS + b"\n": START, b"\r": RETURN, _DIGITS: ROW},
    ROW: {_DIGITS: ROW, _BLANKS: GAP},
    GAP: {_BLANKS: GAP, _DIGITS: COLUMN},
    COLUMN: {_DIGITS: COLUMN, **_ENDING},
    END: _ENDING,
    RETURN: {b"\n": START},
}
_INTEGER = _PATTERN | {
    COLUMN: {_DIGITS: COLUMN, _BLANKS: VALUE},
    VALUE: {_BLANKS: VALUE, _DIGITS + b"-": WHOLE},
    WHOLE: {_DIGITS: WHOLE, **_ENDING},
}
_REAL = _INTEGER | {
    VALUE: {**_INTEGER[VALUE], b".": FRACTION},
    WHOLE: {**_INTEGER[WHOLE], b".": FRACTION, b"eE": E},
    FRACTION: {_DIGITS: FRACTION, b"eE": E, **_ENDING},
    E: {b"+-": E_SIGN, _DIGITS: EXPONENT},
    E_SIGN: {_DIGITS: EXPONENT},
    EXPONENT: {_DIGITS: EXPONENT, **_ENDING},
}


def are_plain(content: bytes | mmap.mmap, start: int, field: str) -> bool:
    """From `start` on. A value may still have no digits, which SciPy notices."""
    words, text, threads = np.zeros(256, np.uint64), np.frombuffer(content, np.uint8), usable_cores()
    for state, moves in {"pattern": _PATTERN, "integer": _INTEGER}.get(field, _REAL).items():
        for group, following in moves.items():
            words[list(group)] |= np.uint64(following << 4 * state)
    edges = [
        start,
        *(content.rfind(b"\n", start - 1, start + end) + 1 for _, end in ranges(len(text) - start, threads)),
    ]
    parts = [text[first:last] for first, last in pairwise([*edges[:-1], len(text)])]
    return all(state == START for state in in_threads(partial(_last_state, words), parts, threads))


@leaf
def _last_state(words: Ints, body: Bytes) -> int:
    state = uint64(START)
    for byte in body:
        state = words[byte] >> uint64(4) * state & uint64(15)
    return state
