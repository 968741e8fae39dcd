"""Turns a predicted class and its confidence into the positive class's score, once for both engines."""

from collections.abc import Callable

from cmx_report.data.validation import Values, nearest_whole


def positive_score(
    is_positive: Values,
    confidence: Values,
    where: Callable[[Values, Values, Values], Values],
    to_float32: Callable[[Values], Values] | None,
) -> Values:
    """Returns the confidence where the positive class is predicted, and 1 minus it elsewhere.

    As floats, 1 - 0.7 is just above 0.3 and 1 - 0.9 is just below 0.1, which would put them on the wrong side of those
    thresholds. So a confidence that is a short decimal is subtracted as a decimal. Any other loses no digit.

    `is_positive` and `confidence` have one value a row, and `confidence` is float64. If it was saved as float32,
    `to_float32` rounds a value to that precision. `where` is the engine's form of `numpy.where`.
    """
    scale, as_saved = (1e6, to_float32) if to_float32 else (1e15, lambda values: values)
    digits = nearest_whole(confidence * scale)
    complement = where(as_saved(digits / scale) == confidence, (scale - digits) / scale, 1 - confidence)
    return as_saved(where(is_positive, confidence, complement))
