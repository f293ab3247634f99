"""No command writes a file for Nav2 in a frame that Nav2 does not use."""

from pathlib import Path

import pytest
import yaml

from planner import InputError, Plan

COMMANDS = [
    "plan office.yaml --start -2 2 --goal -2 3 -o out/plan.yaml --png out/plan.png",
    "tour office.yaml --site site.yaml --start a --visit b -o out/plan.yaml",
    "batch office.yaml jobs.csv -o out",
    "fleet office.yaml jobs.csv -o out --set motion.max_speed=1",
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_nav2s_formats_are_refused_before_anything_is_written(run, command):
    header = yaml.safe_load(Path("office.yaml").read_text())
    Path("office.yaml").write_text(yaml.safe_dump(header | {"origin": [0.0, 0.0, 1.5708]}))
    Path("site.yaml").write_text("{format: octile-site/1, stations: {a: {x: -2, y: 2}, b: {x: -2, y: 3}}}")
    Path("jobs.csv").write_text("name,start_x,start_y,goal_x,goal_y\nplan,-2,2,-2,3\n")
    Path("out").mkdir()
    for format in "nav2", "path":
        status, _, err = run(f"{command} --format {format}")
        assert status == 2 and "office.yaml: the map's origin has a yaw of 1.5708" in err
        assert not list(Path("out").iterdir())
    assert run(command).status == 0
    with pytest.raises(InputError, match="has a yaw"):
        Plan.load("out/plan.yaml").dumps("nav2")
