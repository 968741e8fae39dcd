"""P-values that are found by inverting an interval, against those that have a formula."""

import math
from dataclasses import dataclass

import pytest
from scipy import stats

from cmx_report.stats.intervals.p_values import p_values_of
from cmx_report.stats.intervals.statistic import Exact, Undefined


@dataclass
class Student:
    """A t statistic, whose interval is infinite at levels under `least_alpha`."""

    value: float
    least_alpha: float = 0

    def bounds(self, alpha, growth=1):
        margin = stats.t.isf(alpha, 400) if alpha >= self.least_alpha else math.inf
        return self.value - margin, self.value + margin


def test_p_values_solved_together_are_those_of_the_t_test():
    values = [0.01, -1.5, 1.96, 4.0, -7.0, 13.0, 30.0]
    expected = 2 * stats.t.sf(list(map(abs, values)), 400)
    assert p_values_of(list(map(Student, values))) == pytest.approx(expected, rel=1e-7, abs=0)


def test_an_interval_that_becomes_infinite_reaches_zero_there():
    found = p_values_of([Student(2.0, 1e-3), Student(9.0, 1e-3)])
    assert found == pytest.approx([2 * stats.t.sf(2, 400), 2e-3], rel=1e-7)


def test_p_values_that_need_no_root():
    assert p_values_of([Exact(0.0), Exact(0.3), Undefined("there are no cases")]) == [1, 0, 1]
    assert p_values_of([]) == []
