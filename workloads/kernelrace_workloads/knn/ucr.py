"""The UCR archive's labelled series: `.ts` files, and `NAME_TRAIN.tsv` with the label first."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kernelrace import InputError
from kernelrace.readers.files import extension, read_text
from kernelrace.readers.tables import read_table
from kernelrace_workloads.arrays import Floats


class Labelled(NamedTuple):
    series: Floats
    labels: list[str]


def is_ucr(path: Path) -> bool:
    return extension(path) == ".ts" or bool(re.search(r"_(TRAIN|TEST)\.(?i:tsv)(\.\w+)?$", path.name))


def read(path: Path) -> Labelled:
    if extension(path) == ".ts":
        return _read_ts(read_text(path))
    table = read_table(path)
    return Labelled(table.select("1:").numbers(), [cell.strip() for cell in table.columns[0]])


def _read_ts(text: str) -> Labelled:
    """After the lines of # and @, each line is `value,value,...:label`."""
    labelled = bool(re.search(r"^@(class|target)label\s+true", text, re.IGNORECASE | re.MULTILINE))
    series: list[Floats] = []
    labels = []
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if not line or line.startswith(("#", "%", "@")):
            continue
        values, *rest = line.split(":")
        if len(rest) != labelled:
            raise InputError(f"line {number} should hold one series{' and its label' * labelled}")
        try:
            series.append(np.array(values.split(","), np.float64))
        except ValueError as error:
            raise InputError(f"line {number}: {error}") from None
        if len(series[-1]) != len(series[0]):
            raise InputError(f"line {number} has {len(series[-1])} values, and the first has {len(series[0])}")
        labels += rest
    return Labelled(np.array(series), labels)
