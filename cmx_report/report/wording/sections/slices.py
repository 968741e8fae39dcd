"""The section on slices."""

from cmx_report import metrics
from cmx_report.report.facts.slices import SMALL_CASES, SliceRow, SliceTable
from cmx_report.report.wording.sections import SectionWording
from cmx_report.report.wording.terms import named, sentences
from cmx_report.result import flat_slice


class SlicesWording(SectionWording):
    """Where the candidate is weak, and how to read the table."""

    def lead(self, tables: list[SliceTable]) -> str:
        name, rows = named(self.result.candidate), [row for table in tables for row in table.every_row]
        opening = f"Here the {self.words.case.many} are split into groups, called slices, to look for weak spots."
        if weak := list(dict.fromkeys(self.words.slice_clause(row.own.slice) for row in rows if row.is_weak)):
            # A sentence each, since a crossed slice has an "and" of its own.
            return sentences(
                f"{opening} Where {weak[0]}, {name} falls short by more than chance explains.",
                len(weak) > 1 and f"It also falls short where {weak[1]}.",
                len(weak) > 2 and "The tables mark more weak slices.",
            )
        small = sum(row.is_small for row in rows)
        slices = "slices listed" if any(table.left_out for table in tables) else "slices"
        return sentences(
            f"{opening} No slice is shown to be weak for {name}.",
            small > 0
            and f"But {small} of the {len(rows)} {slices} {'is' if small == 1 else 'are'} too small to show much.",
        )

    @property
    def key(self) -> str:
        words = self.words
        counted = (
            words.case.many if self.view.task.positive is None else f"{words.positive.many} or {words.negative.many}"
        )
        return sentences(
            "No rule is tuned again for a slice.",
            f"Under a figure is its {self.confidence} interval, which the bar draws on one scale for the whole column.",
            f"The upright line marks {named(self.result.candidate)} on the whole dataset.",
            f"Fewer than {SMALL_CASES} {counted} are too few to show much.",
            self.view.dataset.labelled is not None
            and "A slice’s size by class counts only its labelled rows, and its errors are estimated for all of them. "
            "Each slice is estimated on its own, so they need not add up to the whole.",
            self.costs_are(self.view.primary),
        )

    def too_few(self, row: SliceRow) -> str:
        """What a small slice lacks."""
        if self.view.task.positive is None:
            return f"too few {self.words.case.many}"
        counts = zip((self.words.negative, self.words.positive), row.own.class_cases, strict=True)
        scarce = [noun.many for noun, cases in counts if cases < SMALL_CASES]
        return f"too few {scarce[0] if len(scarce) == 1 else self.words.case.many}"

    def found_note(self, table: SliceTable) -> str:
        return (
            "The config does not ask for this breakdown. A search of the slices’ columns, two at a time, found that "
            f"{'this group explains' if len(table.rows) == 1 else 'these groups explain'} a loss."
        )

    def grid_note(self, table: SliceTable) -> str:
        has_baseline = self.result.baseline != self.result.candidate
        return sentences(
            f"Each cell gives the figure for {named(self.result.candidate)}"
            + f", with that for {named(self.result.baseline)} in brackets" * has_baseline
            + f", and the number of {self.words.case.many} that it rests on.",
            "A cell is shaded if its whole interval is worse than the figure for the whole dataset.",
            any(row.is_small for row in table.every_row) and "A figure that is not bold rests on too few to show much.",
        )

    def rests_on(self, key: str, row: SliceRow) -> str:
        """The cases behind a figure in a grid."""
        of_class = None if self.view.task.positive is None else metrics.lookup(key).actual_class
        return f"of {row.own.cases if of_class is None else row.own.class_cases[of_class]:,}"

    def withheld_note(self, table: SliceTable) -> str | None:
        """Says why the slices do not add up to the dataset, if a pool is missing."""
        dataset = next(one for one in self.result.datasets if one.name == table.dataset)
        if not any(flat_slice(conditions)[0] == table.column for conditions in dataset.withheld_slices or ()):
            return None
        return (
            f"Some {self.words.case.many} are in groups too small to show, even when pooled. They count in the whole."
        )

    def left_out_note(self, table: SliceTable) -> str:
        return f"{table.left_out} smaller slices are left out. metrics.csv has them all."
