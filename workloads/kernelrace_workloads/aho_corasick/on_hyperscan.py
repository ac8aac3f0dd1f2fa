"""Hyperscan in block mode, with a callback for each match."""

from collections.abc import Callable

import hyperscan
import numpy as np

from kernelrace import Device, Record, Unsupported
from kernelrace_workloads.aho_corasick.lazy import Column
from kernelrace_workloads.aho_corasick.workload import AhoCorasick
from kernelrace_workloads.arrays import Bytes


@AhoCorasick.on("hyperscan", threaded=False)
def block(case: AhoCorasick, device: Device) -> Callable[[Bytes], Record]:
    words, lengths, database = case.patterns.words(), case.patterns.lengths, hyperscan.Database()
    literal = 0 not in case.patterns.content  # its Python layer ends a literal at the first zero byte
    expressions = words if literal else [b"\\x" + word.hex(" ").replace(" ", "\\x").encode() for word in words]
    try:
        database.compile(
            expressions, list(range(len(words))), len(words), hyperscan.HS_FLAG_CASELESS * case.ignore_case, literal
        )
    except hyperscan.error as error:
        raise Unsupported(f"it cannot compile these patterns: {error}") from error
    whole = case.text.tobytes()  # it takes nothing but bytes

    def run(text: Bytes) -> Record:
        patterns: list[int] = []
        ends: list[int] = []
        add_pattern, add_end = patterns.append, ends.append

        def note(pattern: int, start: int, end: int, flags: int, context: object) -> None:
            add_pattern(pattern)
            add_end(end)

        database.scan(whole if text is case.text else text.tobytes(), note)
        return Record(start=Column(lambda: np.array(ends, np.int64) - lengths[patterns]), pattern=patterns)

    return run
