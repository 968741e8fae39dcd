"""Finds the parameters that vary within each sweep, and says which of them move the objective."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cmx_report.result import Model, Parameter, ParameterEffect
from cmx_report.stats.intervals.best import Losses
from cmx_report.stats.intervals.p_values import holm
from cmx_report.stats.main_effects import MainEffects, Value

_FEWEST_MODELS = 3


def parameters(models: Sequence[Model], losses: Losses, alpha: float) -> list[Parameter]:
    """Those that explain most come first. `models` are the ranked ones, in the order of `losses`."""
    by_sweep: dict[str | None, list[int]] = {}
    for place, model in sorted(enumerate(models), key=lambda item: item[1].name):
        by_sweep.setdefault(model.sweep, []).append(place)
    sweeps = {
        sweep: places
        for sweep, places in by_sweep.items()
        if len(places) >= _FEWEST_MODELS and any(models[place].about != models[places[0]].about for place in places)
    }
    found: list[Parameter] = []
    for sweep, places in sweeps.items():
        own = Losses(losses.values[places], *(matrix[np.ix_(places, places)] for matrix in losses[1:]))
        found += _of_sweep(sweep, [models[place].about for place in places], own, alpha, len(sweeps))
    return sorted(found, key=lambda one: -round(one.share or 0, 9))


def _of_sweep(
    sweep: str | None, abouts: Sequence[Mapping[str, str]], losses: Losses, alpha: float, sweeps: int
) -> Iterator[Parameter]:
    """Holm's method corrects for the number of parameters, and Bonferroni's for the number of `sweeps`."""
    names = dict.fromkeys(name for about in abouts for name in about)
    columns = {name: [_value(about.get(name)) for about in abouts] for name in names}
    varying = [name for name in names if len(set(columns[name]) - {None}) > 1]
    fitted = {name: values for name, values in columns.items() if not _names_models(values)}
    model, testable = MainEffects(fitted, losses), [name for name in varying if name in fitted]
    tests: list[tuple[str, ...]] = []
    entangled: tuple[str, ...] = ()
    if testable and model.has_enough_models:
        tests = [(name,) for name in testable if model.degrees_of_freedom([name])]
        entangled = _entangled(model, testable)
        tests += [entangled] if entangled and model.degrees_of_freedom(entangled) else []
    effects = {tested: model.effect(tested) for tested in tests}
    adjusted = dict(zip(tests, holm([min(1.0, sweeps * one.p_value) for one in effects.values()]), strict=True))
    shown = [tested for tested in tests if adjusted[tested] <= alpha]

    def effect(name: str) -> ParameterEffect:
        if name not in fitted:
            return "names_models"
        if not model.has_enough_models:
            return "too_few_models"
        if (name,) in shown:
            return "matters"
        # One of them that matters alone would account for the joint effect.
        if name in entangled and entangled in shown and not any((other,) in shown for other in entangled):
            return "matters_jointly"
        return "not_shown" if (name,) in effects else "confounded"

    for name in varying:
        written = {about[name]: _value(about[name]) for about in abouts if name in about}
        numbers = {text: value for text, value in written.items() if isinstance(value, float)}
        yield Parameter(
            sweep=sweep,
            name=name,
            values=sorted(written, key=lambda text: (numbers.get(text, math.inf), text)),
            is_numeric=len(numbers) == len(written),
            effect=effect(name),
            share=effects[name,].share if (name,) in effects else None,
            p_adjusted=adjusted.get((name,)),
        )


def _entangled(model: MainEffects, names: Sequence[str]) -> tuple[str, ...]:
    """The parameters that the others determine, with those that take part in determining them."""
    own = {name: model.degrees_of_freedom([name]) for name in names}
    if not (confounded := [name for name in names if not own[name]]):
        return ()
    together = model.degrees_of_freedom(confounded)
    return tuple(
        name
        for name in names
        if name in confounded or model.degrees_of_freedom([*confounded, name]) > together + own[name]
    )


def _value(text: str | None) -> Value:
    """Reads a finite number as one, and leaves anything else as it is."""
    try:
        return number if math.isfinite(number := float(text or "")) else text
    except ValueError:
        return text


def _names_models(values: Sequence[Value]) -> bool:
    """Tells whether these are words that no two models share, such as a run's name. They would explain anything."""
    present = [value for value in values if value is not None]
    return 1 < len(present) == len(set(present)) < 2 * sum(isinstance(value, str) for value in present)
