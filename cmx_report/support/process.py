"""This module tunes the command line's own process. The Python interface leaves its caller's process alone."""

import atexit
import ctypes
import gc
import io
import os
import platform
from contextlib import AbstractContextManager, redirect_stdout

# By the numbers in glibc's malloc.h: M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX.
_MALLOC_OPTIONS = {-1: 96 << 20, -3: 32 << 20, -8: 1}


def tune_process() -> None:
    """Call it before NumPy is loaded, and before any thread is started."""
    # A page's layout is a million small objects that all stay alive, and scanning them took a quarter of its time.
    gc.set_threshold(1_000_000, 20, 20)
    # Freezing spares Python a last scan of them at exit.
    atexit.register(gc.freeze)
    # The work is split by model. BLAS's own threads would compete, and make sums depend on the number of cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Left alone, glibc hands each freed array back to the system, and keeps a heap for each thread. Reusing them from
    # one heap saves a fifth of a large run's time and memory.
    if platform.libc_ver()[0] == "glibc":
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)


def without_stdout() -> AbstractContextManager[object]:
    """Drops what libraries print, such as WeasyPrint's advice on Pango, since stdout is kept for the verdict."""
    return redirect_stdout(io.StringIO())
