"""Guesses what the author of a config meant by a key that is not known where it stands."""

from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from typing import Any

from cmx_report import metrics
from cmx_report.config.document import Location
from cmx_report.config.schema import Config
from cmx_report.support.errors import MOST_OFFERED, did_you_mean, nearest, quoted, suggestion
from cmx_report.support.text import listed

# The keys that lead to a mapping, as in ("priorities", "NAME", "costs").
Place = tuple[str, ...]
_ANY_NAME, _ANY_ITEM = "NAME", "[]"
_NAMED_ENTRIES = ("datasets", "models", "priorities")
# How alike two keys must be for one to be offered though it belongs elsewhere, or beside an exact match that does.
_VERY_CLOSE = 0.8
# Other words for each key. A word that stands for several means the first of them that is known in its place.
_OTHER_WORDS = {
    "require": "requirements constraints conditions",
    "gates": "conditions checks criteria requirements require constraints",
    "check": "condition gate metric",
    "label": "target truth ground_truth y y_true actual outcome",
    "positive": "pos_label positive_class",
    "datasets": "data input inputs",
    "path": "file filename url",
    "where": "filter",
    "score": "probability proba prob y_score column",
    "prediction": "predicted pred y_pred",
    "threshold": "cutoff",
    "thresholds": "cutoff cutoffs",
    "weight": "sample_weight",
    "slices": "groups segments subgroups group_by",
    "in_each": "slice slices by per for_each",
    "baseline": "champion incumbent",
    "candidate": "challenger",
    "priorities": "objectives scenarios goals",
    "false_negative": "fn miss",
    "false_positive": "fp false_alarm",
    "true_positive": "tp",
    "unit": "currency",
    "separator": "sep delimiter",
    "sign_off": "signatures approvers",
}


def advice(location: Location, key: str, known: list[str]) -> str:
    """Gives the likeliest cause of an unknown key in the mapping at `location`, or else the nearest known ones."""
    if "\xa0" in key:
        return "It holds a no-break space, which YAML takes for a letter. Type a plain one."
    if key.isdecimal():
        return "Inside braces, a comma starts a new key. Write a number without one, as in 1000 or 0.1."
    if ":" in key and key.partition(":")[0] in known:
        return "Put a space after the colon."
    if "check" in known and key in metrics.ALL:
        comparison = "<=" if metrics.ALL[key].better == "lower" else ">="
        return f"Write the gate as one text, as in '{key} {comparison} LIMIT'."
    if location == ("priorities", "costs") and ("priorities", _ANY_NAME, "costs") in _places().get(key, ()):
        return misplaced_entry(location)
    if key == "name" and len(location) == 2 and location[0] in _NAMED_ENTRIES:
        return f"It is already named {quoted(location[1])}."
    if not location and key in ("out", "output", "out_dir", "output_dir", "formats"):
        return "What to write, and where, are options of the command: --format and --out."
    synonyms = _synonyms(known)
    close = nearest(key, known, synonyms, _VERY_CLOSE)
    if belongs := _belongs(key, location):
        return f"{did_you_mean(close)} If not, it {belongs}." if close else f"It {belongs}."
    if not close:
        for other in nearest(key, _places(), _synonyms(list(_places())), _VERY_CLOSE):
            if other not in known and (belongs := _belongs(other, location)):
                return f"{did_you_mean([other])} That {belongs}."
    said = suggestion(key, known, synonyms, most_listed=MOST_OFFERED)
    return said if said.endswith("?") or len(known) <= MOST_OFFERED else f"{said} `cmx-report schema` has them all."


def misplaced_entry(location: Location) -> str:
    """Advice on a faulty dataset, model or priority whose name is a key, since that is seldom meant as a name."""
    if len(location) != 2 or location[0] not in _NAMED_ENTRIES:
        return ""
    group, name = map(str, location)
    places = _places().get(name, ())
    if (group, _ANY_NAME) in places:
        return f"Each entry of `{group}` starts with a name that you choose, as in {{NAME: {{{name}: ...}}}}."
    return f"If you meant the key `{name}`, it belongs at the top level, with no indent." if () in places else ""


def _synonyms(known: list[str]) -> dict[str, str]:
    return {word: key for key, words in reversed(_OTHER_WORDS.items()) if key in known for word in words.split()}


def _belongs(key: str, location: Location) -> str | None:
    """Says where a key is known, as in "belongs under `report`". Of several places, it gives the nearest."""

    def distance(place: Place) -> tuple[int, int]:
        fits = (step in (own, _ANY_NAME, _ANY_ITEM) for step, own in zip(place, location, strict=False))
        return -sum(takewhile(bool, fits)), sum(step not in (_ANY_NAME, _ANY_ITEM) for step in place)

    # `explored` is for the explorer's command to fill in.
    if not (places := [place for place in _places().get(key, ()) if place[:1] != ("explored",)]):
        return None
    least = min(map(distance, places))
    shown = [".".join(place).replace(f".{_ANY_ITEM}", _ANY_ITEM) for place in places if distance(place) == least]
    if shown == [""]:
        return "belongs at the top level, with no indent"
    return f"belongs under {listed((f'`{place}`' for place in shown[:MOST_OFFERED]), last='or')}"


@cache
def _places() -> dict[str, list[Place]]:
    """Every place in which each key is known."""
    schema, found = Config.model_json_schema(), dict[str, list[Place]]()

    def keys_in(node: Any, place: Place) -> Iterator[tuple[str, Place]]:
        if not isinstance(node, dict):
            return
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        for key, value in node.get("properties", {}).items():
            yield key, place
            yield from keys_in(value, (*place, key))
        for form in (*node.get("anyOf", ()), *node.get("oneOf", ())):
            yield from keys_in(form, place)
        yield from keys_in(node.get("additionalProperties"), (*place, _ANY_NAME))
        yield from keys_in(node.get("items"), (*place, _ANY_ITEM))

    for key, place in dict.fromkeys(keys_in(schema, ())):
        found.setdefault(key, []).append(place)
    return found
