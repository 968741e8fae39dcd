"""The metrics that are computed on request are the same on both engines."""

import numpy as np
import polars as pl
import pytest
from support import FROZEN, assert_same, scored

import cmx_report

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("spark"), pytest.mark.usefixtures("spark")]


def both(columns, **config):
    rows = np.arange(len(columns["y"]))
    pl.DataFrame(columns | {"w": 1 + rows % 3, "c": rows // 3, "part": rows % 2}).write_parquet("p.parquet")
    config |= {"label": "y", "datasets": {"test": "p.parquet"}, "weight": "w", "cluster": "c"}
    return cmx_report.run(config), cmx_report.run(config | {"engine": "spark"})


def test_kappa_and_top_k_with_tied_scores():
    random, y = np.random.default_rng(0), np.arange(300) % 4
    columns = {f"{name}{k}": (random.normal(size=300) + (y == k)).round() for name in "ab" for k in range(4)}
    local, remote = both(
        {"y": y} | columns,
        classes=list("0123"),
        models={name: {"scores": {str(k): f"{name}{k}" for k in range(4)}} for name in "ab"},
        priorities={"p": {"maximize": "top_2_accuracy"}},
        gates=["quadratic_kappa >= baseline", {"check": "top_3_accuracy >= 0.5", "in_each": "part"}],
    )
    assert_same(local, remote, fields=("evaluations", "comparisons", "gates", "leaderboard"), rel=1e-6)


def test_ece():
    local, remote = both(scored(600), models=FROZEN, gates=["ece <= 0.2", {"check": "ece <= 0.2", "in_each": "part"}])
    assert_same(local, remote, fields=("gates",), rel=1e-6)
