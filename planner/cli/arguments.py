"""The command line's grammar. It imports nothing heavy, so that `--help` is instant."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from planner.base import limits
from planner.base.errors import InputError
from planner.config.planners import PLANNERS

_POSE = "X Y [YAW]"


class _Formatter(argparse.HelpFormatter):
    def _format_args(self, action: argparse.Action, default_metavar: str) -> str:
        return _POSE if action.metavar == _POSE else super()._format_args(action, default_metavar)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(formatter_class=_Formatter, **options)
        # argparse's own pattern takes -1e-3 and -5. for options.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{self.prog}: {' '.join(message.split())} (see '{self.prog} --help')")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="planner",
        description="Plans safe paths for mobile robots on ROS maps, in metres and radians.",
        epilog="Exit status: 0 done, 1 no plan or a failed check, 2 bad input.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, *, on_map: bool = True) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        if on_map:
            subparser.add_argument("map", metavar="MAP.yaml", help="a ROS map")
        _add_settings(subparser, on_map)
        return subparser

    plan = command("plan", "plan from a start to a goal")
    _add_ends(plan)
    plan.add_argument(
        "--via", nargs="+", action="append", default=[], metavar=_POSE, help="a stop on the way; may be repeated"
    )
    plan.add_argument("--approach", metavar="METRES", help="end straight along the goal's heading; negative backs in")
    _add_under_way(plan)
    _add_output(plan)
    plan.add_argument("--png", metavar="PICTURE.png", help="draw the plan, or why there is none")
    plan.add_argument("--ascii", action="store_true", help="draw it as text, on standard error")
    plan.add_argument("--expanded", action="store_true", help="show in --png the cells that the grid search reached")

    tour = command("tour", "visit a site's stations in the best order")
    tour.add_argument("--start", nargs="+", required=True, metavar=_POSE, help="or a station's name")
    tour.add_argument("--visit", nargs="+", action="extend", required=True, metavar="NAME", help="in any order")
    tour.add_argument("--goal", nargs="+", metavar=_POSE, help="or a station's name (default: the last one visited)")
    _add_output(tour)
    tour.add_argument("--png", metavar="PICTURE.png", help="draw the tour")

    view = command("view", "try plans and draw a site, on a local web page")
    view.add_argument("--port", type=int, default=0, metavar="N", help="on 127.0.0.1 (default: any free port)")
    view.add_argument("--no-browser", action="store_true", help="only print the page's address")

    batch = command("batch", "plan every query of a sheet, on all cores")
    batch.add_argument(
        "queries",
        metavar="QUERIES.csv",
        help="start_x, start_y, goal_x, goal_y, or stations in start, goal; optional name, start_yaw, goal_yaw",
    )
    batch.add_argument("-o", "--output", required=True, metavar="FOLDER", help="for the plans and summary.csv")
    _add_format(batch, "yaml", "yaml")
    batch.add_argument("--resume", action="store_true", help="skip the queries that are finished in FOLDER")
    batch.add_argument("--scheduler", metavar="ADDRESS", help="plan on this Dask cluster")

    fleet = command(
        "fleet", f"plan for up to {limits.FLEET_ROBOTS} robots at once, so that they keep clear of each other"
    )
    fleet.add_argument(
        "queries", metavar="JOBS.csv", help="as for batch; the optional column config names a robot's file"
    )
    fleet.add_argument(
        "-o", "--output", required=True, metavar="FOLDER", help="for the plans, orders.csv and summary.csv"
    )
    _add_format(fleet, "yaml", "yaml")
    _add_gap(fleet)
    fleet.add_argument("--gif", metavar="FILM.gif", help="film the robots")

    inspect = command("inspect", "describe a map, and the regions that the robot can reach")
    inspect.add_argument("--png", metavar="PICTURE.png", help="draw the regions on a grid of coordinates")

    check = command("check", "test saved plans against a map, their motion limits and each other")
    check.add_argument(
        "plans", nargs="+", metavar="PLAN.yaml", help="judged with its own robot, unless --config or --set says"
    )
    _add_gap(check)
    check.add_argument("--png", metavar="PICTURE.png", help="draw the plan, and where it first collides")

    matrix = command("matrix", "tabulate the travel costs between all pairs of stations")
    matrix.add_argument(
        "stations",
        nargs="?",
        metavar="STATIONS.csv",
        help="x, y; optional name, yaw; or names alone (default: the site's)",
    )
    matrix.add_argument("--seconds", action="store_true", help="give the durations of timed plans, docking included")
    matrix.add_argument("-o", "--output", metavar="COSTS.csv", help="where to save it (default: standard output)")

    _add_ends(command("compare", "show what each heuristic and weight buys on one query"))
    command("prepare", "speed up later runs on this map, with this site and these settings")
    command("warmup", "compile ahead of the first plan", on_map=False)
    args, left = parser.parse_known_args(argv)
    # argparse settles an optional positional at the first option, so it would refuse `matrix MAP -o OUT SHEET`.
    if args.command == "matrix" and args.stations is None and left and not left[0].startswith("-"):
        args.stations = left.pop(0)
    if left:
        parser.error(f"unrecognized arguments: {' '.join(left)}")
    return args


def _add_settings(parser: argparse.ArgumentParser, on_map: bool) -> None:
    group = parser.add_argument_group("settings")
    group.add_argument(
        "--config",
        action="append",
        default=[],
        metavar="ROBOT.yaml",
        help="a configuration, or a parameter file of Nav2 or move_base; may be repeated, in order",
    )
    group.add_argument(
        "--set", action="append", default=[], metavar="SECTION.KEY=VALUE", help="change a setting; may be repeated"
    )
    group.add_argument("--algorithm", choices=("auto", *PLANNERS), help="the same as --set search.algorithm")
    group.add_argument(
        "--nav2-limits", action="store_true", help="time plans by the velocity_smoother of a Nav2 file in --config"
    )
    if on_map:
        group.add_argument("--site", metavar="SITE.yaml", help="stations, zones and masks")
        group.add_argument(
            "--keepout",
            action="append",
            default=[],
            metavar="MASK.yaml",
            help="a map whose occupied cells the body must keep out of; may be repeated",
        )


def _add_ends(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--start", nargs="+", required=True, metavar=_POSE, help="in the map's frame, or a station's name"
    )
    parser.add_argument("--goal", nargs="+", required=True, metavar=_POSE, help="without a yaw, any heading will do")


def _add_under_way(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--previous", metavar="PLAN.yaml", help="the plan that the robot is following, to keep to")
    parser.add_argument(
        "--velocity",
        nargs=3,
        metavar=("FORWARD", "LEFTWARD", "YAW_RATE"),
        help="the robot's own, in m/s and rad/s; a timed plan starts at it",
    )


def _add_gap(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gap", default="0.1", metavar="METRES", help="the least between two robots (default: 0.1)")


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="PLAN.yaml", help="where to save it (default: standard output)")
    _add_format(parser, None, "csv for an output named *.csv, else yaml")


def _add_format(parser: argparse.ArgumentParser, default: str | None, in_words: str) -> None:
    parser.add_argument(
        "--format",
        choices=("yaml", "nav2", "path", "csv"),
        default=default,
        help=f"our plan file, Nav2's waypoint file, a nav_msgs/Path, or a table (default: {in_words})",
    )
