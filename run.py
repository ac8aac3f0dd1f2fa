"""Run a command in this checkout's own environment, making it first: `python run.py kernelrace run`.

uv does the work. Where it is missing, pip puts it in `.uv`, so nothing is installed into the system's Python.
"""

import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
TOOLS = CHECKOUT / ".uv"


def find_uv() -> str | None:
    return shutil.which("uv", path=TOOLS / "bin") or shutil.which("uv")


def main() -> int:
    if not find_uv():
        subprocess.call([sys.executable, "-m", "pip", "install", "--quiet", "--target", TOOLS, "uv>=0.8"])
    uv = find_uv()
    if uv is None:
        sys.exit("pip could not install uv")
    return subprocess.call([uv, "run", "--project", CHECKOUT, *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
