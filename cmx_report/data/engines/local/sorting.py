"""Sorts scores with whichever library is faster on this processor."""

import threading

import numpy as np
import polars as pl

from cmx_report.stats.arrays import Array

# NumPy sorts twice as fast as Polars, and needs no copy. But with AVX-512, it is five times slower on AMD's processors.
_HAS_AVX_512 = "AVX512" in str(np.show_config("dicts").get("SIMD Extensions", {}).get("found"))
_WORTH_A_COPY = 1_000
# Sorts that take turns reuse one copy's memory, which is faster than each getting its own from the system.
_ONE_COPY = threading.Lock()


def sort_in_place(scores: Array) -> None:
    if not _HAS_AVX_512 or len(scores) < _WORTH_A_COPY:
        scores.sort()
        return
    bits = scores.view(f"i{scores.itemsize}")
    # Floats sort as their bits do, which is faster, except that the negative ones come out in reverse.
    with _ONE_COPY:
        bits[:] = pl.Series(bits).sort(multithreaded=False).to_numpy()
    negative = bits[: bits.searchsorted(bits.dtype.type(0))]
    negative[:] = negative[::-1]
