"""Imports point one way, and heavy libraries load only where they are needed."""

import ast
import graphlib
import subprocess
import sys

import pytest

from tests.support import ROOT

STAGES = [
    "arrays errors limits values files footprint records ros_params config",
    "frame layers occupancy map_file",
    "plan export sheets",
    "cache_files clock cores fingerprint jit deadline",
    "clearance costmap keepout collision contact route waypoints validity tightest",
    "search",
    "hybrid smoothing bottleneck snapshots",
    "grid_routing routers offers explain assembly fields",
    "core",
    "batch batch_folder picture picture_ascii picture_canvas picture_cells",
    "cli ros __main__",
]
STAGE_OF = {name: stage for stage, names in enumerate(STAGES) for name in names.split()}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(ROOT.glob("planner/**/*.py"))
}
# `Planner.plan_many` is a convenience that hands over to the stage after it.
SHORTCUTS = {("planner.core", "planner.batch")}


def imported(statements):
    for node in statements:
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in MODULES else node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def stage(module):
    return STAGE_OF[module.split(".")[1]]


def test_no_module_imports_from_a_later_stage():
    backwards = {
        (module, other)
        for module, path in MODULES.items()
        for other in imported(ast.walk(ast.parse(path.read_text())))
        if module != "planner" and other.startswith("planner.") and stage(other) > stage(module)
    }
    assert backwards <= SHORTCUTS


def test_no_modules_import_each_other_in_a_circle():
    imports = {module: set(imported(ast.parse(path.read_text()).body)) for module, path in MODULES.items()}
    graphlib.TopologicalSorter(imports).prepare()


@pytest.mark.parametrize(
    ("statement", "absent"),
    [
        ("import planner.cli; from planner.search import astar", "numpy numba"),
        ("from planner import Config, Plan, load_map", "numba"),
        ("from planner import Planner", "matplotlib distributed rclpy rospy planner.hybrid"),
    ],
)
def test_an_import_loads_only_what_it_needs(statement, absent):
    code = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert set(absent.split()).isdisjoint(loaded)
