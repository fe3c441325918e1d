"""The docs' samples run as written, page by page, and their links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SAMPLE = re.compile(r"^(?<!<!-- not run -->\n)```(sh|python|yaml|csv)\n(.*?)^```", re.M | re.S)
SAVED_AS = re.compile(r"# (\S+\.\w+)\n")


def samples(page):
    return SAMPLE.findall(page.read_text("utf-8"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if samples(page)], ids=lambda page: page.name
)
def test_samples_run(page, tmp_path, ratings_file, command):
    command("init")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in samples(page):
        named = SAVED_AS.match(code)
        file = tmp_path / (named[1] if named else f"sample.{language}")
        file.write_text(code, "utf-8")
        if language == "yaml":
            outcome = command(
                "run", file, "--dry-run", *(f"--plugin={p}" for p in tmp_path.glob("*.py"))
            )
            assert outcome.code == 0, outcome.err
        elif not named:
            program = ["bash", "-e"] if language == "sh" else [sys.executable]
            done = subprocess.run(
                [*program, file], capture_output=True, text=True, env=os.environ | {"PATH": path}
            )
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
