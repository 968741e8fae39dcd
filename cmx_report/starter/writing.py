"""Writes the config as YAML, with a comment on each guess and with the user's text quoted where needed."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from cmx_report.config.labels import loose
from cmx_report.starter import names
from cmx_report.starter.columns import Column
from cmx_report.starter.layout import Layout
from cmx_report.starter.proposal import Proposal
from cmx_report.starter.sampling import Table
from cmx_report.support.addresses import public_location
from cmx_report.support.errors import examples, quoted
from cmx_report.support.text import printable

_Value = str | int | Sequence["_Value"] | Mapping[str, "_Value"]
_VARIABLE = re.compile(r"\$(?=\{[A-Za-z_]\w*(:-[^}]*)?\})")
_PLAIN = re.compile(r"[\w./][\w./-]*")
# Other programs that read the config would take these for numbers, dates, booleans or nothing.
_TYPED = re.compile(r"\.?\d.*|\.inf|\.nan|null|true|false|yes|no|on|off", re.IGNORECASE)
_MOST_LISTED = 12


def _key(text: str) -> str:
    """Writes text as a YAML scalar, in quotes unless every parser would read it as text."""
    if _PLAIN.fullmatch(text) and not _TYPED.fullmatch(text):
        return text
    escaped = ("\\" + sign if sign in '"\\' else sign if sign.isprintable() else f"\\U{ord(sign):08x}" for sign in text)
    return f'"{"".join(escaped)}"'


def _yaml(value: _Value) -> str:
    """Writes a value on one line. A config expands ${NAME} in values, though not in keys."""
    if isinstance(value, int):
        return str(value)
    if isinstance(value, str):
        return _key(_VARIABLE.sub("$$", value))
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_key(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(_yaml, value))}]"


def _comment(words: str) -> str:
    return "# " + printable(words)


def _paragraph(words: str, indent: str = "") -> list[str]:
    first, *rest = textwrap.wrap(printable(words), 112, break_long_words=False, break_on_hyphens=False)
    return [f"# {indent}{first}", *(f"# {indent}  {line}" for line in rest)]


def _guessed(key: str, value: _Value, because: str | None) -> str:
    return f"{key}: {_yaml(value)}" + (f"  {_comment(f'GUESSED: {because}')}" if because else "")


def config_text(
    table: Table, layout: Layout, proposal: Proposal, doubts: list[str], path: str, is_label_stated: bool
) -> str:
    """Returns the config, in which the data lies at `path`."""
    file_name = printable(PurePath(public_location(path)).name)
    blocks = [
        [
            _comment(f"A starter config for {file_name}. Check each line that is marked GUESSED."),
            "# Paths are relative to this file.",
            *(line for doubt in doubts for line in _paragraph(f"UNSURE: {doubt}")),
            f"title: {_yaml(f'Review of {file_name}')}",
            *_label(proposal, is_label_stated),
            *_columns_of_a_case(layout, proposal),
            *_optional_columns(layout, proposal),
        ],
        list(_datasets(table, layout, proposal, path)),
        [
            "models:  # GUESSED: remove any that is not a model's output",
            *(_guessed(f"  {_key(model.name)}", model.keys, model.remark) for model in proposal.models),
        ],
        list(_passed_over(table, layout, proposal)),
        list(_priorities_and_gates(proposal)),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _label(proposal: Proposal, is_stated: bool) -> Iterator[str]:
    label, classes = proposal.classes.label, proposal.classes.names
    if label.is_one_hot:
        columns = {name: column.name for name, column in zip(label.values, label.columns, strict=True)}
        yield _guessed("label", columns, None if is_stated else "the true classes, with a column for each")
    else:
        yield _guessed("label", label.name, None if is_stated else "the column of true classes")
    if len(classes) > 2 or "none" in map(loose, classes):
        yield f"classes: {_yaml(classes)}"
    if proposal.positive is not None and proposal.positive_because:
        yield _guessed("positive", proposal.positive, f"the class to detect, as {proposal.positive_because}")


def _columns_of_a_case(layout: Layout, proposal: Proposal) -> Iterator[str]:
    used = [*proposal.classes.label.columns, *(column for model in proposal.models for column in model.columns)]
    if not layout.is_complete or any(column.has_gaps for column in (*used, layout.id, layout.cluster) if column):
        yield "missing: drop  # GUESSED: some rows lack a value, and the report will count them"
    if layout.id:
        yield _guessed("id", layout.id.name, "a long table, with several rows for each of these")
    if layout.cluster:
        yield _guessed("cluster", layout.cluster.name, "rows that share one of these are not independent")
    if layout.count:
        yield _guessed("count", layout.count.name, "each row stands for this many cases")
    if layout.fold:
        # Where the file is split, or some rows have no fold, the scores may not all be out of fold.
        if layout.split or layout.cluster or layout.fold.has_gaps:
            yield _comment(f"fold: {_yaml(layout.fold.name)}")
        else:
            yield _guessed(
                "fold", layout.fold.name, "each row was scored by a model that was trained on the other folds"
            )


def _optional_columns(layout: Layout, proposal: Proposal) -> Iterator[str]:
    unused = [column for column in proposal.passed_over if column not in layout.varying]
    for key, pattern, condition in (
        ("id", re.compile(r"\bid\b"), "it names each case"),
        ("count", names.COUNT, "a row stands for that many cases"),
        ("weight", names.WEIGHT, "the rows were sampled at different rates"),
    ):
        column = next((column for column in unused if column.is_named(pattern)), None)
        if column and not getattr(layout, key, None) and not proposal.classes.label.is_copied_by(column):
            yield _comment(f"{key}: {_yaml(column.name)}  # if {condition}")
    if slices := [column.name for column in unused if _could_be_sliced(column, proposal)]:
        yield _comment(f"slices: {_yaml(slices[:4])}")


def _could_be_sliced(column: Column, proposal: Proposal) -> bool:
    is_output = column.is_named(names.OUTPUT, names.DECISION, names.LABEL, names.OUTCOME_OF_SCORING)
    is_few = column.is_categorical and 2 <= len(column.values) <= 12
    return is_few and not is_output and not proposal.classes.label.is_copied_by(column)


def _datasets(table: Table, layout: Layout, proposal: Proposal, path: str) -> Iterator[str]:
    def dataset(name: str, own: dict[str, list[str]]) -> str:
        where = {column: values if len(values) > 1 else values[0] for column, values in (layout.where | own).items()}
        options = table.options.model_dump(exclude_none=True)
        return f"  {_key(name)}: {_yaml({'path': path, **options, **({'where': where} if where else {})})}"

    if table.options.column_names:
        yield "# GUESSED: the file has no header, so `column_names` names its columns in order."
    if layout.split:
        yield "datasets:  " + _comment(f"GUESSED: split by {quoted(layout.split.name)}")
        yield from (dataset(name, {layout.split.name: [value]}) for name, value in layout.parts.items())
        if "tuning" in layout.parts:
            yield "tune_on: tuning"
    else:
        yield from ["datasets:", dataset("test", {})]
        if proposal.positive is not None and not layout.fold:
            yield "# tune_on: 0.5  # before signing: choose the threshold on half the rows, and measure it on the rest"


def _passed_over(table: Table, layout: Layout, proposal: Proposal) -> Iterator[str]:
    by_reason = defaultdict(list)
    settings = dict.fromkeys(layout.settings, "the same in all of a model's rows, as a setting is")
    for column, reason in sorted((proposal.passed_over | settings).items(), key=lambda item: item[0].position):
        by_reason[reason].append(column.name)
    for name, reason in table.unusable.items():
        by_reason[reason].append(name)
    if by_reason:
        yield "# These columns were passed over:"
    for reason, columns in by_reason.items():
        yield from _paragraph(f"{examples(columns, _MOST_LISTED)}: {reason}.", indent="  ")


def _priorities_and_gates(proposal: Proposal) -> Iterator[str]:
    if proposal.positive is None:
        yield "# gates: [accuracy >= 0.9]"
        return
    scores = [model.columns[-1] for model in proposal.models if model.keys.keys() & {"score", "prediction_score"}]
    if scores and all(column.is_within_unit for column in scores):
        yield "thresholds: [0.1, 0.3, 0.5, 0.7, 0.9]"
    yield "# Until you say what errors cost, they are assumed to cost the same."
    yield "# priorities:"
    yield "#   catch-positives: {costs: {false_negative: 10, false_positive: 1}, search: smooth}"
    yield "# gates: [recall >= 0.8]"
