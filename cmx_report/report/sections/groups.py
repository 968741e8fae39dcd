"""This module has the section on differences between groups."""

from functools import cached_property
from itertools import groupby

from cmx_report.report.facts.disparities import GroupTable, group_tables, sure_gap
from cmx_report.report.sections.base import Section
from cmx_report.report.wording.sections.groups import CRITERIA, GroupsWording


class GroupsSection(Section[GroupsWording]):
    """This section shows each group's rates as ratios to the reference group's, for the candidate and the baseline."""

    name = "groups"
    title = "Differences between groups"
    wording = GroupsWording

    sure_gap = staticmethod(sure_gap)

    def applies(self, medium: str) -> bool:
        return bool(self.tables)

    @cached_property
    def tables(self) -> list[GroupTable]:
        return group_tables(self.view)

    @property
    def criteria(self) -> list[tuple[str, int]]:
        """Gives each criterion with the number of columns that it spans."""
        return [
            (name, len(list(keys))) for name, keys in groupby(self.view.task.disparity_metrics, CRITERIA.__getitem__)
        ]
