"""Each claim of the leaderboard's lead, and of its summary on page one, agrees with the table as it is drawn."""

import re
from collections import Counter
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from support import costs, review_sweep, sweep_scores

from cmx_report.report.sections.leaderboard import LeaderboardSection
from cmx_report.report.view import ResultView


def drawn_sweep(seed):
    random = np.random.default_rng(seed)
    gaps = {f"m{index}": random.choice([0.8, 2.2, 2.3]) for index in range(random.integers(2, 6))}
    if random.random() < 0.5:
        gaps = {(name, repeat): gap for name, gap in gaps.items() for repeat in (1, 2)}
        gaps |= {("wild", 1): 0.0, ("wild", 2): 1.2} if random.random() < 0.7 else {}
    y, scores = sweep_scores(500, gaps, seed)
    options = [
        {"p": {"maximize": "auroc"}},
        {"p": {"maximize": "f1"}},
        costs(3),
        costs(3, search="smooth"),
        costs(3, require=["recall >= 0.7", "precision >= 0.6"], evidence="estimate"),
        {"p": {"maximize": "auroc", "require": ["recall >= 0.7", "precision >= 0.6"]}},
    ]
    config = [{}, {"fold": "k"}, {"tune_on": 0.5}][random.integers(3)]
    if random.random() < 0.5:
        last = list(scores)[-1]
        config["candidate"] = last[0] if isinstance(last, tuple) else last
    config["report"] = {"sections": ["leaderboard"]}
    return review_sweep(y, scores, {"k": np.arange(500) % 3}, priorities=options[seed % len(options)], **config)


def table_rows(result):
    """Returns each model's shading, and the words under its gap to the best."""
    result.write("out", "html")
    table = re.search(
        r"<table[^>]*leaderboard.*?<tbody>(.*?)</tbody>", Path("out/report.html").read_text("utf-8"), re.S
    )
    rows = {}
    for attributes, cells in re.findall(r"<tr([^>]*)>(.*?)</tr>", table[1], re.S):
        gap = re.search(r'Behind the best.*?<small class="below">(.*?)</small>', cells, re.S)[1]
        rows[re.search(r"<bdi>(.*?)</bdi>", cells)[1]] = "tied" in attributes, unescape(gap)
    return rows


def claimed(lead, ending):
    """Returns the names or the count with which the sentence that has this ending starts."""
    sentence = next((one for one in lead.split(". ") if ending in one), "0")
    return re.findall("“(.*?)”", sentence) or int(sentence.split()[0].replace("One", "1"))


def test_a_first_model_whose_figure_is_not_the_best_is_not_said_to_be():
    result = drawn_sweep(0)
    first, second, *rest = result.leaderboard
    better = second.with_fields(estimate=second.estimate.with_fields(value=1.0))
    lead = LeaderboardSection(ResultView(result.with_fields(leaderboard=[first, better, *rest]))).lead
    assert f"“{first.model}” ranks first" in lead and "highest" not in lead


@pytest.mark.slow
def test_the_lead_the_summary_and_the_shading_agree_with_the_rows():
    seen = Counter()
    for seed in range(48):
        result = drawn_sweep(seed)
        section, rows = LeaderboardSection(ResultView(result)), table_rows(result)
        lead, summary, board = section.lead, section.summary, {row.model: row for row in result.leaderboard}
        shaded = [name for name, (is_shaded, _) in rows.items() if is_shaded]
        trailing = [name for name, (_, gap) in rows.items() if gap.endswith("not ruled out")]
        barred = [name for name, (_, gap) in rows.items() if " to " not in gap]
        behind = [name for name in rows if name not in barred and board[name].gap_to_best.low > 0]
        assert sorted(shaded + trailing + behind + barred) == sorted(board), seed
        if not shaded:
            assert lead.startswith("No model meets") and len(barred) == len(rows) and not summary, seed
            continue
        first, sign = board[shaded[0]], 1 if "has the lowest" in lead else -1
        assert first.rank == 1 and f"“{first.model}” has the" in lead, seed
        rivals = [board[name].estimate.value for name in rows if name not in barred or "can be chosen," not in lead]
        assert sign * first.estimate.value == min(sign * value for value in rivals), seed
        assert claimed(lead, "could be as good") == (shaded[1:] if 1 < len(shaded) <= 4 else len(shaded) - 1), seed
        assert claimed(lead, "behind by more than chance") == len(behind), seed
        assert claimed(lead, "not ruled out") == len(trailing), seed
        assert claimed(lead, "cannot be chosen") == len(barred), seed
        for name in trailing:
            assert all(sign * value > sign * first.estimate.value for value in board[name].repeats.values()), seed
        own, others = result.candidate, len(shaded) - 1
        assert summary.startswith(f"Ranks {board[own].rank} of {len(rows)}") == (own not in barred), seed
        claims = {
            ", by more than chance": shaded == [own] and not trailing,
            f"but {others} other": own == first.model and others > 0,
            "could be the best": own in shaded[1:],
            "behind in every repeat": own in trailing,
            "behind by more than chance": own in behind,
        }
        assert {words: words in summary for words in claims} == claims, seed
        seen.update(re.sub(r"\d", "", words) for words, is_true in claims.items() if is_true)
        seen.update(["barred"] * bool(barred))
    assert len(seen) == 6
