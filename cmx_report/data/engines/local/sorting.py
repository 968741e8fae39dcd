"""Sorts scores with whichever library is faster on this processor."""

import re
import threading
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from cmx_report.stats.arrays import Array

_WORTH_A_COPY = 1_000
# As /proc/cpuinfo names it. The earlier members of this family have no AVX-512.
_ZEN_4 = re.compile(r"AuthenticAMD\s+cpu family\s*: 25\b")
# Sorts that take turns reuse one copy's memory, which is faster than each getting its own from the system.
_ONE_COPY = threading.Lock()


@cache
def _numpy_sorts_slowly() -> bool:
    """NumPy's sort beats Polars' and needs no copy, except that its AVX-512 one is five times slower on Zen 4."""
    extensions, processors = np.show_config("dicts").get("SIMD Extensions", {}), Path("/proc/cpuinfo")
    has_avx512 = "AVX512" in str(extensions.get("found"))
    return has_avx512 and processors.exists() and bool(_ZEN_4.search(processors.read_text()))


def sort_in_place(scores: Array) -> None:
    if len(scores) < _WORTH_A_COPY or not _numpy_sorts_slowly():
        scores.sort()
        return
    bits = scores.view(f"i{scores.itemsize}")
    # Floats sort as their bits do, which is faster, except that the negative ones come out in reverse.
    with _ONE_COPY:
        bits[:] = pl.Series(bits).sort(multithreaded=False).to_numpy()
    negative = bits[: bits.searchsorted(bits.dtype.type(0))]
    negative[:] = negative[::-1]
