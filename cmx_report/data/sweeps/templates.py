"""Finds the files that a `path` with `{model}`, or with the name of the repeats, stands for."""

import glob
import os
import re
from pathlib import PurePosixPath

from cmx_report.config import Config
from cmx_report.config.labels import tidy
from cmx_report.config.schema import ModelConfig
from cmx_report.config.sweeps import DATASET, MODEL, is_template, repeat_placeholder
from cmx_report.data.inputs import Inputs
from cmx_report.data.roles import model_file_path
from cmx_report.data.sources.locate import File, NoMatchError, is_remote, local_path
from cmx_report.data.sweeps.members import Variant, refuse_too_many
from cmx_report.support.addresses import MLFLOW_PREFIXES, WEB_SCHEMES, public_location
from cmx_report.support.errors import Error, quoted


def _as_glob(model: ModelConfig, location: str) -> str:
    """Returns the pattern that a model's `location` stands for. All but its placeholders is literal."""
    pieces = _pieces(model, location)
    return "".join("*" if index % 2 else glob.escape(piece) for index, piece in enumerate(pieces))


def patterns(config: Config) -> set[tuple[str, str]]:
    """Returns each pattern that finding the models searches for, with the location that it stands for."""
    entries = (entry for entry, model in config.models.items() if is_template(model))
    located = ((entry, model_file_path(config, entry, dataset)) for entry in entries for dataset in config.datasets)
    return {(_as_glob(config.models[entry], location), location) for entry, location in located}


def filled(model: ModelConfig, variant: Variant) -> str:
    """Returns the path of one model and repeat."""
    pieces = _pieces(model, model.path or "")
    pieces[1::2] = [variant.model if piece == MODEL else variant.repeat for piece in pieces[1::2]]
    return "".join(pieces)


def matching_files(config: Config, entry: str, dataset: str, inputs: Inputs) -> dict[Variant, File]:
    """Returns the file of each model and repeat that the entry has for a dataset."""
    model, location = config.models[entry], model_file_path(config, entry, dataset)
    at, shown = f"models.{entry}.path", public_location(location)
    if location.startswith(MLFLOW_PREFIXES) or location.partition("://")[0].lower() in WEB_SCHEMES:
        raise Error(f"{at}: {shown} cannot be listed. Keep the files on disk or in an object store, or use `runs`.")
    try:
        files = inputs.find(_as_glob(model, location), True, inputs.folder)
    except NoMatchError:
        raise Error(f"{at}: {shown} matches no file. Paths are relative to the config file.") from None
    ending, taken = _ending(model, location), _files_of_others(config, model, inputs)
    found: dict[Variant, File] = {}
    for file in files:
        if (match := ending.search(file.name)) and _identity(file.name, inputs) not in taken:
            named = match.groupdict()
            variant = Variant(tidy(named.get("model", "")), tidy(named.get("repeat", "")))
            if variant in found:
                raise Error(f"{at}: {quoted(found[variant].name)} and {quoted(file.name)} give one name. Rename one.")
            found[variant] = file
    if not found:
        raise Error(f"{at}: {shown} matches no file, apart from any that a dataset or another model names.")
    refuse_too_many(at, len({variant.model for variant in found}), len(found), "Make the path match fewer files.")
    return found


def _pieces(model: ModelConfig, location: str) -> list[str]:
    """Splits a location so that its placeholders are at the odd positions."""
    placeholders = filter(None, [MODEL, repeat_placeholder(model)])
    return re.split(f"({'|'.join(map(re.escape, placeholders))})", location)


def _ending(model: ModelConfig, location: str) -> re.Pattern[str]:
    """Returns an expression for the end of a match's name. Its start may be spelt otherwise, as ~ is."""
    pieces = _pieces(model, location if is_remote(location) else PurePosixPath(local_path(location)).as_posix())
    pieces[0] = pieces[0].rpartition("/")[2]
    expression, seen = "(?:^|/)", set()
    for index, piece in enumerate(pieces):
        if not index % 2:
            expression += re.escape(piece)
            continue
        # Where a name could be cut in several places, as in rf-deep-1, the model takes the most.
        group, text = ("model", "[^/]+") if piece == MODEL else ("repeat", "[^/]+?")
        expression += f"(?P={group})" if group in seen else f"(?P<{group}>{text})"
        seen.add(group)
    return re.compile(expression + r"\Z")


def _files_of_others(config: Config, model: ModelConfig, inputs: Inputs) -> set[str]:
    """Identifies the datasets' own files, and those whose same columns another entry reads as a single model."""
    names = []
    for name, dataset in config.datasets.items():
        location = dataset.path or dataset.glob
        if location and not location.startswith(MLFLOW_PREFIXES):
            names += [file.name for file in inputs.find(location, not dataset.path, inputs.folder)]
        for other in config.models.values():
            if other.path and other.columns == model.columns and not (other.runs or is_template(other)):
                names.append(public_location(other.path.replace(DATASET, name)))
    return {_identity(name, inputs) for name in names}


def _identity(name: str, inputs: Inputs) -> str:
    if is_remote(name):
        return name
    return os.path.realpath(inputs.folder / os.path.expanduser(local_path(name)))
