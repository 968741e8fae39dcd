"""Lists every model and repeat of a config, and gives each a unique name, which keys its columns in a `Sample`."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from cmx_report.config import Config
from cmx_report.config.consistency import problems
from cmx_report.config.schema import ModelConfig
from cmx_report.config.sweeps import is_long, is_template
from cmx_report.data.inputs import Inputs
from cmx_report.data.loaded import LoadedModel, UnusableRun
from cmx_report.data.sweeps.members import Member, Variant, refuse_too_many
from cmx_report.data.sweeps.runs import members_in_runs
from cmx_report.data.sweeps.templates import filled, matching_files
from cmx_report.support.errors import Error, quoted, suggestion

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# Takes a member that reads a long table, and a dataset. It gives what the table holds for that dataset.
VariantsInTable = Callable[[Member, str], Collection[Variant]]


@dataclass(frozen=True)
class Roster:
    """The models and repeats that the entries of `models` expand to."""

    # The config to load by. It has each member as a model, under its unique name.
    config: Config
    members: dict[str, Member]
    models: dict[str, LoadedModel]
    skipped_runs: list[UnusableRun]


def find_models(config: Config, inputs: Inputs, variants_in_table: VariantsInTable) -> Roster:
    """Expands every entry, and checks the names that could not be checked before."""
    by_model: dict[str, list[Member]] = {}
    skipped: list[UnusableRun] = []
    for entry, spec in config.models.items():
        if spec.runs:
            members, unusable = members_in_runs(config, entry, inputs)
            skipped += unusable
        else:
            members = _in_files(config, entry, inputs) if is_template(spec) else [Member(entry, path=spec.path)]
        if is_long(spec):
            members = [part for whole in members for part in _in_table(config, whole, variants_in_table)]
        for member in sorted(members, key=lambda member: member.variant.order()):
            _check_name(member, by_model.setdefault(member.model, []))
            by_model[member.model].append(member)
        refuse_too_many(f"models.{entry}", len(by_model), sum(map(len, by_model.values())), "Review fewer at a time.")
    named = [("baseline", config.baseline), ("candidate", config.candidate)]
    for key, name in [*named, *(("explored", name) for name in config.explored)]:
        if name is not None and name not in by_model:
            raise Error(f"{key}: {quoted(name)} is not a model. {suggestion(name, by_model)}")
    if len(by_model) == 1 and any(gate.check.reference == "baseline" for gate in config.gates):
        only = quoted(next(iter(by_model)))
        raise Error(f"gates: {only} is the only model that was found, so it would be compared with itself.")
    return _roster(config, by_model, skipped)


def _roster(config: Config, by_model: Mapping[str, list[Member]], skipped: list[UnusableRun]) -> Roster:
    named: dict[str, Member] = {}
    models, to_load = {}, {}
    for name, members in by_model.items():
        spec, repeats = config.models[members[0].entry], {}
        if name in config.explored:
            spec = _as_explored(config, name, members[0].entry)
        for member in members:
            output = name
            if len(members) > 1:
                output = f"{name} ({spec.repeats} {member.variant.repeat})"
                while output in by_model or output in named:
                    output += "'"
                repeats[member.variant.repeat] = output
            named[output], to_load[output] = member, _loading_config(spec, member)
        run_ids = [member.run_id for member in members if member.run_id]
        sweep = members[0].entry if spec.is_sweep else None
        models[name] = LoadedModel(_model_config(spec, members[0]), sweep, repeats, run_ids)
    return Roster(config.model_copy(update={"models": to_load}), named, models, skipped)


def _as_explored(config: Config, name: str, entry: str) -> ModelConfig:
    """Returns the model's entry with its explored rule, which has to be one that the entry itself could freeze."""
    rule, spec = config.explored[name], config.models[entry]
    groups, frozen = rule.threshold_by, rule.applied_to(spec)
    if groups and not (groups.thresholds and spec.threshold_by and spec.threshold_by.column == groups.column):
        raise Error(f"explored.{name}.threshold_by: give the column of the model's `threshold_by`, and `thresholds`.")
    for at, problem in problems(config.model_copy(update={"models": config.models | {entry: frozen}}), config.datasets):
        if at[:2] == ("models", entry):
            raise Error(f"{'.'.join(map(str, ('explored', name, *at[2:])))}: {problem}")
    return frozen


def _in_files(config: Config, entry: str, inputs: Inputs) -> list[Member]:
    found = {dataset: matching_files(config, entry, dataset, inputs) for dataset in config.datasets}
    return [
        Member(
            entry,
            variant,
            filled(config.models[entry], variant),
            {dataset: [files[variant]] for dataset, files in found.items()},
        )
        for variant in _same_in_all(config, Member(entry), found)
    ]


def _in_table(config: Config, whole: Member, variants_in_table: VariantsInTable) -> Iterator[Member]:
    found = {dataset: variants_in_table(whole, dataset) for dataset in config.datasets}
    for rows in _same_in_all(config, whole, found):
        variant = Variant(rows.model or whole.variant.model, rows.repeat)
        yield replace(whole, variant=variant, rows=rows, parameters=dict(rows.parameters) or whole.parameters)


def _same_in_all(config: Config, whole: Member, found: Mapping[str, Collection[Variant]]) -> list[Variant]:
    """Returns the models and repeats, which every dataset must have."""
    holders = {variant: dataset for dataset, variants in reversed(list(found.items())) for variant in variants}
    for dataset, variants in found.items():
        if absent := sorted(holders.keys() - set(variants), key=Variant.order):
            more = f", nor {len(absent) - 1:,} more" if len(absent) > 1 else ""
            raise Error(
                f"models.{whole.entry}: the dataset {quoted(holders[absent[0]])} has "
                f"{absent[0].described(whole.model, config.models[whole.entry].repeats)}, and {quoted(dataset)} does "
                f"not{more}. Every dataset must have the same models and repeats: add what is lacking, or leave it out."
            )
    return list(holders)


def _check_name(member: Member, earlier: list[Member]) -> None:
    for name in filter(_CONTROL.search, (member.variant.model, member.variant.repeat)):
        raise Error(f"models.{member.entry}: {quoted(name)} holds a control character. Give it a visible name.")
    if earlier and earlier[0].entry != member.entry:
        raise Error(
            f"models.{earlier[0].entry} and models.{member.entry} both have a model named {quoted(member.model)}. "
            "Rename one, or leave it out."
        )
    if earlier and member.rows and earlier[0].parameters != member.parameters:
        raise Error(
            f"models.{member.entry}: two sets of values in `one_for_each` both give the name {quoted(member.model)}. "
            "Change a value, or add a column that tells them apart."
        )


def _model_config(spec: ModelConfig, first: Member) -> ModelConfig:
    """Returns the settings of one model, as if it had been written out singly. Its first repeat gives the path."""
    if not (spec.is_sweep or spec.repeats):
        return spec
    own = {"path": first.path, "about": spec.about | dict(first.parameters)}
    return spec.model_copy(update=own | {"runs": None, "one_for_each": None, "repeats": None})


def _loading_config(spec: ModelConfig, member: Member) -> ModelConfig:
    """Returns the settings to load a member by. That of a long table has no `path`, as the table is read once."""
    return spec.model_copy(update={"path": None}) if member.rows else _model_config(spec, member)
