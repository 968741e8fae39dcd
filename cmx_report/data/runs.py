"""Reaches an MLflow tracking server, and reads predictions from `runs:/<run id>/<path>`."""

import io
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cmx_report import limits
from cmx_report.errors import Error, missing_extra, without_credentials

# Left alone, the client retries a dead server for several minutes.
_SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": str(limits.SOURCE_SECONDS),
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


def require_mlflow() -> None:
    if find_spec("mlflow") is None:
        raise missing_extra("MLflow", "mlflow")


@contextmanager
def mlflow_client(tracking_uri: str | None) -> Iterator[Any]:
    require_mlflow()
    added = {name: value for name, value in _SETTINGS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        import mlflow

        # It prints links on stdout, which is kept for the verdict.
        with redirect_stdout(io.StringIO()):
            yield mlflow.MlflowClient(tracking_uri)
    except Error:
        raise
    # Its stores and their drivers each raise their own kinds.
    except Exception as error:
        cause = without_credentials((str(error).strip() or type(error).__name__).splitlines()[0])
        for secret in filter(None, map(os.environ.get, ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN"))):
            cause = cause.replace(secret, "***")
        raise Error(f"MLflow: {cause[:300]}") from None
    finally:
        for name in added:
            del os.environ[name]


def download(location: str, tracking_uri: str | None) -> dict[str, bytes]:
    """The artifact, or each file of it, by its path from `location`."""
    if not (found := re.fullmatch(r"runs:/([\w-]+)/(.+)", location)):
        raise Error(f"{location}: write runs:/<run id>/<path>, with one slash after the colon.")
    with tempfile.TemporaryDirectory() as scratch, mlflow_client(tracking_uri) as client:
        path = Path(client.download_artifacts(found[1], found[2].rstrip("/"), scratch))
        if path.is_file():
            return {"": path.read_bytes()}
        return {
            each.relative_to(path).as_posix(): each.read_bytes() for each in sorted(path.rglob("*")) if each.is_file()
        }
