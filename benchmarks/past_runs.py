"""Long histories, for timing a run that has one, and the index."""

from itertools import product
from pathlib import Path


def fill_history(config: Path, path: Path, runs: int) -> None:
    """Records one review many times over, each under a run id of its own."""
    from cmx_report.api import recording, review
    from cmx_report.config import load

    path.unlink(missing_ok=True)
    loaded = load(config)
    result = review(loaded, {})
    for index in range(runs):
        provenance = result.provenance.model_copy(update={"run_id": f"earlier-{index}"})
        with recording(loaded, result.model_copy(update={"provenance": provenance})) as commit:
            commit()


def fill_team(config: Path, history: Path, site: Path, reviews: int, runs: int) -> None:
    """Records so many reviews of so many periods, and leaves a site that lacks only the reports `latest-*.html`.

    One run with a full trend stands for them all. An earlier run's report is empty, since an update never opens it.
    """
    from cmx_report.api import recording, review
    from cmx_report.config import load
    from cmx_report.record.history.trend import TREND_RUNS
    from cmx_report.record.index.gather import gather
    from cmx_report.report.index import run_notes
    from cmx_report.report.writers.index import report_name

    fill_history(config, history, TREND_RUNS)
    loaded = load(config)
    result = review(loaded, {})
    history.unlink()
    for period, number in product(range(1, runs + 1), range(reviews)):
        run_id = "latest" if period == runs else f"earlier-{period}"
        provenance = result.provenance.with_fields(run_id=f"{run_id}-{number}")
        run = result.with_fields(name=f"review-{number}", period=str(period), provenance=provenance)
        with recording(loaded, run) as commit:
            commit()
    notes = run_notes(result).model_dump_json()
    for one in gather([history], ())[0].reviews:
        (site / one.folder).mkdir(parents=True, exist_ok=True)
        for report in (site / one.folder / report_name(earlier) for earlier in one.runs[:-1]):
            report.touch()
            report.with_suffix(".json").write_text(notes)
