"""What a user needs to install and launch the nodes. No ROS is needed here."""

import re
import shlex
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement

from tests.ros.without_ros import run_without_ros
from tests.support import ROOT


def test_the_manifest_declares_the_packages_that_the_launch_files_use():
    declared = {each.text for each in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    text = "".join(path.read_text() for path in (ROOT / "launch_scripts").glob("*.py"))
    used = set(re.findall(r'(?:^from |package="|Share\("|share_directory\(")(\w+)', text, re.M))
    assert "nav2_bringup" in used and used - sys.stdlib_module_names - declared == {"octile_planner"}


def test_the_install_commands_keep_the_numpy_that_the_systems_packages_are_built_for():
    commands = re.findall(r"pip install (.*)", (ROOT / "docs" / "ros.md").read_text())
    assert len(commands) == 2
    for words in (shlex.split(command, comments=True) for command in commands):
        (numpy,) = [Requirement(word) for word in words if word.startswith("numpy")]
        assert "scipy" in words and "1.26.4" in numpy.specifier and "2.0.0" not in numpy.specifier
        assert [numpy.marker.evaluate({"python_version": each}) for each in ("3.10", "3.12", "3.14")] == [1, 1, 0]


@pytest.fixture
def launched(tmp_path, monkeypatch):
    """Gives the parameters of each program of a stack, with a file's text in place of the file."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    script, path = run_without_ros("launch_scripts/navigation.launch.py"), tmp_path / "params.yaml"
    script.ParameterValue.side_effect = lambda value, **_: value
    script.ParameterFile.side_effect = lambda name, **_: Path(name).read_text()
    path.write_text("{route_server: {ros__parameters: {}}, /**: {ros__parameters: {bond_timeout: 9.0}}}")

    def launch(**arguments):
        given = {name: default for name, (default, _) in script.ARGUMENTS.items()} | {"params_file": path}
        script.start_stack(SimpleNamespace(launch_configurations=given | arguments))
        return {call.kwargs["executable"]: call.kwargs["parameters"] for call in script.Node.call_args_list}

    return launch


def test_the_route_server_gets_a_graph_only_if_one_is_given(launched):
    assert launched(graph="depot.geojson")["route_server"][1:] == [{"graph_filepath": "depot.geojson"}]
    assert launched()["route_server"][1:] == []


def test_the_lifecycle_manager_gets_the_parameter_file(launched):
    text, own = launched()["lifecycle_manager"]
    assert "bond_timeout: 9.0" in text and "route_server" in own["node_names"]
