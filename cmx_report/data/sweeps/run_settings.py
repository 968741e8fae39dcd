"""Splits an MLflow run's parameters into its repeat and its settings.

scikit-learn's autolog records a seed many times: as `clf__random_state`, and in the text of `clf` and of `steps`.
"""

import re
from collections.abc import Mapping

_SEEDS = ("random_state", "random_seed", "seed")
_ADDRESS = re.compile(r" at 0x[0-9A-Fa-f]+")


def repeat_of(parameters: Mapping[str, str], repeats: str) -> str:
    """Returns the run's repeat, or "" if it has none. A step of a pipeline may hold it, as in `clf__random_state`."""
    if repeats in parameters:
        return parameters[repeats]
    values = [value for name, value in parameters.items() if _own_name(name) == _own_name(repeats)]
    # A search records its estimator only as text.
    values = values or [found[3] for found in _argument(_own_name(repeats)).finditer(parameters.get("estimator", ""))]
    return ", ".join(dict.fromkeys(value for value in values if value != "None"))


def settings_of(parameters: Mapping[str, str], repeats: str) -> dict[str, str]:
    """Returns what the repeats of one model have in common."""
    seeds = sorted({*_SEEDS, _own_name(repeats)})
    seed_argument = _argument(*seeds)
    is_search = "param_grid" in parameters or "param_distributions" in parameters
    classes = _estimator_classes(parameters)
    settings = {}
    for name, value in parameters.items():
        # What a search found best is an outcome, and changes with the seed.
        if _own_name(name) in seeds or (is_search and name.startswith("best_")):
            continue
        for estimator, class_name in classes.items():
            value = value.replace(estimator, class_name)
        value, masked = seed_argument.subn(r"\1\2*", _ADDRESS.sub("", value))
        # Where scikit-learn breaks its lines depends on the lengths of the seed and the address.
        settings[name] = " ".join(value.split()) if masked or "(" in value else value
    return settings


def _argument(*names: str) -> re.Pattern[str]:
    """Matches `name=1` in a call, or `'name': 1` in a dict. Its groups are the name, the separator and the number."""
    return re.compile(rf"(?<=[(\s'])({'|'.join(map(re.escape, names))})(=|': )(\d+)")


def _own_name(name: str) -> str:
    return name.rpartition("__")[2]


def _estimator_classes(parameters: Mapping[str, str]) -> dict[str, str]:
    """Maps the text of each estimator whose arguments are also parameters of their own to its class, longest first."""
    owners = {name.rpartition("__")[0] for name in parameters}
    calls = (re.fullmatch(r"(\w+)\(.*", value) for name, value in parameters.items() if name in owners)
    return {call[0]: call[1] for call in sorted(filter(None, calls), key=lambda call: -len(call[0]))}
