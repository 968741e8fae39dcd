"""`verify --data`: hashes the inputs and runs the review again. Its untrusted config reaches only the folder."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic_core import to_jsonable_python

from cmx_report import text
from cmx_report.config.document import Document
from cmx_report.config.load import validate
from cmx_report.data.inputs import Inputs
from cmx_report.data.load import load_data
from cmx_report.data.locate import File, open_path, partition_of
from cmx_report.errors import Error
from cmx_report.result import Gate, InputFile, Previous, Result, SliceKey
from cmx_report.review.conduct import conduct
from cmx_report.review.provenance import software_versions
from cmx_report.tracking.audit import Audit

# Other software may word things differently and draw other random numbers, but it has to agree on these.
_FIRM = {"verdict", "status", "candidate", "threshold", "value", "cases", "rows_used", "matrix", "tp", "fp", "fn", "tn"}


@dataclass(frozen=True)
class _AsRecorded:
    """Stands in for the history, with the earlier figures that the gates used."""

    gates: list[Gate]

    def figure(self, dataset: str, part: SliceKey, key: str, is_main: bool) -> Previous | None:
        same = (gate for gate in self.gates if (gate.dataset, gate.slice, gate.metric) == (dataset, part, key))
        return next((gate.previous for gate in same if gate.previous), None)


def check_data(result: Result, stored: dict[str, Any], folder: Path, audit: Audit) -> None:
    inputs = [file for dataset in result.datasets for file in dataset.files]
    found = {file: _copies(file, folder.resolve()) for file in inputs if file.kind == "file"}
    paths = {
        file: next((path for path, sha256 in each.items() if sha256 == file.sha256), None)
        for file, each in found.items()
    }
    problems = [
        f"{file.path} has the SHA-256 {next(iter(found[file].values()))}, and the report was made from {file.sha256}."
        if found[file]
        else f"{file.path} is not in {folder}."
        for file, path in paths.items()
        if path is None
    ]
    if paths and not audit.expect(dict.fromkeys(problems), "Every input file has the SHA-256 that was recorded."):
        return
    if others := list(dict.fromkeys(file.path for file in inputs if file.kind != "file")):
        audit.unproved.append(f"that the results follow from {text.listed(others)}: verifying reads only files.")
        audit.is_incomplete = True
        return

    def find(location: str, is_pattern: bool, _: Path) -> list[File]:
        own = {file.path: path for file, path in paths.items() if path and file.source == location}
        if not own:
            raise Error(f"the config names {location}, which is not among the recorded inputs.")
        return [File(name, partial(open_path, path), partition_of(name)) for name, path in own.items()]

    try:
        # `validate` alone, since `load` would read ${NAME} from this machine's environment.
        config = validate(Document.from_mapping(result.config))
        if not all(each.path or each.glob for each in config.datasets.values()):
            raise Error("the config has a query or a table, which is not among the recorded inputs.")
        fresh = conduct(
            config, load_data(config, Inputs(folder, find=find)), recall=lambda _: _AsRecorded(result.gates)
        )
    except Error as error:
        audit.mismatches.append(f"The review cannot be run again: {error}")
        return
    here = software_versions()
    is_alike = all(result.provenance.versions.get(name) == here[name] for name in ("cmx-report", "numpy", "scipy"))
    compared = "every result is" if is_alike else "the counts, values and verdict are"
    audit.expect(
        _differences(stored, to_jsonable_python(fresh), "", is_firm=is_alike),
        f"Computed again from the data, {compared} the same.",
    )
    if not is_alike:
        audit.unproved.append("the intervals and the wording, which other software produced.")
    if result.trend:
        audit.unproved.append("the figures of earlier runs, which come from the history.")


def _copies(file: InputFile, folder: Path) -> dict[Path, str]:
    """The files in the folder whose path ends as the recorded one does, longest match first, with their hashes."""
    parts = PurePosixPath(file.path.replace("\\", "/").partition("?")[0] if "://" in file.path else file.path).parts
    hashes = {}
    for start in range(len(parts)):
        try:
            path = folder.joinpath(*parts[start:]).resolve()
            if path.is_relative_to(folder) and path.is_file():
                with path.open("rb") as stream:
                    hashes[path] = hashlib.file_digest(stream, "sha256").hexdigest()
        except (OSError, ValueError, RuntimeError):
            continue
        if file.sha256 in hashes.values():
            break
    return hashes


def _differences(stored: Any, fresh: Any, path: str, is_firm: bool) -> Iterator[str]:
    """A field that only one side has was added by a later version, and is passed over."""
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in (key for key in stored if key in fresh and (is_firm or key not in ("curve", "findings"))):
            yield from _differences(stored[key], fresh[key], f"{path}.{key}", is_firm or key in _FIRM)
    elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
        for index, (old, new) in enumerate(zip(stored, fresh, strict=True)):
            yield from _differences(old, new, f"{path}[{index}]", is_firm)
    elif isinstance(stored, list) and isinstance(fresh, list):
        if is_firm or path in (".gates", ".evaluations", ".recommendations"):
            yield f"{path[1:]} has {len(stored)} entries, and the data gives {len(fresh)}."
    elif is_firm and stored != fresh:
        are_numbers = isinstance(stored, int | float) and isinstance(fresh, int | float)
        if not (are_numbers and math.isclose(stored, fresh, rel_tol=1e-9, abs_tol=1e-12)):
            yield f"{path[1:]} is {stored!r:.200}, and the data gives {fresh!r:.200}."
