"""This module rewords pydantic's validation errors for the author of a config."""

from pydantic_core import ErrorDetails

from cmx_report import metrics
from cmx_report.config.document import Location
from cmx_report.config.schema import ReportConfig
from cmx_report.support.errors import quoted, suggestion

_EXAMPLES: dict[Location, str] = {
    ("datasets",): ", as in {test: test.csv}",
    ("models",): ", as in {new: {score: p_new}}",
}
# The report's own words for some keys.
_SYNONYMS = {"conditions": "gates", "condition": "check"}


def reworded(detail: ErrorDetails) -> tuple[Location, str]:
    """Gives the place of one validation error in the config, and what is wrong there."""
    kind, given, context = detail["type"], detail["input"], detail.get("ctx", {})
    location = tuple(key for key in detail["loc"] if not str(key).startswith(("[key]", "list[", "function-")))
    if location[-1:] == ("cost",) and "costs" in location:
        location = location[:-1]
    if kind == "unknown_key":
        return (*location, context["key"]), f"unknown key {quoted(context['key'])}. {_advice(location, **context)}"
    if kind == "value_error":
        return location, str(context["error"])
    if kind == "missing":
        return location, "this key is required. Add it."
    if kind in ("too_long", "too_short"):
        limit = f"at most {context['max_length']:,}" if kind == "too_long" else f"at least {context['min_length']}"
        return location, f"the limit is {limit} entries."
    wanted = {
        "model_type": "be a mapping of keys and values",
        "dict_type": "be a mapping of names and values" + _EXAMPLES.get(location, ""),
        "list_type": "be a list, as in [a, b]",
        "string_type": "be a single value (quote it if it holds brackets, or is the word null)",
        "int_parsing": "be a whole number",
        "bool_parsing": "be true or false",
    }.get(kind, detail["msg"].removeprefix("Input should "))
    # A mapping is not quoted, since it may hold a connection.
    shown = quoted(given) if isinstance(given, str | float) else "an empty value" if given is None else "this"
    return location, f"{shown} should {wanted}."


def _advice(location: Location, key: str, known: list[str]) -> str:
    """Gives the likeliest cause of an unknown key, or else the nearest known one."""
    if "\xa0" in key:
        return "It holds a no-break space, which YAML takes for a letter. Type a plain one."
    if key.isdecimal():
        return "Inside braces, a comma starts a new key. Write a number without one, as in 1000 or 0.1."
    if ":" in key and key.partition(":")[0] in known:
        return "Put a space after the colon."
    if "check" in known and key in metrics.ALL:
        return (
            f"Write the check as one text, as in '{key} {'<=' if metrics.ALL[key].better == 'lower' else '>='} LIMIT'."
        )
    if not location and key in ReportConfig.model_fields:
        return "It belongs under `report`."
    return suggestion(key, known, {word: meant for word, meant in _SYNONYMS.items() if meant in known})
