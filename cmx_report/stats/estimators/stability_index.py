"""The population stability index (PSI), Σ (q − p) log(q / p), of two samples' shares p and q of the same bands."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from cmx_report.stats.arrays import Array
from cmx_report.stats.intervals.statistic import Bounds

# A score that this share of the reference has gets a band of its own, unless that is only a few cases.
TIED_SHARE, FEWEST_TIED = 0.1, 5
# Past this statistic, the noncentral chi-squared law is as good as normal.
_NEARLY_NORMAL = 1e4


@dataclass(frozen=True)
class StabilityIndex:
    """With no shift, PSI / (1/n + 1/m) is chi-squared on bands − 1 degrees of freedom (Yurdakul and Naranjo, 2020).

    With a shift it is noncentral chi-squared, and the bounds come from inverting that law for the noncentrality.
    """

    # Each sample's shares as [band], and its effective sample size.
    reference: Array
    reference_cases: float
    current: Array
    current_cases: float
    method: str = "noncentral chi-squared"
    reason: None = None

    @property
    def _shares(self) -> tuple[Array, Array]:
        """The two samples' shares, with half a case in each empty band, where the index would be infinite."""
        reference, current = (
            np.where(shares > 0, shares, 0.5 / cases)
            for shares, cases in ((self.reference, self.reference_cases), (self.current, self.current_cases))
        )
        return reference, current

    @property
    def value(self) -> float:
        reference, current = self._shares
        return float((current - reference) @ np.log(current / reference))

    def _size(self, growth: float) -> float:
        """Returns 1 / (1/n + 1/m), reduced if the delta method gives a large shift more variance than that implies."""
        (reference, current), variance = self._shares, 0.0
        sizes = self.reference_cases, self.current_cases * growth
        for own, other, cases in zip((reference, current), (current, reference), sizes, strict=True):
            slopes, shares = np.log(own / other) - other / own, own / own.sum()
            variance += float(shares @ (slopes - shares @ slopes) ** 2) / cases
        joint = 1 / (1 / sizes[0] + 1 / sizes[1])
        return min(joint, 4 * self.value / variance) if self.value > 1e-12 and variance > 0 else joint

    def bounds(self, alpha: float, growth: float = 1) -> Bounds:
        size, freedom = self._size(growth), len(self.reference) - 1
        statistic, z = size * self.value, -float(special.ndtri(alpha))

        def shift(probability: float, observed: float) -> float:
            """Returns the noncentrality at which the CDF at `observed` equals `probability`, or 0 if there is none."""
            if special.chdtr(freedom, observed) <= probability:
                return 0.0
            return float(special.chndtrinc(observed, freedom, probability))

        if statistic > _NEARLY_NORMAL or alpha < 1e-9:
            root = math.sqrt(max(0.0, statistic - freedom))
            low, high = max(0.0, root - z) ** 2, (math.sqrt(statistic) + z) ** 2
        else:
            # A statistic below its mean under no shift is luck, and must not give a narrower bound.
            low, high = shift(1 - alpha, statistic), shift(alpha, max(statistic, freedom))
        return min(self.value, low / size), max(self.value, high / size)
