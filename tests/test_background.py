import threading

import numpy as np
import pytest

from planner import Planner, PlanningError, background
from tests.ros.harness import wait_until
from tests.support import configured, two_rooms

each_strategy = pytest.mark.parametrize("strategy", ["astar", "hierarchical"])


@pytest.fixture(autouse=True)
def no_rest(monkeypatch):
    monkeypatch.setattr(background, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(background, "_REST", 0)


@each_strategy
def test_a_planner_is_prepared_and_again_once_a_wall_has_gone(strategy):
    planner = Planner(two_rooms(20), configured({"search.strategy": strategy}))
    plain = Planner(planner.map).plan((2.5, 3.5), (3.6, 3.5))
    for _ in range(2):
        assert not planner.is_prepared
        with background.preparing(lambda: [planner]):
            wait_until(lambda: planner.is_prepared, 120, lambda: "not prepared")
        assert planner.plan((2.5, 3.5), (3.6, 3.5)).cost <= plain.cost
        planner.update(np.zeros((16, 2)), 62, 60)
    assert not any("_keep_prepared" in thread.name for thread in threading.enumerate())


def test_a_map_whose_landmarks_would_crowd_the_memory_is_left_unprepared(monkeypatch):
    monkeypatch.setattr(background, "_MEMORY_SHARE", 1e-9)
    landmarks, clusters = (
        Planner(two_rooms(20)),
        Planner(two_rooms(20), configured({"search.strategy": "hierarchical"})),
    )
    with background.preparing(lambda: [landmarks, clusters]):
        wait_until(lambda: clusters.is_prepared, 120, lambda: "not prepared")
    assert not landmarks.is_prepared


@each_strategy
def test_cancelled_preparing_leaves_a_planner_that_plans(strategy):
    planner, cancel = Planner(two_rooms(20), configured({"search.strategy": strategy})), threading.Event()
    cancel.set()
    with pytest.raises(PlanningError) as caught:
        planner.prepare(cancel=cancel)
    assert caught.value.reason == "cancelled" and not planner.is_prepared
    assert planner.plan((1, 2), (5, 2)).length == pytest.approx(4, abs=0.05)
