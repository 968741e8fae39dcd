import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import reference
import yaml
from manual import NEEDS_A_SERVER, PAGES, blocks, enter_checkout, only_block, run_config, save_named, shell
from support import ROOT
from team import record

from cmx_report.config import schema
from cmx_report.config.schema.gates import DOUBT_CODES
from cmx_report.facts.doubts import Doubt
from cmx_report.facts.findings import Finding
from cmx_report.support import limits

SECTIONS = {each for each in vars(schema).values() if isinstance(each, type) and issubclass(each, schema.ConfigSection)}


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "yaml", "sh")], ids=lambda page: page.name)
def test_a_page_can_be_followed(page):
    enter_checkout()
    with closing(sqlite3.connect("warehouse.db")) as database:
        pd.read_csv("examples/data/fraud.csv").to_sql("scored", database)
    for language, text in blocks(page, "yaml", "sh"):
        if language == "sh":
            for line in text.splitlines():
                done = shell(line)
                assert done.returncode == int(line.partition("# exits with ")[2] or 0), line + done.stdout + done.stderr
        elif not (save_named(text) or "\njobs:" in text or any(each in text for each in NEEDS_A_SERVER)):
            assert "Rule for" in run_config(text, WAREHOUSE_URL="sqlite:///warehouse.db")


def on(day):
    """Returns shell code after which `date -d` counts from the morning of this day."""
    return f'date() {{ command date -d "{day} 06:00 $2" "$3"; }}; '


@pytest.mark.skipif(sys.platform != "linux", reason="the recipes use GNU date")
@pytest.mark.parametrize(("language", "holding"), [("crontab", ""), ("yaml", "\njobs:\n  review:")])
@pytest.mark.parametrize(("monday", "week"), [("2026-12-28", "2026-W52"), ("2027-01-04", "2026-W53")])
def test_the_scheduled_recipes_name_the_last_finished_week_on_any_weekday(language, holding, monday, week):
    (naming,) = re.findall(r"WEEK=\$\(.*?\)", only_block(language, holding).replace(r"\%", "%"))
    days = pd.date_range(monday, periods=7).date
    assert [shell(f"{on(day)}{naming}; echo $WEEK").stdout.strip() for day in days] == [week] * 7


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the recipes use GNU date")
def test_the_scheduled_recipes_review_the_week_and_the_query_lists_them():
    enter_checkout()
    save_named(only_block("yaml", "# weekly.yaml"))
    Path("reviews").symlink_to(".")
    Path(".venv").symlink_to(Path(shell("command -v cmx-report").stdout).parents[1])
    steps = yaml.safe_load(only_block("yaml", "\njobs:\n  review:"))["jobs"]["review"]["steps"]
    workflow = " && ".join(step["run"].strip() for step in steps if "report" in step.get("run", ""))
    (saving,) = (step for step in steps if "git push" in step.get("run", ""))
    assert shell("git init -q --bare remote.git && git clone -q remote.git history").returncode == 0
    cron = only_block("crontab").split(maxsplit=5)[5].replace(r"\%", "%")
    places = {"HOME": str(Path.cwd()), "GITHUB_STEP_SUMMARY": "job.md"}
    assert shell(on("2027-01-18") + workflow.replace("&&", ";"), **places).returncode == 0
    assert "is now the reference" in Path("job.md").read_text("utf-8")
    assert shell(f"set -e; cd {saving['working-directory']}; {saving['run']}").returncode == 0
    assert shell("git clone -q remote.git restored && cp restored/reviews.sqlite .").returncode == 0
    assert shell(on("2027-02-16") + cron, **places).stdout == "Week 2027-W06 needs attention: exit code 1\n"
    with closing(sqlite3.connect("reviews.sqlite")) as database:
        first, last = (row[1] for row in database.execute(only_block("sql")))
    assert first > 0.8 > last


def commands_of(job):
    """The steps of a workflow's job that run in a shell, but for the one that installs."""
    steps = yaml.safe_load(only_block("yaml", f"\njobs:\n  {job}:"))["jobs"][job]["steps"]
    return [step["run"] for step in steps if "run" in step and "pip install" not in step["run"]], steps


@pytest.mark.slow
def test_the_index_is_published_before_its_check_fails_the_workflow():
    (writing, checking), steps = commands_of("index")
    record("fraud", 120, history="history/reviews.sqlite")
    assert shell(writing).returncode == 0
    (upload,) = (step for step in steps if "upload-pages" in step.get("uses", ""))
    assert "1 failed" in Path(upload["with"]["path"], "index.html").read_text("utf-8")
    assert shell(checking).returncode == 1 and steps[-1]["run"] == checking


@pytest.mark.slow
def test_the_summary_is_posted_and_a_review_that_could_not_run_replaces_it():
    (reviewing, posting), _ = commands_of("comment")
    gh = 'gh() { echo "$@"; cat; }; '
    assert shell(reviewing).returncode == 2
    called = "pr comment 7 --edit-last --create-if-none --body-file -\n"
    assert shell(gh + posting, NUMBER="7").stdout == called + "The model review could not run.\n"
    enter_checkout()
    assert shell(reviewing).returncode == 0
    posted = shell(gh + posting, NUMBER="7").stdout
    assert posted.startswith(called + "## Pass") and "| Change from current |" in posted


@pytest.mark.slow
def test_the_template_example():
    enter_checkout()
    assert shell("cmx-report run configs/paintings.yaml --format json").returncode == 0
    shutil.copytree("examples/theme", "own")
    Path("own/base.html.j2").write_text(only_block("jinja"))
    assert shell("cmx-report render reports/paintings/results.json --format html --templates own").returncode == 0
    assert "is confidential" in Path("reports/paintings/report.html").read_text("utf-8")


@pytest.mark.slow
def test_the_figures_example():
    enter_checkout()
    shown = {}
    exec(only_block("python", "plt.subplots"), shown)
    shown["plt"].close(shown["figure"])
    assert shown["left"].lines and shown["right"].get_title() == "In use today"


def test_the_generated_tables_are_current_and_whole():
    for page in PAGES:
        text = page.read_text("utf-8")
        assert reference.refreshed(text) == text, "run scripts/reference.py"
    assert set(reference.PLACES.values()) == {
        each for each in SECTIONS if each.model_fields and each.__name__[0] != "_"
    }
    assert set(reference.LIMITS) <= set(vars(limits))


def codes_under(kind):
    return {code for own in kind.__subclasses__() for code in (getattr(own, "code", None), *codes_under(own)) if code}


def test_every_finding_is_documented():
    documented = set(re.findall(r"^\| `([a-z-]+)`", (ROOT / "docs/findings.md").read_text("utf-8"), re.MULTILINE))
    assert documented == codes_under(Finding)


def test_the_doubts_that_can_be_accepted_are_those_that_are_raised_and_documented():
    table = (ROOT / "docs/findings.md").read_text("utf-8").partition("## Other findings")[0]
    assert set(re.findall(r"^\| `([a-z-]+)`", table, re.MULTILINE)) == codes_under(Doubt) == set(DOUBT_CODES)


def test_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    for page in PAGES:
        for path, anchor in re.findall(r'(?:\]\(|src=")([^)"#]*)#?([^)"]*)', page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, path, anchor)


def test_the_modules_that_the_manual_names_exist():
    # A name in capitals, such as KIND.py, stands for one of the reader's own.
    named = {path for page in PAGES for path in re.findall(r"`([a-z_/]+/[a-z_\d]+\.py)`", page.read_text("utf-8"))}
    missing = {path for path in named if not (ROOT / path).exists() and not (ROOT / "cmx_report" / path).exists()}
    assert len(named) > 50 and not missing
