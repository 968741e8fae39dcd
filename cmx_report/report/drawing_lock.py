"""The lock under which charts and PDFs are drawn. Neither matplotlib nor WeasyPrint is safe for threads."""

import os
import threading

# One lock serves both, since a PDF draws charts, and a fork that waited for two locks could deadlock with it.
DRAWING = threading.RLock()
if hasattr(os, "register_at_fork"):
    # Otherwise the child could find the lock taken by a thread that it does not have.
    os.register_at_fork(before=DRAWING.acquire, after_in_parent=DRAWING.release, after_in_child=DRAWING.release)
