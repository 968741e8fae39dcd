"""The array type, and array idioms that several modules share. Arrays are 1-D unless a docstring says otherwise."""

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
    """Returns the cumulative sum along the last axis with a leading 0, so [..., n] becomes [..., n + 1]."""
    total = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=total[..., 1:])
    return total


def remaining_total(values: Array) -> Array:
    """Returns the reverse cumulative sum, [..., n + 1]. Unlike total minus `running_total`, it ends in exactly 0."""
    return running_total(values[..., ::-1])[..., ::-1]


def starts_run(ascending: Array) -> Array:
    """Returns a mask of the first value in each run of equal values."""
    starts = np.ones(len(ascending), bool)
    np.not_equal(ascending[1:], ascending[:-1], out=starts[1:])
    return starts


def distinct(ascending: Array) -> Array:
    """Returns the unique values of a sorted array. `np.unique` would sort it again, which is many times slower."""
    return np.asarray(ascending[starts_run(ascending)])


def merged(*ascending: Array) -> Array:
    """Merges sorted arrays into one. NumPy's stable sort finds the sorted runs, so it need not sort afresh."""
    return np.sort(np.concatenate(ascending), kind="stable")


def count_codes(codes: Array, size: int) -> Array:
    """Counts each code below `size`. For a few one-byte codes, comparing is up to 10 times as fast as `np.bincount`."""
    if size <= _FEW_CODES and codes.itemsize == 1:
        return np.array([np.count_nonzero(codes == code) for code in range(size)], np.intp)
    return np.bincount(codes, minlength=size)


def thinned(length: int, most: int) -> Array:
    """Returns at most `most` evenly spaced indexes into an array of this length, from its first to its last."""
    return np.unique(np.linspace(0, length - 1, min(length, most)).round().astype(np.intp))
