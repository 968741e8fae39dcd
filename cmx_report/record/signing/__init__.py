"""This package adds and validates PAdES signatures. It needs pyHanko, so it is imported only once that is known."""

import logging
import warnings

from cryptography.utils import CryptographyDeprecationWarning

# pyHanko logs a traceback for each signature that fails, and the callers say what matters.
for _library in ("pyhanko", "pyhanko_certvalidator"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
warnings.filterwarnings("ignore", category=CryptographyDeprecationWarning, module="pyhanko")
