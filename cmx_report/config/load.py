"""Reads a config from a file or a mapping, and words what is wrong with it."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from cmx_report import limits
from cmx_report.config.consistency import problems
from cmx_report.config.document import Document, Location
from cmx_report.config.schema import Config
from cmx_report.errors import Error, quoted, without_credentials

_MOST_PROBLEMS = 8


@dataclass(frozen=True)
class Loaded:
    config: Config
    # Relative paths start here.
    folder: Path

    @property
    def history_path(self) -> Path:
        return self.folder / os.path.expanduser(self.config.history or "")

    def resolved(self) -> dict[str, Any]:
        """The config as it was applied, fit to be published."""
        tree: dict[str, Any] = _public(self.config.model_dump(mode="json", by_alias=True, exclude_unset=True))
        return tree


def load(
    source: str | os.PathLike[str] | Mapping[str, Any], overrides: Sequence[str] = (), frames: Collection[str] = ()
) -> Loaded:
    """`frames` names the datasets whose rows the caller supplies."""
    document, folder = _document(source, overrides)
    _declare_frames(document, frames)
    document.expand_variables()
    return Loaded(validate(document, frames), folder)


def history_named_in(path: Path, overrides: Sequence[str]) -> Path:
    """Reads that one key, so that listing the runs does not need the week's environment variables."""
    document, folder = _document(path, overrides)
    document.tree = document.tree.get("history")
    if not isinstance(document.tree, str):
        raise Error(f"{path} keeps no history. Add a line such as `history: reviews.sqlite`.")
    document.expand_variables()
    return folder / os.path.expanduser(document.tree)


def _document(source: str | os.PathLike[str] | Mapping[str, Any], overrides: Sequence[str]) -> tuple[Document, Path]:
    if isinstance(source, Mapping):
        document, folder = Document.from_mapping(source), Path()
    else:
        document, folder = Document.from_yaml(_read(Path(source)), str(source)), Path(source).parent
    if not isinstance(document.tree, dict):
        raise Error(f"{document.name}: a config is a mapping with `label`, `datasets` and `models`.")
    for assignment in overrides:
        document.override(assignment)
    return document, folder


def validate(document: Document, frames: Collection[str] = ()) -> Config:
    try:
        config = Config.model_validate(document.tree)
        found = list(problems(config, frames))
    except ValidationError as error:
        found = [_reword(detail) for detail in error.errors()]
    if found:
        raise Error("\n".join(document.describe(*problem) for problem in found[:_MOST_PROBLEMS]))
    return config


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(limits.CONFIG_BYTES + 1)
        if len(content) > limits.CONFIG_BYTES:
            raise Error(f"{path}: over the limit of {limits.CONFIG_BYTES:,} bytes for a config. Is it the data file?")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise Error(f"{path}: cannot read the config ({error.strerror}).") from None
    except UnicodeDecodeError:
        raise Error(f"{path}: the config's encoding is not UTF-8. Save it as UTF-8.") from None


def _declare_frames(document: Document, frames: Collection[str]) -> None:
    if frames and document.tree.get("datasets") is None:
        document.tree["datasets"] = dict.fromkeys(frames)
    datasets = document.tree.get("datasets")
    for name in frames if isinstance(datasets, dict) else ():
        if name not in datasets:
            # A misspelt name would otherwise leave the config's own file to be judged in the frame's place.
            raise Error(f"data has {quoted(name)}, which `datasets` does not. Declare it there, as {name}: {{}}.")
        options = datasets[name] if isinstance(datasets[name], dict) else {}
        datasets[name] = {
            key: options[key] for key in options if key not in ("path", "glob", "sql", "connection", "table")
        }


def _reword(detail: ErrorDetails) -> tuple[Location, str]:
    kind, given, context = detail["type"], detail["input"], detail.get("ctx", {})
    location = tuple(key for key in detail["loc"] if not str(key).startswith(("[key]", "list[", "function-")))
    if location[-1:] == ("cost",) and "costs" in location:
        location = location[:-1]
    if kind == "unknown_key":
        return (*location, context["key"]), detail["msg"]
    if kind == "value_error":
        return location, str(context["error"])
    if kind == "missing":
        return location, "this key is required. Add it."
    if kind in ("too_long", "too_short"):
        limit = f"at most {context['max_length']:,}" if kind == "too_long" else f"at least {context['min_length']}"
        return location, f"the limit is {limit} entries."
    wanted = {
        "model_type": "be a mapping of keys and values",
        "dict_type": "be a mapping of names and values",
        "list_type": "be a list, as in [a, b]",
        "string_type": "be a single value (quote it if it holds brackets, or is the word null)",
        "int_parsing": "be a whole number",
    }.get(kind, detail["msg"].removeprefix("Input should "))
    # A mapping is not quoted, since it may hold a connection.
    shown = quoted(given) if isinstance(given, str | float) else "an empty value" if given is None else "this"
    return location, f"{shown} should {wanted}."


def _public(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _public(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_public(item) for item in value]
    return without_credentials(value) if isinstance(value, str) else value
