"""A worker process: call each function that arrives on standard input, and send back its result."""

import contextlib
import gc
import os
import pickle
import signal

import numpy as np

from kernelrace.machine import GC_THRESHOLD
from kernelrace.race.parcels import pack
from kernelrace.race.workers import outcome


def main() -> None:
    # Take the pipes for ourselves, so that nothing a kernel prints or reads can touch them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the runner stops us
    # glibc maps large blocks afresh, page faults and all, until it has freed one. Start as a long-running
    # program would be, and not in whichever state the cell before has left it.
    np.empty(31 << 20, np.uint8)
    gc.set_threshold(GC_THRESHOLD)
    with contextlib.suppress(EOFError):
        while True:
            pickle.dump(pack(outcome(pickle.load(requests))), replies)
            replies.flush()


if __name__ == "__main__":
    main()
