"""Defines the hash of a row, from which both engines compute the same `Sample.fingerprint`."""

from collections.abc import Iterable, Sequence

import numpy as np

from cmx_report.data.keys import LABEL, LABELLED_KEY, MARKED, WEIGHT, Key
from cmx_report.stats.arrays import Array

_PRIMES = np.array(
    [0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5], np.uint64
)
_SPARK_SEED = 42


def fingerprint_keys(keys: Iterable[Key], model: str) -> list[Key]:
    """Returns the keys of the columns that `Sample.fingerprint` hashes for a model, in order.

    Labels that may be pending are left out, so that the fingerprint stays the same as more of them arrive.
    """
    keys = list(keys)
    shared = [WEIGHT] if LABELLED_KEY in keys else [LABEL, WEIGHT]
    shared += [key for key in keys if key[0] == MARKED]
    return sorted(key for key in keys if key in shared or key[:2] in (("score", model), ("decision", model)))


def sketch_keys(keys: Iterable[Key], model: str) -> list[Key]:
    """Returns the keys that `Sample.sketch` hashes. The weight is left out, as a reweighted case is the same case."""
    return [key for key in fingerprint_keys(keys, model) if key != WEIGHT]


def xxhash64(columns: Sequence[Array]) -> Array:
    """Hashes each row as Spark's `xxhash64` does for float columns, where each value's hash seeds the next.

    Each column has the shape (rows,), and so does the uint64 result.
    """
    first, second, third, _, fifth = _PRIMES
    hashes = np.full(len(columns[0]), _SPARK_SEED, np.uint64)
    for column in columns:
        # Adding 0 makes -0.0 the same as 0.0.
        with np.errstate(over="ignore"):
            bits = (column.astype(np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64)
        hashes = (hashes + fifth + 4) ^ (bits * first)
        hashes = ((hashes << 23) | (hashes >> 41)) * second + third
        hashes = (hashes ^ (hashes >> 33)) * second
        hashes = (hashes ^ (hashes >> 29)) * third
        hashes ^= hashes >> 32
    return hashes
