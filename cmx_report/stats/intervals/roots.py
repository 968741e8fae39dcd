"""Bracketed root finding by Chandrupatla's method (1997). Loading `scipy.optimize` takes a tenth of a small run."""

from collections.abc import Callable, Generator, Sequence

Point = tuple[float, float]


def _search(first: Point, second: Point, tolerance: float) -> Generator[float, float, float]:
    """Yields each place at which it needs the function, is sent the value there, and returns the root."""
    (a, at_a), (b, at_b) = first, second
    # The first step follows the secant, where Chandrupatla bisects, since most of our functions are nearly straight.
    share = at_a / (at_a - at_b) if at_a != at_b else 0.5
    while at_a and at_b and abs(b - a) > tolerance:
        margin = tolerance / abs(b - a) / 2
        x = a + min(1 - margin, max(margin, share)) * (b - a)
        if x in (a, b):
            break
        at_x = yield x
        (c, at_c), (b, at_b) = ((a, at_a), (b, at_b)) if (at_x < 0) == (at_a < 0) else ((b, at_b), (a, at_a))
        a, at_a, share = x, at_x, 0.5
        along, up = (a - b) / (c - b), (at_a - at_b) / (at_c - at_b)
        # Inverse quadratic interpolation is used only where its parabola is monotone over the bracket.
        if up * up < along and (1 - up) * (1 - up) < 1 - along:
            share = at_a / (at_b - at_a) * at_c / (at_b - at_c)
            share += (c - a) / (b - a) * at_a / (at_c - at_a) * at_b / (at_c - at_b)
    return a if abs(at_a) <= abs(at_b) else b


def roots(
    functions: Callable[[list[float], list[int]], Sequence[float]],
    brackets: Sequence[tuple[Point, Point]],
    tolerance: float,
) -> list[float]:
    """A root of each of several functions, between two points of it whose values differ in sign.

    `functions` takes some places and the index of the function for each, so that it can evaluate them together.
    """
    searches, found = [_search(*bracket, tolerance) for bracket in brackets], [0.0] * len(brackets)
    values: dict[int, float | None] = dict.fromkeys(range(len(searches)))
    while True:
        wanted = {}
        for index, value in values.items():
            try:
                wanted[index] = next(searches[index]) if value is None else searches[index].send(value)
            except StopIteration as stop:
                found[index] = stop.value
        if not wanted:
            return found
        values = dict(zip(wanted, functions(list(wanted.values()), list(wanted)), strict=True))


def root(function: Callable[[float], float], start: float, end: float, tolerance: float) -> float:
    """A root of one function, between two places at which it differs in sign."""
    bracket = (start, function(start)), (end, function(end))
    return roots(lambda places, _: [function(places[0])], [bracket], tolerance)[0]
