"""Makes the members of a sweep from the MLflow runs that match it."""

import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from cmx_report.config import Config
from cmx_report.config.labels import tidy
from cmx_report.config.sweeps import DATASET
from cmx_report.data.inputs import Inputs
from cmx_report.data.loaded import UnusableRun
from cmx_report.data.sources.mlflow_search import FoundRun
from cmx_report.data.sweeps.members import Member, Variant, natural_order, refuse_too_many
from cmx_report.data.sweeps.run_names import RunGroup, model_names
from cmx_report.support import limits
from cmx_report.support.addresses import without_credentials
from cmx_report.support.errors import Error, examples, quoted, suggestion
from cmx_report.support.text import printable

_CAUSES = {
    "failed": "failed",
    "unfinished": "not finished",
    "no_artifact": "without the artifact",
    "parent": "with child runs",
}
_SEEDS = ("random_state", "random_seed", "seed")
_ADDRESS = re.compile(r" at 0x[0-9A-Fa-f]+")


def members_in_runs(config: Config, entry: str, inputs: Inputs) -> tuple[list[Member], list[UnusableRun]]:
    """Returns a member for each run that can be used, and the runs that cannot."""
    spec, at = config.models[entry], f"models.{entry}"
    assert spec.runs and spec.path
    artifact = posixpath.normpath(spec.path)
    paths = list(dict.fromkeys(artifact.replace(DATASET, dataset) for dataset in config.datasets))
    inputs.progress(f"Searching the runs of {spec.runs.experiment}", None)
    most = limits.MODEL_REPEATS if spec.repeats else limits.MODELS
    found = [_fit_to_print(run) for run in inputs.search_runs(spec.runs, paths, most)]
    found = sorted(_without_parents(found, spec.repeats), key=lambda run: (natural_order(run.name), run.run_id))
    skipped = [UnusableRun(entry, run.run_id, run.name, run.cause) for run in found if run.cause]
    if not (usable := [run for run in found if not run.cause]):
        experiment, causes = quoted(spec.runs.experiment), Counter(run.cause for run in skipped)
        if not skipped:
            matching = " that `filter` matches" if spec.runs.filter else ""
            raise Error(f"{at}.runs: the experiment {experiment} has no run{matching}.")
        counts = ", ".join(f"{count:,} {_CAUSES[cause]}" for cause, count in sorted(causes.items()))
        raise Error(
            f"{at}: no finished run of {experiment} has {examples(paths)} ({counts}). Check `path` and `filter`."
        )
    groups = _grouped(at, usable, spec.repeats)
    refuse_too_many(at, len(groups), len(usable), "Choose fewer runs with `filter`.")
    members = [
        Member(
            entry,
            Variant(name, repeat),
            _location(run, artifact),
            parameters=group.parameters,
            run_id=run.run_id,
        )
        for name, group in zip(model_names(groups, entry, spec.repeats), groups, strict=True)
        for repeat, run in group.runs.items()
    ]
    return members, skipped


def _location(run: FoundRun, artifact: str) -> str:
    if run.model:
        return f"models:/{run.model.model_id}/{run.model.inner_path(artifact)}"
    return f"runs:/{run.run_id}/{artifact}"


def _without_parents(runs: list[FoundRun], repeats: str | None) -> Iterator[FoundRun]:
    """Skips the parent runs whose children are reviewed, since a parent's predictions may be its best child's."""
    matching, usable = {run.run_id for run in runs}, {run.run_id for run in runs if not run.cause}
    for run in runs:
        seeds = {_repeat_of(parameters, repeats) for parameters in run.descendants.values() if repeats} - {""}
        if not run.cause and (len(seeds) > 1 or not usable.isdisjoint(run.descendants)):
            yield replace(run, cause="parent")
        # A parent that only groups its children lacks nothing.
        elif run.cause != "no_artifact" or matching.isdisjoint(run.descendants):
            yield run


def _fit_to_print(run: FoundRun) -> FoundRun:
    """Removes credentials and control characters from a run's names and parameters, which reach the report."""

    def cleaned(text: str) -> str:
        return tidy(printable(without_credentials(text)))

    parameters = {cleaned(name): cleaned(value) for name, value in sorted(run.parameters.items())}
    name = cleaned(run.name) or run.run_id[:8]
    return replace(run, name=name, parameters=parameters, parent_name=cleaned(run.parent_name))


def _grouped(at: str, runs: list[FoundRun], repeats: str | None) -> list[RunGroup]:
    """Puts together the runs that differ only in `repeats`. A run without that parameter is a model of its own."""
    groups: dict[object, RunGroup] = {}
    for run in runs:
        repeat = _repeat_of(run.parameters, repeats) if repeats else ""
        others = _settings_of(run.parameters, repeats) if repeats and repeat else run.parameters
        group = groups.setdefault(tuple(others.items()) if repeat else run.run_id, RunGroup(others, {}))
        if twin := group.runs.get(repeat):
            apart = " apart from other seeds" if twin.parameters != run.parameters else ""
            raise Error(
                f"{at}: the runs {quoted(twin.name)} ({twin.run_id}) and {quoted(run.name)} ({run.run_id}) have the "
                f"same parameters{apart}, and both have "
                f"{repeats} {quoted(repeat)}. Log a parameter that tells them apart, delete one, or leave one out "
                f"with a `filter` such as \"attributes.run_id != '{twin.run_id}'\"."
            )
        group.runs[repeat] = run
    if repeats:
        seeded = [group for group in groups.values() if "" not in group.runs]
        _require_repeats(f"{at}.repeats", runs, seeded, repeats)
        _refuse_shortened(f"{at}.repeats", seeded, repeats)
    return list(groups.values())


def _require_repeats(at: str, runs: list[FoundRun], seeded: list[RunGroup], repeats: str) -> None:
    """Refuses a `repeats` that joins no runs, since a lucky seed could then be chosen unnoticed."""
    if not seeded:
        names = sorted({name for run in runs for name in run.parameters})
        hint = f" {suggestion(repeats, names)}" if names else ""
        raise Error(f"{at}: no run has the parameter {quoted(repeats)}.{hint}")
    if any(len(group.runs) > 1 for group in seeded) or len({repeat for group in seeded for repeat in group.runs}) == 1:
        return
    pairs = (pair for pair in itertools.product(seeded[:20], seeded) if pair[0].runs.keys() != pair[1].runs.keys())
    nearest = min((_differing(*pair) for pair in pairs), key=len)
    raise Error(
        f"{at}: no two runs differ only in {quoted(repeats)}. The nearest two also differ in "
        f"{examples(nearest)}. Log what changes with it as a tag and not as a parameter, or remove `repeats`."
    )


def _refuse_shortened(at: str, seeded: list[RunGroup], repeats: str) -> None:
    """Refuses runs that may be one model. A long value is shortened, at a place that moves with the seed's length."""
    alike: dict[object, list[RunGroup]] = {}
    for group in seeded:
        whole = tuple((name, None if "..." in value else value) for name, value in group.parameters.items())
        for other in alike.setdefault(whole, []):
            if {len(repeat) for repeat in group.runs}.isdisjoint(map(len, other.runs)):
                raise Error(
                    f"{at}: the runs {quoted(other.first.name)} and {quoted(group.first.name)} differ only in "
                    f"{quoted(repeats)} and in {examples(_differing(other, group))}, which was logged in a shortened "
                    "form. If they are one model, use seeds of one length. If not, log a parameter that says so."
                )
        alike[whole].append(group)


def _differing(one: RunGroup, other: RunGroup) -> list[str]:
    return sorted({name for name, _ in one.parameters.items() ^ other.parameters.items()})


def _repeat_of(parameters: Mapping[str, str], repeats: str) -> str:
    """Returns the run's repeat, or "" if it has none. A step of a pipeline may hold it, as in `clf__random_state`."""
    if repeats in parameters:
        return parameters[repeats]
    values = [value for name, value in parameters.items() if _own_name(name) == _own_name(repeats)]
    # A search records its estimator only as text.
    values = values or [found[3] for found in _argument(_own_name(repeats)).finditer(parameters.get("estimator", ""))]
    return ", ".join(dict.fromkeys(value for value in values if value != "None"))


def _settings_of(parameters: Mapping[str, str], repeats: str) -> dict[str, str]:
    """Returns a run's parameters without its seeds, so that they are equal for the repeats of one model.

    scikit-learn's autolog records a seed many times: as `clf__random_state`, and in the text of `clf` and of `steps`.
    """
    seeds = sorted({*_SEEDS, _own_name(repeats)})
    seed_argument = _argument(*seeds)
    is_search = "param_grid" in parameters or "param_distributions" in parameters
    classes = _estimator_classes(parameters)
    settings = {}
    for name, value in parameters.items():
        # What a search found best is an outcome, and changes with the seed.
        if _own_name(name) in seeds or (is_search and name.startswith("best_")):
            continue
        for estimator, class_name in classes.items():
            value = value.replace(estimator, class_name)
        value, masked = seed_argument.subn(r"\1\2*", _ADDRESS.sub("", value))
        # Where scikit-learn breaks its lines depends on the lengths of the seed and the address.
        settings[name] = " ".join(value.split()) if masked or "(" in value else value
    return settings


def _argument(*names: str) -> re.Pattern[str]:
    """Matches `name=1` in a call, or `'name': 1` in a dict. Its groups are the name, the separator and the number."""
    return re.compile(rf"(?<=[(\s'])({'|'.join(map(re.escape, names))})(=|': )(\d+)")


def _own_name(name: str) -> str:
    return name.rpartition("__")[2]


def _estimator_classes(parameters: Mapping[str, str]) -> dict[str, str]:
    """Maps the text of each estimator whose arguments are also parameters of their own to its class, longest first."""
    owners = {name.rpartition("__")[0] for name in parameters}
    calls = (re.fullmatch(r"(\w+)\(.*", value) for name, value in parameters.items() if name in owners)
    return {call[0]: call[1] for call in sorted(filter(None, calls), key=lambda call: -len(call[0]))}
