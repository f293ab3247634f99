"""`planner check`"""

from __future__ import annotations

import dataclasses
from argparse import Namespace

import msgspec

from planner.cli.console import DONE, NO_PLAN, counted, show
from planner.cli.inputs import check_outputs, make_planner, read_config
from planner.config.settings import Config, CostmapConfig, MotionConfig, SearchConfig
from planner.plans.excess import first_excess
from planner.plans.motion_models import MOTION_MODELS
from planner.plans.plan import Plan


def run(args: Namespace) -> int:
    check_outputs(args, [args.png])
    plan = Plan.load(args.plan)
    unknown = CostmapConfig(allow_unknown=plan.allow_unknown, inflate_unknown=plan.inflate_unknown)
    search, motion = SearchConfig(algorithm=plan.algorithm), plan.motion or MotionConfig()
    config = read_config(args, Config(robot=plan.robot, costmap=unknown, search=search, motion=motion))
    if not args.algorithm:  # how the robot drives between waypoints belongs to the plan, whatever --config says
        config = config.updated({"search.algorithm": plan.algorithm})
    plan = dataclasses.replace(
        plan,
        robot=config.robot,
        algorithm=config.algorithm,
        motion_model=MOTION_MODELS[config.planner.motion_model] if args.algorithm else plan.motion_model,
        allow_unknown=config.costmap.allow_unknown,
        inflate_unknown=config.costmap.inflate_unknown,
    )
    planner = make_planner(args, config)
    validity = planner.is_valid(plan)
    if args.png is not None:
        from planner.picture import draw_plan

        draw_plan(args.png, planner, plan, collision=validity.place)
    excess = plan.motion and first_excess(plan, _limits(plan.motion, config.motion))
    if validity.place is None and excess:
        x, y, _ = plan.poses[excess.waypoint]
        show(f"beyond the limits at ({x:.2f}, {y:.2f}), from waypoint {excess.waypoint}: {excess.problem}\n")
        return NO_PLAN
    if validity.place is None:
        timed = f", and its {plan.duration:.1f} s keep the motion limits" if plan.motion else ""
        excused = f", after backing {plan.escape_length:.2f} m out from the start" if plan.escape_length else ""
        show(f"safe: the body is clear along {counted(len(plan.poses), 'waypoint')}{excused}{timed}\n")
        return DONE
    x, y = validity.place
    show(f"unsafe at ({x:.2f}, {y:.2f}), from waypoint {validity.waypoint}: {validity.problem}\n")
    return NO_PLAN


def _limits(own: MotionConfig, given: MotionConfig) -> MotionConfig:
    """A --config with no `motion` section leaves the plan's own limits in force."""
    if given == MotionConfig():
        return own
    return msgspec.structs.replace(given, max_speed=given.max_speed or own.max_speed)
