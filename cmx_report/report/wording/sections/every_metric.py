"""The appendix of every metric."""

from cmx_report.report.wording.sections import SectionWording
from cmx_report.report.wording.terms import sentences
from cmx_report.support import text

# How the method of a mean of repeats ends. One sentence says that for all the metrics.
_OVER_REPEATS = ", over repeats"


class EveryMetricWording(SectionWording):
    """What the table holds, why a figure is undefined, and by which method each interval was made."""

    @property
    def lead(self) -> str:
        return f"This appendix gives every metric on {self.measured_on}, each with its {self.confidence} interval."

    def _by(self, attribute: str) -> dict[str, list[str]]:
        """The metrics that share each reason, or each method."""
        view, found = self.view, dict[str, dict[str, None]]()
        for key in view.metric_keys:
            for estimate in (view.estimate(view.measured(name), key) for name in view.models):
                if estimate and (said := getattr(estimate, attribute)):
                    said = f"undefined where {said}" if estimate.value is None else said.removesuffix(_OVER_REPEATS)
                    found.setdefault(said, {})[self.metric(key).phrase] = None
        return {said: list(phrases) for said, phrases in found.items()}

    @property
    def caveats(self) -> str:
        return " ".join(
            f"{text.capital(text.listed(phrases, 6))}: {reason}." for reason, phrases in self._by("reason").items()
        )

    @property
    def methods(self) -> str:
        has_repeats = any(model.repeats for model in self.view.result.models if model.name in self.view.models)
        return sentences(
            *(f"{text.capital(method)}: {text.listed(phrases, 30)}." for method, phrases in self._by("method").items()),
            has_repeats and "The interval of a model with repeats is widened by how much they differ.",
            "A change in a rate has McNemar’s exact test where cases are independent and unweighted. Any other p-value "
            "is the level at which the change’s interval just reaches 0.",
        )
