"""Heavy libraries load only where they are needed."""

import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.parametrize(
    ("statement", "absent"),
    [
        ("import planner.cli; from planner.search import astar", "numpy numba nicegui"),
        ("import planner.cli.plan", "nicegui fastapi uvicorn planner.viewer"),
        ("from planner import Config, Plan, load_map", "numba"),
        ("from planner import Planner", "matplotlib distributed rclpy rospy planner.planners.hybrid"),
    ],
)
def test_an_import_loads_only_what_it_needs(statement, absent):
    code = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert set(absent.split()).isdisjoint(loaded)
