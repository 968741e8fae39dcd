"""The marks on a chart's axes."""

import numpy as np

from cmx_report.report.charts.axes import Axis


def test_a_short_axis_has_enough_marks_to_show_its_scale():
    assert list(Axis("", (0.64, 0.98)).ticks(3).values()) == ["0.7", "0.8", "0.9"]
    for values in np.sort(np.random.default_rng(0).random((2000, 2))).tolist():
        axis = Axis("", values)
        marks, (low, high) = axis.ticks(3), axis.ends
        assert 2 <= len(marks) <= 5 and low <= min(marks) and max(marks) <= high
