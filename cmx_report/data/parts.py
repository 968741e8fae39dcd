"""What an engine hands to the review."""

from dataclasses import dataclass, field

from cmx_report.data.piece import Origin
from cmx_report.stats.sample import Sample


@dataclass(frozen=True)
class Part:
    """A dataset, or one side of a dataset that `tune_on` splits."""

    name: str
    sample: Sample
    origins: list[Origin]
    rows_read: int
    # Rows by the key that left them out.
    left_out: dict[str, int]
    is_weighted: bool
    clusters: int | None
    # What it has in common with the tuning data.
    shared_rows: int = 0
    shared_clusters: int = 0
    unmatched: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Data:
    classes: list[str]
    parts: dict[str, Part]
    tuning: str
    # Models whose predictions are flags such as 1 and 0, where the labels are names.
    read_as_flags: list[str]


def tuning_name(dataset: str) -> str:
    return f"{dataset} (tuning)"
