"""Random replans, after the map has changed."""

import numpy as np
import pytest

from benchmarks import combined
from planner import Planner
from tests.answers import BLOCKED, Answers
from tests.scenes import ROBOTS
from tests.support import cluttered_map, configured, judge, needs_shared


@pytest.mark.parametrize("timing", [{}, {"motion.max_speed": 1.0}], ids=["untimed", "timed"])
@pytest.mark.parametrize("robot", ["disc", *ROBOTS])
def test_a_replan_clears_a_box_that_is_set_down_on_its_way_and_fails_only_if_a_fresh_plan_does(robot, timing):
    rng, config = np.random.default_rng(0), configured(ROBOTS.get(robot, {}) | timing)
    firsts, replans = Answers(*BLOCKED), Answers(*BLOCKED)
    for _ in range(10):
        planner = Planner(cluttered_map(rng, (160, 280), 8), config)
        start, goal = rng.uniform([(1.5, 2, -1), (11, 2, -1)], [(3, 6, 1), (12.5, 6, 1)])
        if not (first := firsts.to(planner.plan, start, goal)):
            continue
        x, y, _ = first.poses[int(rng.uniform(0.4, 0.7) * len(first.poses))]
        planner.update(np.full(rng.integers(1, 9, 2), rng.choice([100, 100, -1])), int(20 * y), int(20 * x))
        pose = first.poses[rng.integers(10)] + rng.normal(0, rng.choice([0.02, 0.2]), 3)
        if plan := replans.to(planner.plan, pose, goal, previous=first):
            assert judge(planner.map, config, plan, pose, goal).faults == []
        else:
            assert not Answers(*BLOCKED).to(planner.plan, pose, goal)
    replans.assert_plans(9)


@needs_shared
def test_queries_that_mix_robots_sites_scans_and_velocities_on_real_maps_have_no_fault():
    kinds, faults = zip(*(outcome for seed in range(2, 6) for outcome in combined.outcomes(seed)))
    assert not any(faults), faults
    assert set(kinds) <= {"plan", "replan", *BLOCKED, "too_fast", "timeout"}
    assert kinds.count("replan") >= 40
