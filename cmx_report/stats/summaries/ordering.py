"""A stable `np.argsort` of floats that is about three times as fast on millions of scores."""

import numpy as np

from cmx_report.stats.arrays import Array, blocks
from cmx_report.stats.summaries.lookup import ordered_bits


def sorted_with_order(values: Array) -> tuple[Array, Array]:
    """Returns the rising values, and the index that each had. Ties keep their order. No value may be NaN.

    NumPy sorts numbers far faster than it finds their order, so each index takes the place of its value's last bits.
    """
    index_mask, keys = (1 << len(values).bit_length()) - 1, np.empty(len(values), np.int64)
    for block in blocks(len(values)):
        keys[block] = ordered_bits(values[block]) & ~index_mask | np.arange(block.start, block.stop)
    keys.sort()
    # Neighbours that agree in the leading bits are now in the order of their indexes, which may not be their own.
    is_unsure = np.zeros(len(values), bool)
    for block in blocks(len(values) - 1):
        following = slice(block.start + 1, block.stop + 1)
        agrees = (keys[block] ^ keys[following]).view(np.uint64) <= index_mask
        is_unsure[block] |= agrees
        is_unsure[following] |= agrees
    order = np.bitwise_and(keys, index_mask, out=keys)
    rising = values.take(order)
    if np.any(rising[1:] < rising[:-1]):
        unsure = np.flatnonzero(is_unsure)
        corrected = unsure[np.argsort(rising[unsure], kind="stable")]
        rising[unsure], order[unsure] = rising[corrected], order[corrected]
    return rising, order
