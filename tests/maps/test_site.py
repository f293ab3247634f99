import math

import pytest
import yaml
from PIL import Image

from planner import InputError, OccupancyMap, load_map
from planner.maps.site import Site
from tests.sites import site_of, sited, zone
from tests.support import POINT, ROOT, configured

# A file as the first release wrote it. Never edit it: every later release must read it.
VERSION_1 = """format: octile-site/1
stations:
  dock: {x: 1.0, y: 2.0, yaw: 3.14, approach: 0.8}
  no: {x: 0, y: 1e1}
  007: {x: 3, y: 4}
  1e3: {x: 5, y: 6}
zones:
- {name: off, polygon: [[4, 1], [6, 1], [6, 3], [4, 3]], keepout: true}
- {name: 1.10, polygon: [[8, 1], [9, 1], [9, 3]], cost: 80, max_speed: 0.3, direction: 1.5708}
masks:
- {keepout: masks/mask.yaml}
- {speed: masks/mask.yaml, base: 100.0, multiplier: -1.0, percent: true}
"""


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "masks").mkdir()
    Image.frombytes("L", (4, 1), bytes([0, 80, 255, 100])).save(tmp_path / "masks/mask.png")
    (tmp_path / "masks/mask.yaml").write_text("image: mask.png\nresolution: 1\norigin: [0, 0, 0]\nmode: raw\n")
    (tmp_path / "site.yaml").write_text(VERSION_1)
    return tmp_path / "site.yaml"


def test_a_file_of_version_1_opens_whole_and_its_names_stay_text(stored):
    site = Site.load(stored)
    poses = {name: tuple(station) for name, station in site.stations.items()}
    assert poses == {"dock": (1, 2, 3.14), "no": (0, 10), "007": (3, 4), "1e3": (5, 6)}
    assert site.stations["dock"].approach == 0.8
    rules = [(one.name, one.keepout, one.cost, one.max_speed, one.direction) for one in site.zones]
    assert rules == [("off", True, None, None, None), ("1.10", False, 80, 0.3, 1.5708)]


def test_a_site_saved_elsewhere_is_the_same_site(stored):
    (copy := stored.parent / "a/b/copy.yaml").parent.mkdir(parents=True)
    Site.load(stored).save(copy)
    assert Site.load(copy) == Site.load(stored)
    assert list(yaml.safe_load(copy.read_text())["stations"]) == ["dock", "no", "007", "1e3"]
    Site().save(copy)
    assert Site.load(copy) == Site()


def test_masks_give_walls_costs_and_speed_limits(stored):
    costmap = sited(OccupancyMap([[0] * 5], 1.0), configured(POINT), Site.load(stored)).costmap
    assert costmap.costs.tolist() == [[0, 201, 0, 254, 0]]
    assert costmap.speed_limits.tolist() == [[math.inf, 0.2, math.inf, math.inf, math.inf]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[6, 1], [6, 3]", "[6, 3], [6, 1]", "zone 'off': 'polygon' crosses itself"),
        ("[9, 3]]", "[10, 1]]", "zone '1.10': 'polygon' has no area"),
        ("[9, 3]]", "[9,5, 3]]", "zone '1.10': each corner"),
        ("max_speed", "speed", "zone '1.10': unknown key 'speed'; did you mean 'max_speed'"),
        ("1.5708", "90", "zone '1.10': .*radians"),
        ("0.3", "0", "zone '1.10': 'max_speed' must be a number above 0"),
        ("cost: 80", "cost: 100", "zone '1.10': 'cost' must be"),
        (", keepout: true", "", "zone 'off': it has no rule"),
        ("name: 1.10", "name: off", "zone 'off': another zone has this name"),
        ("007", "dock", "'dock' a second time"),
        ("x: 3, ", "", "station '007': 'x' is missing"),
        ("yaw: 3.14, ", "", "station 'dock': 'approach' needs a 'yaw'"),
        ("keepout: masks", "keepout: lost", "mask 1: .*mask.yaml"),
        ("site/1", "site/2", "'format' must be octile-site/1"),
    ],
)
def test_a_bad_site_gets_one_line_that_names_the_part_and_the_cause(stored, old, new, message):
    stored.write_text(VERSION_1.replace(old, new))
    with pytest.raises(InputError, match=f"^[^\n]*site.yaml: [^\n]*{message}[^\n]*$"):
        Site.load(stored)


def test_a_zone_that_has_no_effect_is_pointed_out(caplog):
    zones = (
        zone("far", 50, 0, 60, 1, keepout=True),
        zone("gone", -9, 0, -8, 1, cost=5),
        zone("thin", 0, 0, 0.2, 1, cost=5),
    )
    sited(OccupancyMap([[0, 0]], 1.0), configured(), site_of(*zones))
    assert sorted(message.split("'")[1] for message in caplog.messages if "no effect" in message) == [
        "far",
        "gone",
    ]


def test_every_station_of_the_sample_site_can_be_reached_from_every_other():
    site = Site.load(ROOT / "maps/warehouse.site.yaml")
    planner = sited(load_map(ROOT / "maps/warehouse.yaml"), configured(), site)
    assert planner.cost_matrix(site.stations.values()).max() < math.inf
