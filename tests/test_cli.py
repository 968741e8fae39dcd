import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from support import COMMAND, EXAMPLES, FROZEN, ROOT, cells, command, review, write_config

from cmx_report.record.provenance import software_versions
from cmx_report.report.writers import pdf

HEAVY = {"numpy", "polars", "weasyprint", "scipy"}


def held(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(("hits", "code", "word"), [(99, 0, "PASS"), (50, 1, "FAIL"), (91, 3, "INCONCLUSIVE")])
def test_the_exit_code_matches_the_verdict(hits, code, word):
    done = command(
        "run", write_config(cells(hits, 5, 100 - hits, 95), models=FROZEN, gates=["recall >= 0.9"]), "--format", "md"
    )
    assert (done.returncode, done.stdout.partition(":")[0]) == (code, word)
    assert set(held("reports/c")) == {"results.json", "summary.md"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "absent.yaml"],
        ["run", "c.yaml", "--format", "docx"],
        ["run"],
        ["render", "c.yaml"],
        ["verify", "c.yaml"],
        ["history", "c.yaml"],
    ],
)
def test_what_cannot_be_done_exits_with_2(arguments):
    write_config(cells(1, 1, 1, 1))
    done = command(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Traceback" not in done.stderr and "fault" not in done.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["run", "c.yaml"]])
def test_help_and_config_errors_load_no_heavy_library(arguments):
    write_config(cells(1, 1, 1, 1), tresholds=[0.5])
    lines = command(*arguments, PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & HEAVY


@pytest.mark.slow
def test_check_computes_and_writes_nothing():
    assert "4 of 4 rows" in command("check", write_config(cells(1, 1, 1, 1))).stdout
    assert command("check", "c.yaml", "--set", "label=z").returncode == 2
    assert not Path("reports").exists()


@pytest.mark.slow
def test_the_same_inputs_give_the_same_bytes_from_any_folder_and_again_from_the_results():
    config = Path(write_config(cells(30, 5, 5, 60), thresholds=[0.3, 0.5])).absolute()
    command("run", "c.yaml", "--out", "first", SOURCE_DATE_EPOCH="1700000000", PYTHONHASHSEED="1")
    Path("elsewhere").mkdir()
    os.chdir("elsewhere")
    command("run", config, "--out", "second", SOURCE_DATE_EPOCH="1700000000", PYTHONHASHSEED="2", TZ="Asia/Tokyo")
    command("render", "../first/report.pdf", "--out", "third", SOURCE_DATE_EPOCH="1700000000")
    assert set(held("second")) == {"results.json", "report.html", "report.pdf", "metrics.csv"}
    assert held("../first") == held("second") == held("third")


@pytest.mark.slow
def test_without_pango_the_rest_is_written_and_the_old_pdf_goes(monkeypatch):
    Path("broken/weasyprint").mkdir(parents=True)
    Path("broken/weasyprint/__init__.py").write_text("print('Advice'); raise OSError('cannot load libpango-1.0-0')")
    Path("out").mkdir()
    Path("out/report.pdf").write_text("old")
    done = command("run", write_config(cells(5, 1, 1, 5)), "--out", "out", PYTHONPATH=f"broken{os.pathsep}{ROOT}")
    assert (done.returncode, done.stdout) == (2, "")
    assert str(pdf.PangoMissing()) in done.stderr
    assert set(held("out")) == {"results.json", "report.html", "metrics.csv"}
    again = command("render", "out/results.json", PYTHONPATH=f"broken{os.pathsep}{ROOT}")
    assert (again.returncode, again.stdout) == (2, "")


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("formats", ["json", "html"])
def test_an_interrupted_run_exits_with_130_and_writes_nothing(number, formats):
    config = write_config(cells(5, 1, 1, 5))
    os.remove("p.csv")
    os.mkfifo("p.csv")
    run = subprocess.Popen(
        [*COMMAND, "run", config, "--format", formats],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    # Opening the pipe returns once the run has started to read its data.
    with open("p.csv", "w") as pipe:
        if formats == "json":
            # So that the signal finds it waiting.
            time.sleep(1)
        run.send_signal(number)
        # While a thread loads matplotlib, Python may act on a signal only once the read returns.
        if formats == "html":
            pipe.close()
        assert "Traceback" not in run.communicate(timeout=120)[1]
    assert run.returncode == 130 and not Path("reports").exists()


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["init", "stalled"], ["verify", "stalled", "--data", "."]])
def test_ctrl_c_ends_a_stalled_read(arguments):
    os.mkfifo("stalled")
    started = subprocess.Popen(
        [*COMMAND, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("stalled", "w"):
        time.sleep(1)
        started.send_signal(signal.SIGINT)
        assert "Traceback" not in started.communicate(timeout=60)[1]
    assert started.returncode == 130


@pytest.mark.slow
def test_the_help_says_how_to_start_and_init_says_what_comes_next():
    said = command("--help").stdout
    assert "\n    cmx-report init predictions.csv --out review.yaml\n    cmx-report run review.yaml\n" in said
    assert said.index("A gate is a limit") < said.index("a gate failed")
    write_config(cells(30, 10, 10, 30))
    assert command("init", "p.csv", "--out", "my review.yaml").stdout.endswith("cmx-report run 'my review.yaml'\n")


@pytest.mark.slow
def test_init_takes_each_model_that_is_named():
    Path("p.csv").write_text(
        "y,a,b,c\n" + "".join(f"{row % 2},0.{row % 7},0.{row % 9},0.{row % 5}\n" for row in range(90))
    )
    refused = command("init", "p.csv")
    assert (refused.returncode, refused.stdout) == (2, "") and "'y', 'a', 'b', 'c'" in refused.stderr
    done = command("init", "p.csv", "--model", "a", "--model", "c")
    assert yaml.safe_load(done.stdout)["models"] == {"a": {"score": "a"}, "c": {"score": "c"}}


def test_a_result_shows_itself_in_a_notebook():
    assert review(cells(5, 1, 1, 5), title="Shown")._repr_html_().count("Shown") >= 2


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_the_demo(source):
    def call(*arguments, **keywords):
        return subprocess.run(list(map(str, arguments)), check=True, capture_output=True, text=True, **keywords).stdout

    # A repository of the working tree, so that what is tested is what is about to be committed.
    git = ("git", "--git-dir", Path("copy/.git").absolute(), "--work-tree", ROOT)
    call("git", "init", "-q", "copy")
    call(*git, "add", "-A", cwd=ROOT)
    call(*git, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Copy", cwd=ROOT)
    target = f"git+{Path('copy').absolute().as_uri()}"
    if source == "wheel":
        call("git", "clone", "-q", "copy", "clone")
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", "clone")
        (target,) = Path("dist").glob("*.whl")
    call(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        "site",
        target,
    )
    # An editable install beside it would supply a module that this one lacks, so the demo alone would not notice.
    tracked = call(*git, "ls-files", "cmx_report", "templates", cwd=ROOT).splitlines()
    assert [name for name in tracked if not Path("site/cmx_report", name.removeprefix("cmx_report/")).is_file()] == []
    environment = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    found = call(sys.executable, "-c", "import cmx_report.templates as t; print(t.__file__)", env=environment)
    assert found.startswith(environment["PYTHONPATH"])
    call(sys.executable, "site/bin/cmx-report", "run", EXAMPLES["cancer"], env=environment)
    stored = json.loads(held("reports/cancer")["results.json"])
    assert stored["verdict"] == "pass" and held("reports/cancer")["report.pdf"].startswith(b"%PDF")
    # Otherwise `verify` would take the report for other software's, and check less.
    assert stored["provenance"]["versions"] == software_versions()


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--quiet"]])
def test_a_serious_finding_is_printed_as_serious_even_when_quiet(flags):
    done = command("run", write_config(cells(2, 40, 20, 2), models=FROZEN), "--format", "json", *flags)
    assert "serious [inverted-scores]" in done.stderr
    assert ("warning [few-positives]" in done.stderr) == bool(done.stdout) == (not flags)
