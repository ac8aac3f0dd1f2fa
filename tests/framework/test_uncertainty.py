import numpy as np
import pytest
from scipy import stats

from kernelrace.uncertainty import Estimate, holm


def estimate(medians):
    return Estimate.of_rounds([[median] for median in medians])


def test_more_samples_in_a_round_do_not_narrow_the_interval():
    assert Estimate.of_rounds([[1.0] * 1000, [1.2] * 1000, [1.1] * 1000]) == estimate([1.0, 1.2, 1.1])


@pytest.mark.parametrize("rounds", [2, 3, 6, 15])
def test_the_interval_holds_the_true_median(rounds):
    runs = np.random.default_rng(0).lognormal(0, 0.1, (1000, rounds))
    assert 0.89 < np.mean([low <= 1 <= high for low, high in (estimate(run).interval for run in runs)]) < 0.99


def test_one_disturbed_round_in_six_changes_little():
    disturbed = estimate([1, 1.01, 0.99, 1, 1.01, 3])
    assert (disturbed.value, disturbed.spread < 0.04) == (1.005, True)


def test_the_error_of_a_ratio_is_that_of_yuens_test():
    a, b = np.random.default_rng(1).lognormal(0, 0.1, (2, 10))
    yuen = stats.ttest_ind(np.log(a), np.log(b), equal_var=False, trim=0.2)
    gap = stats.trim_mean(np.log(a), 0.2) - stats.trim_mean(np.log(b), 0.2)
    ratio = estimate(a) / estimate(b)
    assert (ratio.error, ratio.freedom) == pytest.approx((gap / yuen.statistic, yuen.df))


def test_one_round_says_nothing():
    assert (estimate([2.0]) / estimate([1.0, 1.0])).p_value == 1


def test_holm():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
