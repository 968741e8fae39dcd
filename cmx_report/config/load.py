"""Loads a config: reads it, expands its environment variables, validates it and words what is wrong with it."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from cmx_report.config.consistency import problems
from cmx_report.config.document import Document, Location, Verbatim
from cmx_report.config.schema import Config
from cmx_report.config.unknown_keys import advice, misplaced_entry
from cmx_report.support import limits
from cmx_report.support.addresses import is_address, public_address, without_credentials
from cmx_report.support.errors import Error, quoted
from cmx_report.support.secret_variables import hide_in_messages, is_secret, with_names

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
# The keys whose value is used and not reported on, and those that are free text. * stands for any name or position.
_ACCESS_KEYS = (
    *(f"datasets.*.{key}" for key in ("path", "glob", "sql", "connection", "table", "where", "sheet")),
    *("models.*.path", "models.*.runs", "models.*.sheet", "mlflow", "history", "report.logo", "report.templates"),
)
_TEXT_KEYS = (
    *("title", "models.*.about", "accept", "gates.*.exception.reason", "gates.*.exception.approved_by"),
    *(f"report.{key}" for key in ("purpose", "limitations", "notes", "sign_off", "words")),
)

_MOST_PROBLEMS = 8
_EXAMPLES: dict[Location, str] = {
    ("datasets",): ", as in {test: test.csv}",
    ("models",): ", as in {new: {score: p_new}}",
}


@dataclass(frozen=True)
class Loaded:
    """A valid config, with the folder that it was read from."""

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
        """The config's path relative to its history's folder, if the review is named after the config file."""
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
    hide_in_messages(secrets := _expand_variables(document))
    file_name = None if isinstance(source, Mapping) else Path(source).name
    return Loaded(validate(document, frames), folder, file_name, secrets)


def history_named_in(path: Path, overrides: Sequence[str]) -> Path:
    """Gives the path of a config's history. It reads no other key, so their variables need not be set."""
    document, folder = _document(path, overrides)
    document.tree = {"history": document.tree.get("history")}
    if not isinstance(document.tree["history"], str):
        raise Error(f"{path} keeps no history. Add a line such as `history: reviews.sqlite`.")
    hide_in_messages(_expand_variables(document))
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
        found = [_reworded(detail) for detail in error.errors()]
    if found:
        raise Error("\n".join(document.describe(*problem) for problem in found[:_MOST_PROBLEMS]))
    return config.with_entity_as_word()


def _reworded(detail: ErrorDetails) -> tuple[Location, str]:
    """Returns the location of one of pydantic's errors, and a message for the author of the config."""
    kind, given, context = detail["type"], detail["input"], detail.get("ctx", {})
    location = tuple(key for key in detail["loc"] if not str(key).startswith(("[key]", "list[", "function-")))
    if location[-1:] == ("cost",) and "costs" in location:
        location = location[:-1]
    if kind == "unknown_key":
        return (*location, context["key"]), f"unknown key {quoted(context['key'])}. {advice(location, **context)}"
    if kind == "value_error":
        return location, str(context["error"])
    if kind == "missing":
        return location, "this key is required. Add it."
    if kind in ("too_long", "too_short"):
        limit = f"at most {context['max_length']:,}" if kind == "too_long" else f"at least {context['min_length']}"
        return location, f"the limit is {limit} entries."
    wanted = {
        "model_type": "be a mapping of keys and values",
        "dict_type": "be a mapping of names and values" + _EXAMPLES.get(location, ""),
        "list_type": "be a list, as in [a, b]",
        "string_type": "be a single value (quote it if it holds brackets, or is the word null)",
        "int_parsing": "be a whole number",
        "bool_parsing": "be true or false",
    }.get(kind, detail["msg"].removeprefix("Input should "))
    # A mapping is not quoted, since it may hold a connection.
    shown = quoted(given) if isinstance(given, str | float) else "an empty value" if given is None else "this"
    return location, f"{shown} should {wanted}. {misplaced_entry(location)}".rstrip()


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


def _expand_variables(document: Document) -> dict[str, str]:
    """Replaces each ${NAME} and ${NAME:-default}. Returns the name of each secret variable, by its value.

    A secret is expanded only where it is needed to reach the data.
    """
    secrets: dict[str, str] = {}

    def setting(found: re.Match[str], location: Location) -> str:
        escape, name, default = found.groups()
        if escape:
            return found[0][1:]
        value: str | None = os.environ.get(name) or default
        if value is None:
            raise Error(document.describe(location, f"the environment variable {name} is not set, or is empty."))
        if not is_secret(name):
            return value
        if _is_under(location, _TEXT_KEYS):
            return f"${{{name}}}"
        if not _gives_access(location):
            problem = (
                f"{name} is a secret by its name, and the report has to show this value. If it is none, rename it."
            )
            raise Error(document.describe(location, problem))
        secrets[value] = name
        return value

    def expanded(value: Any, location: Location) -> Any:
        if isinstance(value, dict):
            return {key: expanded(item, (*location, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [expanded(item, (*location, index)) for index, item in enumerate(value)]
        if isinstance(value, Verbatim):
            return str(value)
        return value and _VARIABLE.sub(lambda found: setting(found, location), value)

    document.tree = expanded(document.tree, ())
    return secrets


def _gives_access(location: Location) -> bool:
    """Tells whether a value says where or how to reach something. A dataset that is plain text is its `path`."""
    return _is_under(location, _ACCESS_KEYS) or (len(location) == 2 and location[0] == "datasets")


def _is_under(location: Location, keys: tuple[str, ...]) -> bool:
    return any(
        len(parts) <= len(location) and all(part in ("*", own) for part, own in zip(parts, location, strict=False))
        for parts in (key.split(".") for key in keys)
    )


def _public(value: Any, location: Location, addresses: Mapping[str, str], secrets: Mapping[str, str]) -> Any:
    """Returns a value with its secrets hidden. `addresses` maps each URL in the config to its public form."""
    if isinstance(value, dict):
        return {key: _public(item, (*location, key), addresses, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_public(item, (*location, index), addresses, secrets) for index, item in enumerate(value)]
    if not isinstance(value, str):
        return value
    for address in sorted(addresses, key=len, reverse=True):
        value = value.replace(address, addresses[address])
    return with_names(without_credentials(value), secrets) if _gives_access(location) else without_credentials(value)
