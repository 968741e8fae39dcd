"""Refuses frozen thresholds whose groups the data holds in another form, since none of them would apply."""

from cmx_report.config.labels import loose, value_key
from cmx_report.config.spellings import typed_spellings
from cmx_report.review.context import ReviewContext
from cmx_report.support.errors import Error, quoted


def refuse_respelt_groups(context: ReviewContext) -> None:
    """Raises `Error` if a frozen group such as 01 is in no dataset, while 1 is and has no threshold."""
    for name, model in context.config.models.items():
        if not (model.threshold_by and (frozen := model.threshold_by.thresholds)):
            continue
        seen = context.models[name].group_values or {}
        in_data, in_rule = set(map(value_key, seen)), set(map(value_key, frozen))
        absent = typed_spellings({group: group for group in frozen if value_key(group) not in in_data})
        for spelling in (spelling for spelling in seen if value_key(spelling) not in in_rule):
            if meant := absent.get(spelling) or absent.get(loose(spelling)):
                raise Error(
                    f"models.{name}.threshold_by: no row is of the group {quoted(min(meant))}, and some are of "
                    f"{quoted(spelling)}. Write the group as the data does, or give that one a threshold too."
                )
