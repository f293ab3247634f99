"""`planner check`"""

from __future__ import annotations

import dataclasses
from argparse import Namespace

from planner.cli.console import DONE, NO_PLAN, counted, show
from planner.cli.inputs import check_outputs, make_planner, read_config
from planner.config.settings import Config, CostmapConfig, SearchConfig
from planner.plans.motion_models import MOTION_MODELS
from planner.plans.plan import Plan


def run(args: Namespace) -> int:
    check_outputs(args, [args.png])
    plan = Plan.load(args.plan)
    unknown = CostmapConfig(allow_unknown=plan.allow_unknown, inflate_unknown=plan.inflate_unknown)
    config = read_config(args, Config(robot=plan.robot, costmap=unknown, search=SearchConfig(algorithm=plan.algorithm)))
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
    if validity.place is None:
        excused = f", after backing {plan.escape_length:.2f} m out from the start" if plan.escape_length else ""
        show(f"safe: the body is clear along {counted(len(plan.poses), 'waypoint')}{excused}\n")
        return DONE
    x, y = validity.place
    show(f"unsafe at ({x:.2f}, {y:.2f}), from waypoint {validity.waypoint}: {validity.problem}\n")
    return NO_PLAN
