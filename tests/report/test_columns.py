"""The columns that `history` and `diff` print."""

import pytest
from support import FROZEN, cells, command, review

from cmx_report.report.writers.columns import aligned


def test_a_wide_character_takes_two_columns_and_a_combining_mark_none():
    assert aligned([["合格", "a"], ["Ba\u0308r", "b"], ["model", ""]], "  ") == [
        "  合格   a",
        "  Ba\u0308r    b",
        "  model",
    ]
    assert aligned([]) == []


@pytest.mark.parametrize("name", ["[bold]x[/bold]", "[/]", "recall[cat]", ":smile:", "a\\[b]", "  two  spaces"])
def test_a_name_stays_text(name):
    assert aligned([[name, "end"]]) == [f"{name}  end"]


def test_a_control_character_becomes_a_space():
    assert aligned([["a\x1b[2J\nb\t\r", "end"], ["", "end"]]) == ["a [2J b    end", "           end"]


@pytest.mark.slow
@pytest.mark.parametrize("terminal", ["xterm-256color", "dumb"])
def test_piped_lines_are_whole_and_plain_whatever_the_environment_asks(terminal):
    name = " ".join(["[red]合格"] * 20)
    run_id = review(cells(9, 1, 1, 9), models={name: FROZEN["m"]}, history="h.sqlite").provenance.run_id
    variables = {"COLUMNS": "20", "FORCE_COLOR": "1", "TERM": terminal}
    _, line = command("history", "h.sqlite", **variables).stdout.splitlines()
    compared = command("diff", run_id, run_id, **variables).stdout
    assert f"  {name}  s >= 0.5  " in line and f"{name}  {name}\n" in compared
    assert "\x1b" not in line + compared
