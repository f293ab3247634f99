import tracemalloc

import numpy as np
import pytest

from planner import Config, InputError, OccupancyMap, load_map
from planner.base import limits
from planner.costmap.costs import Costmap
from tests.support import ROOT, configured


def aliases(levels, shape):
    """A short document that stands for 9 ** levels values."""
    lines = [f"a{n + 1}: &a{n + 1} {shape.format(', '.join([f'*a{n}'] * 9))}" for n in range(levels)]
    return "\n".join(["a0: &a0 {x: 1}", *lines])


def test_a_map_past_the_limit_is_refused_from_its_header(tmp_path):
    assert limits.MAP_CELLS >= 400_000_000
    (tmp_path / "m.pgm").write_bytes(b"P5 30000 30000 255\n")
    (tmp_path / "m.yaml").write_text("image: m.pgm\nresolution: 1\norigin: [0, 0, 0]")
    with pytest.raises(InputError, match="30,000 by 30,000"):
        load_map(tmp_path / "m.yaml")


def test_an_array_past_the_limit_is_refused_before_it_is_copied():
    tracemalloc.start()
    with pytest.raises(InputError, match="cells"):
        OccupancyMap(np.broadcast_to(0, (30000, 30000)), 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * (limits.SETTINGS_BYTES + 1), "larger than the limit"),
        ("[" * 100_000, "nest"),
        ("- " * 100_000, "nests deeper"),
        ("".join(f"k{n}: 0\n" for n in range(limits.YAML_MAPPING_KEYS + 1)), "more than the limit"),
        (aliases(12, "{{<<: [{}]}}"), "more than the limit|unknown key"),
        (aliases(12, "[{}]") + "\nrobot: {radius: *a12}", "unknown key"),
        (f"robot: {{footprint: {[[n, n * n] for n in range(300)]}}}", "300 corners; the limit"),
        (f"robot: {{footprint: '{[[0, 0]] * 100_000}'}}", "100000 corners; the limit"),
        (str([0] * 300_000), "50,000 keys and values"),
    ],
    ids=[
        "size",
        "flow nesting",
        "block nesting",
        "keys",
        "merges",
        "aliases",
        "corners",
        "corners in a string",
        "values",
    ],
)
def test_a_file_past_a_limit_is_refused(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        Config.load(tmp_path / "c.yaml")


def test_a_robot_that_reaches_too_many_cells_is_refused():
    with pytest.raises(InputError, match="the limit is"):
        Costmap(OccupancyMap(np.zeros((2, 5000)), 0.001), configured({"robot.radius": 4.5}))


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.isupper()])
def test_the_manual_states_every_limit(name):
    value = getattr(limits, name)
    stated = f"{value >> 20} MiB" if name.endswith("BYTES") else f"{value:,.0f}"
    assert f"| {stated} " in (ROOT / "docs/limits.md").read_text()
