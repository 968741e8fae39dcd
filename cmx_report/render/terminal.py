"""What a run prints: progress and warnings on stderr, the verdict and recommendation on stdout."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cmx_report.render.decision import Decision
from cmx_report.result import Result

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress(quiet: bool) -> Iterator[Callable[[str, float | None], None]]:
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
    for line in lines:
        if line.startswith("\n"):
            print()
        _say(line.removeprefix("\n"))


def _say(line: str, to_stderr: bool = False) -> None:
    # Names come from files, and a control character in one could rewrite the screen.
    print("".join(each if each.isprintable() else " " for each in line), file=sys.stderr if to_stderr else sys.stdout)


def summarise(result: Result, written: list[Path]) -> None:
    decision = Decision(result)
    for finding in result.findings:
        if finding.severity != "note":
            _say(f"warning [{finding.code}]: {finding.message}", to_stderr=True)
    _say(f"{decision.verdict.upper()}: {result.verdict_reason}")
    if decision.rule:
        _say(f"Rule for {result.candidate}: {decision.rule}")
    for priority in result.priorities:
        _say(f"Priority {priority.name}: {priority.summary}")
    for gate in decision.gates:
        _say(f"  {gate.status:<12} {gate.check}{gate.scope and f' ({gate.scope})'}: {gate.reason}")
    _say(f"Wrote {', '.join(map(str, written))}", to_stderr=True)
