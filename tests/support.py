"""Short ways to run a review and read its result."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import special

import cmx_report

ROOT = Path(__file__).parents[1]
# Each example's config by name: those that users get, and those that only the tests run.
EXAMPLES = {
    path.stem: path for folder in ("configs", "tests/configs") for path in sorted(ROOT.glob(f"{folder}/*.yaml"))
}
COMMAND = [sys.executable, "-c", "from cmx_report.cli import main; main()"]
PLAIN = {"label": "y", "models": {"m": {"score": "s"}}}
FROZEN = {"m": {"score": "s", "threshold": 0.5}}


def movable_example(name):
    """The text of an example's config, with absolute paths."""
    return re.sub(r"(\.\./)+examples", (ROOT / "examples").as_posix(), EXAMPLES[name].read_text("utf-8"))


def review(columns, **config):
    return cmx_report.run(PLAIN | config, data={"test": pl.DataFrame(columns)})


def review_file(content, name="p.csv", options=None, **config):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return cmx_report.run(PLAIN | {"models": FROZEN, "datasets": {"test": {"path": name, **(options or {})}}} | config)


def write_config(columns, name="c.yaml", **config):
    pl.DataFrame(columns).write_csv("p.csv")
    Path(name).write_text(json.dumps(PLAIN | {"datasets": {"test": "p.csv"}} | config))
    return name


def command(*arguments, **variables):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, env=os.environ | variables)


def refusal(action, *arguments, **keywords):
    with pytest.raises(cmx_report.Error) as caught:
        action(*arguments, **keywords)
    return str(caught.value)


def costs(miss, false_alarm=1, **more):
    return {"p": {"costs": {"false_negative": miss, "false_positive": false_alarm}, **more}}


def cells(tp, fp, fn, tn):
    """Rows with this confusion matrix at the threshold 0.5."""
    return {"y": [1] * tp + [0] * fp + [1] * fn + [0] * tn, "s": [0.9] * (tp + fp) + [0.1] * (fn + tn)}


def scored(rows, seed=0, gaps=None, prevalence=0.3):
    random = np.random.default_rng(seed)
    labels = (random.random(rows) < prevalence).astype(int)
    scores = {
        name: special.expit(random.normal(size=rows) + gap * labels - 1) for name, gap in (gaps or {"s": 1.5}).items()
    }
    return {"y": labels, **scores}


def point(result, threshold=0.5, model="m", dataset="test", part=None):
    return next(each for each in result.evaluation(dataset, model, part).points if each.threshold == threshold)


def counts(result, *arguments, **keywords):
    found = point(result, *arguments, **keywords).counts
    return found.tp, found.fp, found.fn, found.tn


def codes(result):
    return {finding.code for finding in result.findings}


def messages(result, code):
    return [finding.message for finding in result.findings if finding.code == code]


def leaves(tree, path=""):
    if isinstance(tree, dict | list):
        for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(value, f"{path}.{key}")
    else:
        yield path, tree


def assert_same(first, second, fields=("evaluations", "recommendations", "comparisons", "gates"), keys=None, rel=1e-7):
    """`keys` narrows the comparison to leaves of these names."""
    one, other = (dict(leaves(each.model_dump(include=set(fields)))) for each in (first, second))
    one, other = (
        {at: value for at, value in each.items() if not keys or at.rpartition(".")[2] in keys} for each in (one, other)
    )
    assert one and one.keys() == other.keys(), sorted(one.keys() ^ other.keys())[:5]
    for at, value in other.items():
        assert one[at] == (pytest.approx(value, rel=rel, abs=1e-10) if isinstance(value, float) else value), (
            at,
            one[at],
            value,
        )


def pdf_pages(path):
    import pypdfium2

    return [" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(path)]


def sweep_scores(rows, gaps, seed=0, prevalence=0.3, own_noise=0.6):
    """Labels, and for each key of `gaps` the scores of a model that shares most of its noise with the others."""
    random = np.random.default_rng(seed)
    labels, shared = (random.random(rows) < prevalence).astype(int), random.normal(size=rows)
    noise = {key: 0.8 * shared + own_noise * random.normal(size=rows) for key in gaps}
    return labels, {key: special.expit(gap * labels + noise[key] - 1).round(4) for key, gap in gaps.items()}


def review_sweep(labels, scores, columns=None, **config):
    """Reviews a long table. The keys of `scores` are models, or pairs of a model and a seed."""
    has_repeats = isinstance(next(iter(scores)), tuple)
    cases = pl.DataFrame({"case": range(len(labels)), "y": labels, **(columns or {})})
    parts = [
        cases.with_columns(s=values, model=pl.lit(key[0] if has_repeats else key), seed=key[1] if has_repeats else 0)
        for key, values in scores.items()
    ]
    sweep = {"score": "s", "one_for_each": "model"} | ({"repeats": "seed"} if has_repeats else {})
    models = config.pop("models", {}) | {"sweep": sweep | config.pop("sweep", {})}
    return review(pl.concat(parts), id="case", models=models, **config)


def hospitals(shifts, rows=1500, seed=0):
    """For each name, rows whose score `s` is calibrated but for that shift of the logit. `t` is a noisier score."""
    random, parts = np.random.default_rng(seed), {}
    for name, shift in shifts.items():
        signs = random.normal(-1, 1.8, rows)
        labels = (random.random(rows) < special.expit(signs + shift)).astype(int)
        scores = {"s": special.expit(signs), "t": special.expit(signs + random.normal(0, 1.5, rows))}
        parts[name] = pl.DataFrame({"y": labels, **scores, "hospital": name})
    return parts


def review_each(frames, **config):
    """Reviews each frame as a dataset."""
    return cmx_report.run(PLAIN | {"models": FROZEN} | config, data=frames)
