"""The data and configs that the benchmarks time: continuous scores, with 5% positives."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import special

_ROWS_A_FILE = 10_000_000


@dataclass(frozen=True)
class Case:
    rows: int
    models: int = 3
    thresholds: int = 5
    slices: int = 4
    is_csv: bool = False
    is_weighted: bool = False
    clusters: int = 0

    def data(self, folder: Path) -> Path:
        """Written once, and a partitioned folder past ten million rows."""
        traits = (self.rows, self.models, self.slices, int(self.is_weighted), self.clusters)
        path = folder / f"{'-'.join(map(str, traits))}.{'csv' if self.is_csv else 'parquet'}"
        if path.exists():
            return path
        draft = folder / "draft"
        for part, start in enumerate(range(0, self.rows, _ROWS_A_FILE)):
            frame = self._frame(min(_ROWS_A_FILE, self.rows - start), part)
            target = draft / f"part={part}" / "data.parquet" if self.rows > _ROWS_A_FILE else draft
            target.parent.mkdir(parents=True, exist_ok=True)
            (frame.write_csv if self.is_csv else frame.write_parquet)(target)
        return draft.rename(path)

    def _frame(self, rows: int, seed: int) -> pl.DataFrame:
        random = np.random.default_rng(seed)
        labels, shared = random.random(rows) < 0.05, random.normal(size=rows)
        names = pl.Series([f"region {index}" for index in range(self.slices)])
        columns: dict[str, Any] = {
            "y": labels.astype(np.int8),
            "region": names[random.integers(self.slices, size=rows)],
        }
        for index, gap in enumerate(np.linspace(1.8, 2.2, self.models)):
            score = (shared + random.normal(size=rows)) / np.sqrt(2) + gap * labels
            columns[f"m{index}"] = special.expit(gap * score - gap**2 / 2 + special.logit(0.05))
        if self.is_weighted:
            columns["w"] = random.lognormal(0, 0.5, rows)
        if self.clusters:
            columns["customer"] = random.integers(self.clusters, size=rows)
        return pl.DataFrame(columns)

    def config(self, folder: Path, **more: Any) -> Path:
        config = {
            "label": "y",
            "weight": "w" if self.is_weighted else None,
            "cluster": "customer" if self.clusters else None,
            "slices": ["region"],
            "datasets": {"test": self.data(folder).name},
            "models": {f"m{index}": {"score": f"m{index}"} for index in range(self.models)},
            "thresholds": np.linspace(0.1, 0.9, self.thresholds).round(3).tolist(),
            "priorities": {"catch": {"costs": {"false_negative": 10, "false_positive": 1}, "search": "all"}},
        }
        content = json.dumps(config | more)
        path = folder / f"{zlib.crc32(content.encode())}.yaml"
        path.write_text(content)
        return path
