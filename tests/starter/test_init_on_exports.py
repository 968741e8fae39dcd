from pathlib import Path

import pytest
from saved_by_language_models import LOGS
from saved_by_tools import EXPORTS, Cases

from cmx_report.api import checked_rows
from cmx_report.config import load
from cmx_report.starter import starter_config


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "rows"), [(0, 150), (1, 80), (2, 600)])
@pytest.mark.parametrize("name", EXPORTS | LOGS)
def test_the_label_and_the_models_are_found(name, seed, rows):
    export = (EXPORTS | LOGS)[name]
    export.write(name, Cases(seed, rows))
    Path("c.yaml").write_text(text := starter_config(name).text, "utf-8")
    loaded = load("c.yaml")
    found = loaded.config.model_dump(exclude_defaults=True)
    assert (found["label"], list(found["models"].values())) == (export.label, export.models), text
    assert {key: found.get(key) for key in export.keys} == export.keys, text
    ((used, read),) = checked_rows(loaded).values()
    assert used == (read if "unseen" in name else rows), text
