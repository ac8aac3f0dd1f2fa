"""One race of variants that are each wrong in their own way, between ones that are right."""

import ctypes
import itertools
import os
import time

import numpy as np
import pytest

import kernelrace as kr
from support import need


def doubling():
    """Made inside a function, so that it travels to the workers by value, as one from a script does."""

    class Double(kr.Workload):
        x: kr.PerCall[kr.Array] = kr.generated("normal", rows=50)
        weights: kr.Array = kr.generated("uniform", rows=50, low=1, high=2)

        def reference(self):
            return self.x * self.weights

    return Double


@pytest.fixture(scope="module")
def rows():
    double = doubling()

    def variant(name, run, **options):
        def set_up(case, device):
            calls = itertools.count()
            return lambda x: run(x * case.weights, next(calls), case, device, x)

        double.on("numpy", name=name, **options)(set_up)

    def hang(*_):
        while True:
            pass

    def decline(*_):
        raise kr.Unsupported("not today")

    def slow_start(y, call, *_):
        time.sleep(0.001 if call else 0.2)
        return y

    variant("nan", lambda y, *_: y * np.nan)
    variant("shape", lambda y, *_: y[:, None])
    variant("nothing", lambda *_: None)
    variant("text", lambda y, *_: y.astype(str))
    variant("one-element", lambda y, *_: np.where(np.arange(50) == 7, y + 1e-8, y))
    variant("float32", lambda y, *_: y.astype(np.float32))
    variant("first-call-only", lambda y, call, *_: y + bool(call))
    variant("later-calls-only", lambda y, call, *_: y + (not call))
    variant("goes-stale", lambda y, call, *_: y + (call > 5))
    variant("remembers", lambda y, call, case, *_: case.x * case.weights)
    variant("unwritten", lambda y, call, case, device, x: device.empty(50))
    variant("writes-argument", lambda y, call, case, device, x: (x.fill(0), y)[1])
    variant("writes-field", lambda y, call, case, *_: (case.weights.fill(0), y)[1])
    variant("segfault", lambda *_: ctypes.memset(1, 0, 1))
    variant("exits", lambda *_: os._exit(0))
    variant("raises", lambda *_: 1 / 0)
    variant("hangs", hang)
    variant("declines", decline)
    variant("hopeless", hang, pace=1)
    variant("slow-start", slow_start)
    variant("chatty", lambda y, *_: (os.write(1, b"noise\n"), y)[1])
    return {row.variant: row for row in kr.run(double, timeout=4).cells}


@pytest.mark.parametrize(
    ("variant", "status", "reason"),
    [
        ("nan", "mismatch", "got nan"),
        ("shape", "mismatch", "expected shape (50,), got (50, 1)"),
        ("nothing", "mismatch", "nothing was returned"),
        ("text", "mismatch", "answer[0]"),
        ("one-element", "mismatch", "answer[7]: expected"),
        ("float32", "mismatch", "answer["),
        ("first-call-only", "mismatch", "with other x"),
        ("later-calls-only", "mismatch", "answer[0]"),
        ("goes-stale", "mismatch", "after timing"),
        ("remembers", "mismatch", "with other x"),
        ("unwritten", "mismatch", "got nan"),
        ("writes-argument", "mismatch", "wrote to x"),
        ("writes-field", "mismatch", "wrote to weights"),
        ("segfault", "error", "the worker died" if os.name == "posix" else ""),
        ("exits", "error", "the worker died"),
        ("raises", "error", "ZeroDivisionError at test_verification.py, line"),
        ("hangs", "timeout", "after 4 s"),
        ("declines", "unsupported", "not today"),
        ("hopeless", "skipped", "--timeout is 4 s"),
    ],
)
def test_a_faulty_variant_has_a_reason_and_no_time(rows, variant, status, reason):
    row = rows[variant]
    assert (row.status, row.median_s, row.compile_s, row.throughput, row.rounds) == (
        status,
        None,
        None,
        None,
        [],
    )
    assert reason in row.reason


def test_later_cells_are_unharmed(rows):
    assert (rows["chatty"].status, rows["chatty"].checked) == ("verified", "full")


def test_a_slow_first_call_is_not_timed(rows):
    row = rows["slow-start"]
    assert 0.001 <= row.low_s <= row.median_s <= row.high_s
    assert max(map(max, row.rounds)) < 0.2
    assert row.median_s < 0.02


def test_mutable_fields_are_restored_and_may_be_the_answer():
    class Count(kr.Workload):
        values: kr.Mutable[kr.Array] = kr.generated("integers", rows=100)

        def reference(self):
            self.values += 1
            return self.values

    @Count.on("numpy")
    def in_place(case, device):
        return lambda values: np.add(values, 1, out=values) is None or None

    @Count.on("python")
    def lists(case, device):
        return lambda values: [value + 1 for value in values]

    assert [row.status for row in kr.run(Count).cells] == ["verified"] * 2
    mine = np.array([1, 2])
    job = kr.prepare(Count, values=mine)
    assert (job().tolist(), job().tolist(), job(values=mine).tolist(), mine.tolist()) == (
        [2, 3],
        [2, 3],
        [2, 3],
        [1, 2],
    )


def test_writes_on_a_device_are_seen_and_phases_are_timed_apart():
    need("opencl")
    double = doubling()

    def variant(name, body):
        def set_up(case, device):
            source = f"KERNEL f(GLOBAL double *x, GLOBAL double *w, GLOBAL double *y) {{ i64 i = GLOBAL_ID; {body} }}"
            program, weights = device.compile(source), device.upload(case.weights)
            time.sleep(0.05)

            def run(x):
                y = device.empty(50)
                program.f(50, x, weights, y, group=50)
                return y

            return run

        double.on("gpu", name=name)(set_up)

    variant("right", "y[i] = x[i] * w[i];")
    variant("skips-one", "if (i != 49) y[i] = x[i] * w[i];")
    variant("writes-upload", "y[i] = x[i] * w[i]; w[i] = 0;")
    variant("does-not-compile", "y[i] = nonsense;")
    right, skips, writes, broken = kr.run(double, backends="opencl").cells
    assert right.status == "verified"
    assert min(right.compile_s, right.upload_s, right.download_s) > 0
    assert right.prepare_s >= 0.05
    assert "answer[49]" in skips.reason
    assert "wrote to weights" in writes.reason
    assert (broken.status, "nonsense" in broken.reason) == ("error", True)


def test_a_broken_reference_verifies_nothing():
    double = doubling()
    double.reference = lambda self: None
    double.on("numpy", name="none")(lambda case, device: lambda x: None)
    (row,) = kr.run(double).cells
    assert (row.status, row.reason.startswith("the reference failed")) == ("error", True)
