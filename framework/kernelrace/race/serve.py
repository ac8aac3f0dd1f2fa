"""A worker process: call each function that arrives on standard input, and send back its result."""

import contextlib
import os
import pickle
import signal
from typing import Any

import numpy as np

from kernelrace.errors import Unavailable, Unsupported, describe
from kernelrace.race.parcels import pack
from kernelrace.race.workers import Failed


def _result(request: bytes) -> Any:
    try:
        function, arguments = pickle.loads(request)
        return function(*arguments)
    except Failed as failure:
        return failure
    except Unsupported as error:
        return Failed("unsupported", str(error))
    except Unavailable as error:
        return Failed("unavailable", str(error))
    except Exception as error:
        return Failed("error", describe(error))


def main() -> None:
    # Take the pipes for ourselves, so that nothing a kernel prints or reads can touch them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the runner stops us
    # glibc maps large blocks afresh, page faults and all, until it has freed one. Start as a long-running
    # program would be, and not in whichever state the cell before has left it.
    np.empty(31 << 20, np.uint8)
    with contextlib.suppress(EOFError):
        while True:
            pickle.dump(pack(_result(pickle.load(requests))), replies)
            replies.flush()


if __name__ == "__main__":
    main()
