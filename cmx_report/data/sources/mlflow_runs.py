"""Reaches an MLflow tracking server or database."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cmx_report.data.sources.deadline import no_answer, retries_within
from cmx_report.data.sources.reasons import server_reason
from cmx_report.support.errors import Error, missing_extra


def _settings(timeout: float) -> dict[str, str]:
    """Gives the client's variables. Left alone, it retries a server that refuses connections for four minutes."""
    return {
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": str(retries_within(timeout)),
        "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": str(math.ceil(timeout)),
        "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
        # Stdout is kept for the verdict.
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    }


def require_mlflow() -> None:
    if find_spec("mlflow") is None:
        raise missing_extra("MLflow", "mlflow")


@contextmanager
def mlflow_client(tracking_uri: str | None, timeout: float, may_create: bool = False) -> Iterator[Any]:
    """Opens a client that prints nothing, and shows no credentials in its errors. The user's own variables win."""
    require_mlflow()
    added = {name: value for name, value in _settings(timeout).items() if name not in os.environ}
    os.environ.update(added)
    try:
        import mlflow

        _check_database(tracking_uri or mlflow.get_tracking_uri(), may_create)
        yield mlflow.MlflowClient(tracking_uri)
    except Error:
        raise
    # Its stores and their drivers each raise their own kinds.
    except Exception as error:
        server = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI", "")
        said = str(error).strip() or type(error).__name__
        # A download that fails blames the path, and keeps what the server said only as its cause.
        if error.__cause__ and "ensure that the path is correct" in said:
            said += f" {error.__cause__}"
        # The client's own advice names a variable, which matters only if the user has set it.
        if "Read timed out" in said and "MLFLOW_HTTP_REQUEST_TIMEOUT" in added:
            said = no_answer(math.ceil(timeout))
        raise Error(f"MLflow: {server_reason(said, [server])}.") from None
    finally:
        for name in added:
            os.environ.pop(name, None)


def _check_database(uri: str, may_create: bool) -> None:
    """Refuses a database that MLflow would change just by opening it: it creates one, or migrates it in place."""
    if not uri.startswith(("sqlite", "postgresql", "mysql", "mssql")) or "://" not in uri:
        return
    import mlflow
    import sqlalchemy
    from alembic.migration import MigrationContext

    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    # With uri=true, the name is SQLite's own kind of address and not a path.
    if engine.name == "sqlite" and "uri" not in engine.url.query and not os.path.isfile(engine.url.database or ""):
        if may_create:
            return
        raise Error(
            f"MLflow: there is no database at {os.path.abspath(engine.url.database or '')}. "
            "Set `mlflow.tracking_uri` or MLFLOW_TRACKING_URI."
        )
    with engine.connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
    if revision is None and not may_create:
        raise Error("MLflow: the tracking URI names a database that is not MLflow's.")
    if revision not in (None, _schema_revision()):
        raise Error(
            f"MLflow: the database is of another version of MLflow than {mlflow.__version__}, which is installed. "
            "Install that version, or read it through `mlflow server`. An older database can also be backed up and "
            "given to `mlflow db upgrade`."
        )


@cache
def _schema_revision() -> str | None:
    """Returns the revision of the database schema that the installed MLflow works with."""
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    head: str | None = ScriptDirectory(str(Path(db_migrations.__file__).parent)).get_current_head()
    return head


def every_page(search: Callable[..., Any], *arguments: Any, **options: Any) -> Iterator[Any]:
    """Yields all that one of the client's searches finds."""
    page = search(*arguments, **options)
    yield from page
    while page.token:
        page = search(*arguments, page_token=page.token, **options)
        yield from page
