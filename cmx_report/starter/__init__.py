"""Guesses the config of `cmx-report init`, which runs as it is and has every guess marked.

`sampling` samples the file, and `names`, `columns` and `relations` describe its columns. Then `label`, `layout` and
`models` guess in turn. `models` and `scores` fill in a `proposal`, which `writing` turns into YAML.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from cmx_report.config.schema import ReaderOptions
from cmx_report.starter.columns import find_groups
from cmx_report.starter.label import Label, likely_labels, stated_label
from cmx_report.starter.layout import find_layout
from cmx_report.starter.models import find_models
from cmx_report.starter.sampling import Table
from cmx_report.starter.writing import config_text
from cmx_report.support.addresses import MLFLOW_PREFIXES, is_address
from cmx_report.support.errors import Error, examples, quoted

# If the likeliest label has no model, the next is tried, up to this many.
_MOST_TRIED = 3


@dataclass(frozen=True)
class Starter:
    """This is a config's YAML, and the sentences that it marks as UNSURE."""

    text: str
    doubts: list[str]


def starter_config(
    path: str, encoding: str | None = None, sheet: str | None = None, label: str | None = None, out: Path | None = None
) -> Starter:
    """Guesses a config for the file at `path`, and saves it as the new file `out` if that is given."""
    if out and os.path.lexists(out):
        raise Error(f"{out} is already there, and init replaces nothing. Remove it, or give --out another name.")
    try:
        options = ReaderOptions(encoding=encoding, sheet=sheet)
    except ValidationError as error:
        raise Error(str(error.errors()[0]["ctx"]["error"])) from None
    starter = _guessed(Table(path, options), label, _seen_from(out.parent, path) if out else path)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8") as file:
            file.write(starter.text)
    return starter


def _guessed(table: Table, stated: str | None, path: str) -> Starter:
    groups = find_groups(table.columns)
    candidates: dict[Label, str | None]
    if stated is None:
        candidates = likely_labels(table.columns, groups, table.source)
    else:
        candidates = {stated_label(stated, table.columns, groups, table.source): None}
    for label in list(candidates)[:_MOST_TRIED]:
        layout = find_layout(table, label)
        proposal = find_models(label, layout, table.columns)
        if not proposal.models:
            continue
        runners_up = [
            f"{quoted(label.name)} was taken as the label, and the runner-up was {quoted(other.name)}. "
            "If that holds the true classes, run init again with --label."
            for other in candidates
            if other is not label
            and other.columns[0] not in layout.columns
            and not label.is_copied_by(other.columns[0])
        ]
        doubts = [*filter(None, [candidates[label]]), *runners_up[:1], *layout.doubts, *proposal.doubts]
        return Starter(config_text(table, layout, proposal, doubts, path, stated is not None), doubts)
    first = next(iter(candidates))
    sentences = [f"taking {quoted(first.name)} as the label, no column looks like scores or predictions of it."]
    if len(first.values) > 2:
        needed = "a column of predicted classes, or a score for each"
        sentences.append(f"Its {len(first.values):,} classes ({examples(first.values)}) need {needed}.")
    if stated is None:
        sentences.append("If another column is the label, name it with --label.")
    raise Error(
        f"{table.source}: {' '.join(sentences)} The columns are {examples((c.name for c in table.columns), 20)}."
    )


def _seen_from(folder: Path, path: str) -> str:
    """Rewrites a path that is relative to the current folder as one relative to `folder`, where the config lies."""
    if is_address(path) or path.startswith(MLFLOW_PREFIXES) or os.path.isabs(os.path.expanduser(path)):
        return path
    # Links among the folders are followed first, since `..` leads out of a link's target.
    target = Path(path).parent.resolve() / Path(path).name
    try:
        relative = Path(os.path.relpath(target, folder.resolve())).as_posix()
    except ValueError:
        # On Windows, there is no relative path to another drive.
        return target.as_posix()
    return f"./{relative}" if relative.startswith(("~", *MLFLOW_PREFIXES)) else relative
