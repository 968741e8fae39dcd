"""`verify --data` on the reports of sweeps."""

import io
import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from support import scored

import cmx_report
from cmx_report import api
from cmx_report.data.sources import mlflow_artifacts, mlflow_search
from cmx_report.data.sources.locate import File, find_files
from cmx_report.record.verify.audit import Audit
from cmx_report.record.verify.recompute import check_data
from cmx_report.result import Result

WIDE = pl.DataFrame(scored(200, gaps={"a": 1, "b": 2})).with_row_index("case")


def reviewed(**entry):
    models = {"all": {"score": "s", **entry}}
    return cmx_report.run({"label": "y", "id": "case", "datasets": {"test": "data/p.csv"}, "models": models})


def audited(result, folder):
    check_data(result, json.loads(result.to_json()), Path(folder), audit := Audit())
    return audit


@pytest.fixture(autouse=True)
def files(in_own_folder):
    Path("data").mkdir()
    WIDE.write_csv("data/p.csv")
    for name in "ab":
        WIDE.select("case", s=name).write_csv(f"data/test [{name}].csv")


def test_only_the_recorded_files_are_read_again():
    result = reviewed(path="data/{dataset} [{model}].csv")
    shutil.move("data", "moved")
    shutil.copy("moved/test [a].csv", "moved/test [later].csv")
    audit = audited(result, "moved")
    assert (audit.exit_code, len(audit.confirmed)) == (0, 2)
    shutil.copy("moved/test [a].csv", "moved/test [b].csv")
    assert "test [b].csv has the SHA-256" in audited(result, "moved").mismatches[0]


def test_a_long_table():
    WIDE.unpivot(["a", "b"], index=["case", "y"], value_name="s").write_csv("data/p.csv")
    audit = audited(reviewed(one_for_each="variable"), ".")
    assert (audit.exit_code, len(audit.confirmed)) == (0, 2)


def with_runs(monkeypatch, model=None, **causes):
    """Stands in for MLflow. Each run has a name, and perhaps a cause for which it cannot be used."""

    def find(location, is_pattern, folder, **_):
        if not location.startswith(("runs:", "models:")):
            return find_files(location, is_pattern, folder)
        return [File(location, lambda: io.BytesIO(Path(f"data/test [{location[-7]}].csv").read_bytes()))]

    monkeypatch.setattr(api, "find_files", find)
    runs = [mlflow_search.FoundRun(name, name, {}, cause, model) for name, cause in causes.items()]
    monkeypatch.setattr(api, "search_runs", lambda *_, **__: runs)


@pytest.mark.parametrize("model", [None, mlflow_artifacts.LoggedModel("m-a", "model", "")])
def test_runs_are_said_to_be_unchecked_and_no_server_is_asked(monkeypatch, model):
    with_runs(monkeypatch, model, a=None, b=None)
    for module in (mlflow_artifacts, mlflow_search):
        monkeypatch.setattr(module, "mlflow_client", lambda *_: pytest.fail("a server was asked"))
    audit = audited(reviewed(runs={"experiment": "e"}, path="p.csv"), ".")
    assert audit.exit_code == 2 and "MLflow runs" in audit.unproved[0]
    assert "apart from those of MLflow runs" in audit.confirmed[0]


@pytest.mark.parametrize("repeats", [{}, {"repeats": "seed"}])
def test_held_out_folds_are_counted_again_and_a_changed_count_is_noticed(repeats):
    long = WIDE.unpivot(["a", "b"], index=["case", "y"], variable_name="name", value_name="s")
    seeds = [long.with_columns(pl.col("s") ** seed, seed=seed) for seed in (1, 2)[: 1 + len(repeats)]]
    pl.concat(seeds).with_columns(fold=pl.col("case") % 4).write_csv("data/p.csv")
    models = {"all": {"score": "s", "one_for_each": "name", **repeats}}
    config = {"label": "y", "id": "case", "fold": "fold", "datasets": {"test": "data/p.csv"}, "models": models}
    result = cmx_report.run(config)
    assert not audited(result, ".").mismatches
    stored = json.loads(result.to_json())
    held_out = next(point for point in stored["evaluations"][0]["points"] if point.get("folds"))
    held_out["counts"]["tp"] += 1
    assert audited(Result.model_validate(stored), ".").mismatches


def test_runs_that_cannot_be_used_are_named_in_a_finding(monkeypatch):
    with_runs(monkeypatch, a=None, b=None, c="failed")
    (finding,) = (
        one for one in reviewed(runs={"experiment": "e"}, path="p.csv").findings if one.code == "runs-left-out"
    )
    assert finding.message == "1 run of the sweep could not be reviewed. “c” failed."
