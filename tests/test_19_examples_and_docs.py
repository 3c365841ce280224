"""The examples run, the docs' code runs, and the docs' links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gdlearn as gd

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "examples/labs/README.md"]
LESSONS = sorted(ROOT.glob("examples/*.py"))


def run(folder, *arguments):
    command = [sys.executable, "-W", "error", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_python_dash_m_runs_the_experiment(tmp_path):
    assert re.search(r"gdlearn +1228 +0.049573", run(tmp_path, "-m", "gdlearn"))


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_says_what_to_notice_and_draws_its_figure_in_the_docs(lesson, tmp_path):
    assert "What to notice" in run(tmp_path, lesson)
    in_docs = {path.name for path in ROOT.glob(f"docs/figures/{lesson.stem}.*")}
    assert {path.name for path in tmp_path.iterdir()} == in_docs


def test_the_benchmark_runs_without_pytorch(tmp_path):
    assert "SGDRegressor" in run(tmp_path, ROOT / "examples/benchmark", "--quick")


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_a_pages_code_runs_and_prints_what_its_comments_say(page, tmp_path):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    printed = iter(run(tmp_path, "-c", code).splitlines())  # so they must come in their order
    promised = re.findall(r"^(?:print\(.*)?\)  # (.*)$", code, re.MULTILINE)
    assert [line for line in promised if line not in printed] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_a_link_leads_to_a_file_that_holds_the_name_on_the_link(page):
    for text, target in re.findall(
        r"\[([^\]]*)\]\((?!http)([^)#]+)[^)]*\)", page.read_text("utf-8")
    ):
        assert (page.parent / target).exists(), target
        if re.fullmatch(r"`\w+`", text) and target.endswith(".py"):
            assert re.search(rf"(def|class) {text[1:-1]}\b", (page.parent / target).read_text()), (
                text
            )


def test_the_interface_page_names_everything_public():
    page = (ROOT / "docs/interface.md").read_text("utf-8")
    names = [*gd.__all__, *gd.MLPRegressor().get_params(), *gd.LinearRegression().get_params()]
    assert [name for name in names if not re.search(rf"\b{name}\b", page)] == []
