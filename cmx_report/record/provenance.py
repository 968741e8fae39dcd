"""This module records when a result was made, and from what."""

import hashlib
import json
import os
import platform
import subprocess
from collections.abc import Mapping
from datetime import UTC, date, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import to_json

from cmx_report.config.load import Loaded
from cmx_report.result import Provenance, ReviewContent
from cmx_report.support.addresses import SHORTEST_SECRET
from cmx_report.support.errors import Error, quoted
from cmx_report.support.methods import METHODS
from cmx_report.support.records import Record
from cmx_report.support.secret_variables import with_names

_LIBRARIES = ("numpy", "scipy", "polars", "weasyprint")
_Record = TypeVar("_Record", bound=Record)


def provenance(content: ReviewContent, last_run: str | None, config: dict[str, Any], loaded: Loaded) -> Provenance:
    """Makes the run's id, and records its time, config and software.

    `last_run` is the id of the latest run in the history, so that a repeat in the same second gets its own id.
    """
    created = _now()
    digest = hashlib.sha256(to_json([content, last_run, config, created]))
    return Provenance(
        run_id=f"{created:%Y%m%d}-{digest.hexdigest()[:8]}",
        created=f"{created:%Y-%m-%dT%H:%M:%SZ}",
        config_sha256=config_digest(config),
        git_commit=_git_commit(loaded.folder),
        versions=software_versions(),
        seed=loaded.config.seed,
        config_file=loaded.file_name,
        methods=METHODS,
    )


def software_versions() -> dict[str, str]:
    """Gives the versions of this package, its main libraries and Python.

    Our own carries a digest of the code, since two commits can share a number and compute differently.
    """
    package = Path(__file__).parents[1]
    # Only an installed copy has the templates inside the package.
    own = set(package.rglob("*.py")) - {package / "templates/__init__.py"}
    sources = sorted(own, key=lambda path: path.parts)
    code = hashlib.sha256("".join(path.read_text("utf-8") for path in sources).encode()).hexdigest()
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"cmx-report": f"{version('cmx-report')}+{code[:8]}", **libraries, "python": platform.python_version()}


def config_digest(config: dict[str, Any]) -> str:
    """Gives the SHA-256 of a resolved config."""
    # Keys stay in order, since the first priority and the first model have a role.
    return hashlib.sha256(json.dumps(config, separators=(",", ":")).encode()).hexdigest()


def judging_time() -> datetime:
    """Gives the time by which exceptions expire and reviews fall due. An early SOURCE_DATE_EPOCH must not delay it."""
    return max(_now(), datetime.now(UTC))


def judging_day() -> date:
    return judging_time().date()


def _now() -> datetime:
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(fixed), UTC) if fixed else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise Error(f"SOURCE_DATE_EPOCH is {quoted(fixed)}. It should be whole seconds since 1970.") from None


def _git_commit(folder: Path) -> str | None:
    try:
        found = subprocess.run(["git", "rev-parse", "HEAD"], cwd=folder, capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return found.stdout.strip() if found.returncode == 0 else None


def with_secrets_named(content: ReviewContent, secrets: Mapping[str, str]) -> ReviewContent:
    """Puts ${NAME} in place of a secret variable's value in the inputs' paths, and in parameters that runs supplied."""

    def named(record: _Record, *fields: str) -> _Record:
        paths = {name: getattr(record, name) for name in fields}
        return record.model_copy(update={name: with_names(path, secrets) for name, path in paths.items() if path})

    if not secrets:
        return content
    datasets = [
        dataset.with_fields(files=[named(file, "path", "source") for file in dataset.files])
        for dataset in content.datasets
    ]
    long = {value: name for value, name in secrets.items() if len(value) >= SHORTEST_SECRET}
    models = [
        named(model, "path").with_fields(about={key: with_names(text, long) for key, text in model.about.items()})
        for model in content.models
    ]
    return content.with_fields(datasets=datasets, models=models)
