"""A worker process: call each function that arrives on standard input, and send back its result."""

import contextlib
import os
import pickle
import signal
import sys
import threading
from typing import Any

import psutil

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


def _die_with(runner: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(runner).wait()
    os._exit(1)


def main() -> None:
    # Take the pipes for ourselves, so that nothing a kernel prints or reads can touch them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the runner stops us
    threading.Thread(target=_die_with, args=(int(sys.argv[1]),), daemon=True).start()
    with contextlib.suppress(EOFError):
        while True:
            pickle.dump(pack(_result(pickle.load(requests))), replies)
            replies.flush()


if __name__ == "__main__":
    main()
