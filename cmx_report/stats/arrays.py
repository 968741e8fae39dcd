"""The array type, and the few array idioms that several modules share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Temporaries of this many values stay in the processor's cache.
_BLOCK = 1 << 16
_FEW_CODES = 16


def blocks(length: int, size: int = _BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def running_total(values: Array) -> Array:
    """Sums of the first 0, 1, ... values along the last axis."""
    total = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=total[..., 1:])
    return total


def remaining_total(values: Array) -> Array:
    """The complement of `running_total`, summed apart so that nothing left is exactly 0."""
    return running_total(values[..., ::-1])[..., ::-1]


def starts_run(ascending: Array) -> Array:
    """Whether each value is the first of its equals."""
    starts = np.ones(len(ascending), bool)
    np.not_equal(ascending[1:], ascending[:-1], out=starts[1:])
    return starts


def distinct(ascending: Array) -> Array:
    return np.asarray(ascending[starts_run(ascending)])


def merged(*ascending: Array) -> Array:
    """The values of several ascending arrays, in order. A stable sort finds those runs and merges them."""
    return np.sort(np.concatenate(ascending), kind="stable")


def count_codes(codes: Array, size: int) -> Array:
    """How often each code below `size` occurs. `np.bincount` first widens every code, which is slow for bytes."""
    if size <= _FEW_CODES and codes.itemsize == 1:
        return np.array([np.count_nonzero(codes == code) for code in range(size)], np.intp)
    return np.bincount(codes, minlength=size)


def thinned(length: int, most: int) -> Array:
    return np.unique(np.linspace(0, length - 1, min(length, most)).round().astype(np.intp))
