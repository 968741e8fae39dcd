"""Prints a run's progress and warnings on stderr, and its verdict and recommendation on stdout."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cmx_report.report.view import ResultView
from cmx_report.report.wording.terms import with_dataset
from cmx_report.result import Result
from cmx_report.support.text import PRIORITY, printable

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress(quiet: bool) -> Iterator[Callable[[str, float | None], None]]:
    """Yields a function that reports a step: as a bar in a terminal, and otherwise as an occasional line."""
    if quiet or not sys.stderr.isatty():
        last = time.monotonic()

        def log(step: str, done: float | None) -> None:
            nonlocal last
            if not quiet and time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
                last = time.monotonic()
                print(step if done is None else f"{step} ({done:.0%})", file=sys.stderr)

        yield log
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("Starting", total=None)

        def draw(step: str, done: float | None) -> None:
            bar.tasks[0].total = None if done is None else 1
            bar.update(task, description=step, completed=done or 0)

        yield draw


def say_lines(lines: Iterable[str]) -> None:
    """Prints lines without their control characters."""
    for line in lines:
        _say(line)


def _say(line: str, to_stderr: bool = False) -> None:
    print(printable(line), file=sys.stderr if to_stderr else sys.stdout)


def summarise(result: Result, written: list[Path], quiet: bool) -> None:
    """Prints the outcome of a run. A serious finding is printed even when `quiet`."""
    for finding in result.findings:
        if finding.severity == "serious" or (finding.severity == "warning" and not quiet):
            _say(f"{finding.severity} [{finding.code}]: {with_dataset(result, finding)}", to_stderr=True)
    if quiet:
        return
    # A command that prints no verdict should not wait for the sections to load.
    from cmx_report.report.sections.decision import DecisionSection

    decision = DecisionSection(ResultView(result))
    _say(f"{decision.verdict.upper()}: {result.verdict_reason}")
    if rule := decision.view.rule_in_words(result.candidate):
        _say(f"Rule for {result.candidate}: {rule}")
    places = decision.evidence.plan, decision.sites, decision.datasets.summary
    for line in filter(
        None, (*places, decision.measured_objective, decision.effect.reviews, decision.effect.unreadable)
    ):
        _say(line)
    if len(result.priorities) == 1:
        _say(result.priorities[0].summary)
    else:
        say_lines([PRIORITY, *(f"  Priority {one.name}: {one.summary}" for one in result.priorities)])
    if decision.gates:
        _say("Gates:")
    for gate in decision.gates:
        _say(f"  {gate.status:<12} {gate.check}{gate.scope and f' ({gate.scope})'}: {gate.in_full}")
    for doubt in decision.accepted:
        _say(f"  {'accepted':<12} {doubt.code}: {doubt.reason}")
    paths = dict.fromkeys(str(path.parent if path.suffix in (".svg", ".png") else path) for path in written)
    _say(f"Wrote {', '.join(paths)}", to_stderr=True)
