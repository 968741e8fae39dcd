"""What a run's verdict let pass, in the trend and in the list of runs."""

from cmx_report.result import TrendPoint
from cmx_report.support import text


def verdict_remarks(point: TrendPoint) -> list[str]:
    """Names what a run's verdict let pass."""
    counts = {
        ("exception", "exceptions"): point.exceptions,
        ("advisory not met", "advisories not met"): point.advisories,
        ("accepted doubt", "accepted doubts"): len(point.accepted or ()),
    }
    return [text.counted(count, *nouns) for nouns, count in counts.items() if count]
