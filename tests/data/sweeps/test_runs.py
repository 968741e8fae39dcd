"""How MLflow runs become models. tests/data/sources/test_mlflow_sweeps.py asks a real server for them."""

import io
from pathlib import Path

import pytest
from loading import cases, own_scores, scores
from support import refusal

from cmx_report.config import load
from cmx_report.data.engines import load_locally
from cmx_report.data.inputs import Inputs
from cmx_report.data.sources.locate import File
from cmx_report.data.sources.mlflow_search import FoundRun


def of_runs(runs, **entry):
    """Each run is a name and its parameters, and perhaps the further fields of a `FoundRun`."""
    found = [FoundRun(f"{index}" * 32, *run) for index, run in enumerate(runs)]

    def find(location, is_pattern, folder):
        content = cases(s=own_scores(int(location[6]))).write_csv().encode()
        return [File(location, lambda: io.BytesIO(content))]

    model = {"score": "s", "path": "p.csv", "runs": {"experiment": "e"}} | entry
    config = load({"label": "y", "id": "case", "models": {"sweep": model}}, frames=["test"]).config
    return load_locally(config, Inputs(Path(), {"test": cases()}, find=find, search_runs=lambda *_: found))


def seeded(*names_by_depth):
    return [
        (name, {"kind": "gbm", "depth": str(depth), "seed": str(seed)})
        for depth, names in enumerate(names_by_depth, 1)
        for seed, name in enumerate(names.split("|"), 1)
    ]


def test_parameters_become_about_and_unusable_runs_are_listed():
    runs = [*seeded("a|a"), ("c", {}, "failed"), ("b", {}, "no_artifact"), ("lr", {"db": "https://u:pw@host/x"})]
    data = of_runs(runs, repeats="seed", about={"team": "risk"})
    model = data.models["a"]
    assert model.config.about == {"team": "risk", "depth": "1", "kind": "gbm"}
    assert (model.run_ids, model.config.path) == (["0" * 32, "1" * 32], f"runs:/{'0' * 32}/p.csv")
    assert (scores(data, model.repeats["2"]), scores(data, "lr")) == (own_scores(1), own_scores(4))
    assert [(run.sweep, run.name, run.cause) for run in data.skipped_runs] == [
        ("sweep", "b", "no_artifact"),
        ("sweep", "c", "failed"),
    ]
    assert "pw" not in data.models["lr"].config.about["db"]


@pytest.mark.parametrize(
    ("runs", "names"),
    [
        (["d1-s1|d1-s2", "d2-s1|d2-s2"], ["d1", "d2"]),
        (["seed=1 small|seed=2 small", "big (seed 1)|big (seed 2)"], ["big", "small"]),
        (["gbm_1_1|gbm_1_2", "gbm_2_seed1"], ["gbm_1", "gbm_2"]),
        (["a-1-x|a-2-x", "b1"], ["a-x", "b1"]),
        (["gbm|gbm", "gbm|gbm"], ["gbm (depth=1)", "gbm (depth=2)"]),
        (["trial-7|trial-8", "trial-9|trial-10"], ["trial (depth=1)", "trial (depth=2)"]),
        (["brave-owl-12|brave-fox-9", "calm-elk-3|wise-ant-70"], ["depth=1", "depth=2"]),
        (["brave-owl-12|calm-fox-9"], ["sweep"]),
    ],
)
def test_repeats_are_named_by_what_they_share(runs, names):
    assert list(of_runs(seeded(*runs), repeats="seed").models) == names


def test_names_that_clash_are_made_distinct():
    runs = [("m", {"lr": "0.10"}), ("m", {"lr": "1e-3"}), ("n", {}), ("n", {}), ("", {})]
    assert list(of_runs(runs).models) == ["44444444", "m (lr=0.10)", "m (lr=1e-3)", "n [22222222]", "n [33333333]"]


def test_runs_that_repeats_cannot_make_sense_of():
    message = refusal(of_runs, [*seeded("a|a"), *seeded("again")], repeats="seed")
    assert "same parameters" in message and "0" * 32 in message and "2" * 32 in message
    assert "Did you mean 'seed'?" in refusal(of_runs, seeded("a|a"), repeats="sed")
    mirrored = [(name, settings | {"folder": settings["seed"]}) for name, settings in seeded("a|a", "b|b")]
    assert "also differ in 'folder'." in refusal(of_runs, mirrored, repeats="seed")
    assert list(of_runs(seeded("a", "b"), repeats="seed").models) == ["a", "b"]


def test_no_usable_run_is_an_error():
    assert "has no run" in refusal(of_runs, [])
    assert "(1 failed, 1 without the artifact)" in refusal(of_runs, [("a", {}, "failed"), ("b", {}, "no_artifact")])


def repeats_of(runs, repeats="seed"):
    return {name: list(model.repeats) for name, model in of_runs(runs, repeats=repeats).models.items()}


def autologged(name, seed, columns="[0, 1]", step="clf"):
    """The parameters of a pipeline, with what differs between processes and where a long seed breaks a line."""
    gap = "\n     " if seed > 9 else " "
    forest, select = f"Forest(depth=2,{gap}random_state={seed})", f"Select(by=<function f at 0x7f{seed}>)"
    return name, {
        "steps": f"[('select', {select}, {columns}), ('{step}', {forest})]",
        "select": select,
        "select__by": f"<function f at 0x7f{seed}>",
        "cv": f"KFold(n_splits=2,{gap}random_state={seed + 1})",
        step: forest,
        f"{step}__depth": "2",
        f"{step}__random_state": str(seed),
    }


@pytest.mark.parametrize("repeats", ["clf__random_state", "random_state"])
def test_a_seed_that_autolog_repeats_is_no_setting(repeats):
    runs = [autologged("a", 2), autologged("a", 10), autologged("b", 3, "[0]"), autologged("b", 4, "[0]")]
    runs += [autologged("c", 2, step="rf"), autologged("c", 3, step="rf")]
    assert repeats_of(runs, repeats) == {"a": ["2", "10"], "b": ["3", "4"], "c": ["2", "3"]}
    assert of_runs(runs, repeats=repeats).models["a"].config.about == {
        "clf": "Forest",
        "clf__depth": "2",
        "cv": "KFold(n_splits=2, random_state=*)",
        "select": "Select",
        "select__by": "<function f>",
        "steps": "[('select', Select, [0, 1]), ('clf', Forest)]",
    }


def test_what_a_search_found_best_is_no_setting():
    runs = [("a", {"seed": str(seed), "best_depth": str(min(seed, 2))}) for seed in (1, 2, 3)]
    assert len(repeats_of(runs)) == 2
    assert repeats_of([(name, given | {"param_grid": "{}"}) for name, given in runs]) == {"a": ["1", "2", "3"]}


def test_a_second_seed_makes_no_second_model():
    runs = [("a", {"seed": "1", "random_state": state}) for state in "12"]
    assert "same parameters apart from other seeds" in refusal(repeats_of, runs)


def test_a_shortened_value_cannot_split_off_a_seed_unnoticed():
    def run(name, seed, cut):
        return name, {"seed": seed, "estimator": f"Pipeline(steps=[{cut}...])"}

    runs = [run("a", "8", "Sca"), run("a", "9", "Sca")]
    assert "'estimator', which was logged in a shortened form" in refusal(repeats_of, [*runs, run("a", "10", "Sc")])
    assert repeats_of([*runs, run("b", "1", "PCA"), run("b", "2", "PCA")]) == {"a": ["8", "9"], "b": ["1", "2"]}


@pytest.mark.parametrize(
    ("runs", "parents", "names"),
    [
        (["seed-1|seed-2", "1|2"], "ppqq", ["p", "q"]),
        (["brave-owl-12|calm-fox-9", "gbm-1|gbm-2"], "ppqq", ["gbm", "p"]),
        (["brave-owl-12|calm-fox-9", "calm-elk-3|wise-ant-70"], "pppp", ["depth=1", "depth=2"]),
        (["brave-owl-12|calm-fox-9", "calm-elk-3|wise-ant-70"], "pqrs", ["depth=1", "depth=2"]),
    ],
)
def test_repeats_with_no_name_of_their_own_take_their_parents(runs, parents, names):
    nested = [(*run, None, None, parent) for run, parent in zip(seeded(*runs), parents, strict=True)]
    assert list(repeats_of(nested)) == names


@pytest.mark.parametrize(
    ("children", "cause", "is_model"),
    [
        ([{"depth": "1"}, {"depth": "2"}], None, False),
        ([{"depth": "1", "seed": "7"}, {"depth": "2", "seed": "7"}], "no_artifact", True),
        ([{"seed": "1"}, {"seed": "2"}], "no_artifact", False),
    ],
)
def test_a_parent_is_a_model_unless_its_children_are_models_or_seeds(children, cause, is_model):
    parent = ("parent", {}, None, None, "", {"0" * 32: children[0], "1" * 32: children[1]})
    data = of_runs([*(("child", child, cause) for child in children), parent, *seeded("a|a")], repeats="seed")
    assert ("parent" in data.models) == is_model
    assert [run.name for run in data.skipped_runs if run.cause == "parent"] == ([] if is_model else ["parent"])
