"""Writes the config as YAML, with a comment on each guess and with the user's text quoted where needed."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePath

from cmx_report.starter import names
from cmx_report.starter.columns import Column
from cmx_report.starter.layout import Layout
from cmx_report.starter.proposal import Proposal, Value
from cmx_report.starter.sampling import Table
from cmx_report.support.addresses import public_location
from cmx_report.support.errors import examples
from cmx_report.support.text import GATE, PRIORITY, printable

_VARIABLE = re.compile(r"\$(?=\{[A-Za-z_]\w*(:-[^}]*)?\})")
_PLAIN = re.compile(r"[\w./][\w./-]*")
# Other programs that read the config would take these for numbers, dates, booleans or nothing.
_TYPED = re.compile(r"\.?\d.*|\.inf|\.nan|null|true|false|yes|no|on|off", re.IGNORECASE)
_MOST_LISTED = 12
_REASONS = {
    "label": "the true classes",
    "multilabel": "a case can have several labels",
    "positive": "the label is a share of votes",
    "id": "a long table, with several rows for each of these",
    "cluster": "rows that share one of these are not independent",
    "count": "each row stands for this many cases",
    "fold": "each row was scored by a model that was trained on the other folds",
}
_OPTIONAL = (
    ("id", re.compile(r"\bid\b"), "it names each case"),
    ("count", names.COUNT, "a row stands for that many cases"),
    ("weight", names.WEIGHT, "the rows were sampled at different rates"),
)


def _key(text: str) -> str:
    """Writes text as a YAML scalar, in quotes unless every parser would read it as text."""
    if _PLAIN.fullmatch(text) and not _TYPED.fullmatch(text):
        return text
    if "\\" in text and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    escaped = ("\\" + sign if sign in '"\\' else sign if sign.isprintable() else f"\\U{ord(sign):08x}" for sign in text)
    return f'"{"".join(escaped)}"'


def _yaml(value: Value) -> str:
    """Writes a value on one line. A config expands ${NAME} in values, though not in keys."""
    if isinstance(value, int | float):
        return str(value).lower()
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


def _guessed(key: str, value: Value, because: str | None) -> str:
    return f"{key}: {_yaml(value)}" + (f"  {_comment(f'GUESSED: {because}')}" if because else "")


def config_text(table: Table, layout: Layout, proposal: Proposal, path: str, is_label_stated: bool = False) -> str:
    """Returns the config, in which the data lies at `path`."""
    file_name = printable(PurePath(public_location(path)).name)
    used = {*proposal.label.columns, *proposal.passed_over, *(c for model in proposal.models for c in model.columns)}
    unused = [column for column in table.columns if column not in used and not layout.uses(column)]
    blocks = [
        [
            _comment(f"A starter config for {file_name}. Check each line that is marked GUESSED."),
            "# Paths are relative to this file.",
            *(line for doubt in proposal.doubts for line in _paragraph(f"UNSURE: {doubt}")),
            f"title: {_yaml(f'Review of {file_name}')}",
            *_columns_of_a_case(layout, proposal, is_label_stated),
            *_optional_columns(layout, [column for column in unused if column not in layout.varying]),
        ],
        list(_datasets(table, layout, proposal, path)),
        ["models:  # GUESSED: remove any that is not a model's output", *_models(proposal)],
        list(_passed_over(table, proposal, unused)),
        list(_priorities(proposal)),
        list(_gates(proposal)),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _columns_of_a_case(layout: Layout, proposal: Proposal, is_label_stated: bool) -> Iterator[str]:
    label = proposal.label
    for key, value in label.keys.items():
        yield _guessed(key, value, None if key == "label" and is_label_stated else _REASONS[key])
    # A vector's elements are in the order of `classes`.
    has_order = not label.is_flag and any(isinstance(model.keys.get("scores"), str) for model in proposal.models)
    if not isinstance(label.keys["label"], list) and (
        has_order or not label.is_binary or label.known.find("none") is not None
    ):
        yield f"classes: {_yaml(label.classes)}"
    yield from (_guessed(key, value, because) for key, (value, because) in proposal.guesses.items())
    for key, column in layout.keys.items():
        # Where the file is split, or some rows have no fold, the scores may not all be out of fold.
        is_doubtful = set(layout.where) - {column.name} or "cluster" in layout.keys or (column.codes < 0).any()
        if key in _REASONS:
            yield "# " * bool(key == "fold" and (is_doubtful or label.is_multilabel)) + _guessed(
                key, column.name, _REASONS[key]
            )


def _optional_columns(layout: Layout, unused: list[Column]) -> Iterator[str]:
    for key, pattern, condition in _OPTIONAL:
        if key not in layout.keys and (column := next((c for c in unused if c.is_named(pattern)), None)):
            yield _comment(f"{key}: {_yaml(column.name)}  # if {condition}")
    if cluster := layout.keys.get("cluster"):
        yield _comment(f"decide_per: {_yaml(cluster.name)}  # if the rows that share one get one decision together")
    plain = [c for c in unused if not (c.is_bookkeeping or c.in_list or c.is_named(names.OUTPUT, names.LABEL))]
    if slices := [column.name for column in plain if not column.is_fractional and 2 <= len(column.values) <= 12]:
        yield _comment(f"slices: {_yaml(slices[:4])}")


def _models(proposal: Proposal) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for model in proposal.models:
        seen[model.name] += 1
        name = f"{model.name} {seen[model.name]}" if seen[model.name] > 1 else model.name
        yield _guessed(f"  {_key(name)}", model.keys, ", and ".join(model.remarks))
    if len(proposal.models) > 1 and not any("one_for_each" in model.keys for model in proposal.models):
        first = _yaml(proposal.models[0].name)
        yield _comment(
            f"baseline: {first}  # the model in use, which the others are compared with. Left out, the first"
        )


def _datasets(table: Table, layout: Layout, proposal: Proposal, path: str) -> Iterator[str]:
    def dataset(name: str, own: dict[str, list[str]]) -> str:
        where = {column: values if len(values) > 1 else values[0] for column, values in (layout.where | own).items()}
        options = table.options.model_dump(exclude_none=True)
        return f"  {_key(name)}: {_yaml({'path': path, **options, **({'where': where} if where else {})})}"

    if table.options.column_names:
        yield "# GUESSED: the file has no header, so `column_names` names its columns in order."
    yield "datasets:" + ("  # GUESSED: the rows that `where` keeps" if layout.where else "")
    if layout.tuning:
        yield from [dataset("tuning", layout.tuning), dataset("test", {}), "tune_on: tuning"]
        return
    yield dataset("test", {})
    chosen = "threshold" if _score_columns(proposal) else "model" if proposal.models[1:] else None
    if chosen and proposal.label.is_binary and "fold" not in layout.keys:
        yield f"# tune_on: 0.5  # before signing: choose the {chosen} on half the rows, and measure it on the rest"


def _passed_over(table: Table, proposal: Proposal, unused: list[Column]) -> Iterator[str]:
    reasons = {column.name: reason for column, reason in proposal.passed_over.items() if reason}
    reasons |= {column.name: "not a model's output, going by the name and the values" for column in unused}
    by_reason = defaultdict(list)
    for name, reason in (reasons | table.unusable).items():
        by_reason[reason].append(name)
    if by_reason:
        yield "# These columns were passed over:"
    for reason, columns in by_reason.items():
        yield from _paragraph(f"{examples(columns, _MOST_LISTED)}: {reason}.", indent="  ")


def _score_columns(proposal: Proposal) -> list[Column]:
    return [model.columns[-1] for model in proposal.models if model.scores is not None or len(model.columns) > 1]


def _priorities(proposal: Proposal) -> Iterator[str]:
    if not proposal.label.is_binary:
        return
    scores = _score_columns(proposal)
    if scores and all(column.is_within_unit for column in scores):
        yield "thresholds: [0.1, 0.3, 0.5, 0.7, 0.9]  # the report compares the models at each of these"
        yield ""
    yield f"# {PRIORITY}"
    yield "# Until you state one, every error is assumed to cost the same."
    yield "# priorities:"
    search = ", search: smooth" if scores else ""
    yield f"#   catch-positives: {{costs: {{false_negative: 10, false_positive: 1}}{search}}}"


def _gates(proposal: Proposal) -> Iterator[str]:
    label = proposal.label
    gate = "recall >= 0.8" if label.is_binary else "macro_f1 >= 0.9" if label.is_multilabel else "accuracy >= 0.9"
    yield f"# {GATE} Without one there is no verdict."
    yield f"# gates: [{gate}]"
