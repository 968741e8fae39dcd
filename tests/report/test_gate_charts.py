"""The pictures of gates and changes say what the figures do."""

import re
from pathlib import Path

import numpy as np
import pytest
from page_text import section_lines
from support import FROZEN, cells, costs, review, scored

from cmx_report.report.gate_charts import gate_bar
from cmx_report.report.sections.models import ModelsSection
from cmx_report.report.view import ResultView

GATES = ["recall >= 0.75", "fpr <= 0.3", "cost <= baseline", "auroc >= baseline - 0.02", "precision > baseline * 1.05"]


def two_models(seed, **config):
    random = np.random.default_rng(seed)
    gaps = dict(zip(("old", "new", "third"), random.uniform(0.8, 2.2, 3), strict=True))
    models = {name: {"score": name, "threshold": 0.4} for name in gaps}
    data = scored(int(random.choice([80, 400, 3000])), seed, gaps)
    return review(data, **{"models": models, "baseline": "old", "candidate": "new", "priorities": costs(3)} | config)


@pytest.mark.slow
def test_a_bar_is_clear_of_the_shading_if_it_passes_inside_it_if_it_fails_and_otherwise_reaches_it():
    seen = set()
    for gate in (gate for seed in range(15) for gate in two_models(seed, gates=GATES).gates):
        row = gate_bar(gate)
        good = 1 if row.worse_side == "left" else -1
        worst, best = sorted(good * (end - row.line) for end in (row.bar.low, row.bar.high))
        assert {"pass": worst >= 0, "fail": best <= 0, "inconclusive": worst <= 0}[gate.status], gate
        # An open gate whose value falls short must not look like a failure, whose bar stops before the limit.
        assert gate.status != "inconclusive" or best >= 0, gate
        seen.add((gate.status, row.worse_side))
    assert len(seen) == 6


def test_the_figures_at_a_bar():
    (gate,) = review(cells(102, 25, 4, 154), models=FROZEN, gates=["recall >= 0.9"]).gates
    row = gate_bar(gate)
    assert (row.value, row.bound, row.limit, row.line, row.bar.value) == ("96.2%", "91.6%", "≥ 90%", 0, 100)
    assert row.bar.low == pytest.approx(100 * (gate.bound - 0.9) / (102 / 106 - 0.9), abs=0.1)


def test_against_the_baseline_the_figures_are_gaps():
    result = two_models(3, gates=["recall >= baseline - 0.02"])
    old, new = (result.measured(name).points[0].metrics["recall"].value for name in ("old", "new"))
    row = gate_bar(result.gates[0])
    assert (row.value, row.limit) == (f"{100 * (new - old):+.1f} points".replace("-", "−"), "≥ −2")
    assert f"against {old:.1%} for old." in " ".join(section_lines(result, "decision"))


@pytest.mark.parametrize("accept", [{}, {"accept": {"exploratory": "It is all that we have."}}])
def test_a_bound_in_doubt_is_not_drawn(accept):
    result = review(scored(3000), gates=["recall >= 0.3"], priorities=costs(5), **accept)
    result.write(".", "html")
    chart = re.search(r'<td class="gate-chart">.*?</svg>', Path("report.html").read_text("utf-8"), re.DOTALL)[0]
    assert re.findall(r"<text[^>]*>(.*?)</text>", chart) == [f"{result.gates[0].value:.1%}", "≥ 30%"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_the_lead_on_the_models_agrees_with_the_table_and_the_chart_under_it(seed):
    result = two_models(seed)
    lines, section = section_lines(result, "models"), ModelsSection(ResultView(result))
    lead, table = lines[1], [line.split(" | ") for line in lines[3:6]]
    costs_shown = {row[0].split()[0]: float(row[2].split()[0]) for row in table}
    assert costs_shown[re.search(r"test, (\w+) ", lead)[1]] == min(costs_shown.values())

    clear, metric = {}, None
    for row in section.own_charts["changes"].rows:
        metric = metric if row.remark else row.name
        if row.remark and float(row.remark.rpartition(" ")[2]) < 0.05:
            is_worse = (row.bar.value < row.line) == (row.worse_side == "left")
            clear.setdefault(metric, {})[row.name] = "worse" if is_worse else "better"
    said = {
        name: how
        for names, how in re.findall(r"(?:test|case), ([\w ]+?) (?:has [^O]*?is|is|are) clearly (better|worse)", lead)
        for name in names.split(" and ")
    }
    assert said == clear.get("Cost per case", {})
    if not said:
        assert "No model clearly differs from old in cost per case" in lead
        assert all(metric.casefold() in lead.casefold() for metric in clear) and ("but there is" in lead) == bool(clear)


def test_no_difference_in_cost_does_not_hide_one_in_auroc():
    data = scored(4000, gaps={"old": 1.5, "new": 1.5})
    # The same decisions, from scores that rank better on each side of the threshold.
    data["new"] = np.where(data["old"] >= 0.4, 0.6, 0.1) + 0.2 * data["y"]
    models = {name: {"score": name, "threshold": 0.4} for name in ("old", "new")}
    lead = section_lines(review(data, models=models, priorities=costs(3)), "models")[1]
    assert lead.endswith("in cost per case, but there is a clear difference in AUROC.") and " share the lowest " in lead
