"""Fixed-sequence testing of many thresholds, which keeps the familywise error rate at alpha.

This is Learn-then-Test (Angelopoulos and others, 2025), with sequences from a few starts.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize, special

from cmx_report.stats.arrays import Array, thinned
from cmx_report.stats.intervals.proportions import cases_to_show

# Maps positions in the sequence as [threshold], and a level, to a mask of those whose bound meets the limit.
Holds = Callable[[Array, float], Array]

_PROBES = 24
# The starts, as multiples of the fewest cases that could pass. Those after the second serve only in large samples.
_STARTS = (1, 2, 16, 128, 1024)
# Each threshold counts this many times the cases of the one before it.
_STEP_GROWTH = 1.02
# Near the end, the number of cases left beyond each threshold shrinks by this factor.
_LAST_STEPS_GROWTH = 1.05


def monotone_sequence(holds: Holds, length: int, alpha: float) -> int:
    """Returns how many thresholds pass before the first failure. All later ones must fail too, so it can bisect."""
    passed, failed = 0, length
    while passed < failed:
        probes = passed + thinned(failed - passed, _PROBES)
        good = int(np.argmin(np.r_[holds(probes, alpha), False]))
        passed = int(probes[good - 1]) + 1 if good else passed
        failed = int(probes[good]) if good < len(probes) else failed
    return passed


def start_sizes(floor: float, alpha: float, cases: int, unit: float = 1, cluster_size: float = 1) -> list[float]:
    """Returns the numbers of top-ranked cases at which sequences start, for a floor on a proportion such as precision.

    The first is the fewest that could pass. Later ones serve where a few errors at the very top stop it. `unit` is the
    design effect of unequal weights.
    """
    fewest = unit * (cases_to_show(floor, alpha / 2) or 1)
    multiples: list[float] = [multiple for multiple in _STARTS if multiple <= 2 or multiple * fewest <= cases / 20]
    # If whole clusters rise to the top together, it takes as many clusters as it would take cases.
    if cluster_size >= 1.5 and 2 * cluster_size * fewest <= cases / 2:
        multiples = sorted({*multiples, 2 * cluster_size})
    fewest = unit * (cases_to_show(floor, alpha / len(multiples)) or 1)
    return [min(cases, round(fewest * multiple)) for multiple in multiples]


def step_sizes(first: float, cases: int) -> Array:
    """Returns the numbers of cases at which to test, on a geometric grid from `first` up to all the cases."""
    steps = 2 + int(math.log(max(1, cases / first), _STEP_GROWTH))
    # An NPV floor with rare positives is met with nearly all cases unflagged, where a step of 2% would skip them all.
    beyond = _LAST_STEPS_GROWTH ** np.arange(math.log(max(1, min(cases / 4, cases - first)), _LAST_STEPS_GROWTH))
    return np.unique(np.r_[np.geomspace(min(first, cases), cases, steps), cases - beyond].round())


def fixed_sequences(holds: Holds, length: int, starts: Sequence[int], alpha: float) -> tuple[Array, Array]:
    """Returns which thresholds pass, and the level of each one's test, both as [threshold].

    The starts share `alpha` equally. A sequence stops at its first failure. One that reaches the next start hands its
    share on, as in Wiens's (2003) fallback procedure.
    """
    passes, levels, carried = np.zeros(length, bool), np.full(length, alpha / len(starts)), 0.0
    for start, end in zip(starts, [*starts[1:], length], strict=True):
        level = levels[start:end] = carried + alpha / len(starts)
        for first in range(start, end, _PROBES):
            found = np.logical_and.accumulate(holds(np.arange(first, min(end, first + _PROBES)), level))
            passes[first : first + len(found)] = found
            if not found[-1]:
                break
        carried = level if passes[start:end].all() else 0.0
    return passes, levels


def level_after_search(alpha: float) -> float:
    """Returns the one-sided level at which to test a proportion at a threshold that was chosen from all of them.

    It is Miller and Siegmund's (1982) correction for a maximally selected statistic, over the middle 90% of the cases.
    """

    def two_sided_level(z: float) -> float:
        return math.exp(-z * z / 2) / math.sqrt(2 * math.pi) * ((z - 1 / z) * math.log(19**2) + 4 / z)

    # The level is over 1 at z = 1.3, and falls from there on.
    return float(special.ndtr(-optimize.brentq(lambda z: two_sided_level(z) - 2 * alpha, 1.3, 40)))
