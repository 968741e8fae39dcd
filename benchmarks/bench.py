"""Times whole processes beside each other, and prints the tables of docs/performance.md."""

import argparse
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any, Literal, NamedTuple

from answer_cases import AnswerCase
from cases import Case
from past_runs import fill_history, fill_team
from spark_sizes import spark_row

ENVIRONMENT = os.environ | {"DO_NOT_TRACK": "true", "MLFLOW_DISABLE_TELEMETRY": "true", "PYTHONDONTWRITEBYTECODE": ""}
SMALL, MEDIUM, LARGE = Case(10_000), Case(1_000_000), Case(10_000_000)
Table = Iterator[list[str]]
# The time and the memory that version 0.2 takes for 4 labels on 5 million rows, as multiples of its plain case.
LABELS_IN_0_2 = 2.6, 3.1


class Usage(NamedTuple):
    seconds: float
    gib: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gib:.2f} GiB"


def apart(work: Callable[..., Any], *arguments: Any) -> Any:
    """In another process, since a child's peak memory starts from that of its parent."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def timed(command: Sequence[str | Path]) -> Usage:
    with tempfile.TemporaryDirectory() as out, open(Path(out, "log"), "w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=out, env=ENVIRONMENT, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{command} failed:\n{Path(out, 'log').read_text()}")
    return Usage(seconds, usage.ru_maxrss / 2**20)


def goal(job: str, measure: str, ratio: float, side: Literal["at least", "at most"], target: float) -> list[str]:
    holds = ratio >= target if side == "at least" else ratio <= target
    return [job, measure, f"{ratio:.2f}", f"{side} {target:g}", "yes" if holds else "no"]


@dataclass(frozen=True)
class Bench:
    folder: Path
    peers_python: Path
    repeats: int

    def ours(self, case: Case | AnswerCase, **more: str) -> list[str | Path]:
        apart(case.data, self.folder)
        return [Path(sys.executable).with_name("cmx-report"), "run", case.config(self.folder, **more)]

    def theirs(self, peer: str, case: Case) -> list[str | Path]:
        script = Path(__file__).absolute().with_name("peers.py")
        return [self.peers_python, script, peer, apart(case.data, self.folder), "."]

    def medians(self, *commands: Sequence[str | Path], repeats: int | None = None) -> list[Usage]:
        """The commands take turns, so that a slow spell of the machine falls on them all."""
        rounds = [list(map(timed, commands)) for _ in range(repeats or self.repeats)]
        return [Usage(*map(median, zip(*item, strict=True))) for item in zip(*rounds, strict=True)]

    def goals(self) -> Table:
        yield ["Job", "Ratio", "Measured", "Target", "Holds"]
        script, ours = self.medians(self.theirs("script", SMALL), self.ours(SMALL), repeats=5 * self.repeats)
        yield goal("10,000 rows", "times faster than the script", script.seconds / ours.seconds, "at least", 0.5)

        cases = LARGE, replace(LARGE, is_weighted=True), replace(LARGE, clusters=100_000)
        script, plain, *harder = self.medians(self.theirs("script", LARGE), *map(self.ours, cases))
        yield goal("10 million rows", "times faster than the script", script.seconds / plain.seconds, "at least", 7.5)
        yield goal("10 million rows", "share of the script's memory", plain.gib / script.gib, "at most", 0.3)
        for job, usage in zip(("weights", "100,000 clusters"), harder, strict=True):
            yield goal(f"{job}, 10 million rows", "time over plain", usage.seconds / plain.seconds, "at most", 1.6)

        cases = Case(5_000_000), Case(5_000_000, job="band"), Case(5_000_000, job="multilabel")
        plain, *harder = self.medians(*map(self.ours, cases))
        targets = {"a capped review band": (3.0, 2.0), "4 labels": tuple(ratio / 2 for ratio in LABELS_IN_0_2)}
        for (job, (most_time, most_memory)), usage in zip(targets.items(), harder, strict=True):
            yield goal(f"{job}, 5 million rows", "time over plain", usage.seconds / plain.seconds, "at most", most_time)
            yield goal(f"{job}, 5 million rows", "memory over plain", usage.gib / plain.gib, "at most", most_memory)

    def peers(self) -> Table:
        yield ["Rows", "Peer", "Peer's", "Ours", "Times faster", "Share of its memory"]
        everyone = "script", "evidently", "mlflow"
        for case, names in ((SMALL, everyone), (MEDIUM, everyone), (LARGE, everyone[:1])):
            command, theirs = self.ours(case), [self.theirs(name, case) for name in names]
            # Short runs are the noisiest, and cost little to repeat.
            ours, *others = self.medians(command, *theirs, repeats=self.repeats * (5 if case is SMALL else 1))
            for name, other in zip(names, others, strict=True):
                ratios = f"{other.seconds / ours.seconds:.1f}", f"{ours.gib / other.gib:.0%}"
                yield [f"{case.rows:,}", name, str(other), str(ours), *ratios]

    def _against(self, plain: Case, changes: dict[str, dict[str, Any]], repeats: int | None = None) -> Table:
        cases = {"plain": plain} | {name: replace(plain, **item) for name, item in changes.items()}
        yield from self._ratios({name: self.ours(case) for name, case in cases.items()}, repeats)

    def _ratios(self, commands: dict[str, list[str | Path]], repeats: int | None = None) -> Table:
        """The first command is the plain case."""
        usages = self.medians(*commands.values(), repeats=repeats)
        for name, usage in zip(commands, usages, strict=True):
            yield [name, str(usage), f"{usage.seconds / usages[0].seconds:.2f}"]

    def variants(self) -> Table:
        yield ["10 million rows", "Ours", "Times the plain case"]
        changes: dict[str, dict[str, Any]] = {
            "CSV": {"is_csv": True},
            "weights": {"is_weighted": True},
            "100,000 clusters": {"clusters": 100_000},
        }
        yield from self._against(LARGE, changes)

    def entities(self) -> Table:
        yield ["10 million rows", "Ours", "Times the plain case"]
        changes: dict[str, dict[str, Any]] = {
            "a million entities, numbered": {"entities": 1_000_000, "has_numbered_entities": True},
            "the same, named by text": {"entities": 1_000_000},
            "named by text, with `score: mean`": {"entities": 1_000_000, "entity_score": "mean"},
        }
        yield from self._against(LARGE, changes)

    def scaling(self) -> Table:
        yield ["1 million rows", "Ours", "Times the plain case"]
        keys = ("rows", "models", "thresholds", "slices")
        yield from self._against(MEDIUM, {f"10 × the {key}": {key: 10 * getattr(MEDIUM, key)} for key in keys})

    def wide(self) -> Table:
        yield ["10,000 rows", "Ours", "Times the plain case"]
        for models in (2, 3):
            changes = {"1,001 thresholds": {"thresholds": 1001}, "299 slices": {"slices": 299}}
            for name, *figures in self._against(replace(SMALL, models=models), changes, 3 * self.repeats):
                yield [f"{models} models, {name}", *figures]

    def jobs(self) -> Table:
        yield ["Job", "Ours", "Ten times", "Ours, at that size", "Ratio"]
        sweep, rows = Case(50_000, models=20), 500_000
        jobs = {
            "a sweep of 20 models on 50,000 rows": (sweep, "models"),
            "the same as a long table": (replace(sweep, is_long=True), "models"),
            "a review band on 500,000 rows": (Case(rows, job="band"), "rows"),
            "20 crossed slices on 500,000 rows": (Case(rows, job="crossed"), "rows"),
            "the same": (Case(rows, job="crossed"), "slices"),
            "pending labels on 500,000 rows": (Case(rows, job="pending"), "rows"),
            "4 labels on 500,000 rows": (Case(rows, job="multilabel"), "rows"),
        }
        for name, (case, key) in jobs.items():
            one, ten = self.medians(self.ours(case), self.ours(replace(case, **{key: 10 * getattr(case, key)})))
            yield [name, str(one), f"the {key}", str(ten), f"{ten.seconds / one.seconds:.1f}"]

    def answers(self) -> Table:
        yield ["20,000 cases", "Ours", "Times the plain case"]
        grid = AnswerCase(20_000)
        cases: dict[str, Case | AnswerCase] = {
            "plain": Case(grid.rows),
            "12 prompts × 3 runs, as bare classes": replace(grid, is_text=False),
            "the same as free text, with a price and a latency": grid,
        }
        yield from self._ratios({name: self.ours(case) for name, case in cases.items()}, 3 * self.repeats)

    def memory(self) -> Table:
        yield ["Partitioned Parquet", "Ours"]
        yield ["100 million rows", str(*self.medians(self.ours(Case(100_000_000)), repeats=1))]

    def history(self) -> Table:
        yield ["10,000 rows", "Ours", "Times the plain case"]
        commands = {"no history": self.ours(SMALL)}
        for runs in (30, 1000):
            path = self.folder / f"history-{runs}.sqlite"
            commands[f"{runs:,} runs recorded"] = self.ours(SMALL, history=path.name)
            apart(fill_history, SMALL.config(self.folder, history=path.name), path, runs)
        yield from self._ratios(commands, 3 * self.repeats)

    def index(self) -> Table:
        yield ["The index of 50 reviews of 100 runs", "Ours", "Times a plain run"]
        plain, history, site = self.ours(SMALL), self.folder / "team.sqlite", self.folder / "site"
        apart(fill_team, SMALL.config(self.folder, history=history.name), history, site, 50, 100)
        update: list[str | Path] = [plain[0], "index", history, "--out", site]
        timed(update)
        # Each update first loses the reports that it is to draw.
        commands = {
            name: ["sh", "-c", f'rm "$0"/reviews/*/latest-{numbers}.html && exec "$@"', site, *update]
            for name, numbers in {"one review has a new run": "0", "all 50 have one": "*"}.items()
        }
        yield from self._ratios({"a plain run of 10,000 rows": plain} | commands)

    def spark(self) -> Table:
        yield ["Rows", "Partitions", "Seconds", "Shuffled in all", "Largest shuffle of a task", "Largest answer"]
        for case in (Case(4_000_000), Case(16_000_000)):
            yield apart(spark_row, case, self.ours(case)[-1])


def main() -> None:
    parts = [
        "goals", "peers", "variants", "entities", "scaling", "wide", "jobs", "answers", "memory", "history", "index",
        "spark",
    ]  # fmt: skip
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; left out, all")
    parser.add_argument("--peers", type=Path, default=shutil.which("python"), help="a Python that has peers.txt")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--data", type=Path, help="a folder in which to keep the generated data, about 5 GB")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    with nullcontext(options.data) if options.data else tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder).absolute(), options.peers.absolute(), options.repeats)
        for part in options.parts or parts:
            header = next(rows := getattr(bench, part)())
            print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
            for row in rows:
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
