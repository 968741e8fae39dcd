"""The explorer, the sorting of tables and the definitions, in a real Chromium."""

import csv
import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import ROOT, costs, review, scored, write_config
from typer.testing import CliRunner

import cmx_report
from cmx_report import metrics
from cmx_report.api import Review
from cmx_report.cli import app
from cmx_report.result import parse_result
from cmx_report.support import text

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("browser")]
AXE = ROOT / ".tools/axe/node_modules/axe-core/axe.min.js"
CELLS = ("tp", "fp", "fn", "tn")
FIGURES = ("cost", "recall", "precision", "fpr", "alert_rate", "accuracy", "f1")
PHONE = {"width": 390, "height": 800}
COMPOUND = ("markets", "moderation", "triage")
# Folds are judged at other thresholds than the one on screen, and pending labels are reweighted by the threshold.
ESTIMATED = ("claims", "sweep")
SCORED = [
    path.stem
    for path in sorted(ROOT.glob("configs/*.yaml"))
    if "{score:" in path.read_text() and path.stem not in COMPOUND + ESTIMATED
]


def run(config):
    result = cmx_report.run(config)
    return result.model_copy(update={"provenance": result.provenance.model_copy(update={"config_file": config})})


def example(name):
    """Runs a copy of a shipped config, so that its history is the test's own."""
    shipped = (ROOT / f"configs/{name}.yaml").read_text()
    Path(f"{name}.yaml").write_text(shipped.replace("../examples", str(ROOT / "examples")).replace("../reports/", ""))
    return run(f"{name}.yaml")


def on_screen(page, side="own"):
    cells = [page.inner_text(f"[data-side={side}] [data-cell={cell}] strong") for cell in CELLS]
    return cells + [page.inner_text(f"[data-metric={key}] [data-side={side}]") for key in FIGURES]


def reported(result, model, dataset=None, part=None):
    evaluation, priority = result.evaluation(dataset or result.measured_on, model, part), result.priorities[0].name
    cells = [text.count(getattr(evaluation.chosen(priority).counts, cell)) for cell in CELLS]
    return cells + [metrics.lookup(key).show(evaluation.estimate(key, priority).value) for key in FIGURES]


def chosen(page, name):
    return page.locator(f"#explorer-{name} option:checked").text_content()


def assert_round_trip(page):
    """Has a real shell read the command, runs it, and compares what it writes with the screen."""
    script = page.text_content("#explorer-command").replace("cmx-report", "printf '%s\\0'", 1)
    arguments = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout.split("\0")[:-1]
    outcome = CliRunner().invoke(app, arguments)
    assert outcome.exit_code == 0, (outcome.exception, shlex.join(arguments))
    folder = Path(arguments[arguments.index("--out") + 1])
    again = parse_result((folder / "results.json").read_bytes(), "results")
    model, dataset, label = chosen(page, "model"), chosen(page, "dataset"), page.input_value("#explorer-slice")
    part = dict([label.split(" = ")]) if label else None
    assert again.candidate == model and on_screen(page) == reported(again, model, dataset, part)
    if model != again.baseline:
        assert on_screen(page, "baseline") == reported(again, again.baseline, dataset, part)
    found = page.inner_text("#explorer-found")
    assert str(folder) in found and ("page one" in found) == (dataset == again.measured_on and not part)
    if part:
        with (folder / "metrics.csv").open() as table:
            rows = [row for row in csv.DictReader(table) if (row["dataset"], row["model"]) == (dataset, model)]
        values = {row["metric"]: row["value"] for row in rows if row["slice_value"] in part.values()}
        assert [text.count(float(values[cell])) for cell in CELLS] == on_screen(page)[:4]


@pytest.mark.parametrize("name", SCORED)
def test_the_command_gives_the_screen_for_every_example(opened, name):
    result = example(name)
    histories = {path: path.read_bytes() for path in Path().glob("*.sqlite")}
    with opened(result) as page:
        assert Path("report.html").stat().st_size < 1_000_000
        assert on_screen(page) == reported(result, result.candidate)
        assert on_screen(page, "baseline") == reported(result, result.baseline)
        page.fill("#explorer-threshold", "0.37")
        page.fill("#explorer-fp", "7.5")
        assert_round_trip(page)
        for dataset in result.datasets:
            page.select_option("#explorer-dataset", label=dataset.name)
            if page.is_visible("#explorer-slice"):
                page.select_option("#explorer-slice", index=2)
            assert page.input_value("#explorer-threshold") == "0.37" and not page.inner_text("#explorer-notice")
            assert_round_trip(page)
        page.select_option("#explorer-model", label=result.baseline)
        page.fill("#explorer-fn", "3")
        page.click("#explorer-cheapest")
        assert_round_trip(page)
    assert histories == {path: path.read_bytes() for path in Path().glob("*.sqlite")}


def test_with_folds_the_screen_applies_one_threshold_to_all_of_them(opened):
    result = example("sweep")
    with opened(result) as page:
        page.fill("#explorer-threshold", "0.37")
        shown = on_screen(page)
    config = result.config | {"candidate": result.candidate}
    config["models"][next(model.sweep for model in result.models if model.sweep)]["threshold"] = 0.37
    # A mean over repeats can be whole on one side, and a rounding error away from that on the other.
    expected = reported(cmx_report.run(config), result.candidate)
    assert [cell.removesuffix(".00") for cell in shown] == [cell.removesuffix(".00") for cell in expected]


def test_with_pending_labels_the_screen_starts_from_the_reports_estimates(opened):
    result = example("claims")
    with opened(result) as page:
        assert on_screen(page) == reported(result, result.candidate)
        assert "The command’s report can differ a little" in page.inner_text("#explorer-panel")


def test_the_command_survives_odd_names_weights_and_every_kind_of_cost(opened):
    random, data = np.random.default_rng(0), scored(1500, gaps={"s": 1.5, "t": 2})
    amounts = [None if index % 50 == 0 else float(index % 90) for index in range(1500)]
    data |= {"w": random.lognormal(size=1500), "it's": amounts, "g": np.resize(["a", "b"], 1500)}
    data |= {"t": data["t"] * -1e-7, "d": (data["s"] > 0.5).astype(int)}
    models = {
        "rules": {"prediction": "d"},
        'v2.4 "it\'s" ${HOME} $& </script>': {"score": "t", "positive_when": "<"},
        "C=1 [0]": {"score": "s"},
        "null": {"scores": {"0": "t", "1": "s"}},
    }
    priced = {"false_negative": {"column": "it's", "times": 2}, "false_positive": 4, "true_positive": 1, "unit": "$"}
    config = {
        "priorities": {"p": {"costs": priced, "prevalence": 0.05, "require": "recall >= 0.5"}},
        "gates": [{"check": "recall >= baseline", "in_each": "g"}],
    }
    result = run(
        write_config(data, "my config.yaml", models=models, positive="1", weight="w", missing="drop", **config)
    )
    with opened(result) as page:
        assert on_screen(page) == reported(result, result.candidate)
        page.select_option("#explorer-slice", index=1)
        for index, miss in enumerate(("", "9", "")):
            page.select_option("#explorer-model", index=index)
            page.fill("#explorer-slider", "90")
            page.fill("#explorer-fn", miss)
            page.fill("#explorer-fp", "0.3")
            assert_round_trip(page)


def test_a_typed_threshold_is_exact_or_said_to_be_moved(opened):
    data = scored(5000)
    data["s"] = data["s"] * 0.8
    with opened(review(data, thresholds=[0.123456, 0.3])) as page:
        for typed, is_moved in (
            ("0.123456", False),
            ("0.07", False),
            ("0.41234", True),
            ("0.9512", False),
            ("-3", False),
        ):
            page.fill("#explorer-threshold", typed)
            page.press("#explorer-threshold", "Enter")
            shown = page.input_value("#explorer-threshold")
            assert (shown != typed) == is_moved == (typed in page.inner_text("#explorer-notice"))
            assert on_screen(page)[:2] == [text.count(sum(data["s"][data["y"] == y] >= float(shown))) for y in (1, 0)]
        before = on_screen(page)
        for box, typed in (("threshold", "0,5"), ("fn", "-1"), ("fp", "")):
            page.fill(f"#explorer-{box}", typed)
            assert page.get_attribute(f"#explorer-{box}", "aria-invalid") == "true" and on_screen(page) == before


def test_other_scores_have_round_thresholds():
    data = scored(3000)
    assert {*range(330, 830, 5)} <= {*review(data | {"s": 300 + 560 * data["s"]}).measured("m").curve.threshold}


def test_many_slices_are_cut_short_and_the_page_says_so(opened):
    result = review(scored(3000) | {"g": np.arange(3000) % 60, "h": np.arange(3000) % 2}, slices=["g", "h"])
    curve = result.measured("m").curve
    assert len(curve.slices) == 40 and len(curve.model_dump_json(include={"slices"})) < 70_000
    with opened(result) as page:
        assert "40 of this dataset’s 62 slices" in page.inner_text("#explorer-slices-note")
        page.select_option("#explorer-slice", "h = 1")
        assert on_screen(page) == reported(result, "m", part={"h": "1"})


def test_results_of_an_earlier_version_leave_out_what_they_lack(opened):
    stored = json.loads(example("fraud").to_json())
    for evaluation in stored["evaluations"]:
        for key in ("slices", "varying_costs"):
            evaluation.get("curve", {}).pop(key, None)
    result = Review.model_validate(stored)
    with opened(result) as page:
        assert on_screen(page) == reported(result, "challenger") and not page.is_visible("#explorer-slice")
        page.fill("#explorer-threshold", "0.5")
        assert on_screen(page)[4] == "not known"
        page.fill("#explorer-fn", "100")
        assert_round_trip(page)


def test_the_keyboard_copying_and_going_back(opened):
    result = example("cancer")
    with opened(result, permissions=["clipboard-read", "clipboard-write"]) as page:
        assert page.inner_text("#explorer-own-rule") == "logistic flags each biopsy whose p_logistic is at least 0.13."
        page.press("#explorer-slider", "ArrowRight")
        assert float(page.input_value("#explorer-threshold")) > 0.13
        page.press("#explorer-copy", "Enter")
        page.wait_for_selector("#explorer-copied:has-text('was copied')")
        assert page.evaluate("navigator.clipboard.readText()") == page.text_content("#explorer-command")
        for leave in (lambda: (page.goto("about:blank"), page.go_back()), page.reload):
            page.select_option("#explorer-model", label="forest")
            leave()
            assert on_screen(page) == reported(result, chosen(page, "model"))


def test_it_passes_axe_and_large_numbers_fit_a_phone(opened):
    data = scored(600) | {"n": np.full(600, 7_654_321), "g": np.arange(600) % 2}
    with opened(review(data, count="n", slices="g", priorities=costs(1e7)), viewport=PHONE) as page:
        page.evaluate(AXE.read_text())
        assert page.evaluate("axe.run('#explorer', {preload: false})")["violations"] == []
        is_cut = "node => node.scrollWidth > node.clientWidth + 1 || node.getBoundingClientRect().right > 390"
        assert not page.locator("#explorer-panel, #explorer-panel td").evaluate_all(f"all => all.some({is_cut})")


TABLES = """<!doctype html><style>{style}</style><main>
<table class="sortable" id="plain"><thead><tr><th colspan="2">Name</th><th>Value</th></tr></thead><tbody>
<tr><td>a<td>9<td>0.2<tr><td colspan="2">b<td>–<tr><td>c<td>1<td>0.13<small>5</small><tr><td>d<td>2<td>1,200
<tr><td>e<td>3<td>−4<tr><td>f<td>3<td data-sort="0.23">high</tbody></table>
<table class="sortable" id="grouped"><thead><tr><th rowspan="2">Item<th colspan="2">Both<tr><th>One<th>Two</thead>
<tbody><tr><td rowspan="2">a<td>1<td>9<tr><td>x<td>0</tbody>
<tbody><tr><td rowspan="2">b<td>2<td>3<tr><td>y<td>99</tbody>
</table></main><script>{script}</script>"""


def test_tables_sort_by_number_by_column_and_by_item(opened):
    style, script = ((ROOT / f"templates/tables.{kind}").read_text() for kind in ("css", "js"))
    with opened(review(scored(50))) as page:
        page.set_content(TABLES.format(style=style, script=script))
        for order in ("ecafdb", "dfaceb"):
            page.get_by_role("button", name="Value").press("Enter")
            assert "".join(page.locator("#plain td:first-child").all_inner_texts()) == order
        assert page.locator("#grouped button").all_inner_texts() == ["Item", "One", "Two"]
        page.get_by_role("button", name="Two").click()
        assert "".join(page.locator("#grouped td:first-child").all_inner_texts()) == "byax"


@pytest.mark.parametrize("way", ["hover", "focus", "tap"])
# A phone shows cards in place of sortable tables, so the terms in their headings need a wider screen.
@pytest.mark.parametrize(("width", "owners"), [(PHONE["width"], ".term"), (660, ".sorter:has(.term)")])
def test_a_definition_appears_beside_its_term(opened, way, width, owners):
    with opened(example("cancer"), viewport=PHONE | {"width": width}, has_touch=way == "tap") as page:
        terms, tip = page.locator(f"{owners}:visible"), page.get_by_role("tooltip")
        for owner in (terms.first, terms.last):
            getattr(owner, way)()
            word = owner if owners == ".term" else owner.locator(".term")
            box, term = tip.bounding_box(), word.bounding_box()
            assert tip.inner_text() == word.get_attribute("data-tip")
            assert box["x"] >= 0 and box["x"] + box["width"] <= width and box["y"] >= 0
            assert min(abs(box["y"] + box["height"] - term["y"]), abs(term["y"] + term["height"] - box["y"])) < 10
        page.keyboard.press("Escape")
        assert not tip.is_visible()


def abstaining():
    """The digits, with a review that costs a third of an ordinary error."""
    shipped = yaml.safe_load((ROOT / "configs/digits.yaml").read_text().replace("../examples", str(ROOT / "examples")))
    Path("digits.yaml").write_text(json.dumps(shipped | {"priorities": {"p": {"costs": {"review": 0.3}}}, "gates": []}))
    return run("digits.yaml")


@pytest.mark.parametrize("name", [*COMPOUND, "digits"])
def test_a_rule_with_several_thresholds_can_be_moved_and_then_frozen(opened, name):
    result = abstaining() if name == "digits" else example(name)

    def figures(side):
        cells = page.locator(f"[data-metric] [data-side={side}]").all_inner_texts()
        return [float(cell.split(" ")[0].replace(",", "")) for cell in cells]

    with opened(result, viewport=PHONE) as page:
        assert figures("own") == figures("chosen")
        for index, slider in enumerate(page.locator("#explorer-panel [type=range]").all()):
            slider.fill(str(70 - 15 * index))
        moved, keys = figures("own"), yaml.safe_load(page.text_content("#explorer-command"))
        assert moved != figures("chosen") and page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        page.evaluate(AXE.read_text("utf-8"))
        assert page.evaluate("axe.run('#explorer').then((found) => found.violations.map((one) => one.id))") == []
        page.click("#explorer-reset")
        assert figures("own") == figures("chosen")
    config = result.config | {"candidate": result.candidate}
    config["models"][result.candidate] |= keys
    with opened(cmx_report.run(config)) as page:
        assert figures("chosen") == moved
