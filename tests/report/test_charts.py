"""The charts: on the user's axes, as files, and inside the pages."""

import io
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import polars as pl
import pytest
import shapes
from matplotlib.figure import Figure
from PIL import Image
from sklearn import metrics as sk
from support import EXAMPLES, FROZEN, cells, command, costs, refusal, review, scored, write_config

import cmx_report
from cmx_report.report.charts import canvas
from cmx_report.report.charts.base import all_shortened, length, shortened
from cmx_report.report.charts.palette import look
from cmx_report.report.charts.plots import Axis, Line, LineChart

DATA = scored(3000, gaps={"old": 1, "new": 2})
MODELS = {"old": {"score": "old"}, "new": {"score": "new"}}
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def result():
    return review(DATA, models=MODELS, thresholds=[0.2, 0.4, 0.6], priorities=costs(4), tune_on=None)


def line_of(ax, model):
    return next(line for line in ax.lines if line.get_label().startswith(model))


def texts_of(ax):
    return [text.get_text() for text in ax.texts]


def names_in(message):
    return message.partition("It has: ")[2].removesuffix(".").split(", ")


@pytest.mark.parametrize("model", MODELS)
def test_the_curves_are_those_of_scikit_learn(result, model):
    y, scores = DATA["y"], DATA[model]
    roc, by_recall = (line_of(result.plot(name), model) for name in ("roc", "precision_recall"))
    assert np.trapezoid(roc.get_ydata(), roc.get_xdata()) == pytest.approx(sk.roc_auc_score(y, scores), abs=0.002)
    steps = np.diff(by_recall.get_xdata()) * by_recall.get_ydata()[1:]
    assert np.nansum(steps) == pytest.approx(sk.average_precision_score(y, scores), abs=0.01)
    assert f"AUROC {sk.roc_auc_score(y, scores):.3f}" in roc.get_label()


@pytest.mark.parametrize("model", MODELS)
def test_the_cost_curve_and_the_heatmap_give_the_cost_at_each_threshold(result, model):
    def cost(threshold):
        (_, fp), (fn, _) = sk.confusion_matrix(DATA["y"], DATA[model] >= threshold)
        return (4 * fn + fp) / 3000

    curve = line_of(result.plot("cost"), model)
    for threshold, drawn in list(zip(*curve.get_data(), strict=True))[::25]:
        assert drawn == pytest.approx(cost(threshold), rel=1e-5)
    heatmap = result.plot("cost_heatmap", model=model)
    assert [label.get_text() for label in heatmap.get_xticklabels()] == ["0.2", "0.4", "0.6"]
    assert list(map(float, texts_of(heatmap))) == pytest.approx([cost(at) for at in (0.2, 0.4, 0.6)], rel=5e-3)


def test_the_heatmap_frames_the_recommended_cell_most_heavily(result):
    frames = [patch for patch in result.plot("cost_heatmap").patches if not patch.get_fill()]
    heaviest = max(frames, key=lambda frame: frame.get_linewidth())
    place = [0.2, 0.4, 0.6].index(result.threshold) - 0.5, list(MODELS).index(result.candidate) - 0.5
    assert len(frames) == 2 and heaviest.get_xy() == place


@pytest.mark.parametrize("orientation", ["actual_rows", "predicted_rows"])
def test_each_count_of_a_matrix_stands_under_its_own_labels(orientation):
    ax = review(cells(16, 10, 30, 144), models=FROZEN, report={"orientation": orientation}).plot("confusion_matrix")
    across, down = ([label.get_text() for label in axis.get_ticklabels()] for axis in (ax.xaxis, ax.yaxis))
    found = {
        frozenset((across[round(text.get_position()[0])], down[round(text.get_position()[1])])): text.get_text()
        for text in ax.texts
        if text.get_text().isdigit()
    }
    pairs = [frozenset((truth, said)) for truth in ("Positive", "Negative") for said in ("Flagged", "Not flagged")]
    assert [found[pair] for pair in pairs] == ["16", "30", "10", "144"]
    assert ax.get_ylabel() == ("Actual" if orientation == "actual_rows" else "Predicted")


def test_model_and_dataset_choose_what_is_drawn():
    data = {"a": pl.DataFrame(cells(1, 2, 3, 4)), "b": pl.DataFrame(cells(50, 60, 70, 80))}
    models = FROZEN | {"all": {"score": "s", "threshold": 0.05}}
    result = cmx_report.run({"label": "y", "models": models, "candidate": "m"}, data)

    def counts(**scope):
        return [words for words in texts_of(result.plot("confusion_matrix", **scope)) if words.isdigit()]

    assert counts(dataset="a") == ["1", "3", "2", "4"]
    assert counts(dataset="b", model="all") == ["120", "0", "140", "0"]
    assert [text.get_text()[:3] for text in result.plot("roc", model="all").get_legend().texts] == ["all", "Gue"]


def test_charts_can_be_laid_over_one_another(result):
    ax = Figure().subplots()
    ax.plot([0, 1], [0.5, 1], label="mine")
    for model in MODELS:
        result.plot("roc", ax, model=model)
    assert [text.get_text().split()[0] for text in ax.get_legend().texts] == ["mine", "Guessing", "old", "new"]


def test_what_cannot_be_drawn_is_refused_with_what_can(result):
    assert {"confusion_matrix", "roc", "precision_recall", "calibration", "cost"} <= set(
        names_in(refusal(result.plot, "x"))
    )
    decided = review({"y": [0, 1] * 9, "d": [0, 1] * 9}, models={"m": {"prediction": "d"}})
    assert "roc" not in names_in(refusal(decided.plot, "roc"))
    assert "'new'" in refusal(result.plot, "roc", model="neww")
    assert "not a dataset" in refusal(result.plot, "roc", dataset="other")
    assert "one matplotlib Axes" in refusal(result.plot, "roc", Figure().subplots(1, 2))


@pytest.mark.parametrize("config", ["cancer", "digits", "moderation", "triage", "decay", "sweep"])
def test_every_chart_that_is_listed_goes_on_the_users_axes_and_leaves_their_text_alone(config):
    result = cmx_report.run(EXAMPLES[config])
    for name in names_in(refusal(result.plot, "?")):
        ax = Figure().subplots()
        own = ax.text(0, 0, "$x^2$")
        assert result.plot(name, ax) is ax and ax.get_title() and own.get_parse_math()
        assert len(ax.get_children()) > len(Figure().subplots().get_children()) + 1, name


@pytest.mark.parametrize("has_axes", [False, True])
def test_names_stay_text_in_a_legend_and_on_an_axis(has_axes):
    names = ["_base", "$\\frac{a$", "合格", "نموذج"]
    result = review(DATA, models={name: {"score": "new"} for name in names}, thresholds=[0.3, 0.5])
    roc, heatmap = (result.plot(name, Figure().subplots() if has_axes else None) for name in ("roc", "cost_heatmap"))
    assert [text.get_text() for text in roc.get_legend().texts][:-1] == names
    assert [label.get_text() for label in heatmap.get_yticklabels()] == names
    with warnings.catch_warnings(action="error"):
        for ax in (roc, heatmap):
            ax.figure.savefig(io.BytesIO(), format="png")


@pytest.mark.slow
def test_a_control_character_in_a_slice_is_a_space():
    gates = [{"check": "recall >= 0.1", "in_each": "r"}]
    review(cells(90, 9, 9, 92) | {"r": ["a\x07b"] * 200}, models=FROZEN, gates=gates).write(".", "html,figures")
    assert "r = a b" in "".join(ElementTree.parse("figures/gates.svg").getroot().itertext())


@pytest.mark.full
def test_chinese_gets_an_installed_font_and_not_a_box():
    ax = review(DATA, models={"合格": {"score": "new"}}).plot("roc")
    assert any("CJK" in family for family in ax.get_legend().texts[0].get_fontfamily())


@pytest.mark.full
def test_a_font_is_found_that_was_installed_after_matplotlib_listed_the_fonts():
    program = """
import cmx_report
from matplotlib.font_manager import fontManager
fontManager.ttflist = [font for font in fontManager.ttflist if "CJK" not in font.fname]
ax = cmx_report.compare([0, 1] * 50, {"合格": [0.2, 0.7, 0.6, 0.4] * 25}).plot("roc")
assert any("CJK" in family for family in ax.get_legend().texts[0].get_fontfamily())
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
def test_drawing_uses_no_pyplot_and_keeps_the_users_settings():
    program = """
import sys, matplotlib, cmx_report
matplotlib.rcParams["lines.linewidth"] = 7
before = matplotlib.rcParams.copy()
result = cmx_report.compare([0, 1] * 50, {"m": [0.2, 0.7, 0.6, 0.4] * 25})
picture, _ = result.plot("roc")._repr_png_()
result.write("out", "html,figures")
assert picture.startswith(b"\\x89PNG") and "matplotlib.pyplot" not in sys.modules
assert [key for key in before if key != "backend" and before[key] != matplotlib.rcParams[key]] == []
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
def test_the_users_settings_do_not_change_a_byte(result):
    first = [path.read_bytes() for path in result.write("first", "html,figures")]
    theirs = {"font.size": 20, "axes.grid": True, "text.usetex": True, "savefig.bbox": "tight", "svg.fonttype": "path"}
    with matplotlib.rc_context(theirs):
        assert [path.read_bytes() for path in result.write("second", "html,figures")] == first


@pytest.mark.slow
def test_each_chart_is_drawn_once_for_both_reports(result, monkeypatch):
    drawn, plain = [], canvas.page_svg
    monkeypatch.setattr(canvas, "page_svg", lambda chart: drawn.append(repr(chart)) or plain(chart))
    result.write(".", "html,pdf")
    assert 8 < len(drawn) == len(set(drawn))


def test_a_pages_svg_is_lean_and_styles_nothing_else(result):
    result.write(".", "html")
    page = Path("report.html").read_text("utf-8")
    charts = re.findall(r'<svg xmlns="[^"]+" viewBox.*?</svg>', page, re.DOTALL)
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(charts) > 8 and len(ids) == len(set(ids))
    assert not re.search(
        r"<style|<metadata|<g>| style=|\d\.\d{3,}[ML ].*z\"",
        "".join(re.sub(r"<(title|text).*?</\1>|aria-label=\".*?\"", "", one) for one in charts),
    )
    assert max(len(list(ElementTree.fromstring(chart).iter())) for chart in charts) < 120


@pytest.mark.slow
@pytest.mark.parametrize("shape", [shapes.odd_names, shapes.long_names, shapes.long_classes, shapes.many_classes])
def test_a_figure_is_whole(shape):
    with warnings.catch_warnings(action="error"):
        written = shape().write(".", "figures")
    pictures = [path for path in written if path.suffix == ".png"]
    assert pictures and all(path.with_suffix(".svg") in written and path.parent.name == "figures" for path in pictures)
    for path in pictures:
        pixels = np.array(Image.open(path).convert("L"))
        assert min(edge.min() for edge in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])) == 255, path.name
        assert ElementTree.parse(path.with_suffix(".svg")).find(f"{SVG}text") is not None


@pytest.mark.slow
def test_run_and_render_write_the_same_figures_and_a_later_run_removes_only_those():
    config = write_config(DATA, models=MODELS)
    # A notebook passes its backend on to the commands that it starts.
    done = command("run", config, "--out", "out", "--format", "figures", MPLBACKEND="no such backend")
    assert done.returncode == 0 and done.stderr.endswith(f"{Path('out/figures')}\n"), done.stderr
    assert command("render", "out/results.json", "--out", "again", "--format", "figures").returncode == 0
    first, again = (
        {path.name: path.read_bytes() for path in Path(out, "figures").iterdir()} for out in ("out", "again")
    )
    assert first == again and {"roc.svg", "roc.png", "confusion_matrix-old.png"} <= first.keys()
    Path("out/figures/mine.svg").write_text("<svg/>")
    for folder in ("out", "again"):
        review(cells(1, 2, 3, 4)).write(folder, "json")
    assert os.listdir("out/figures") == ["mine.svg"] and not Path("again/figures").exists()


@pytest.mark.slow
def test_a_file_in_the_way_of_the_figures_is_kept(result):
    Path("figures").write_text("mine")
    assert "cannot write" in refusal(result.write, ".", "figures")
    assert Path("figures").read_text() == "mine" and not Path("results.json").exists()


@pytest.mark.slow
def test_names_that_differ_only_in_case_or_script_get_files_of_their_own():
    written = review(DATA, models={name: {"score": "new"} for name in ("m", "A", "a", "合", "格", "../x")}).write(
        ".", "figures"
    )
    matrices = [path for path in written if path.name.startswith("confusion_matrix") and path.suffix == ".svg"]
    assert len({path.name.casefold() for path in matrices}) == 6 and {path.parent.name for path in matrices} == {
        "figures"
    }


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["--help"], ["run", "c.yaml", "--format", "json,csv,md"]])
def test_matplotlib_is_not_loaded_without_charts(arguments):
    write_config(DATA, models=MODELS)
    done = command(*arguments, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0 and "typer" in done.stderr and "matplotlib" not in done.stderr


@pytest.mark.parametrize("limits", [(0, 0), (5, 5), (-1e308, 1e308), (0, 1e-300), (1e15, 1e15 + 1), (0.64, 0.98)])
def test_any_range_of_values_can_be_drawn(limits):
    line = Line(look(1), [*limits, None, 1e308], [*limits, 0, -1e308], "m", marked=[limits])
    with warnings.catch_warnings(action="error"):
        svg = canvas.page_svg(LineChart(title="t", x=Axis("x", limits), y=Axis("y", limits), lines=[line]))
    assert "nan" not in svg and "inf" not in svg


def test_a_long_name_keeps_both_ends_and_a_wide_character_counts_twice():
    assert shortened("gradient_boosting_2024_final_v2", 67) == "gradien…inal_v2"
    assert shortened("short", 66) == "short" and length(shortened("合" * 30, 66)) <= 15


def test_shortened_names_stay_apart_and_fit():
    names = [f"gradient_boosting_{year}_retrained_with_merchants" for year in (2024, 2025)]
    assert all_shortened(["old", *names, "old"], 90) == ["old", "…2024_…", "…2025_…", "old"]
    random = np.random.default_rng(0)
    for _ in range(300):
        parts = [random.choice(own, 8) for own in (["relu", "tanh"], [16, 128, 1280], [0.02, 0.005], ["a", "b"])]
        names = list(
            {"{} units={} rate={} seed {} of the final sweep".format(*row) for row in zip(*parts, strict=True)}
        )
        shown = all_shortened(names, room := int(random.integers(50, 200)))
        assert len(set(shown)) == len(names) and max(map(length, shown)) <= room / 4.4, shown


def test_a_sweeps_objective_stands_over_each_models_own_value():
    rates = dict(zip("abcdefg", (1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 1), strict=True))
    data = scored(2000, gaps={name: 0.3 * place for place, name in enumerate(rates)})
    models = {name: {"score": name, "about": {"rate": rate, "kind": "xy"[name > "c"]}} for name, rate in rates.items()}
    result = review(data, models=models, priorities={"p": {"maximize": "auroc"}})
    aurocs = {name: sk.roc_auc_score(data["y"], data[name]) for name in rates}

    def dots(name):
        return sorted(tuple(dot) for line in result.plot(name).lines for dot in line.get_xydata())

    assert np.allclose(dots("parameter_rate"), [(np.log10(rate), aurocs[name]) for name, rate in rates.items()])
    assert np.allclose(
        [(round(x), y) for x, y in dots("parameter_kind")], [(name > "c", aurocs[name]) for name in rates]
    )
