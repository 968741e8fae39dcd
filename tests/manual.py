"""Reads the code blocks of the docs, and carries them out as a reader would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support import ROOT, command

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The full tests run the configs that hold these, each beside its server.
NEEDS_A_SERVER = ("s3://", "runs:/", "engine: spark")


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if language in languages]


def only_block(language, holding=""):
    (text,) = (text for page in PAGES for _, text in blocks(page, language) if holding in text)
    return text


def enter_checkout():
    for folder in ("configs", "examples"):
        shutil.copytree(ROOT / folder, folder)


def shell(line, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["sh", "-c", line], capture_output=True, text=True, env=os.environ | variables | {"PATH": path}
    )


def save_named(config):
    """A config whose first line names a file is there for later commands to run."""
    if named := re.match(r"# (\S+\.yaml)\n", config):
        Path(named[1]).write_text(config, "utf-8")
    return bool(named)


def run_config(config, **variables):
    Path("shown.yaml").write_text(config, "utf-8")
    done = command("run", "shown.yaml", "--format", "html", **variables)
    assert done.returncode == 0, config + done.stdout + done.stderr
    return done.stdout
