"""`planner plan`"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from argparse import Namespace

from planner.base.errors import InputError, PlanningError
from planner.base.values import PoseLike
from planner.cli.console import DONE, counted, say, show
from planner.cli.inputs import check_outputs, make_planner, read_pose
from planner.core import Planner
from planner.plans.plan import Plan


def run(args: Namespace) -> int:
    start, goal = read_pose("--start", args.start), read_pose("--goal", args.goal)
    via = [read_pose("--via", words) for words in args.via]
    if args.expanded and not (args.png or args.ascii):
        raise InputError("--expanded needs a picture to show in; add --png or --ascii")
    check_outputs(args, [args.output, args.png])
    planner = make_planner(args)
    try:
        plan = planner.plan(start, goal, via)
    except PlanningError as failure:
        _draw(args, planner, failure, [start, *via, goal])
        raise
    _draw(args, planner, plan, [start, *via, goal])
    if args.output is None:
        show(plan.dumps(args.format))
    else:
        plan.save(args.output, args.format)
    say(_summary(plan))
    return DONE


def _draw(args: Namespace, planner: Planner, result: Plan | PlanningError, stops: list[PoseLike]) -> None:
    expanded = None
    if args.ascii or args.expanded:
        expanded = functools.reduce(operator.or_, (planner.expanded(*leg) for leg in itertools.pairwise(stops)))
    if args.ascii:
        from planner.picture_ascii import draw_ascii

        say(draw_ascii(planner.map, result if isinstance(result, Plan) else None, expanded))
    if args.png is not None:
        from planner import picture

        expanded = expanded if args.expanded else None
        if isinstance(result, Plan):
            picture.draw_plan(args.png, planner, result, via=stops[1:-1], expanded=expanded)
        else:
            picture.draw_failure(args.png, planner, result, stops, expanded=expanded)


def _summary(plan: Plan) -> str:
    facts = [f"{plan.length:.2f} m", counted(len(plan.poses), "waypoint"), f"cost {plan.cost:.2f}"]
    if math.isfinite(plan.min_clearance):
        facts.append(f"clearance {plan.min_clearance:.2f} m")
    if plan.cusps:
        facts.append(counted(len(plan.cusps), "cusp"))
    if plan.escape_length:
        facts.append(f"backs {plan.escape_length:.2f} m out from the start")
    if plan.goal_offset:
        facts.append(f"ends {plan.goal_offset:.2f} m from the goal")
    return f"planned with {plan.algorithm}: {', '.join(facts)}"
