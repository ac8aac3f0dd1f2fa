import numpy as np
import pytest

from kernelrace import Record
from kernelrace.agreement import default_disagreement


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        (1.0, 1 + 1e-13),
        (np.float32([1]), [1 + 1e-6]),
        ([1.0, 1.0, 1e-20], [1.0, 1.0, 1e-16]),
        ([np.nan, np.inf], [np.nan, np.inf]),
        ((1, Record(a=["x"], b=None)), (1, Record(b=None, a=["x"]))),
    ],
)
def test_agreeing(expected, actual):
    assert default_disagreement(expected, actual) is None


@pytest.mark.parametrize(
    ("expected", "actual", "message"),
    [
        (2**60, 2**60 + 1, "answer: expected 1152921504606846976"),
        ([2**60 + 1], [float(2**60)], "answer[0]"),
        ([1e-30, 2e-30], [0.0, 0.0], "answer[0]"),
        ([1e30, 1.0, 1.0], [1e30, 1.0, 2.0], "answer[2]"),
        ([1e30, 1.0], [1e30, 2.0], "answer[1]"),
        (1.0, 1 + 1e-10, "answer: expected 1.0"),
        ([np.inf], [1e308], "answer[0]"),
        ([1.0], [np.nan], "answer[0]"),
        ([[1, 2]], [[1, 3]], "answer[0, 1]: expected 2, got 3"),
        ([1, 1], 1, "shape"),
        (Record(a=1, b=2), Record(a=1), "the parts (a, b)"),
        (Record(a=1), Record(a=None), "answer.a: nothing"),
        ((1, 2), (1, 3), "answer.1"),
    ],
)
def test_disagreeing(expected, actual, message):
    assert message in default_disagreement(expected, actual)
