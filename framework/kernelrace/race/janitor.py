"""Cleans up after a runner that was killed: a worker stuck in compiled code cannot notice that by itself.

It reads `+PID` and `-PID` lines. When its input closes, it kills the workers still listed and deletes the folder
that is its argument. It is run as a file, so that it starts without importing the package.
"""

import contextlib
import shutil
import signal
import sys

import psutil


def kill_tree(process: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        for each in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.Error):
                each.kill()


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    workers = {}
    for line in sys.stdin:
        with contextlib.suppress(psutil.Error, KeyError):
            if line.startswith("+"):
                workers[int(line)] = psutil.Process(int(line))
            else:
                del workers[-int(line)]
    for process in workers.values():
        kill_tree(process)
    shutil.rmtree(sys.argv[1], ignore_errors=True)


if __name__ == "__main__":
    main()
