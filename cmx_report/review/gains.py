"""The gains table: a model's cases by tenth of its score."""

import numpy as np

from cmx_report.result import GainsBand
from cmx_report.review.evaluator import Evaluator
from cmx_report.stats.summaries.sorted_scores import ScoreKey

_BANDS = 10


def gains_table(evaluator: Evaluator, model: str) -> list[GainsBand] | None:
    """None if there is no positive to gain."""
    scores, sign = evaluator.sample.sorted_scores(ScoreKey(model)), evaluator.sample.scale(model).sign
    if not scores.positives.total:
        return None
    # The margin keeps a share such as 0.7 of 1,000 cases from rounding to 699.
    edges = np.unique(
        np.r_[scores.typed([scores.extremes[0]]), scores.quantiles(np.arange(1, _BANDS) / _BANDS + 1e-12)]
    )
    counts = evaluator.sweep(model, edges).counts
    caught, flagged = counts.tp[::-1], (counts.tp + counts.fp)[::-1]
    bands = zip(edges[::-1], np.diff(flagged, prepend=0), np.diff(caught, prepend=0), flagged, caught, strict=True)
    return [
        GainsBand(
            # By way of text, so that a float32 is the decimal that it prints as.
            score_from=sign * float(str(edge)) + 0.0,
            cases=_tidied(cases),
            positives=_tidied(positives),
            event_rate=positives / cases,
            lift=positives / cases / (caught[-1] / flagged[-1]),
            cumulative_share=so_far / flagged[-1],
            cumulative_gain=caught_so_far / caught[-1],
        )
        for edge, cases, positives, so_far, caught_so_far in bands
        if cases > 0
    ]


def _tidied(total: float) -> int | float:
    return int(total) if total == int(total) else float(total)
