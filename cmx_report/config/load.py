"""This module reads a config from a file or a mapping, and validates it."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cmx_report.config.consistency import problems
from cmx_report.config.document import Document, Location
from cmx_report.config.messages import reworded
from cmx_report.config.schema import Config
from cmx_report.config.variables import expand_variables, gives_access
from cmx_report.support import limits
from cmx_report.support.addresses import is_address, public_address, without_credentials
from cmx_report.support.errors import Error, quoted
from cmx_report.support.secret_variables import hide_in_messages, with_names

_MOST_PROBLEMS = 8


@dataclass(frozen=True)
class Loaded:
    """This is a valid config, with the folder that it was read from."""

    config: Config
    # Relative paths start here.
    folder: Path
    file_name: str | None = None
    # The name of each secret variable whose value the config holds, by that value.
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def history_path(self) -> Path:
        return self.folder / os.path.expanduser(self.config.history or "")

    @property
    def review_name(self) -> str:
        """What the history calls this review."""
        if self.file_name and not self.config.name:
            return Path(self.file_name).stem
        stated = self.resolved()
        return str(stated.get("name") or stated.get("title") or ", ".join(sorted(self.config.models)))

    @property
    def path_from_history(self) -> str | None:
        """Where the config lies, seen from its history, if the review is named after it."""
        if self.config.name or not self.file_name:
            return None
        path = os.path.relpath(self.folder.resolve() / self.file_name, self.history_path.parent.resolve())
        return Path(path).as_posix()

    def resolved(self) -> dict[str, Any]:
        """Gives the config as it was applied, with its secrets hidden."""
        config = self.config
        addresses = {location: public_address(location) for location in config.locations if is_address(location)}
        # A tracking server that cannot be reached is only a warning, so its address may be a mistyped one.
        if config.mlflow and is_address(server := config.mlflow.tracking_uri or ""):
            addresses[server] = public_address(server, is_proven=False)
        applied = config.model_dump(mode="json", by_alias=True, exclude_unset=True)
        tree: dict[str, Any] = _public(applied, (), addresses, self.secrets)
        return tree


def load(
    source: str | os.PathLike[str] | Mapping[str, Any], overrides: Sequence[str] = (), frames: Collection[str] = ()
) -> Loaded:
    """Reads a config, applies the overrides and the environment's variables, and validates it.

    `frames` names the datasets whose rows the caller supplies.
    """
    document, folder = _document(source, overrides)
    _declare_frames(document, frames)
    hide_in_messages(secrets := expand_variables(document))
    file_name = None if isinstance(source, Mapping) else Path(source).name
    return Loaded(validate(document, frames), folder, file_name, secrets)


def history_named_in(path: Path, overrides: Sequence[str]) -> Path:
    """Gives the path of a config's history. It reads no other key, so their variables need not be set."""
    document, folder = _document(path, overrides)
    document.tree = {"history": document.tree.get("history")}
    if not isinstance(document.tree["history"], str):
        raise Error(f"{path} keeps no history. Add a line such as `history: reviews.sqlite`.")
    hide_in_messages(expand_variables(document))
    return folder / os.path.expanduser(document.tree["history"])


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
    """Turns a document into a `Config`, or raises an `Error` that lists its first problems with their lines."""
    try:
        config = Config.model_validate(document.tree)
        found = list(problems(config, frames))
    except ValidationError as error:
        found = [reworded(detail) for detail in error.errors()]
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


def _public(value: Any, location: Location, addresses: Mapping[str, str], secrets: Mapping[str, str]) -> Any:
    """`addresses` gives the public form of each known address, whose end a text alone may not show."""
    if isinstance(value, dict):
        return {key: _public(item, (*location, key), addresses, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_public(item, (*location, index), addresses, secrets) for index, item in enumerate(value)]
    if not isinstance(value, str):
        return value
    for address in sorted(addresses, key=len, reverse=True):
        value = value.replace(address, addresses[address])
    return with_names(without_credentials(value), secrets) if gives_access(location) else without_credentials(value)
