"""Runs the R calls of the manual as they are printed, and compares their results with ours."""

import os
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from pytest import approx
from support import FROZEN, ROOT, cells, hospitals, point, review, scored

pytestmark = pytest.mark.full

SPANS = re.findall(r"(R(?::|'s)\s)?`([^`\n]+)`", (ROOT / "docs/methods.md").read_text("utf-8"))
# The code that names a package's function, or that the text introduces as R's.
CALLS = [code for introduction, code in SPANS if introduction or "::" in code]
RUN = (
    "binom.test(x",
    "binom.test(b",
    "p.adjust(",
    "PropCIs::scoreci.mp(",
    "pROC::var(",
    "pROC::roc.test(",
    "survey::svyciprop(",
    "survey::twophase(",
    "metafor::rma(",
)
NOT_RUN = ("auRoc::", "cta::", "asht::")

DATA = scored(400, gaps={"s": 1.5, "t": 1.9, "u": 1.2})
DATA |= {"s": DATA["s"].round(1), "t": (DATA["s"] + DATA["t"]) / 2}
MODELS = {name: {"score": name, "threshold": 0.45} for name in "stu"}


def call(start):
    (found,) = (code for code in CALLS if code.startswith(start))
    return found


def in_r(expression, setup="", rows=None):
    """The numbers that an expression gives. R has `rows` as a data frame."""
    program = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    assert program, "Rscript is missing. `make test-full` installs it, and RSCRIPT can name another."
    if rows is not None:
        pl.DataFrame(rows).write_csv("rows.csv")
        setup = f"rows <- read.csv('rows.csv'); {setup}"
    script = f"{setup}\ncat(sprintf('%.17g', {expression}))"
    done = subprocess.run([program, "--vanilla", "-"], input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [float(number) for number in done.stdout.split()]


def test_every_call_of_the_manual_is_accounted_for():
    assert [code for code in CALLS if not code.startswith(RUN + NOT_RUN)] == []


@pytest.mark.parametrize(("x", "n"), [(0, 12), (37, 50), (20, 20)])
def test_a_proportion_has_the_interval_of_binom_test(x, n):
    ours = point(review(cells(x, 5, n - x, 5), models=FROZEN)).metrics["recall"]
    assert [ours.low, ours.high] == approx(in_r(f"{call('binom.test(x')}$conf.int", f"x <- {x}; n <- {n}"))


@pytest.mark.parametrize(("metric", "classes"), [("recall", [1]), ("fpr", [0]), ("accuracy", [0, 1])])
def test_a_paired_difference_has_tangos_interval_and_mcnemars_test_with_holms_correction(metric, classes):
    def counted(model):
        flagged = DATA[model] >= 0.45
        return (flagged == DATA["y"] if metric == "accuracy" else flagged)[np.isin(DATA["y"], classes)]

    result = review(DATA, models=MODELS, baseline="s", priorities={"p": {"maximize": "accuracy"}})
    comparisons, p_values = result.comparisons, []
    for comparison in comparisons:
        old, new, ours = counted("s"), counted(comparison.model), comparison.differences[metric]
        setup = f"b <- {np.sum(old & ~new)}; c <- {np.sum(new & ~old)}; n <- {len(old)}"
        *ends, p = in_r(f"c({call('PropCIs::scoreci.mp(')}$conf.int, {call('binom.test(b')}$p.value)", setup)
        # PropCIs stops its search at about this accuracy.
        assert [ours.low, ours.high] == approx(ends, abs=1e-6) and ours.p_value == approx(p)
        p_values.append(p)
    adjusted = in_r(call("p.adjust("), f"p <- c{tuple(p_values)}")
    assert [one.differences[metric].p_adjusted for one in comparisons] == approx(adjusted)


def test_the_standard_error_of_auroc_and_the_test_of_its_difference_are_those_of_proc():
    setup = "roc <- pROC::roc(rows$y, rows$s, direction='<'); other <- pROC::roc(rows$y, rows$t, direction='<')"
    setup += f"; test <- {call('pROC::roc.test(')}"
    figures = f"c(roc$auc, {call('pROC::var(')}, test$p.value, test$conf.int, pROC::ci.auc(roc))"
    area, own, p_value, *ends, low, _, high = in_r(figures, setup, DATA)
    result = review(DATA, models=MODELS, baseline="s")
    ours, (gap,) = result.measured("s").metrics["auroc"], (one for one in result.comparisons if one.model == "t")
    assert (ours.value, ours.standard_error**2) == approx((area, own))
    assert ours.value + np.array([-1.959964, 1.959964]) * ours.standard_error == approx([low, high])
    ours = gap.differences["auroc"]
    assert [ours.low, ours.high] == approx(ends) and ours.p_value == approx(p_value, rel=1e-5)


@pytest.mark.parametrize(
    ("config", "design"),
    [
        ({"weight": "w"}, "ids=~1, weights=~w"),
        ({"cluster": "c"}, "ids=~c, weights=~1"),
        ({"weight": "w", "cluster": "c"}, "ids=~c, weights=~w"),
    ],
)
def test_with_weights_or_clusters_a_proportion_is_close_to_korn_and_graubards(config, design):
    random, cluster = np.random.default_rng(0), np.arange(1200) // 12
    hit = (random.random(1200) < random.beta(8, 2, 100)[cluster]).astype(int)
    y = random.integers(2, size=1200)
    rows = {"y": y, "s": np.where(hit, y, 1 - y), "hit": hit, "w": random.lognormal(0, 0.6, 1200), "c": cluster}
    setup = f"design <- survey::svydesign({design}, data=rows); found <- {call('survey::svyciprop(')}"
    value, low, high = in_r("c(found, confint(found))", setup, rows)
    ours = point(review(rows, models=FROZEN, **config)).metrics["accuracy"]
    assert ours.value == approx(value) and [ours.low, ours.high] == approx([low, high], abs=0.002 * (high - low))


def test_with_a_judge_the_standard_error_is_that_of_a_two_phase_design():
    random = np.random.default_rng(0)
    y = random.integers(2, size=3000)
    d, judge = (np.where(random.random(3000) < share, y, 1 - y) for share in (0.85, 0.93))
    labelled = random.random(3000) < np.where(d == judge, 0.1, 0.4)
    rows = {"y": pl.Series(y).set(pl.Series(~labelled), None), "d": d, "j": judge, "hit": 1 * (y == d)}
    rows |= {"stratum": 2 * d + judge, "labelled": 1 * labelled}
    setup = f"rows$labelled <- rows$labelled > 0; found <- survey::svymean(~hit, {call('survey::twophase(')})"
    value, error = in_r("c(found, survey::SE(found))", setup, rows)
    result = review(rows, models={"m": {"prediction": "d"}}, unlabelled="pending", proxy_label="j")
    ours = point(result, None).metrics["accuracy"]
    assert ours.value == approx(value) and ours.standard_error == approx(error, rel=1e-3)


def pooled_figures(summary):
    return [summary.estimate.value, summary.estimate.low, summary.estimate.high, summary.spread]


def test_pooled_sites_are_those_of_metafor():
    parts = hospitals(dict(zip("abcdefg", (-1, -0.6, -0.1, 0, 0.3, 0.7, 1.2), strict=True)), rows=3000)
    parts["a"], parts["d"] = parts["a"].head(900), parts["d"].with_columns(s=pl.col("t"))
    result = review(pl.concat(parts.values()), models=FROZEN, sites="hospital")
    ours, positives = {one.metric: one for one in result.sites}, [own.filter(y=1) for own in parts.values()]
    rows = {"x": [(own["s"] >= 0.5).sum() for own in positives], "n": list(map(len, positives))}
    figures = "c({back}(c(fit$beta, fit$ci.lb, fit$ci.ub)), sqrt(fit$tau2))"
    setup = f"fit <- with(rows, {call('metafor::rma(')})"
    assert pooled_figures(ours["recall"]) == approx(in_r(figures.format(back="plogis"), setup, rows), abs=1e-4)
    for key, link, slope, back in (
        ("auroc", "qlogis", "1 / (v * (1 - v))", "plogis"),
        ("observed_expected", "log", "1 / v", "exp"),
        ("calibration_slope", "identity", "1", "identity"),
    ):
        rows = [{"v": one.value, "se": one.standard_error} for one in ours[key].by_site.values()]
        setup = f"fit <- with(rows, metafor::rma({link}(v), sei=se * {slope}, test='knha'))"
        assert pooled_figures(ours[key]) == approx(in_r(figures.format(back=back), setup, rows), abs=1e-4)
