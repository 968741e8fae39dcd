"""This module hashes the inputs and runs the review again, for `verify --data`.

The PDF's config is not trusted, so it can read only files in the given folder.
"""

import hashlib
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic_core import to_jsonable_python

from cmx_report.config import Config
from cmx_report.config.document import Document
from cmx_report.config.load import validate
from cmx_report.data.engines import load_locally
from cmx_report.data.inputs import Inputs
from cmx_report.data.sources.locate import File, open_path, partition_of
from cmx_report.data.sweeps.templates import patterns
from cmx_report.facts import findings
from cmx_report.record.history.trend import with_trend
from cmx_report.record.provenance import software_versions
from cmx_report.record.verify.audit import Audit
from cmx_report.record.verify.differences import differences
from cmx_report.record.verify.recount import RecordedPrevious, RecordedReferences, check_at_recorded_rules, recorded_day
from cmx_report.report.wording.stored import with_prose
from cmx_report.result import InputFile, Result
from cmx_report.review.run import run_review
from cmx_report.support import text
from cmx_report.support.addresses import MLFLOW_PREFIXES
from cmx_report.support.errors import Error
from cmx_report.support.methods import METHODS
from cmx_report.support.secret_variables import names_a_secret


def check_data(result: Result, stored: dict[str, Any], folder: Path, audit: Audit) -> None:
    """Checks that the recorded inputs are in `folder`, and that they give the stored results."""
    recorded = [file for dataset in result.datasets for file in dataset.files]
    inputs = [file for file in recorded if not _is_of_a_sweeps_run(file)]
    found = {file: _copies(file, folder.resolve()) for file in inputs if file.kind == "file"}
    paths = {
        file: next((path for path, sha256 in copies.items() if sha256 == file.sha256), None)
        for file, copies in found.items()
    }
    if _needs_a_secret(result.config, [file for file, path in paths.items() if path is None]):
        audit.unproved.append("that the results follow from the data: a secret variable says which rows were read.")
        audit.is_incomplete = True
        return
    problems = [
        f"{file.path} has the SHA-256 {next(iter(found[file].values()))}, and the report was made from {file.sha256}."
        if found[file]
        else f"{file.path} is not in {folder}."
        for file, path in paths.items()
        if path is None
    ]
    kind = "input file" if len(inputs) == len(recorded) else "input file, apart from those of MLflow runs,"
    if paths and not audit.expect(dict.fromkeys(problems), f"Every {kind} has the SHA-256 that was recorded."):
        return
    others = list(dict.fromkeys(file.path for file in inputs if file.kind != "file"))
    if len(inputs) < len(recorded):
        others.append("the MLflow runs that `runs` found")
    if others:
        audit.unproved.append(f"that the results follow from {text.listed(others)}: verifying reads only files.")
        audit.is_incomplete = True
        return

    def find(location: str, is_pattern: bool, _: Path) -> list[File]:
        sources = {location, *(source for pattern, source in patterns(config) if is_pattern and pattern == location)}
        own = {file.path: path for file, path in paths.items() if path and file.source in sources}
        if not own:
            raise Error(f"the config names {location}, which is not among the recorded inputs.")
        return [File(name, partial(open_path, path), partition_of(name)) for name, path in own.items()]

    try:
        # `validate` alone, since `load` would read ${NAME} from this machine's environment.
        config = validate(Document.from_mapping(result.config))
        if not all(dataset.path or dataset.glob for dataset in config.datasets.values()):
            raise Error("the config has a query or a table, which is not among the recorded inputs.")
        if result.provenance.methods == METHODS:
            _compare_with_rerun(result, stored, config, Inputs(folder, find=find), audit)
        else:
            check_at_recorded_rules(result, stored, config, Inputs(folder, find=find), audit)
    except Error as error:
        audit.mismatches.append(f"The review cannot be run again: {error}")
        return
    if result.trend and config.history:
        audit.unproved.append("the figures of earlier runs and any finding about them, which come from the history.")


def _needs_a_secret(config: dict[str, Any], unfound: list[InputFile]) -> bool:
    """A secret's name stands where the review had a file's name, a sheet or a condition on the rows."""
    readers = [*config.get("datasets", {}).values(), *config.get("models", {}).values()]
    choices = [str(reader.get(key)) for reader in readers for key in ("where", "sheet")]
    return any(map(names_a_secret, [*choices, *(PurePosixPath(file.path).name for file in unfound)]))


def _is_of_a_sweeps_run(file: InputFile) -> bool:
    """Only the server can say which runs match a search, and what their names and parameters are."""
    return file.path.startswith(MLFLOW_PREFIXES) and not (file.source or file.path).startswith(MLFLOW_PREFIXES)


def _compare_with_rerun(result: Result, stored: dict[str, Any], config: Config, inputs: Inputs, audit: Audit) -> None:
    review = run_review(
        config,
        load_locally(config, inputs),
        lookup=RecordedPrevious(result.gates),
        references=RecordedReferences(result),
        find_precedents=lambda _: result.precedents or [],
        today=recorded_day(result),
    )
    fresh = with_prose(review)
    # A trend over the run's own slices follows from the data. One over the history, and what it found, does not.
    kinds = findings.OnlyLaterPeriods, findings.GateLoosened, findings.SeldomSettled
    of_history = [kind.code for kind in kinds if config.history]
    not_of_data = {"name", "logo", "config", "provenance"}
    if config.history and not (result.trend and result.trend.column):
        not_of_data.add("trend")
        of_history.append(findings.Declining.code)
    else:
        fresh = with_trend(Result(**dict(fresh), config=result.config, provenance=result.provenance), review)
    stored = {key: value for key, value in stored.items() if key not in not_of_data}
    stored["findings"] = [found for found in stored["findings"] if found["code"] not in of_history]
    here = software_versions()
    is_alike = all(result.provenance.versions.get(name) == here[name] for name in ("cmx-report", "numpy", "scipy"))
    compared = "every result is" if is_alike else "the counts, values and verdict are"
    audit.expect(
        differences(stored, to_jsonable_python(fresh, exclude=not_of_data), "", is_strict=is_alike),
        f"Computed again from the data, {compared} the same.",
    )
    if not is_alike:
        audit.unproved.append("the intervals and the wording, which other software produced.")


def _copies(file: InputFile, folder: Path) -> dict[Path, str]:
    """Hashes the files in the folder whose path ends as the recorded one does, longest match first."""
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
