import re
import subprocess
import sys

import pytest

from planner import Plan
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A stand-in for the repository's root, so that what the examples write lands elsewhere."""
    for folder in "maps", "config":
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    return tmp_path


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(example, id=f"{page.name}-{number}")
        for page in PAGES
        for number, example in enumerate(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S), 1)
    ],
)
def test_a_python_example_runs_as_it_is(example, checkout):
    exec(compile(example, "example", "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readmes_command_plans(checkout):
    (arguments,) = re.findall(r"\.venv/bin/planner (plan .*)", PAGES[0].read_text())
    subprocess.run([sys.executable, "-m", "planner", *arguments.split()], check=True)
    assert "waypoints:" in (checkout / "plan.yaml").read_text()


def test_the_headless_script_plans_draws_and_checks(checkout, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    subprocess.run([ROOT / "launch_scripts/headless.sh", "out put"], check=True)
    assert sorted(path.name for path in (checkout / "out put").iterdir()) == ["plan.png", "plan.yaml"]


def test_the_walkthrough_runs_from_its_first_command_to_its_last(checkout):
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/walkthrough.md").read_text(), re.M | re.S)
    programs = f'python() {{ "{sys.executable}" "$@"; }}; planner() {{ python -m planner "$@"; }}\n'
    script = programs + "".join(block for block in blocks if not block.startswith("planner view"))
    subprocess.run(["bash", "-ec", script], check=True)
    assert len(Plan.load("tour.yaml").stops) == 3


def test_the_readmes_fleet_is_planned_and_filmed(checkout):
    (arguments,) = re.findall(r"^planner (fleet .*)", PAGES[0].read_text(), re.M)
    subprocess.run([sys.executable, "-m", "planner", *arguments.split()], check=True)
    assert (checkout / "fleet.gif").exists() and len(list(checkout.glob("plans/*.yaml"))) == 8
