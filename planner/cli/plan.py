"""`planner plan`"""

from __future__ import annotations

import functools
import itertools
import operator
from argparse import Namespace

from planner.base import values
from planner.base.errors import InputError, PlanningError
from planner.cli.console import DONE, counted, say, show
from planner.cli.inputs import check_outputs, make_planner, read_place, read_site
from planner.core import Planner
from planner.maps.site import Place
from planner.plans.plan import Plan


def run(args: Namespace) -> int:
    site = read_site(args)
    start, goal = read_place("--start", args.start, site), read_place("--goal", args.goal, site)
    via = [read_place("--via", words, site) for words in args.via]
    if args.expanded and not (args.png or args.ascii):
        raise InputError("--expanded needs a picture to show in; add --png or --ascii")
    velocity = args.velocity and values.velocity("--velocity", args.velocity)
    previous = None if args.previous is None else Plan.load(args.previous)
    check_outputs(args, [args.output, args.png])
    if args.previous:  # a new plan may replace it, but nothing else may
        check_outputs(args, [args.png, None if _format(args) == "yaml" else args.output], also_read=args.previous)
    planner = make_planner(args)
    if velocity and planner.config.motion.max_speed is None:
        say("--velocity has no effect on an untimed plan; set motion.max_speed")
    try:
        plan = planner.plan(start, goal, via, approach=args.approach, previous=previous, velocity=velocity)
    except PlanningError as failure:
        _draw(args, planner, failure, [start, *via, goal])
        raise
    _draw(args, planner, plan, [start, *via, goal])
    write_plan(args, planner, plan)
    return DONE


def write_plan(args: Namespace, planner: Planner, plan: Plan) -> None:
    """Saves or prints it, and says its summary."""
    if args.output is None:
        show(plan.dumps(_format(args)))
    else:
        plan.save(args.output, _format(args))
    say(_summary(plan, planner.tightest_spot(plan)))


def _format(args: Namespace) -> str:
    return str(args.format or ("csv" if (args.output or "").lower().endswith(".csv") else "yaml"))


def _draw(args: Namespace, planner: Planner, result: Plan | PlanningError, stops: list[Place]) -> None:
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


def _summary(plan: Plan, tightest: tuple[float, float] | None) -> str:
    facts = [f"{plan.length:.2f} m", counted(len(plan.poses), "waypoint"), f"cost {plan.cost:.2f}"]
    if plan.duration is not None:
        facts.insert(1, f"{plan.duration:.1f} s")
    if tightest:
        facts.append(f"clearance {plan.min_clearance:.2f} m at ({tightest[0]:.2f}, {tightest[1]:.2f})")
    if plan.cusps:
        facts.append(counted(len(plan.cusps), "change of gear", "changes of gear"))
    if plan.start_offset:
        facts.append(f"starts {plan.start_offset:.2f} m from the robot")
    if plan.escape_length:
        facts.append(f"backs {plan.escape_length:.2f} m out from the start")
    if plan.goal_offset:
        facts.append(f"ends {plan.goal_offset:.2f} m from the goal")
    return f"planned with {plan.algorithm}: {', '.join(facts)}"
