"""`planner check`"""

from __future__ import annotations

import dataclasses
from argparse import Namespace
from collections.abc import Sequence
from functools import lru_cache, partial

import msgspec

from planner.base import values
from planner.base.errors import InputError
from planner.cli.console import DONE, NO_PLAN, counted, show
from planner.cli.inputs import check_outputs, make_planner, read_config
from planner.config.settings import Config, CostmapConfig, MotionConfig, SearchConfig
from planner.core import Planner
from planner.plans.excess import first_excess
from planner.plans.motion_models import MOTION_MODELS
from planner.plans.plan import Plan


def run(args: Namespace) -> int:
    gap = values.metres("--gap", args.gap)
    if args.png is not None and len(args.plans) > 1:
        raise InputError("--png draws one plan; for several, 'planner fleet' has --gif")
    check_outputs(args, [args.png])
    plans, configs = zip(*(_as_judged(args, Plan.load(path)) for path in args.plans))
    if len(plans) > 1 and (untimed := [path for path, plan in zip(args.plans, plans) if plan.times is None]):
        raise InputError(f"{untimed[0]}: plans are checked against each other by their times, and this one has none")
    planner_for, is_safe = lru_cache(1)(partial(make_planner, args)), True
    for path, plan, config in zip(args.plans, plans, configs):
        passes, verdict = _verdict(args, planner_for(config), plan)
        show(f"{path}: " * (len(plans) > 1) + verdict + "\n")
        is_safe &= passes
    if len(plans) > 1:
        is_safe &= _keep_apart(args.plans, plans, gap)
    return DONE if is_safe else NO_PLAN


def _keep_apart(names: Sequence[str], plans: Sequence[Plan], gap: float) -> bool:
    from planner.fleet import conflicts

    found = conflicts(plans, gap)
    for one, other, time, _, (x, y), distance in found:
        how = f"come within {distance:.3f} m" if distance else "collide"
        show(f"conflict at ({x:.2f}, {y:.2f}), from {time:.1f} s: {names[one]} and {names[other]} {how}\n")
    if not found:
        show(f"no conflict: the {len(plans)} robots keep {gap:g} m apart\n")
    return not found


def _as_judged(args: Namespace, plan: Plan) -> tuple[Plan, Config]:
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
    return plan, config


def _verdict(args: Namespace, planner: Planner, plan: Plan) -> tuple[bool, str]:
    validity = planner.is_valid(plan)
    if args.png is not None:
        from planner.picture import draw_plan

        draw_plan(args.png, planner, plan, collision=validity.place)
    if validity.place is not None:
        x, y = validity.place
        return False, f"unsafe at ({x:.2f}, {y:.2f}), from waypoint {validity.waypoint}: {validity.problem}"
    if excess := plan.motion and first_excess(plan, _limits(plan.motion, planner.config.motion)):
        x, y, _ = plan.poses[excess.waypoint]
        return False, f"beyond the limits at ({x:.2f}, {y:.2f}), from waypoint {excess.waypoint}: {excess.problem}"
    timed = f", and its {plan.duration:.1f} s keep the motion limits" if plan.motion else ""
    excused = f", after backing {plan.escape_length:.2f} m out from the start" if plan.escape_length else ""
    return True, f"safe: the body is clear along {counted(len(plan.poses), 'waypoint')}{excused}{timed}"


def _limits(own: MotionConfig, given: MotionConfig) -> MotionConfig:
    """A --config with no `motion` section leaves the plan's own limits in force."""
    if given == MotionConfig():
        return own
    return msgspec.structs.replace(given, max_speed=given.max_speed or own.max_speed)
