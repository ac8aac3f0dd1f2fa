"""`python -m kernelrace_suites.gpu [OPTIONS]`: check every variant on CUDA, then run the suite `gpu`.

The options are those of `kernelrace run`. The checks time nothing, so they run side by side.
"""

import functools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

_COMMAND = (sys.executable, "-m", "kernelrace")


def main() -> int:
    checks = [[*_COMMAND, "check", name, "--backend=cuda"] for name in ("aho-corasick", "dtw-join", "knn", "spmv")]
    with ThreadPoolExecutor() as pool:
        for done in pool.map(functools.partial(subprocess.run, stdout=subprocess.PIPE, text=True), checks):
            print(done.stdout, flush=True)
            if done.returncode:
                return done.returncode
    return subprocess.run([*_COMMAND, "run", "gpu", "--require=cuda", *sys.argv[1:]]).returncode


if __name__ == "__main__":
    sys.exit(main())
