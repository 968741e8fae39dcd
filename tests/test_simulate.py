"""The simulation's own judgement of its rates."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import simulate
from targets import Row, Table, at_least


def holds(coverages):
    """Whether a table whose cells have these true coverages meets a target of 93%."""
    random = np.random.default_rng(0)

    def row(truths, trials):
        return Row([""], at_least(0.93, trials, random.binomial(trials, truths) / trials))

    with ThreadPoolExecutor(1) as pool:
        return all(one.holds for one in Table("", row, np.reshape(coverages, (20, -1))).simulated(pool, 1000))


def test_a_thousand_cells_that_just_meet_their_target_pass():
    assert holds([0.93] * 1000)


def test_one_cell_that_truly_misses_is_found_among_a_thousand():
    assert not holds([0.915] + [0.95] * 999)


@pytest.mark.full
@pytest.mark.parametrize("part", simulate.PARTS)
def test_each_part_runs(part):
    for table in simulate.PARTS[part]:
        assert len(table.row(table.cases[0], 10).cells) == table.header.count("|") + 1
