import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from planner import InputError, Site
from planner.maps.site_parts import Station, Zone
from planner.viewer.draft import new_key
from planner.viewer.site_file import SiteFile
from planner.viewer.site_text import LAYOUT

TRIANGLE = (0.0, 0.0), (1.0, 0.0), (1.0, 1.0)
BY_HAND = """\
# Hall 2
format: octile-site/1

stations:
    007: {x: 1, y: 2.50}   # by the door
    # the charger was moved in May
    no:
        x: 3   # measured
        y: 4
        yaw: 1.57

# Ask before changing these.
zones:
  - cost: 50
    name: ramp
    polygon:
      - [0, 0]   # south
      - [1, 0]
      - [1, 1]
  # this one has no name
  - {polygon: [[2, 2], [3, 2], [3, 3]], keepout: yes}
masks:
  - {keepout: office.yaml}  # from the survey
"""


def opened(text):
    Path("site.yaml").write_bytes(text.encode())
    return SiteFile("site.yaml")


def changed(file, old_name, /, **changes):
    return {key: replace(part, **changes) if part.name == old_name else part for key, part in file.saved_parts.items()}


def without(file, name):
    return {key: part for key, part in file.saved_parts.items() if part.name != name}


def parts_in(site):
    return [*site.stations.values(), *site.zones]


@pytest.mark.parametrize(
    ("name", "changes", "before", "after"),
    [
        ("007", {"x": 1.5}, "{x: 1, y: 2.50}", "{x: 1.5, y: 2.50}"),
        ("007", {"name": "a: #b"}, "007:", '"a: #b":'),
        ("no", {"x": 5.0}, "x: 3 ", "x: 5.0 "),
        ("no", {"yaw": None}, "        yaw: 1.57\n", ""),
        ("no", {"approach": -0.5}, "1.57\n", "1.57\n        approach: -0.5\n"),
        ("ramp", {"polygon": ((0.0, 0.0), (2.0, 0.0), (1.0, 1.0))}, "[1, 0]", "[2.0, 0]"),
        ("ramp", {"max_speed": 0.3}, "- [1, 1]\n", "- [1, 1]\n    max_speed: 0.3\n"),
    ],
)
def test_saving_changes_only_the_value_that_was_edited(folder, name, changes, before, after):
    file = opened(BY_HAND)
    file.save(changed(file, name, **changes))
    assert Path("site.yaml").read_text() == BY_HAND.replace(before, after)


def test_a_deletion_takes_its_own_lines_and_undoing_it_brings_them_back(folder):
    file = opened(BY_HAND)
    before = file.saved_parts
    file.save(without(file, "007"))
    assert Path("site.yaml").read_text() == BY_HAND.replace("    007: {x: 1, y: 2.50}   # by the door\n", "")
    file.save(before)
    assert Path("site.yaml").read_text() == BY_HAND


def test_a_zone_without_a_name_keeps_the_one_shown_when_an_earlier_zone_goes(folder):
    file = opened(BY_HAND)
    file.save(without(file, "ramp"))
    assert [zone.name for zone in Site.load("site.yaml").zones] == ["zone 2"]


def test_a_layout_that_cannot_be_edited_in_place_is_written_anew_with_its_masks_once_that_is_agreed(folder):
    text = "format: octile-site/1\nstations:\n  a: &same {x: 1, y: 1} # twins\n  b: *same\n"
    text += "masks: [{speed: office.yaml, base: 2}]"
    file = opened(text)
    parts = changed(file, "a", x=2.0) | {new_key(): Zone("pit", TRIANGLE, keepout=True)}
    assert file.losses(parts) == [LAYOUT, "# twins"]
    with pytest.raises(InputError, match="would lose # twins"):
        file.save(parts, [LAYOUT])
    assert Path("site.yaml").read_text() == text
    file.save(parts, file.losses(parts))
    site = Site.load("site.yaml")
    assert (parts_in(site), site.masks, file.losses(parts)) == (list(parts.values()), file.masks, [])


@pytest.mark.parametrize("indent", [None, 2])
def test_json_stays_json(folder, indent):
    keys = {"format": "octile-site/1", "stations": {"a": {"x": 1, "y": 1}, "b": {"x": 2, "y": 2}}}
    file = opened(json.dumps(keys, indent=indent))
    parts = {key: replace(part, yaw=1.0) for key, part in without(file, "b").items()}
    file.save(parts | {new_key(): Zone("pit", TRIANGLE, keepout=True)})
    assert json.loads(Path("site.yaml").read_text()) == keys | {
        "stations": {"a": {"x": 1, "y": 1, "yaw": 1}},
        "zones": [{"name": "pit", "polygon": [[0, 0], [1, 0], [1, 1]], "keepout": True}],
    }


@pytest.mark.parametrize("content", [b"", b"\n", b"# to do", b"---\n", "\r\n".encode("utf-16")])
def test_an_empty_file_is_an_empty_site(folder, content):
    Path("site.yaml").write_bytes(content)
    SiteFile("site.yaml").save({1: Station("a", 1.0, 2.0)})
    assert list(Site.load("site.yaml").stations) == ["a"]
    assert Path("site.yaml").read_bytes().startswith(content)


@pytest.mark.parametrize("name", ["no", "1e3", "null", "<<", "*a", "<b>'\"</b>", "Ladestation Süd"])
def test_a_name_is_text_for_any_reader_of_yaml(folder, name):
    SiteFile("new.yaml").save({1: Station(name, 1.0, 2.0)})
    assert list(Site.load("new.yaml").stations) == [name]
    assert yaml.safe_load(Path("new.yaml").read_bytes())["stations"] == {name: {"x": 1, "y": 2}}


@pytest.mark.parametrize("existed", [True, False])
def test_a_file_that_changed_or_appeared_on_disk_is_left_alone(folder, existed):
    file = opened(BY_HAND) if existed else SiteFile("site.yaml")
    Path("site.yaml").write_text(theirs := BY_HAND.replace("x: 3", "x: 4"))
    files = sorted(os.listdir())
    with pytest.raises(InputError, match=r"site\.yaml: it has changed on disk"):
        file.save({1: Station("a", 1.0, 2.0)})
    assert (Path("site.yaml").read_text(), sorted(os.listdir())) == (theirs, files)


def test_a_save_that_fails_leaves_the_old_file_and_the_changes_unsaved(folder, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text(content.decode()[:10])
        raise OSError(28, "No space left on device")

    file = opened(BY_HAND)
    saved, files = file.saved_parts, sorted(os.listdir())
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        file.save({})
    assert (Path("site.yaml").read_text(), sorted(os.listdir()), file.saved_parts) == (BY_HAND, files, saved)


def test_without_a_path_nothing_is_saved():
    with pytest.raises(InputError, match="no site file"):
        SiteFile(None).save({})
