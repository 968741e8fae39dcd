"""Says which columns `pool_below` applies to, however the config names them."""

from collections.abc import Iterable

from cmx_report.config import Config
from cmx_report.config.labels import folded
from cmx_report.data.nested.paths import splits

OTHER = "(other)"


def column_key(name: str) -> str:
    """Normalises a column's name, so that `site` equals `Site`, and `meta.site` equals `meta["site"]`."""
    *_, (root, steps) = splits(name)
    return folded(root.strip() + "".join(map(str, steps)))


def pool_limit(config: Config, column: str) -> int:
    """Returns the largest `pool_below` of any slice that has this column, or 0."""
    return _largest(config, [column], shared=1)


def crossed_limit(config: Config, columns: Iterable[str]) -> int:
    """Returns the largest `pool_below` of any crossed slice that has two or more of these columns, or 0."""
    return _largest(config, columns, shared=2)


def _largest(config: Config, columns: Iterable[str], shared: int) -> int:
    keys = set(map(column_key, columns))
    entries = (one for entry in config.slices for one in (entry, *entry.columns) if one.pool_below)
    sharing = (one for one in entries if len(keys & {column_key(spec.column) for spec in one.columns}) >= shared)
    return max((one.pool_below or 0 for one in sharing), default=0)
