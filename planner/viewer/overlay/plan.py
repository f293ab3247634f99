"""The plan, the body that it sweeps, and why there is none."""

from __future__ import annotations

import cmath

import numpy as np

from planner import Plan
from planner.base.errors import Diagnosis
from planner.drawing import SampledPlan, body_outline
from planner.viewer.overlay.shapes import Shape, arrowheads, circle, label, lines
from planner.viewer.planning import Result
from planner.viewer.viewport import Viewport

_SWEEP_STEP_PIXELS = 4
_ARROW_GAP_PIXELS = 70


def result_shapes(result: Result, viewport: Viewport) -> list[Shape]:
    if result.problem:
        return _problem_shapes(result.problem, viewport) or [
            circle("trouble suspect", viewport.to_pixels(place), 20) for place in result.suspects
        ]
    shapes = _plan_shapes(result.plan, viewport) if result.plan else []
    if result.tightest_spot:
        shapes.append(circle("tightest", viewport.to_pixels(complex(*result.tightest_spot)), 8))
    return shapes


def robot_shapes(plan: Plan | None, seconds: float | None, viewport: Viewport) -> list[Shape]:
    """The body at a moment of a timed plan."""
    if plan is None or seconds is None:
        return []
    x, y, yaw = plan.sample([seconds])[0]
    place, heading = np.array([complex(x, y)]), np.array([cmath.rect(1, yaw)])
    body = place + heading * body_outline(plan.robot, plan.motion_model.turns_body)
    return [
        lines("robot", [viewport.to_pixels(body)], closed=True),
        arrowheads("nose", viewport.to_pixels(place), heading),
    ]


def _plan_shapes(plan: Plan, viewport: Viewport) -> list[Shape]:
    sweep = SampledPlan(plan, _SWEEP_STEP_PIXELS * viewport.pixel_m)
    pixels, reach_pixels = viewport.to_pixels(sweep.points), sweep.reach_m / viewport.pixel_m
    is_seen = viewport.sees(pixels, reach_pixels)
    close = sweep.every(_SWEEP_STEP_PIXELS * viewport.pixel_m)
    spaced = sweep.every(max(_ARROW_GAP_PIXELS * viewport.pixel_m, 2.5 * sweep.reach_m))
    close, spaced = close[is_seen[close]], spaced[is_seen[spaced]]
    if plan.robot.footprint and plan.motion_model.turns_body:
        shapes = [
            lines("swept", viewport.to_pixels(sweep.bodies(close)), closed=True),
            lines("outline", viewport.to_pixels(sweep.bodies(spaced)), closed=True),
        ]
    else:
        shapes = [lines("swept-disc", [np.append(pixels, pixels[-1])]) | {"stroke-width": 2 * reach_pixels}]
    for style, backwards in ("forwards", False), ("reversing", True):
        line = viewport.to_pixels(sweep.line(backwards))
        runs = np.split(line, np.flatnonzero(np.diff(np.isnan(line))) + 1)
        arrows = spaced[sweep.reverse[spaced] == backwards]
        shapes.append(lines(f"{style} track", [run for run in runs if not np.isnan(run[0])]))
        shapes.append(arrowheads(f"{style} head", pixels[arrows], sweep.headings[arrows]))
    return shapes


def _problem_shapes(problem: Diagnosis, viewport: Viewport) -> list[Shape]:
    shapes = []
    if problem.bottleneck:
        is_narrow = problem.cause == "narrow"
        text = f"{problem.width:.2f} m wide; needs {problem.needed_width:.2f} m" if is_narrow else "cut here"
        shapes += _annotation("bottleneck", complex(*problem.bottleneck), text, viewport)
    if problem.nearest:
        shapes += _annotation("nearest", complex(*problem.nearest[:2]), "nearest pose that fits", viewport)
    return shapes


def _annotation(style: str, place: complex, text: str, viewport: Viewport) -> list[Shape]:
    pixel = viewport.to_pixels(place)
    # The label goes towards the middle, where there is room for it.
    side, offset = (" leftwards", -22) if pixel.real > viewport.size.real / 2 else ("", 22)
    return [circle(f"trouble {style}", pixel, 16), label(f"name trouble-words{side}", pixel + offset + 26j, text)]
