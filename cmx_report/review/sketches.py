"""What a history keeps of a dataset's rows, in order to recognise them in a later run."""

from dataclasses import dataclass

from cmx_report.stats.summaries.row_sketch import RowSketch, copied_share


@dataclass(frozen=True)
class DatasetSketch:
    """Some hashes of a dataset's labels and one model's outputs."""

    dataset: str
    model: str
    # Set if these are the rows that tuned the model's threshold. Otherwise they are the whole of a judged dataset.
    has_tuned: bool
    rows: RowSketch
    # Where there are ids, a hash of them with the labels and outputs of the whole dataset.
    identity: str | None

    def share_in(self, other: "DatasetSketch") -> float:
        """The share of these cases that ids or continuous scores show to be among the other's."""
        return 1.0 if self.identity and self.identity == other.identity else copied_share(self.rows, other.rows)
