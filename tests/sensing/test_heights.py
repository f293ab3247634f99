"""Readings with heights, from an independent ray caster, through `observe` and through a node's voxel layer."""

import itertools
import math

import numpy as np
import pytest
import shapely

from planner import OccupancyMap, Planner, PlanningError
from tests.ros import plain_messages as plain
from tests.ros.stacks import LASER, Robot, move_base_file, nav2_file
from tests.scenes import box, floor
from tests.sensing.caster import DEPTH, WIDTH, Box, camera, cast, laser
from tests.support import centre, cluttered_map, configured

RADIUS, CELL, LEAST_HEIGHT, MARKING_RANGE = 0.2, 0.05, 0.05, 2.5
LASER_Z, CAMERA_Z = 0.3, 1.0
NO_WAY = "goal_blocked", "unreachable"
PALLET = Box(3.51, 3.01, 0.0, 0.8, 1.2, 0.14)
DEPTH_CAMERA = LASER | {"topic": "points", "data_type": "PointCloud2", "min_obstacle_height": LEAST_HEIGHT}
VOXELS = {"observation_sources": "scan depth", "depth": DEPTH_CAMERA, "z_resolution": 0.05, "z_voxels": 40}


class Direct:
    def __init__(self, _):
        self.planner = Planner(floor(WIDTH, DEPTH), configured({"robot.radius": RADIUS}))

    def take(self, eye, directions, ranges, is_camera):
        points = eye + directions * ranges[:, None]
        is_near = np.linalg.norm(points[:, :2] - eye[:2], axis=1) <= MARKING_RANGE
        self.planner.observe(eye, points, is_near & (points[:, 2] >= LEAST_HEIGHT) & (points[:, 2] <= 2))

    def lethal(self):
        return self.planner.costmap.costs == 254

    def plan(self, start, goal):
        try:
            return self.planner.plan(start, goal)
        except PlanningError as error:
            assert error.reason in NO_WAY, error
            return None


class Nav2:
    def __init__(self, folder):
        self.robot = Robot(self.file(folder), floor(WIDTH, DEPTH))

    def file(self, folder):
        layer = VOXELS | {"plugin": "nav2_costmap_2d::VoxelLayer"}
        return nav2_file(folder, {f"obstacle_layer.{key}": value for key, value in layer.items()})

    def take(self, eye, directions, ranges, is_camera):
        self.robot.seconds += 10  # so that no reading is kept from erasure by being the latest
        yaw = math.atan2(directions[0, 1], directions[0, 0])
        self.robot.frames = {
            "base_link": (*eye[:2], 0),
            "camera": (*eye[:2], 0, eye[2]),
            "laser": (*eye[:2], yaw, eye[2]),
        }
        if is_camera:
            self.robot.sense(plain.cloud(directions * ranges[:, None]), "depth")
        else:
            self.robot.sense(plain.scan(ranges))

    def lethal(self):
        return self.robot.service.costmap().costs == 254

    def plan(self, start, goal):
        reply = self.robot.plan(*goal, start=plain.stamped(*start))
        assert reply.plan or reply.failure in NO_WAY, reply.message
        return reply.plan


class Nav2ObstacleLayer(Nav2):
    def file(self, folder):
        sources = {"obstacle_layer.observation_sources": "scan depth", "obstacle_layer.depth": DEPTH_CAMERA}
        return nav2_file(folder, sources)


class MoveBase(Nav2):
    def file(self, folder):
        return move_base_file(folder, "VoxelLayer", VOXELS | {"obstacle_range": MARKING_RANGE})


@pytest.fixture(params=[Direct, Nav2, Nav2ObstacleLayer, MoveBase])
def rig(request, tmp_path):
    return request.param(tmp_path)


def sense(rig, x, y, directions, boxes, z=CAMERA_Z, noise=0.0, rng=None):
    """Returns the points that were marked on each box."""
    eye = np.array([x, y, z])
    ranges, hits = cast(eye, directions, boxes)
    rig.take(eye, directions, ranges + (rng.normal(0, noise, len(ranges)) if noise else 0), z != LASER_Z)
    points = eye + directions * ranges[:, None]
    is_near = np.linalg.norm(points[:, :2] - eye[:2], axis=1) < MARKING_RANGE - CELL
    counts = is_near & (points[:, 2] > LEAST_HEIGHT + 0.01)
    return [points[counts & (hits == index)] for index in range(len(boxes))]


def marks(rig):
    """The centres of lethal cells, but for the walls'."""
    return (np.argwhere(np.pad(rig.lethal()[2:-2, 2:-2], 2))[:, ::-1] + 0.5) * CELL


def test_a_laser_does_not_erase_the_low_pallet_that_a_camera_saw(rig):
    straight = rig.plan((1.5, 3), (6, 3))
    sense(rig, 1.5, 3, camera(0), [PALLET])
    before = marks(rig)
    sense(rig, 1.5, 3, camera(math.pi), [PALLET])
    sense(rig, 1.5, 3, laser(0), [PALLET], LASER_Z)
    assert len(before) > 200 and np.array_equal(marks(rig), before)
    assert shapely.LineString(rig.plan((1.5, 3), (6, 3)).poses[:, :2]).distance(PALLET.outline) > RADIUS - CELL
    if isinstance(rig, Nav2):
        assert not rig.robot.service.check(plain.path(straight.poses)).valid


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_pallet_stays_as_it_slips_out_of_the_bottom_of_a_cameras_view(rig, noise):
    rng = np.random.default_rng(0)
    for x in np.arange(1.5, 2.8, 0.04):
        sense(rig, x, 3, camera(0), [PALLET], noise=noise, rng=rng)
    before = len(marks(rig))
    for pitch in np.arange(0.45, -0.2, -0.02):
        sense(rig, 2.8, 3, camera(0, pitch), [PALLET], noise=noise, rng=rng)
    inner = PALLET.outline.buffer(-CELL)
    assert len(marks(rig)) >= (0.95 if noise else 1) * before
    assert shapely.contains_xy(inner, *marks(rig).T).sum() >= 0.98 * inner.area / CELL**2


def test_rays_under_a_shelf_do_not_erase_it(rig):
    shelf = Box(3.51, 3.01, 0.3, 0.6, 1.0, top=0.62, bottom=0.5)
    sense(rig, 1.8, 3, camera(0), [shelf])
    before = marks(rig)
    sense(rig, 1.8, 3, laser(0), [shelf], LASER_Z)
    assert len(before) > 150 and np.array_equal(marks(rig), before)


def test_rays_along_a_boxs_side_do_not_erase_it(rig):
    crate = Box(3.5, 3.53, 0.0, 1.5, 1.0, 0.8)  # its side is at y = 3.03, within a row of cells
    sense(rig, 3.5, 2, laser(0), [crate], LASER_Z)
    side = {tuple(mark) for mark in marks(rig)}
    for y in np.arange(2.9, 3.1, 0.013):
        sense(rig, 2.2, y, laser(y), [crate], LASER_Z)
    assert len(side) >= 30 and all(x > 4.2 for x, _ in side - {tuple(mark) for mark in marks(rig)})  # but its tip


def random_boxes(rng):
    heights = [rng.uniform(*rng.choice([(0.1, LASER_Z), (LASER_Z, 1.6)])) for _ in range(6)]
    places = [(x + rng.uniform(-0.2, 0.2), y + rng.uniform(-0.2, 0.2)) for x in (1.8, 4, 6.2) for y in (1.6, 4.4)]
    yaws = rng.choice([0, 1], 6) * rng.uniform(0, math.pi, 6)
    return [Box(*place, yaw, *rng.uniform(0.3, 1.1, 2), top) for place, yaw, top in zip(places, yaws, heights)]


def wander(rng, boxes, steps):
    solid = shapely.union_all([shapely.box(0, 0, WIDTH, DEPTH).exterior, *(each.outline for each in boxes)])
    x, y, yaw = WIDTH / 2, DEPTH / 2, rng.uniform(0, math.tau)
    for _ in range(steps):
        yaw += rng.normal(0, 0.4)
        ahead = x + 0.12 * math.cos(yaw), y + 0.12 * math.sin(yaw)
        x, y, yaw = (*ahead, yaw) if solid.distance(shapely.Point(ahead)) > 0.35 else (x, y, yaw + 0.8)
        yield x, y, yaw


@pytest.mark.parametrize("seed", range(3))
def test_no_plan_crosses_what_was_seen_of_a_box_and_one_that_is_taken_away_goes(rig, seed):
    rng = np.random.default_rng(seed)
    boxes, seen, plans = random_boxes(rng), np.empty((0, 2)), 0
    for x, y, yaw in wander(rng, boxes, 70):
        hits = sense(rig, x, y, camera(yaw), boxes) + sense(rig, x, y, laser(yaw), boxes, LASER_Z)
        seen = np.unique(np.concatenate([seen, *(points[:, :2].round(2) for points in hits)]), axis=0)
        across = boxes[rng.integers(len(boxes))]
        goal = np.clip(np.array(across[:2]) + 1.1 * np.sign(np.subtract(across[:2], (x, y))), 0.4, (7.6, 5.6))
        if len(seen) and (plan := rig.plan((x, y), goal)):
            plans += 1
            # Rays round a corner can erase the cell at its very tip.
            assert shapely.LineString(plan.poses[:, :2]).distance(shapely.MultiPoint(seen)) > RADIUS - CELL
    assert plans > 50
    gone = max(boxes, key=lambda each: shapely.contains_xy(each.outline, *marks(rig).T).sum())
    assert shapely.contains_xy(gone.outline, *marks(rig).T).sum() > 10
    boxes.remove(gone)
    x, y = gone.x, gone.y + math.copysign(1.4, DEPTH / 2 - gone.y)
    # One ray a voxel can pass beside a mark, so each view has a second frame, from a little to the side.
    for turn, pitch, aside in itertools.product((-0.5, 0.5), (0.7, 0, -0.6), (0, 0.03)):
        sense(rig, x + aside, y, camera(math.atan2(gone.y - y, 0) + turn, pitch), boxes)
    sense(rig, x, y, laser(0), boxes, LASER_Z)
    assert not shapely.contains_xy(gone.outline.buffer(2 * CELL), *marks(rig).T).any()


def test_a_flat_ray_and_one_with_heights_leave_each_others_marks():
    planner = Planner(floor(4, 2))
    planner.observe((1, 1.01, 1), [(2.01, 1.01, 0.1)])
    planner.observe((1, 1.01), [(2.51, 1.01)])
    planner.observe((1, 1.01, 1), [(3.5, 1.01, 1)], [False])
    assert planner.map.data[20, [40, 50]].tolist() == [100, 100]


@pytest.mark.parametrize("seed", range(3))
def test_after_any_mix_of_readings_with_heights_costs_equal_a_fresh_planners(seed):
    rng, config = np.random.default_rng(seed), configured({"costmap.mark_lifetime": 8, "robot.radius": 0.1})
    planner = Planner(cluttered_map(rng, origin=(1, 2, 0.4)), config)
    for step in range(80):
        eye, kind = np.array([*centre(planner.map, *rng.uniform(0, 90, 2)), 0.3]), rng.random()
        if kind < 0.7:
            points = eye + rng.normal(0, (1.5, 1.5, 0.05), (600, 3))
            planner.observe(eye, points, rng.random(600) < 0.1, step, layer=rng.choice(["a", "b"]))
        elif kind < 0.8:
            planner.observe_floor(eye[:2] + rng.normal(0, 1, (3, 2)), layer="a")
        elif kind < 0.9:
            planner.update(np.full((9, 9), rng.choice([0, 100, -1])), *rng.integers(0, 70, 2))
        else:
            planner.replace_map(cluttered_map(rng, origin=(1, 2, 0.4) + rng.normal(0, 0.1, 3)))
        if rng.random() < 0.5:
            grid = planner.map
            data = grid.with_layers(grid.layers).data
            assert np.array_equal(planner.costmap.costs, Planner(OccupancyMap(data, 0.05), config).costmap.costs)
    planner.observe((0, 0), [], time=100)
    assert np.array_equal(planner.map.data == 100, planner.map.base == 100)


@pytest.mark.parametrize("robot", [{"robot.radius": RADIUS}, {"robot.footprint": box(0.25, 0.25, RADIUS)}])
@pytest.mark.parametrize("seed", range(2))
def test_a_robot_that_replans_as_it_drives_over_unknown_floor_on_a_turned_map_touches_no_box(robot, seed):
    rng, rig, goal = np.random.default_rng(seed), Direct(None), (7.2, 3.2, 0)
    boxes = [Box(x, rng.uniform(2.6, 3.4), rng.uniform(0, 3), 0.5, 0.9, top) for x, top in [(3, 0.14), (5.2, 0.9)]]
    settings = robot | {"robot.padding": 0.08, "costmap.allow_unknown": True, "costmap.mark_lifetime": 600}
    rig.planner = Planner(OccupancyMap(np.full((220, 240), -1), CELL, (0.5, -4, 0.4)), configured(settings))
    pose, plan, trace = np.array([0.8, 3, 0]), None, []
    while math.dist(pose[:2], goal[:2]) > 0.01 and len(trace) < 200:
        sense(rig, *pose[:2], camera(pose[2]), boxes), sense(rig, *pose[:2], laser(pose[2]), boxes, LASER_Z)
        plan = rig.planner.plan(pose, goal, previous=plan)
        trace += plan.poses[:3, :2].tolist()
        pose = plan.poses[:3][-1]
    assert pose == pytest.approx(goal, abs=0.01)
    assert min(shapely.LineString(trace).distance(each.outline) for each in boxes) > RADIUS
