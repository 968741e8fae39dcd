"""This module is the command line, which turns arguments into an exit code.

Heavy libraries load only once a command needs them.
"""

import ctypes
import gc
import io
import json
import os
import shlex
import signal
import sys
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from cmx_report.report.formats import (
    DEFAULT_FORMATS,
    FIGURES,
    FILES,
    FORMATS,
    INDEX_FILES,
    parse_formats,
    parse_index_formats,
)
from cmx_report.support.addresses import without_credentials
from cmx_report.support.errors import Error
from cmx_report.support.secret_variables import without_secrets
from cmx_report.support.text import GATE, printable

COULD_NOT = 2
INTERRUPTED = 130
# Each module, with the formats that need it. One that fails to load early fails again where it is used.
_SLOW_TO_LOAD = {
    "weasyprint": {"pdf"},
    "cmx_report.report.charts.canvas": {"html", "pdf", FIGURES},
    "cmx_report.report.writers.pdf": {"html", "pdf"},
}
# From glibc's malloc.h.
_M_ARENA_MAX = -8

app = typer.Typer(
    help="Turn saved predictions and the cost of errors into a model review that can be signed.\n\n"
    "\b\nTo start:\n  cmx-report init predictions.csv --out review.yaml\n  cmx-report run review.yaml",
    epilog=f"{GATE}\n\nExit codes: 0 done, 1 a gate failed or a PDF did not verify, 2 could not do the job, "
    "3 the data cannot settle a gate, 130 interrupted.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.")]
Formats = Annotated[
    str, typer.Option("--format", metavar="LIST", help=f"Any of {','.join(FORMATS)}. results.json is always written.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a config value, as in datasets.test=new.csv."),
]
HistoryPath = Annotated[
    Path | None,
    typer.Option("--history", metavar="FILE", help="The history, or its config, for a run id. [default: those nearby]"),
]
_STORED = "A results.json, a report PDF or a run id."
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only errors and serious findings.")]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(version("cmx-report"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def run(
    config: ConfigPath,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. [default: reports/<config's name>]")
    ] = None,
    formats: Formats = DEFAULT_FORMATS,
    overrides: Overrides = None,
    quiet: Quiet = False,
) -> None:
    """Review the models and write the reports."""
    from cmx_report.config import load

    wanted, loaded = parse_formats(formats), load(config, overrides or ())

    from cmx_report.api import publish_review, recording, review
    from cmx_report.report.writers import terminal

    _let_ctrl_c_end_a_read()
    with terminal.progress(quiet) as progress, _without_stdout():
        # Polars and NumPy let other threads run, so the drawing code can load while they work.
        with ThreadPoolExecutor(1) as loader:
            for module, needed_by in _SLOW_TO_LOAD.items():
                if needed_by.intersection(wanted):
                    loader.submit(import_module, module)
            result, folder = review(loaded, {}, progress), out or Path("reports", config.stem)
        progress("Drawing the report", None)
        # What exists now lasts until the exit, so the collection there need only scan the pages.
        gc.freeze()
        written = publish_review(result, folder, wanted, recording(loaded, result))
    terminal.summarise(result, written, quiet)
    raise typer.Exit(result.exit_code)


@app.command()
def init(
    datafile: Annotated[str, typer.Argument(metavar="DATAFILE", help="A file of predictions.")],
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="The text encoding, if it is not UTF-8.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The worksheet. Left out, the longest.")] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of true classes. Left out, it is guessed.")
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model", metavar="COLUMN", help="A model's column. It may be repeated. Left out, all are guessed."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the config as this new file, instead of printing it.")
    ] = None,
) -> None:
    """Print a commented starter config for a file."""
    from cmx_report.starter import starter_config

    _let_ctrl_c_end_a_read()
    starter = starter_config(datafile, encoding, sheet, label, out, models or ())
    if out:
        print(
            printable(
                f"Wrote {out}. Check each line that is marked GUESSED, and then: cmx-report run {shlex.quote(str(out))}"
            )
        )
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        print(starter.text, end="", flush=True)
    # The config usually goes straight into a file, where its comments could go unread.
    for doubt in starter.doubts:
        print(printable(f"Unsure: {doubt}"), file=sys.stderr)


@app.command()
def check(config: ConfigPath, overrides: Overrides = None) -> None:
    """Validate the config and the data, and write no report."""
    from cmx_report.config import load

    loaded = load(config, overrides or ())

    from cmx_report.api import checked_rows

    _let_ctrl_c_end_a_read()
    rows = checked_rows(loaded)
    print(f"{config} is ready to run.")
    for name, (used, read) in rows.items():
        print(f"  {name}: {used:,} of {read:,} rows")


@app.command()
def plan(
    config: ConfigPath,
    expect: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="A figure to expect, as in recall=0.85. With any, the data is not read."
        ),
    ] = None,
    overrides: Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with the total as `cases`.")] = False,
) -> None:
    """Say how many cases to label, from a pilot or with no data."""
    from cmx_report.config import load

    loaded = load(config, overrides or ())

    from cmx_report.api import plan
    from cmx_report.report.writers import terminal
    from cmx_report.report.writers.plan import plan_json, plan_lines

    _let_ctrl_c_end_a_read()
    with terminal.progress(quiet=False) as progress, _without_stdout():
        found = plan(loaded, expect or (), progress)
    terminal.say_lines(plan_json(found).splitlines() if as_json else plan_lines(found, loaded.config))
    raise typer.Exit(found.exit_code)


@app.command()
def render(
    results: Annotated[str, typer.Argument(metavar="RESULTS", help=_STORED)],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. [default: beside a results.json, else reports/<run id>]"),
    ] = None,
    formats: Formats = DEFAULT_FORMATS,
    templates: Annotated[Path | None, typer.Option(metavar="DIR", help="Custom templates to draw with.")] = None,
    history: HistoryPath = None,
) -> None:
    """Draw the reports again, without the data."""
    from cmx_report.record.stored import stored_results
    from cmx_report.report.outputs import write_outputs
    from cmx_report.result import parse_result

    wanted, stored = parse_formats(formats), stored_results(results, history)
    result = parse_result(stored, results)
    # Stored results may come from anyone, so the folder that they name is never opened.
    if templates is None and "templates" in result.config.get("report", {}):
        warnings.warn("this run used custom templates. To draw with them again, add --templates DIR.", stacklevel=1)
    # A signed PDF is never replaced by default.
    is_loose = Path(results).name == FILES["json"]
    folder = out or (Path(results).parent if is_loose else Path("reports", result.provenance.run_id))
    with _without_stdout():
        written = write_outputs(result, folder, wanted, templates, stored)
    for path in written:
        print(path)


@app.command()
def sign(
    pdf: Annotated[Path, typer.Argument(metavar="PDF", help="A report, which is changed in place.")],
    role: Annotated[str, typer.Option("--role", metavar="ROLE", help="One of the roles in report.sign_off.")],
    key: Annotated[
        Path,
        typer.Option(metavar="FILE", help="A PKCS#12 file. Its password is CMX_REPORT_KEY_PASSWORD, or is asked for."),
    ],
) -> None:
    """Add a digital signature to a PDF."""
    from cmx_report.record.sign import sign
    from cmx_report.report.writers.terminal import say_lines

    with _without_stdout():
        lines = sign(pdf, role, key)
    say_lines(lines)


@app.command()
def verify(
    pdf: Annotated[Path, typer.Argument(metavar="PDF", help="A report.")],
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="Also check the data in this folder.")] = None,
    trust: Annotated[
        list[Path] | None, typer.Option(metavar="CERT", help="Validate the signatures against this certificate.")
    ] = None,
    require_signed: Annotated[
        bool, typer.Option("--require-signed", help="Exit with 1 unless every role has a trusted signature.")
    ] = False,
) -> None:
    """Check a PDF against its results, and its signatures."""
    from cmx_report.record.verify import verify
    from cmx_report.report.writers.terminal import say_lines

    if data:
        _let_ctrl_c_end_a_read()
    with _without_stdout():
        audit = verify(pdf, data, trust or (), require_signed)
    say_lines(audit.lines(str(pdf)))
    raise typer.Exit(audit.exit_code)


@app.command()
def history(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config, or its history file.")],
    overrides: Overrides = None,
) -> None:
    """List the recorded runs."""
    from cmx_report.record.history.listing import history_lines
    from cmx_report.record.stored import history_at
    from cmx_report.report.writers.terminal import say_lines

    say_lines(history_lines(history_at(config, overrides)))


@app.command()
def diff(
    before: Annotated[str, typer.Argument(metavar="A", help=_STORED)],
    after: Annotated[str, typer.Argument(metavar="B", help="The same, for the later run.")],
    history: HistoryPath = None,
) -> None:
    """Show what changed between two runs."""
    from cmx_report.record.history.diff import diff_lines
    from cmx_report.record.stored import stored_results
    from cmx_report.report.writers.terminal import say_lines
    from cmx_report.result import parse_result

    say_lines(diff_lines(*(parse_result(stored_results(name, history), name) for name in (before, after))))


@app.command()
def index(
    histories: Annotated[list[Path], typer.Argument(metavar="HISTORY", help="History files, or their configs.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("reports", "index"),
    formats: Annotated[str, typer.Option("--format", metavar="LIST", help=f"Any of {','.join(INDEX_FILES)}.")] = "html",
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if a review needs attention, as when it failed or is overdue.")
    ] = False,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A retired review to leave out. It may be repeated.")
    ] = None,
) -> None:
    """Write one page for all the reviews in these histories."""
    wanted = parse_index_formats(formats)

    from cmx_report.record.index.gather import gather
    from cmx_report.record.index.site import write_site
    from cmx_report.report.writers import terminal
    from cmx_report.report.writers.index import terminal_lines

    found, by_folder = gather(histories, skip or ())
    for unreadable in found.unreadable:
        warnings.warn(unreadable.cause, stacklevel=1)
    with terminal.progress(quiet=False) as progress, _without_stdout():
        written = write_site(found, by_folder, out, wanted, progress)
    terminal.say_lines(terminal_lines(found))
    print(printable(f"Wrote {', '.join(map(str, written))}"), file=sys.stderr)
    raise typer.Exit(int(check and found.needs_attention))


@app.command()
def schema() -> None:
    """Print the JSON Schema of the config, for editors."""
    from cmx_report.config import Config

    print(json.dumps(Config.model_json_schema(), indent=2))


def main() -> None:
    """Runs the command line, and turns any exception into a message and an exit code."""
    _tune_process()
    # A notebook passes on a backend that may not be installed here, which would keep matplotlib from loading.
    os.environ.pop("MPLBACKEND", None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: _print_error(f"warning: {message}")
    try:
        app()
    except SystemExit:
        raise
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    # Python's own exit code for an exception is 1, which here would say that a gate failed.
    except BaseException as error:
        if os.environ.get("CMX_REPORT_TRACEBACK"):
            print(without_secrets(without_credentials(traceback.format_exc())), file=sys.stderr)
        _print_error(f"error: {_message(error)}")
        sys.exit(COULD_NOT)
    finally:
        # Python would scan every object several times as it exits. One scan is enough to remove temporary files.
        gc.collect()
        gc.freeze()


def _tune_process() -> None:
    """Makes the settings for speed and memory that affect a whole process, which the Python interface leaves alone."""
    # A page's layout is a million small objects that all stay alive, and scanning them took a quarter of its time.
    gc.set_threshold(1_000_000, 20, 20)
    # The work is split by model. BLAS's own threads would compete, and make sums depend on the number of cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # After each call to NumPy or Polars, a thread waits this long for one that is loading modules. The default is 5 ms.
    sys.setswitchinterval(0.0002)
    # With a heap for each thread, none can reuse the arrays that another has freed, which adds a fifth to the memory.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)


def _let_ctrl_c_end_a_read() -> None:
    """Polars, once imported, has the system resume any call that Ctrl-C interrupts, such as a read that has stalled."""
    import_module("polars")
    if hasattr(signal, "siginterrupt"):
        signal.siginterrupt(signal.SIGINT, True)


def _without_stdout() -> AbstractContextManager[object]:
    """Drops what libraries print, such as WeasyPrint's advice on Pango, since stdout is kept for the verdict."""
    return redirect_stdout(io.StringIO())


def _print_error(message: str) -> None:
    print("\n".join(map(printable, without_secrets(message).split("\n"))), file=sys.stderr)


def _message(error: BaseException) -> str:
    if isinstance(error, Error):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "out of memory."
    cause = without_credentials(f"{type(error).__name__}: {error}")
    return f"a fault in cmx-report ({cause}). Set CMX_REPORT_TRACEBACK=1 to see where, and please report it."
