"""Smooths a route's legs: by the band, except where a leg was retracted or slides."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from planner.base.deadline import Deadline
from planner.motion.cost import Floor
from planner.motion.steps import end_of
from planner.motion.velocity import AT_REST, Velocity
from planner.planners.hybrid.problem import Leg
from planner.planners.protocol import Request
from planner.plans.motion_models import Steps
from planner.plans.path import concatenated
from planner.scene.scene import Scene
from planner.smoothing.drivable import smooth_legs
from planner.smoothing.sliding import Sliding


class _Piece(NamedTuple):
    """A part of a leg that is smoothed, or left, as a whole."""

    leg: int
    steps: Steps
    is_kept: bool
    """It is retracted or slides, and so is not for the band."""
    fixes_first_yaw: bool
    fixes_last_yaw: bool

    def divided(self, parts: list[tuple[Steps, bool]]) -> Iterator[_Piece]:
        """Into these steps, each with its `is_kept`. They meet at fixed yaws."""
        for number, (steps, is_kept) in enumerate(parts):
            fixes_last_yaw = self.fixes_last_yaw or number < len(parts) - 1
            yield _Piece(self.leg, steps, is_kept, self.fixes_first_yaw or number > 0, fixes_last_yaw)


def smoothed(
    scene: Scene, floor: Floor, legs: list[Leg], fixed_yaws: list[bool], request: Request, deadline: Deadline
) -> list[Steps]:
    """`fixed_yaws` has a flag for the start and for each leg's end."""
    pieces: list[_Piece] = []
    for index, leg in enumerate(legs):
        edges = [0, *(edge for part in leg.retracted for edge in (part.start, part.stop)), len(leg.steps)]
        parts = [
            (leg.steps[first:end], number % 2 == 1) for number, (first, end) in enumerate(itertools.pairwise(edges))
        ]
        pieces += _Piece(index, leg.steps, False, fixed_yaws[index], fixed_yaws[index + 1]).divided(parts)
    if not scene.world.slides:
        return _by_band(scene, pieces, request.velocity, abs(request.line_after), deadline)
    # A robot that will slide in backwards stops where the line begins, however it came.
    return _with_slides(scene, floor, pieces, request.velocity, max(request.line_after, 0.0), deadline)


def _by_band(
    scene: Scene, pieces: list[_Piece], velocity: Velocity, line_after: float, deadline: Deadline
) -> list[Steps]:
    legs: list[list[Steps]] = [[] for _ in range(pieces[-1].leg + 1)]
    for is_kept, group in itertools.groupby(pieces, lambda piece: piece.is_kept):
        run = list(group)
        parts = [piece.steps for piece in run]
        if not is_kept:
            fixed_yaws = [run[0].fixes_first_yaw, *(piece.fixes_last_yaw for piece in run)]
            after = line_after if run[-1] is pieces[-1] else 0.0
            parts = smooth_legs(
                scene.world, scene.config, scene.map.resolution, parts, fixed_yaws, after, deadline, velocity
            )
        if any(map(len, parts)):
            velocity = AT_REST
        for piece, steps in zip(run, parts):
            legs[piece.leg].append(steps)
    return [concatenated(parts) for parts in legs]


def _with_slides(
    scene: Scene, floor: Floor, searched: list[_Piece], velocity: Velocity, line_after: float, deadline: Deadline
) -> list[Steps]:
    """The track is smoothed as if the end headings were free, and the robot turns to them as it travels.

    One that is already driving forwards keeps its heading and its curvature, as any other robot does.
    """
    sliding = Sliding(scene.world, floor, scene.map.resolution, deadline)
    pieces: list[_Piece] = []
    is_driving = velocity.faces(1.0)
    for piece in searched:
        stands_alone = len(searched) == 1 or (piece.fixes_first_yaw and piece.fixes_last_yaw)
        stands_alone &= not (is_driving and piece is searched[0])
        pieces += piece.divided([(piece.steps, True)] if piece.is_kept else sliding.parts(piece.steps, stands_alone))
    for index, (before, after) in enumerate(itertools.pairwise(pieces)):
        if before.is_kept or after.is_kept:  # even at a via point with no yaw, the two must meet
            pieces[index] = pieces[index]._replace(fixes_last_yaw=True)
            pieces[index + 1] = after._replace(fixes_first_yaw=True)
    first, last, yaws = pieces[0], pieces[-1], [math.nan, math.nan]
    if not (first.is_kept or is_driving) and (steps := sliding.with_free_start(first.steps)) is not None:
        yaws[0] = first.steps["yaw"][0] if first.fixes_first_yaw else math.nan
        pieces[0] = first._replace(steps=steps, fixes_first_yaw=False)
    if not (last.is_kept or line_after) and (steps := sliding.with_free_end(pieces[-1].steps)) is not None:
        yaws[1] = end_of(last.steps)[1] if last.fixes_last_yaw else math.nan
        pieces[-1] = pieces[-1]._replace(steps=steps, fixes_last_yaw=False)
    return sliding.turning_under_way(_by_band(scene, pieces, velocity, line_after, deadline), *yaws)
