"""Declare a computation once, prove it right on every backend, and time it fairly."""

from kernelrace.answers import Record, leaves
from kernelrace.backend import Backend, Sanitizer
from kernelrace.checks.runner import check
from kernelrace.comparison import compare
from kernelrace.device import Device
from kernelrace.errors import CompileError, InputError, Unavailable, Unsupported
from kernelrace.fields import Mutable, PerCall, derived
from kernelrace.generators import generated
from kernelrace.inputs import Array, Input
from kernelrace.jobs import Job, find_workload, prepare, solve
from kernelrace.machine import require_memory
from kernelrace.pieces.cutting import Piece, Window, cuts, joined, sliding, windows
from kernelrace.prediction.evaluation import evaluate
from kernelrace.prediction.model import load_model, predict, train
from kernelrace.race.runner import run
from kernelrace.reporting import Report, report
from kernelrace.results import Results, load
from kernelrace.views import View
from kernelrace.workload import Sample, Study, Workload

__all__ = [
    "Array",
    "Backend",
    "CompileError",
    "Device",
    "Input",
    "InputError",
    "Job",
    "Mutable",
    "PerCall",
    "Piece",
    "Record",
    "Report",
    "Results",
    "Sample",
    "Sanitizer",
    "Study",
    "Unavailable",
    "Unsupported",
    "View",
    "Window",
    "Workload",
    "check",
    "compare",
    "cuts",
    "derived",
    "evaluate",
    "find_workload",
    "generated",
    "joined",
    "leaves",
    "load",
    "load_model",
    "predict",
    "prepare",
    "report",
    "require_memory",
    "run",
    "sliding",
    "solve",
    "train",
    "windows",
]
