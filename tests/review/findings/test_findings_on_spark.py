"""The findings for which each engine gathers facts of its own."""

import numpy as np
import polars as pl
import pytest
from support import FROZEN, PLAIN, assert_same, codes, costs, messages, refusal, scored

import cmx_report
from cmx_report.support import limits

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("spark"), pytest.mark.usefixtures("spark")]


def config_of(columns, **config):
    pl.DataFrame(columns).write_parquet("p.parquet")
    return PLAIN | {"models": FROZEN, "datasets": {"test": "p.parquet"}} | config


def both(config):
    return cmx_report.run(config), cmx_report.run(config | {"engine": "spark"})


def test_a_heavy_tail_follows_the_counts_and_max_bounds_it():
    data = scored(300) | {"amount": np.r_[500, np.ones(299)], "n": np.r_[2, 0, np.full(298, 20)]}
    data["y"][0] = 1
    bare, stated, too_low = (
        config_of(data, count="n", priorities=costs({"column": "amount", "plus": 1} | more))
        for more in ({}, {"max": 2000}, {"max": 499})
    )
    local, remote = both(bare)
    (message,) = messages(remote, "heavy-tailed-cost")
    assert [message] == messages(local, "heavy-tailed-cost")
    assert f"{data['n'] @ data['y']:,}" in message
    local, remote = both(stated)
    assert_same(local, remote)
    assert "heavy-tailed-cost" not in codes(remote)
    assert "above the cost's `max` of 499" in refusal(cmx_report.run, too_low | {"engine": "spark"})


@pytest.mark.parametrize("wrong", [0, 3])
def test_a_grid_finds_the_same_certain_and_wrong_cases(wrong, monkeypatch):
    monkeypatch.setattr(limits, "SPARK_EXACT_SCORES", 100)
    monkeypatch.setattr(limits, "GRID_BINS", 256)
    rest = scored(3000)
    y, s = np.r_[rest["y"], 0, 1, 1, 0, [0, 1] * wrong], np.r_[rest["s"], 0, 1, 1e-6, 1 - 1e-6, [1, 0] * wrong]
    local, remote = both(config_of({"y": y, "s": s}))
    assert "score-grid" in codes(remote)
    found, expected = (
        [message.partition(":")[0] for message in messages(result, "certain-and-wrong")] for result in (remote, local)
    )
    assert found == expected and len(found) == bool(wrong)
