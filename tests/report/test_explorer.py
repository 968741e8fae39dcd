"""The explorer, in a real Chromium and a real Firefox. The commands that it hands out are run."""

import json
import shlex
import shutil
import subprocess
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pytest
import yaml
from browsers import PHONE
from support import costs, movable_example, review, review_sweep, scored, sweep_scores, write_config
from typer.testing import CliRunner

import cmx_report
from cmx_report import metrics
from cmx_report.api import Review
from cmx_report.cli import app
from cmx_report.report.confusions import cells_apart
from cmx_report.result import parse_result
from cmx_report.support import text

pytestmark = pytest.mark.full
THRESHOLD = ".explorer-slider:not([hidden]) [type=text]"
FIGURES = """(side) => Object.fromEntries([...document.querySelectorAll("[data-figure]")].map((row) =>
    [row.dataset.figure, row.querySelector(`[data-side=${side}]`).textContent]))"""


def shown(page, result):
    result.write(".", "html")
    return page.open(Path("report.html"))


def from_file(config):
    """Runs a config as the command line does, which records the file's name."""
    result = cmx_report.run(config)
    return result.model_copy(update={"provenance": result.provenance.model_copy(update={"config_file": config})})


@pytest.fixture
def opened(page, example):
    """Opens an example's report, with a copy of its config in the test's folder."""

    def open_example(name):
        result, folder = example(name)
        shutil.copy(folder / f"{name}.yaml", "CONFIG.yaml")
        shutil.copy(folder / f"{name}.yaml", ".")
        page.open(folder / "report.html")
        return result

    return open_example


def chosen(page, name):
    return page.run("(menu) => menu.selectedOptions[0].text", page.all(f"#explorer-{name}")[0])


def thresholds(page):
    return [float(box.get_property("value")) for box in page.all(THRESHOLD)]


def reported(result, model, rows, keys):
    """The report's own figures, in the report's own formats."""
    dataset, _, condition = rows.partition(", ")
    evaluation = result.evaluation(dataset, model, dict([condition.split(" = ")]) if condition else None)
    priority = result.priorities[0].name
    point = evaluation.chosen(priority)
    labels = [dict(counts) for counts in (point.label_counts or {}).values()] or [cells_apart(point)]
    counts = {cell: sum(own[cell] for own in labels) for cell in ("fn", "fp")} | {"review": sum(point.reviewed or ())}

    def figure(key):
        name, label = metrics.split_key(key)
        source = result.evaluation(dataset, model, label=label) if label else evaluation
        estimate = source.estimate(name, priority)
        return metrics.lookup(key).show(estimate.value)

    return {key: text.count(counts[key]) if key in counts else figure(key) for key in keys}


def assert_shows(page, result):
    """The setting's figures, and those that its changes are from, are the result's."""

    def tidied(figures):
        # A mean over repeats can be whole on one side, and a rounding error away from that on the other.
        return {key: value.removesuffix(".00").removesuffix(".0") for key, value in figures.items()}

    own, rows = page.run(FIGURES, "own"), chosen(page, "subset")
    if any(model.repeats for model in result.models):
        assert "precision can differ a little" in page.text("#explorer-panel")
        del own["precision"]
    assert tidied(own) == tidied(reported(result, chosen(page, "model"), rows, own))
    if chosen(page, "other") != chosen(page, "model"):
        changes = page.run(FIGURES, "other")
        other = {key: own[key] if changes[key] == "same" else changes[key].partition("from ")[2] for key in own}
        assert tidied(other) == tidied(reported(result, chosen(page, "other"), rows, own))


def run_command(page):
    """Has a real shell read the command, and runs it. Nothing in its report may pass, or be called set beforehand."""
    script = page.all("#explorer-command")[0].get_property("textContent").replace("cmx-report", "printf '%s\\0'", 1)
    arguments = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout.split("\0")[:-1]
    outcome = CliRunner().invoke(app, arguments)
    assert outcome.exception is None or isinstance(outcome.exception, SystemExit), shlex.join(arguments)
    assert outcome.exit_code in (0, 1, 3), (outcome.output, shlex.join(arguments))
    folder = Path(arguments[arguments.index("--out") + 1])
    again = parse_result((folder / "results.json").read_bytes(), "results")
    assert again.candidate == chosen(page, "model") and again.verdict != "pass"
    assert not any(gate.status == "pass" for gate in again.gates)
    assert again.recommendations_of(again.priorities[0].name)[again.candidate].origin == "exploratory"
    assert "set beforehand" not in (folder / "report.html").read_text("utf-8").partition("end-of-page-one")[0]
    return again


def assert_round_trip(page):
    assert_shows(page, again := run_command(page))
    return again


def abstaining():
    """The digits, with a review that costs a third of an ordinary error, and a right answer that costs something."""
    shipped = yaml.safe_load(movable_example("digits"))
    priced = {"review": 0.3, "matrix": {1: {7: 6, 1: 0.2}, 8: {1: 7}}}
    Path("digits.yaml").write_text(json.dumps(shipped | {"priorities": {"p": {"costs": priced}}}))
    return from_file("digits.yaml")


@pytest.mark.parametrize(
    "name", ["cancer", "decay", "fraud", "loans", "spam", "markets", "moderation", "triage", "digits"]
)
def test_the_command_gives_the_screen_for_every_kind_of_rule(page, opened, name):
    shown(page, result := abstaining()) if name == "digits" else (result := opened(name))
    assert_shows(page, result)
    assert set(page.run(FIGURES, "reviewed").values()) == {"same"} and not page.text("#explorer-notice")
    for index in range(len(page.all(THRESHOLD))):
        page.type(THRESHOLD, f"0.{37 + 5 * index}", index)
    page.type(".explorer-fields [type=text]", "7.5", -1)
    assert set(page.run(FIGURES, "reviewed").values()) != {"same"}
    again = assert_round_trip(page)
    assert len(again.gates) == len(result.gates)
    rows = page.run("() => [...document.querySelectorAll('#explorer-subset :enabled')].map((option) => option.text)")
    for label in rows[:3] + rows[3:][-2:]:
        page.choose("#explorer-subset", label)
        assert_shows(page, again)
    if len(models := page.all("#explorer-model option")) > 1:
        page.choose("#explorer-model", result.baseline)
        page.choose("#explorer-other", models[-1].get_property("text"))
        page.click("#explorer-cheapest")
        assert_round_trip(page)
    page.click("#explorer-reset")
    assert_shows(page, result)


def test_a_setting_that_would_pass_does_not_on_the_rows_that_were_explored(page):
    gates = ["recall >= 0.5", "auroc >= 0.6", {"check": "fpr <= 0.5", "evidence": "estimate"}]
    accept = {"exploratory": "A first look", "tune-test-overlap": "The same patients"}
    config = write_config(scored(3000, gaps={"s": 3}), gates=gates, tune_on=0.5, accept=accept, history="h.sqlite")
    shown(page, result := from_file(config)).type(THRESHOLD, "0.6")
    history = Path("h.sqlite").exists() and Path("h.sqlite").read_bytes()
    again = assert_round_trip(page)
    assert (result.verdict, again.verdict, again.exit_code) == ("pass", "inconclusive", 3)
    assert [gate.doubts for gate in again.gates] == [["tune-test-overlap"]] * 3
    assert history == (Path("h.sqlite").exists() and Path("h.sqlite").read_bytes())


def test_gates_that_need_the_history_are_left_out_of_the_command(page):
    gates = [{"check": "recall >= previous", "in_each": "g"}, "recall >= 0.1"]
    data = scored(600) | {"g": np.arange(600) % 2}
    shown(page, from_file(write_config(data, gates=gates, history="h.sqlite", drift_from="previous")))
    page.choose("#explorer-subset", "test, g = 1")
    assert [gate.check for gate in assert_round_trip(page).gates] == ["recall >= 0.1"]


def test_in_a_sweep_the_command_freezes_one_model_and_keeps_the_ranking(page, opened):
    result = opened("sweep")
    page.type(THRESHOLD, "0.37")
    again = assert_round_trip(page)
    assert [model.name for model in again.models if model.frozen_threshold == 0.37] == [result.candidate]
    assert [one.model for one in again.leaderboard] == [one.model for one in result.leaderboard]
    assert [one.model for one in again.recommendations if one.best] == [result.candidate]


def test_groups_with_repeats_weights_varying_costs_and_a_prevalence(page):
    labels, scores = sweep_scores(1500, {(model, seed): 1.5 + seed / 4 for model in "ab" for seed in (0, 1)})
    random = np.random.default_rng(5)
    columns = {"g": random.choice(["x", "y", "rare"], 1500, p=[0.5, 0.47, 0.03]), "w": random.lognormal(size=1500)}
    priced = costs({"column": "amount"}, 9, prevalence=0.1)
    columns["amount"], sweep = random.integers(1, 90, 1500), {"threshold_by": "g"}
    result = review_sweep(labels, scores, columns, sweep=sweep, weight="w", priorities=priced)
    shown(page, result)
    assert page.texts(".explorer-slider bdi") == ["Threshold for x", "Threshold for y", "Threshold for any other g"]
    for rows in ("test", "test, g = y"):
        page.choose("#explorer-subset", rows)
        assert_shows(page, result)


def test_with_pending_labels_the_screen_says_that_it_estimates(page, opened):
    result = opened("claims")
    assert_shows(page, result)
    assert "these are estimates" in page.text("#explorer-panel") and "exact" not in page.text("#explorer-panel")
    run_command(page)


def test_every_metric_of_decisions_is_computed_as_in_the_report(page):
    keys = [*metrics.AT_THRESHOLD, *metrics.OF_REVIEW]
    priced = {"p": {"costs": {"false_negative": 9, "false_positive": 4, "review": 1}, "prevalence": 0.1}}
    result = review(scored(900), priorities=priced, gates=[f"{key} >= 0" for key in keys])
    assert set(keys) <= shown(page, result).run(FIGURES, "own").keys()
    assert_shows(page, result)

    data = {f"{name}{label}": own for label in (0, 1) for name, own in scored(900, seed=label).items()}
    keys = ["macro_recall", "micro_precision", "hamming_loss", "mcc[y1]"]
    models, gates = {"m": {"scores": {"y0": "s0", "y1": "s1"}}}, [f"{key} >= 0" for key in (*keys, "exact_match")]
    result = review(data, label=["y0", "y1"], models=models, gates=gates)
    assert set(keys) <= shown(page, result).run(FIGURES, "own").keys()
    assert_shows(page, result)
    assert page.texts("#explorer-checks p")[-1] == "Not checked here, or not everywhere: exact_match >= 0."


def test_the_command_survives_odd_names_weights_and_every_kind_of_cost(page):
    from selenium.webdriver import Keys

    random, data = np.random.default_rng(0), scored(1500, gaps={"s": 1.5, "t": 2})
    amounts = [None if index % 50 == 0 else float(index % 90) for index in range(1500)]
    data |= {"w": random.lognormal(size=1500), "it's": amounts, "g": np.resize(["a's", "${b}"], 1500)}
    data |= {"t": data["t"] * -1e-7, "d": (data["s"] > 0.5).astype(int), "not s": 1 - data["s"]}
    models = {
        "rules": {"prediction": "d"},
        'v2.4 "it\'s" ${HOME} $& </script>': {"score": "t", "positive_when": "<"},
        "C=1 [0]": {"score": "t", "positive_when": "<", "threshold_by": "g"},
        "null": {"scores": {"0": "not s", "1": "s"}},
    }
    priced = {"false_negative": {"column": "it's", "times": 2}, "false_positive": 4, "true_positive": 1, "unit": "$"}
    config = {"priorities": {"p": {"costs": priced, "prevalence": 0.05}}, "gates": [{"check": "recall >= baseline"}]}
    config |= {"models": models, "positive": "1", "weight": "w", "missing": "drop"}
    assert_shows(shown(page, result := from_file(write_config(data, "my config.yaml", **config))), result)
    page.choose("#explorer-subset", "test, g = a's")
    for name, miss in zip(list(models)[1:], ("", "9", ""), strict=True):
        page.choose("#explorer-model", name)
        page.find(".explorer-slider:not([hidden]) [type=range]").send_keys(Keys.PAGE_UP)
        page.type("#explorer-fn", miss)
        page.type("#explorer-fp", "0.3")
        assert_round_trip(page)


def test_changes_are_from_the_recommendation_and_from_any_other_model(page, opened):
    opened("cancer")
    page.type(THRESHOLD, "0.3")
    own, changes = (page.run(FIGURES, side) for side in ("own", "reviewed"))
    assert (own["fn"], own["fp"], page.texts("[data-cell]")) == ("5", "14", ["101", "5", "14", "165"])
    assert (changes["fn"], changes["fp"], changes["recall"]) == ("+1 from 4", "−11 from 25", "−0.9 pts from 96.2%")
    assert page.texts("[data-figure=fn] .worse") == ["+1"]
    page.choose("#explorer-other", "forest")
    assert page.text("th[data-side=other]") == "Change from forest"
    assert_round_trip(page)


def test_it_warns_of_each_requirement_and_gate_that_a_setting_breaks(page, opened):
    def broken():
        return page.texts("#explorer-checks .broken code")

    opened("cancer")
    assert broken() == []
    page.type(THRESHOLD, "0.99")
    assert broken() == ["recall >= 0.92", "recall >= 0.9"]
    recall = page.run(FIGURES, "own")["recall"]
    assert f"Breaks the gate recall >= 0.9 on test: {recall}, with a limit of 90.0%." in page.texts(".broken")
    page.type(THRESHOLD, "0")
    assert broken() == ["specificity >= 0.7"]

    opened("fraud")
    assert "on payments, region = west: 61.4%, with a limit of 75.0%. So does the report’s" in page.text(".broken")
    for name, threshold in (("fraud", "0.6"), ("loans", "0.05"), ("moderation", "0.9"), ("triage", "0.01")):
        opened(name)
        page.type(THRESHOLD, threshold, -1 if name == "moderation" else 0)
        again = run_command(page)
        short = {gate.check for gate in again.gates if (gate.value < gate.limit) == (">" in gate.check)}
        assert short and set(broken()) - {"review_rate <= 0.05"} == short


@pytest.mark.parametrize("side", [">=", "<"])
def test_a_band_is_set_by_its_share_of_reviews(page, side):
    data = scored(400)
    scores, labels, sign = data["s"].round(2), data["y"] == 1, 1 if side == ">=" else -1
    priced = {"p": {"costs": {"false_negative": 9, "false_positive": 5, "review": 1}}}
    models = {"m": {"score": "s", "positive_when": side}}
    shown(page, review(data | {"s": sign * scores}, models=models, priorities=priced))

    def measured(reviewed, flagged):
        share = (reviewed & ~flagged).mean()
        return 9 * (labels & ~reviewed).mean() + 5 * (~labels & flagged).mean() + share, share

    cuts = [scores >= cut for cut in [*np.unique(scores), 2]]
    bands = [measured(*pair) for pair in combinations_with_replacement(cuts, 2)]
    for typed, cap in (("10", 0.1), ("2,5%", 0.025), ("0", 0), ("100", 1)):
        page.type("#explorer-share", typed)
        cost, share = measured(*(scores >= end if sign > 0 else -scores < end for end in thresholds(page)))
        assert share <= cap and cost == pytest.approx(min(own for own, reviews in bands if reviews <= cap))
        assert page.run(FIGURES, "own")["cost"] == text.number(cost)
    page.type(THRESHOLD, str(sign * 0.97))
    assert thresholds(page) == [sign * 0.97] * 2 and page.value("#explorer-share") == "0"


def test_a_model_that_no_rule_suits_starts_at_its_lowest_cost(page):
    result = from_file(write_config(scored(300), priorities=costs(3, require=["recall >= 0.99", "precision >= 0.99"])))
    shown(page, result)
    assert page.texts(".explorer-figures thead th") == ["Your setting"] and page.texts(".broken")
    assert page.run(FIGURES, "own")["cost"] == text.number(
        review(scored(300), priorities=costs(3)).recommendations[0].value
    )
    assert assert_round_trip(page).verdict == "fail"


def test_a_typed_value_is_exact_or_said_to_be_moved_or_refused(page):
    data = scored(5000)
    data["s"] = data["s"] * 0.8
    shown(page, review(data, thresholds=[0.123456, 0.3]))
    for typed, wanted in (("0.123456", 0.123456), ("0.41234", None), ("0.9512", 0.9512), ("-3", -3), ("0,3", 0.3)):
        page.type(THRESHOLD, typed)
        (threshold,) = thresholds(page)
        assert threshold == wanted or (
            wanted is None and f"{typed}, so this shows {threshold}." in page.text("#explorer-notice")
        )
        flagged = [text.count(sum(data["s"][data["y"] == label] >= threshold)) for label in (1, 0)]
        assert page.texts("[data-cell=tp], [data-cell=fp]") == flagged
    before = page.run(FIGURES, "own")
    for box, typed in (
        (THRESHOLD, "0.5x"),
        (THRESHOLD, "0;5"),
        ("#explorer-fn", "1,200"),
        ("#explorer-fn", "-1"),
        ("#explorer-fp", ""),
    ):
        page.type(box, typed)
        assert page.all(box)[0].get_attribute("aria-invalid") == "true" and "is kept" in page.text("#explorer-notice")
        assert page.run(FIGURES, "own") == before


def test_many_slices_are_cut_short_and_the_page_says_so(page):
    data = scored(3000) | {"g": np.arange(3000) % 60, "h": np.arange(3000) % 2}
    result = review(data, slices=["g", "h"], gates=[{"check": "recall >= 0", "in_each": "g"}])
    curve = result.measured("m").curve
    assert len(curve.slices) == 40 and len(curve.model_dump_json(include={"slices"})) < 70_000
    assert "40 of the 62 slices are on offer" in shown(page, result).text("#explorer-panel")
    assert page.text("#explorer-checks") == "Not checked here, or not everywhere: recall >= 0."
    page.choose("#explorer-subset", "test, h = 1")
    assert_shows(page, result)


def test_results_of_an_earlier_version_leave_out_what_they_lack(page, opened):
    stored = json.loads(opened("fraud").to_json())
    for evaluation in stored["evaluations"]:
        for key in ("slices", "varying_costs"):
            evaluation.get("curve", {}).pop(key, None)
    shown(page, result := Review.model_validate(stored))
    assert_shows(page, result)
    page.type(THRESHOLD, "0.5")
    assert len(page.all("#explorer-subset option")) == 2 and page.run(FIGURES, "own")["cost"] == "not known"
    page.type("#explorer-fn", "100")
    assert_round_trip(page)


def test_the_keyboard_copying_and_going_back(page, opened):
    from selenium.webdriver import Keys

    result = opened("cancer")
    page.find(".explorer-slider [type=range]").send_keys(Keys.ARROW_RIGHT)
    assert thresholds(page)[0] > 0.13
    page.click("#explorer summary")
    page.click("#explorer-copy")
    page.wait(lambda: page.text("#explorer-copied") == "Copied.")
    page.run("() => document.querySelector('main').append(document.createElement('textarea'))")
    page.find("textarea").send_keys(Keys.CONTROL, "v")
    assert page.value("textarea") == page.all("#explorer-command")[0].get_property("textContent")
    for leave in (lambda: (page.driver.get("about:blank"), page.driver.back()), page.driver.refresh):
        page.choose("#explorer-model", "forest")
        leave()
        assert_shows(page, result)


def test_it_passes_axe_and_large_numbers_fit_a_phone(page):
    data = scored(600) | {"n": np.full(600, 76_543), "g": np.arange(600) % 2}
    review(data, count="n", slices="g", priorities=costs(1e7), gates="fpr <= 0.01").write(".", "html")
    page.open(Path("report.html"), PHONE).click("#explorer summary")
    assert page.violations("#explorer") == []
    is_cut = "(node) => node.scrollWidth > node.clientWidth + 1 || node.getBoundingClientRect().right > innerWidth"
    assert not page.run(f"() => [...document.querySelectorAll('#explorer-panel, #explorer-panel td')].some({is_cut})")
