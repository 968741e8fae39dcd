"""Detects a file's format from its signature (magic bytes), whatever its name says."""

import codecs
import re
import zipfile
from typing import IO

from cmx_report.support.errors import Error

GZIP = b"\x1f\x8b"
_HEAD_BYTES = 4096
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1e]")
_READABLE = {
    rb"PAR1": "parquet",
    rb"ARROW1|\xff\xff\xff\xff": "arrow",
    rb"\x93NUMPY": "npy",
    rb"\xd0\xcf\x11\xe0": "xlsx",
}
_EXPORT = "Save the predictions as CSV or Parquet."
_UNPACK = "Unpack it first. Only gzip is read as it is."
_PICKLE = ("a Python pickle", f"Pickles are never opened, since they can run code. {_EXPORT}")
# What a file that cannot be read looks like, and what to do about it.
_FOREIGN = {
    rb"\x80[\x02-\x05]": _PICKLE,
    rb"MATLAB \d": ("a MATLAB file", _EXPORT),
    rb"\x89HDF": ("an HDF5 file", _EXPORT),
    rb"ORC": ("an ORC file", _EXPORT),
    rb"Obj\x01": ("an Avro file", _EXPORT),
    rb"SQLite format 3": ("an SQLite database", "Read it with `sql` and `connection`, as in sqlite:///scores.db."),
    rb".{8}DUCK": ("a DuckDB database", _EXPORT),
    rb"X\n\x00\x00\x00|RD[XA][23]\n": ("an R data file (.rds or .RData)", _EXPORT),
    rb"\x00{12}\xc2\xea\x81\x60": ("a SAS file", _EXPORT),
    rb"\$FL[23]": ("an SPSS file", _EXPORT),
    rb"<stata_dta>": ("a Stata file", _EXPORT),
    rb"FEA1": ("a file in version 1 of Feather", _EXPORT),
    rb"%PDF": ("a PDF", _EXPORT),
    rb"BZh[1-9]": ("a bzip2 file", _UNPACK),
    rb"\xfd7zXZ": ("an xz file", _UNPACK),
    rb"\x28\xb5\x2f\xfd": ("a Zstandard file", _UNPACK),
    rb"\x04\x22\x4d\x18": ("an LZ4 file", _UNPACK),
    rb"7z\xbc\xaf": ("a 7-Zip archive", _UNPACK),
    rb".{257}ustar": ("a tar archive", _UNPACK),
    rb"\x78[\x01\x5e\x9c\xda]": ("zlib data, such as a pickle that joblib compressed", _EXPORT),
}
_PICKLE_ENDINGS = (".pkl", ".pickle", ".joblib")


def peek(stream: IO[bytes], size: int = _HEAD_BYTES) -> bytes:
    """Returns a stream's first bytes, and leaves it at its start."""
    head = stream.read(size)
    stream.seek(0)
    return head


def is_text(head: bytes) -> bool:
    """Tells whether bytes could be text in some encoding. A few stray control characters do not rule that out."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        return True
    if len(_CONTROL.findall(head)) <= len(head) // 50:
        return True
    wide = (head.decode(codec, "replace") for codec in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"))
    return any(len(re.findall(r"[ -~\t\r\n]", text)) > 0.7 * len(text) for text in wide)


def binary_format(stream: IO[bytes], source: str, ending: str) -> str | None:
    """Returns the format that a file's signature shows, if any. A known kind that cannot be read is refused."""
    head = peek(stream)
    if ending in _PICKLE_ENDINGS and not head.startswith((b"PAR1", b"ARROW1")):
        raise _refusal(source, *_PICKLE)
    # A text file's first column may well be called ORC or PAR1.
    if not _CONTROL.search(head) and not head.startswith(b"%PDF-"):
        return None
    if head.startswith(b"PK\x03\x04"):
        return _zip_format(stream, source)
    for signature, name in _READABLE.items():
        if re.match(signature, head):
            return name
    for signature, (kind, remedy) in _FOREIGN.items():
        if re.match(signature, head, re.DOTALL):
            raise _refusal(source, kind, remedy)
    return None


def _zip_format(stream: IO[bytes], source: str) -> str:
    try:
        with zipfile.ZipFile(stream) as archive:
            members = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError):
        raise Error(
            f"{source}: this starts like a workbook or another zip archive, but is damaged. Is it whole?"
        ) from None
    stream.seek(0)
    if all(member.endswith(".npy") for member in members):
        return "npz"
    if any(member.startswith("xl/") or member == "content.xml" for member in members):
        return "xlsx"
    if any(member.endswith("data.pkl") for member in members):
        raise _refusal(source, "a PyTorch file, which holds a pickle", _PICKLE[1])
    raise _refusal(source, "a zip archive", _UNPACK)


def _refusal(source: str, kind: str, remedy: str) -> Error:
    return Error(
        f"{source}: this is not a text file. It looks like {kind}, a binary format that cannot be read. {remedy}"
    )


def require_text(stream: IO[bytes], source: str) -> None:
    """Refuses a binary file of no known kind, for which no `encoding` would help."""
    if not is_text(peek(stream)):
        raise Error(f"{source}: this is a binary file of a kind that cannot be read, and not text. {_EXPORT}")
