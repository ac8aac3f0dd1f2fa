"""The source that a compiler gets, with its lines numbered as they are in the user's own file."""

import linecache
import re
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kernelrace import InputError

GROUP = 128  # threads in a group, unless a launch says otherwise. Kernels see it as GROUP
_C_TYPES = {
    "float64": "double",
    "float32": "float",
    "int64": "i64",
    "int32": "int",
    "int16": "short",
    "int8": "signed char",
    "uint64": "u64",
    "uint32": "u32",
    "uint16": "unsigned short",
    "uint8": "u8",
    "bool": "u8",
}


def joined(*files: Path) -> str:
    return "".join(file.read_text(encoding="utf-8") for file in files)


class Source(NamedTuple):
    text: str
    file: str
    first_line: int

    @classmethod
    def of(cls, source: str | Path) -> "Source":
        """A string is looked for in the files of the functions that are compiling it."""
        if isinstance(source, Path):
            return cls(source.read_text(encoding="utf-8"), source.name, 1)
        for frame, _ in traceback.walk_stack(None):
            before, found, _ = "".join(linecache.getlines(frame.f_code.co_filename)).partition(source or "\0")
            if found:
                return cls(source, Path(frame.f_code.co_filename).name, before.count("\n") + 1)
        return cls(source, "source", 1)

    def full(self, defines: Mapping[str, Any]) -> str:
        """After the prelude and the defines. A NumPy type stands for its C type: `real=np.float32`."""
        lines = [Path(__file__).with_name("prelude.cl").read_text(encoding="utf-8")]
        for name, value in {"GROUP": GROUP, **defines}.items():
            if not isinstance(value, np.dtype | type):
                lines.append(f"#define {name} {int(value) if isinstance(value, bool | np.bool_) else value}")
            elif np.dtype(value).name in _C_TYPES:
                lines.append(f"typedef {_C_TYPES[np.dtype(value).name]} {name};")
            else:
                raise InputError(f"{name}: kernels have no type for {np.dtype(value).name}")
        return "\n".join([*lines, f"#line {self.first_line}", self.text])

    def first_error(self, log: str) -> str:
        """From the log of Clang (`:3:5: error: ...`), of PoCL (`error: f:3:5: ...`) or of NVRTC (`(3): error: ...`)."""
        for entry in log.splitlines():
            if "error" in entry and (
                found := re.search(r"(?::(\d+):\d+|\((\d+)\))(?: <.*>)?: (?:error: )?(.*)", entry)
            ):
                line, lines = int(found[1] or found[2]), self.text.split("\n")
                quoted = lines[line - self.first_line].strip() if 0 <= line - self.first_line < len(lines) else ""
                return f"{self.file}, line {line}{quoted and f' (`{quoted}`)'}: {found[3]}"
        return " ".join(log.split())
