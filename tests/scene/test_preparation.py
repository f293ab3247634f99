"""What `prepare` saves is used again, unless it is stale or damaged."""

import os
import subprocess
import sys

import numpy as np
import pytest

from planner import InputError, OccupancyMap, Planner, Site, load_map
from planner.scene import preparation
from planner.search.hierarchy import search
from tests.ros.plain_messages import stamped
from tests.ros.stacks import Robot
from tests.support import OFFICE, ROOT, configured, two_rooms

ROUND_THE_WALL = (2.5, 3.5), (3.6, 3.5)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANNER_CACHE_DIR", str(tmp_path))
    return tmp_path / "prepared"


def test_saved_landmarks_speed_up_a_new_planner_and_a_node_and_change_no_plan():
    planner = Planner(two_rooms(20))
    plain = planner.plan(*ROUND_THE_WALL)
    assert not planner.load_preparation()
    assert Planner(two_rooms(20)).prepare(save=True).is_file()
    planner.observe((1, 1), [(5, 0.5)])
    assert planner.load_preparation()
    planner.clear_observations()
    start, goal = (stamped(*place) for place in ROUND_THE_WALL)
    for plan in planner.plan(*ROUND_THE_WALL), Robot("").service.plan([goal], start).plan:
        assert plan.cost == plain.cost and plan.expansions < plain.expansions / 2


def test_saved_clusters_are_not_built_again_and_updates_do_not_reach_the_file(monkeypatch):
    office, config, query = load_map(OFFICE), configured({"search.strategy": "hierarchical"}), ((2, 2), (18, 10))
    expected = Planner(office, config).plan(*query).dumps()
    Planner(office, config).prepare(save=True)
    changed = Planner(office, config)
    assert changed.load_preparation()
    changed.update(np.full((12, 12), 100), 114, 200)
    assert changed.plan(*query).cost == Planner(changed.map, config).plan(*query).cost
    monkeypatch.setattr(search, "build", None)
    planner = Planner(office, config)
    assert planner.load_preparation() and planner.plan(*query).dumps() == expected


def test_another_map_site_or_setting_does_not_get_it():
    Planner(two_rooms(20)).prepare(save=True)
    lane = Site.from_dict({"zones": [{"polygon": [[1, 1], [2, 1], [2, 2]], "direction": 0}]})
    settings = {"robot.radius": 0.21}, {"search.cost_penalty": 1}, {"search.strategy": "hierarchical"}
    others = [Planner(two_rooms(21)), Planner(two_rooms(20), site=lane)]
    others += [Planner(two_rooms(20), configured(each)) for each in settings]
    assert not any(planner.load_preparation() for planner in others)
    assert Planner(two_rooms(20), configured({"export.spacing": 0.5})).load_preparation()


def test_no_damage_to_a_file_goes_unnoticed_and_preparing_again_mends_it():
    planner, rng = Planner(two_rooms(20)), np.random.default_rng(0)
    file = planner.prepare(save=True)
    whole = file.read_bytes()
    places = [0, 9, 22, *range(len(whole) - 1, len(whole) - 256, -16), *rng.integers(128, len(whole), 12)]
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in places]
    for damaged in b"", whole[:-3], whole[:-8] + b"\xff" * 8, *flipped:
        file.write_bytes(damaged)
        assert not planner.load_preparation()
    planner.prepare(save=True)
    assert planner.load_preparation()


def test_only_the_latest_few_are_kept_and_a_folder_that_cannot_be_written_is_named(cache, monkeypatch):
    planners = [Planner(OccupancyMap(np.zeros((3, 3 + more)), 1.0)) for more in range(preparation.MOST_SAVED + 2)]
    for age, planner in enumerate(planners):
        os.utime(planner.prepare(save=True), (age, age))
    assert [planner.load_preparation() for planner in planners] == [False] * 2 + [True] * preparation.MOST_SAVED
    monkeypatch.setenv("PLANNER_CACHE_DIR", str(OFFICE))
    assert not planners[-1].load_preparation()
    with pytest.raises(InputError, match="office"):
        planners[0].prepare(save=True)


def test_the_command_prepares_once_for_later_commands():
    def run(*words):
        command = [sys.executable, "-m", "planner", words[0], str(OFFICE), *words[1:]]
        return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True)

    before = run("plan", "--start", "2", "2", "--goal", "18", "10").stdout
    assert "saved" in run("prepare").stderr
    assert "already" in run("prepare").stderr
    assert run("plan", "--start", "2", "2", "--goal", "18", "10").stdout == before


@pytest.mark.parametrize("meanwhile", ["a scan", "a door opens"])
def test_what_changes_during_preparing_neither_drops_it_nor_makes_it_wrong(monkeypatch, meanwhile):
    planner, build = Planner(two_rooms(20)), preparation.build_landmarks

    def change():
        if meanwhile == "a scan":
            planner.observe((1, 1), [(0.5, 0.5)])
        else:
            planner.update(np.zeros((16, 2)), 62, 60)

    monkeypatch.setattr(preparation, "build_landmarks", lambda *given: change() or build(*given))
    planner.prepare()
    plan, plain = planner.plan(*ROUND_THE_WALL), Planner(planner.map).plan(*ROUND_THE_WALL)
    assert plan.cost == plain.cost
    assert meanwhile != "a scan" or plan.expansions < plain.expansions / 2


KILLED_SAVING = """
import os, signal, numpy
from planner import Planner, load_map
numpy.save = lambda file, _: (file.write(b"half"), file.flush(), os.kill(os.getpid(), signal.SIGTERM))
Planner(load_map("maps/office.yaml")).prepare(save=True)
"""


def test_what_a_killed_process_left_is_swept_and_all_is_for_the_owner_alone(cache):
    subprocess.run([sys.executable, "-c", KILLED_SAVING], cwd=ROOT, check=False)
    (draft,) = cache.rglob("*.partial")
    assert draft.stat().st_mode & 0o077 == 0
    assert not Planner(two_rooms(20)).load_preparation() and not list(cache.iterdir())
    Planner(two_rooms(20)).prepare(save=True)
    assert {path.stat().st_mode & 0o077 for path in (cache, *cache.rglob("*"))} == {0}


def test_a_sweep_leaves_what_another_is_saving(monkeypatch):
    save = np.save
    monkeypatch.setattr(np, "save", lambda *what: Planner(two_rooms(10)).load_preparation() or save(*what))
    Planner(two_rooms(20)).prepare(save=True)
    assert Planner(two_rooms(20)).load_preparation()
