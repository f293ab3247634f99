"""`planner tour`"""

from __future__ import annotations

from argparse import Namespace

from planner.base.errors import InputError, shown
from planner.cli.console import DONE, say
from planner.cli.inputs import check_outputs, make_planner, read_place, read_site
from planner.cli.plan import write_plan
from planner.maps.site import Place, station_named
from planner.maps.site_parts import Station
from planner.plans.sampling import distances
from planner.tours import plan_tour


def run(args: Namespace) -> int:
    if (site := read_site(args)) is None:
        raise InputError("a tour visits the stations of a site; add --site SITE.yaml")
    start, stops = read_place("--start", args.start, site), [station_named(site, name) for name in args.visit]
    goal = read_place("--goal", args.goal, site) if args.goal else None
    check_outputs(args, [args.output, args.png])
    planner = make_planner(args)
    tour = plan_tour(planner, start, stops, goal)
    if args.png is not None:
        from planner.picture import draw_plan

        draw_plan(args.png, planner, tour.plan, via=tour.plan.poses[tour.plan.stops].tolist())
    write_plan(args, planner, tour.plan)
    visited: list[Place | None] = [*(stops[index] for index in tour.order), goal]
    along_m, times = distances(tour.plan), tour.plan.times
    for number, (place, waypoint) in enumerate(zip(visited, tour.arrivals), 1):
        when = "" if times is None else f" {times[waypoint]:8.1f} s"
        name = shown(place.name) if isinstance(place, Station) else "the goal"
        say(f"{number:>3} {along_m[waypoint]:9.2f} m{when}  {name}")
    return DONE
